"""Beyond the single best pair: a posterior over the shortlist, and continuity in time.

The published likelihoods treat 513 bins as independent, so their posterior is all on one pair. Here the
shortlist is weighed again, by the error between square-root magnitudes when the sources' powers add.
"""

from collections.abc import Sequence
from weakref import WeakKeyDictionary

import numpy as np

from sepcore._numerics.compiled import in_parallel, inlined, kernel
from sepcore._numerics.intrinsics import inverse_sqrt, load, reduce_sum, splat
from sepcore._numerics.simd import LANES, aligned, padded
from sepcore.models.vq.books import Conditions, priors_with_silence
from sepcore.models.vq.shortlist import Shortlist
from sepcore.sources.source import Codebook

_SHARPNESS = 5.0  # an error twice the frame's least divides a weight by e to this power
_PRIOR_EXPONENT = 0.5  # overlapping frames would count priors and transitions more than once
_TRANSITION_SMOOTHING = 10.0  # counts given to the prior in each row
_STAYING_SILENT = 20.0  # counts
_SWEEPS = 2
_NEGLIGIBLE = 1e-4  # a codeword's share of a frame
_FLOOR_POWER = 0.01  # for sources of unit variance; keeps the roots finite
_NOISE_ROOT_MEAN = 0.7  # E[p^¼]⁴ / E[p], for the power p of Gaussian noise

_odds: WeakKeyDictionary[Codebook, np.ndarray] = WeakKeyDictionary()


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
    starts, bins = np.cumsum([0, *map(len, magnitudes)], dtype=np.int32), band.shape[1]
    powers = aligned((starts[-1], -(-bins // LANES) * LANES))
    powers[:, bins:] = 0
    for start, own in zip(starts, magnitudes, strict=False):
        np.multiply(own, conditions.response, out=powers[start : start + len(own), :bins])
    np.square(powers, out=powers)
    rows = shortlist.indices + starts[:-1]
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
    for source, own in enumerate(priors):
        weights *= (own**_PRIOR_EXPONENT).take(shortlist.indices[..., source])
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
            errors[frame, place] = reduce_sum(squares)


def transition_odds(codebook: Codebook) -> np.ndarray:
    """How much likelier each column's codeword is after each row's than it is at all; silence is last."""
    if codebook not in _odds:
        counts = np.pad(codebook.transitions, (0, 1))
        counts[-1, -1] = _STAYING_SILENT
        seen = counts.sum(axis=1, keepdims=True) + _TRANSITION_SMOOTHING
        odds = (counts / priors_with_silence(codebook) + _TRANSITION_SMOOTHING) / seen
        _odds[codebook] = odds**_PRIOR_EXPONENT
    return _odds[codebook]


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
            scratch = np.empty(states.shape[1]), np.zeros(len(forward)), np.empty(len(forward), np.float32)
            _forward_backward(states, weights * messages.prod(axis=0), forward, backward, message, *scratch)
    smoothed = weights * messages.prod(axis=0)
    return (smoothed / smoothed.sum(axis=1, keepdims=True)).astype(np.float32)


@kernel
def _forward_backward(
    states: np.ndarray, evidence: np.ndarray, forward: np.ndarray, backward: np.ndarray, messages: np.ndarray,
    belief: np.ndarray, shares: np.ndarray, predicted: np.ndarray,
) -> None:  # fmt: skip
    """Multiply `messages` by what the frames before, and then those after, say of each listed state."""
    frames, places = states.shape
    for direction in range(2):
        odds = backward if direction else forward
        for k in range(len(predicted)):
            predicted[k] = 1
        for step in range(frames):
            frame = frames - 1 - step if direction else step
            for place in range(places):
                messages[frame, place] *= predicted[states[frame, place]]
                belief[place] = evidence[frame, place] * predicted[states[frame, place]]
            for k in range(len(predicted)):
                predicted[k] = 0
            _add_mean(states[frame], belief, odds, shares, predicted)


def mean_magnitudes(
    shortlist: Shortlist, weights: np.ndarray, magnitudes: Sequence[np.ndarray]
) -> np.ndarray:
    """(sources, frames, bins), each source's codewords averaged with the combinations' weights."""
    means = np.zeros((len(magnitudes), len(weights), magnitudes[0].shape[1]), np.float32)
    for source, codewords in enumerate(magnitudes):
        states, shares = shortlist.indices[..., source].copy(), np.zeros(len(codewords))
        _add_means(states, weights.astype(float), codewords, shares, means[source])
    return means


@kernel
def _add_means(
    states: np.ndarray, weights: np.ndarray, table: np.ndarray, shares: np.ndarray, out: np.ndarray
) -> None:
    for frame in range(len(states)):
        _add_mean(states[frame], weights[frame], table, shares, out[frame])


@inlined
def _add_mean(
    states: np.ndarray, weights: np.ndarray, table: np.ndarray, shares: np.ndarray, out: np.ndarray
) -> None:
    """Add the weighted mean of table[states] to `out`, reading each row once. `shares` stays all 0."""
    whole = 0.0
    for place in range(len(states)):
        shares[states[place]] += weights[place]
        whole += weights[place]
    for state in states:
        share, shares[state] = np.float32(shares[state] / whole), 0
        if share > _NEGLIGIBLE:
            row = table[state]
            for k in range(len(out)):
                out[k] += share * row[k]
