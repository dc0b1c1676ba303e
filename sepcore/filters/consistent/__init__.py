"""Consistent Wiener filtering, and the two solvers behind it."""
