"""Compiled kernels and other numerical helpers. Private."""
