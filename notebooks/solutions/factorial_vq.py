"""Solutions to notebook 2."""

import numpy as np


def nearest(frames, codewords):
    return ((frames[:, None] - codewords) ** 2).sum(axis=2).argmin(axis=1)


def recentre(frames, labels, codewords):
    moved = codewords.copy()
    for label in np.unique(labels):
        moved[label] = frames[labels == label].mean(axis=0)
    return moved


def best_pair(frame, first, second):
    errors = frame - first.codewords[:, None] - second.codewords  # (first's size, second's size, bins)
    costs = errors**2 @ (0.5 / (first.variances + second.variances))
    costs -= np.log(first.priors)[:, None] + np.log(second.priors)
    return np.unravel_index(costs.argmin(), costs.shape)
