"""The anisotropic Gaussian model of phase, and the filters built on it."""
