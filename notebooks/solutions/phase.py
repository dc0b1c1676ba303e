"""Solutions to notebook 3."""

import numpy as np


def magnitude_of_sum(a, b, angle):
    return abs(a + b * np.exp(1j * angle))


def turn(hertz, hop, rate):
    return np.exp(2j * np.pi * hertz * hop / rate)


def phase_step(beta, before, after, u, tau):
    w = beta + tau * (before * u + after / u)
    return w / abs(w)
