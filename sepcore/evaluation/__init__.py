"""Scoring stems, with the true sources or without."""
