"""Trained sources and their files, and the example mixtures."""
