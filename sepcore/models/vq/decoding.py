"""Beyond the single best pair: a posterior over the shortlist, and continuity in time.

The published likelihoods treat 513 bins as independent, so their posterior is all on one pair. Here the
shortlist is weighed again, by the error between square-root magnitudes when the sources' powers add.
"""

from collections.abc import Sequence

import numpy as np

from sepcore._numerics.compiled import in_parallel, kernel
from sepcore._numerics.simd import LANES, inverse_sqrt, load, padded, splat, total
from sepcore.models.vq.books import Conditions
from sepcore.models.vq.shortlist import Shortlist
from sepcore.sources.source import Codebook

_SHARPNESS = 5.0  # an error twice the frame's least divides a weight by e to this power
_PRIOR_EXPONENT = 0.5  # overlapping frames would count priors and transitions more than once
_TRANSITION_SMOOTHING = 10.0  # counts given to the prior in each row
_STAYING_SILENT = 20.0  # counts
_SWEEPS = 2
_FLOOR_POWER = 0.01  # for sources of unit variance; keeps the roots finite
_NOISE_ROOT_MEAN = 0.7  # E[p^¼]⁴ / E[p], for the power p of Gaussian noise


def posterior(
    band: np.ndarray,
    shortlist: Shortlist,
    magnitudes: Sequence[np.ndarray],
    priors: Sequence[np.ndarray],
    conditions: Conditions,
) -> np.ndarray:
    """(frames, places), each combination's probability from its own frame alone."""
    floor = _FLOOR_POWER * conditions.level
    # One table for all sources, so that the kernel is the same for any number of them.
    powers = padded((np.concatenate(magnitudes) * conditions.response) ** 2)
    rows = shortlist.indices + np.cumsum([0, *map(len, magnitudes[:-1])], dtype=np.int32)
    roots, base = (
        padded(np.sqrt(np.sqrt(band**2 + floor)), 1),
        padded(_NOISE_ROOT_MEAN * conditions.noise + floor, 1),
    )
    errors = np.empty_like(shortlist.costs)
    in_parallel(
        lambda a, b: _root_errors(roots[a:b], base, powers, rows[a:b], errors[a:b]), len(band), grain=16
    )

    errors[np.isinf(shortlist.costs)] = np.inf
    least = errors.min(axis=1, keepdims=True)
    weights = np.exp(_SHARPNESS * (least - errors) / (least + np.sqrt(floor)))
    weights *= (np.concatenate(priors) ** _PRIOR_EXPONENT)[rows].prod(axis=-1)
    return weights / weights.sum(axis=1, keepdims=True)


@kernel
def _root_errors(
    roots: np.ndarray, base: np.ndarray, powers: np.ndarray, rows: np.ndarray, errors: np.ndarray
) -> None:
    frames, places, sources = rows.shape
    for frame in range(frames):
        for place in range(places):
            squares = splat(0)
            for d in range(0, len(base), LANES):
                power = load(base, d)
                for source in range(sources):
                    power += load(powers, (rows[frame, place, source], d))
                error = inverse_sqrt(inverse_sqrt(power)) - load(roots, (frame, d))
                squares += error * error
            errors[frame, place] = total(squares)


def transition_odds(codebook: Codebook, priors: np.ndarray) -> np.ndarray:
    """How much likelier each column's codeword is after each row's than it is at all; silence is last."""
    counts = np.pad(codebook.transitions, (0, 1))
    counts[-1, -1] = _STAYING_SILENT
    odds = (counts / priors + _TRANSITION_SMOOTHING) / (
        counts.sum(axis=1, keepdims=True) + _TRANSITION_SMOOTHING
    )
    return odds**_PRIOR_EXPONENT


def smooth(shortlist: Shortlist, weights: np.ndarray, odds: Sequence[np.ndarray]) -> np.ndarray:
    """The posterior of a factorial HMM over the shortlist, by loopy belief propagation.

    Each source's chain in turn runs forward-backward on the evidence that the frames and the other chains
    give it.
    """
    messages = np.ones((len(odds), *weights.shape))
    chains = [(shortlist.indices[..., n].copy(), each, each.T.copy()) for n, each in enumerate(odds)]
    for _ in range(_SWEEPS):
        for message, (states, forward, backward) in zip(messages, chains, strict=True):
            message[:] = 1
            _forward_backward(states, weights * messages.prod(axis=0), forward, backward, message)
    smoothed = weights * messages.prod(axis=0)
    return (smoothed / smoothed.sum(axis=1, keepdims=True)).astype(np.float32)


@kernel
def _forward_backward(
    states: np.ndarray, evidence: np.ndarray, forward: np.ndarray, backward: np.ndarray, messages: np.ndarray
) -> None:
    """Multiply `messages` by what the frames before, and then those after, say of each listed state."""
    frames, places = states.shape
    size = len(forward)
    belief, predicted = np.empty(size, np.float64), np.empty(size, np.float32)
    for direction in range(2):
        odds = backward if direction else forward
        for k in range(size):
            predicted[k] = 1
        for step in range(frames):
            frame = frames - 1 - step if direction else step
            for k in range(size):
                belief[k] = 0
            norm = 0.0
            for place in range(places):
                state = states[frame, place]
                messages[frame, place] *= predicted[state]
                belief[state] += evidence[frame, place] * predicted[state]
                norm += evidence[frame, place] * predicted[state]
            for k in range(size):
                predicted[k] = 0
            for state in range(size):
                share = np.float32(belief[state] / norm)
                if share > 1e-6:
                    for k in range(size):
                        predicted[k] += share * odds[state, k]


def mean_magnitudes(
    shortlist: Shortlist, weights: np.ndarray, magnitudes: Sequence[np.ndarray]
) -> np.ndarray:
    """(sources, frames, bins), each source's codewords averaged with the combinations' weights."""
    means = []
    for source, codewords in enumerate(magnitudes):
        cells = np.arange(len(weights))[:, None] * len(codewords) + shortlist.indices[..., source]
        marginals = np.bincount(cells.ravel(), weights.ravel(), len(weights) * len(codewords))
        # Negligible weights would turn denormal in the product, which is very slow.
        marginals[marginals < 1e-12] = 0
        means.append(marginals.reshape(len(weights), -1).astype(np.float32) @ codewords)
    return np.stack(means)
