"""The hidden Markov model that smooths who speaks over time."""

import numpy as np

from sepcore._numerics.compiled import kernel


def forward_backward(log_likelihoods: np.ndarray, switching: np.ndarray) -> np.ndarray:
    """Return the posteriors (steps, states) of a chain that draws its state anew with these probabilities."""
    likelihoods = np.exp(log_likelihoods - log_likelihoods.max(axis=1, keepdims=True), dtype=float)
    joint = likelihoods.copy()
    _weigh_by_the_past(joint, likelihoods, switching[1:])
    _weigh_by_the_past(joint[::-1], likelihoods[::-1], switching[::-1])
    return (joint / joint.sum(axis=1, keepdims=True)).astype(np.float32)


@kernel
def _weigh_by_the_past(joint: np.ndarray, likelihoods: np.ndarray, switching: np.ndarray) -> None:
    """Multiply `joint` by each state's probability given only the steps before it."""
    steps, states = likelihoods.shape
    predicted = np.ones(states)
    for step in range(steps - 1):
        total = 0.0
        for state in range(states):
            predicted[state] *= likelihoods[step, state]
            total += predicted[state]
        for state in range(states):
            predicted[state] = predicted[state] / total * (1 - switching[step]) + switching[step] / states
            joint[step + 1, state] *= predicted[state]
