"""The hidden Markov model that smooths who speaks over time."""

import numpy as np

_CHUNK, _MARGIN = 384, 48  # steps


def forward_backward(log_likelihoods: np.ndarray, switching: np.ndarray) -> np.ndarray:
    """Return the posteriors (steps, states) of a chain that draws its state anew with these probabilities.

    The chain soon forgets, so overlapping chunks are run side by side.
    """
    steps, states = log_likelihoods.shape
    index = np.arange(-_MARGIN, _CHUNK + _MARGIN)[:, None] + np.arange(0, steps, _CHUNK)
    inside = ((index >= 0) & (index < steps))[..., None]
    index = index.clip(0, steps - 1)
    likelihoods = np.where(
        inside, np.exp(log_likelihoods - log_likelihoods.max(axis=1, keepdims=True))[index], 1
    )
    switching = switching[index][..., None]
    joint = _predictions(likelihoods, switching[1:]) * likelihoods
    joint *= _predictions(likelihoods[::-1], switching[::-1])[::-1]
    posteriors = joint[_MARGIN:-_MARGIN].swapaxes(0, 1).reshape(-1, states)[:steps]
    return (posteriors / posteriors.sum(axis=1, keepdims=True)).astype(np.float32)


def _predictions(likelihoods: np.ndarray, switching: np.ndarray) -> np.ndarray:
    """Return each state's probability given only the steps before it, (steps, chunks, states)."""
    states = likelihoods.shape[-1]
    predicted = np.full(likelihoods.shape, 1 / states)
    for step in range(1, len(predicted)):
        stays = predicted[step - 1] * likelihoods[step - 1]
        stays *= (1 - switching[step - 1]) / stays.sum(axis=1, keepdims=True)
        predicted[step] = stays + switching[step - 1] / states
    return predicted
