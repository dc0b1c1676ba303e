"""Estimating each stem's SDR without the true sources."""
