"""Decoding beyond the single best pair: a posterior over the shortlist, and a factorial HMM over time.

The published likelihoods treat 513 bins as independent, so their posterior is all on one pair. Here the
shortlist is rescored, by the error between square-root magnitudes when the sources' powers add.
"""

from collections.abc import Sequence
from weakref import WeakKeyDictionary

import numpy as np

from sepcore._numerics.compiled import inlined, kernel
from sepcore._numerics.intrinsics import inverse_sqrt, load, reduce_sum, splat
from sepcore._numerics.parallel import in_parallel
from sepcore._numerics.simd import LANES, aligned, padded
from sepcore.models.vq.codebooks import Conditions, priors_with_silence
from sepcore.models.vq.shortlist import Shortlist
from sepcore.sources.source import Codebook

_SHARPNESS = 5.0  # an error twice the frame's least divides a weight by e to this power
_PRIOR_EXPONENT = 0.5  # overlapping frames would count priors and transitions more than once
_TRANSITION_SMOOTHING = 10.0  # counts given to the prior in each row
_SILENCE_COUNTS = 20.0  # counts given to the transition from silence to silence
_SWEEPS = 2  # of belief propagation over all sources
_MIN_MARGINAL = 1e-4  # a codeword with a lower posterior probability is skipped
_FLOOR_POWER = 0.01  # for sources of unit variance; keeps the roots finite
_NOISE_ROOT_MEAN = 0.7  # E[p^¼]⁴ / E[p], for the power p of Gaussian noise

_cached_ratios: WeakKeyDictionary[Codebook, tuple[np.ndarray, np.ndarray]] = WeakKeyDictionary()


def power_table(magnitudes: Sequence[np.ndarray], conditions: Conditions) -> np.ndarray:
    """Stack the power of all sources' codewords, so that the kernel is the same for any number of them.

    `magnitudes` are each source's codewords, (size, bins), in the scale of the mixture.
    """
    starts, bins = np.cumsum([0, *map(len, magnitudes)]), len(conditions.response)
    powers = aligned((starts[-1], -(-bins // LANES) * LANES))
    powers[:, bins:] = 0
    for start, codewords in zip(starts, magnitudes, strict=False):
        np.multiply(codewords, conditions.response, out=powers[start : start + len(codewords), :bins])
    return np.square(powers, out=powers)


def frame_posterior(
    band: np.ndarray,
    shortlist: Shortlist,
    powers: np.ndarray,
    priors: Sequence[np.ndarray],
    conditions: Conditions,
) -> np.ndarray:
    """Compute each combination's probability given its own frame alone, as (frames, n_best).

    Args:
        band: The mixture's magnitudes, (frames, bins).
        powers: From `power_table`.
        priors: Each source's prior probabilities, (size,).
    """
    floor = _FLOOR_POWER * conditions.total_variance
    rows = shortlist.indices + np.cumsum([0, *map(len, priors[:-1])], dtype=np.int32)
    roots, base = (
        padded(np.sqrt(np.sqrt(band**2 + floor)), 1),
        padded(_NOISE_ROOT_MEAN * conditions.noise + floor, 1),
    )
    errors = np.empty_like(shortlist.costs)
    in_parallel(
        lambda a, b: _root_errors(roots[a:b], base, powers, rows[a:b], errors[a:b]), len(band), grain=16
    )

    errors[np.isinf(shortlist.costs)] = np.inf
    min_error = errors.min(axis=1, keepdims=True)
    weights = np.exp(_SHARPNESS * (min_error - errors) / (min_error + np.sqrt(floor)))
    for source, prior in enumerate(priors):
        weights *= (prior**_PRIOR_EXPONENT).take(shortlist.indices[..., source])
    return weights / weights.sum(axis=1, keepdims=True)


@kernel
def _root_errors(
    roots: np.ndarray, base: np.ndarray, powers: np.ndarray, rows: np.ndarray, errors: np.ndarray
) -> None:
    """Write the squared distance from each frame's `roots` to (base + Σ powers[rows])^¼ to `errors`."""
    frames, n_best, sources = rows.shape
    for frame in range(frames):
        for rank in range(n_best):
            squares = splat(0)
            for d in range(0, len(base), LANES):
                power = load(base, d)
                for source in range(sources):
                    power += load(powers, (rows[frame, rank, source], d))
                error = inverse_sqrt(inverse_sqrt(power)) - load(roots, (frame, d))
                squares += error * error
            errors[frame, rank] = reduce_sum(squares)


def transition_ratios(codebook: Codebook) -> tuple[np.ndarray, np.ndarray]:
    """Compute the tempered p(j | i) / p(j) for codeword j after i, and its transpose. Silence is last."""
    if codebook not in _cached_ratios:
        counts = np.pad(codebook.transitions, (0, 1))
        counts[-1, -1] = _SILENCE_COUNTS
        row_counts = counts.sum(axis=1, keepdims=True) + _TRANSITION_SMOOTHING
        ratios = (counts / priors_with_silence(codebook) + _TRANSITION_SMOOTHING) / row_counts
        _cached_ratios[codebook] = (tempered := ratios**_PRIOR_EXPONENT), tempered.T.copy()
    return _cached_ratios[codebook]


def hmm_posterior(
    shortlist: Shortlist, weights: np.ndarray, ratios: Sequence[tuple[np.ndarray, np.ndarray]]
) -> np.ndarray:
    """Compute the posterior of a factorial HMM over the shortlist, by loopy belief propagation.

    Each source's chain in turn runs forward-backward on the evidence from the frames and the other chains.

    Args:
        weights: (frames, n_best), from `frame_posterior`. The result has this shape too.
        ratios: Each source's `transition_ratios`.
    """
    messages = np.ones((len(ratios), *weights.shape))
    chains = [(shortlist.indices[..., n].copy(), *each) for n, each in enumerate(ratios)]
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
    belief: np.ndarray, marginals: np.ndarray, predicted: np.ndarray,
) -> None:  # fmt: skip
    """Multiply `messages` by the forward and then the backward message to each listed state."""
    frames, n_best = states.shape
    for direction in range(2):
        ratios = backward if direction else forward
        for k in range(len(predicted)):
            predicted[k] = 1
        for step in range(frames):
            frame = frames - 1 - step if direction else step
            for rank in range(n_best):
                messages[frame, rank] *= predicted[states[frame, rank]]
                belief[rank] = evidence[frame, rank] * predicted[states[frame, rank]]
            for k in range(len(predicted)):
                predicted[k] = 0
            _add_mean(states[frame], belief, ratios, marginals, predicted)


def mean_magnitudes(
    shortlist: Shortlist, weights: np.ndarray, magnitudes: Sequence[np.ndarray]
) -> np.ndarray:
    """Compute the posterior mean of each source's codewords, as (sources, frames, bins)."""
    means = np.zeros((len(magnitudes), len(weights), magnitudes[0].shape[1]), np.float32)
    for source, codewords in enumerate(magnitudes):
        states, marginals = shortlist.indices[..., source].copy(), np.zeros(len(codewords))
        _add_means(states, weights.astype(float), codewords, marginals, means[source])
    return means


@kernel
def _add_means(
    states: np.ndarray, weights: np.ndarray, table: np.ndarray, marginals: np.ndarray, out: np.ndarray
) -> None:
    for frame in range(len(states)):
        _add_mean(states[frame], weights[frame], table, marginals, out[frame])


@inlined
def _add_mean(
    states: np.ndarray, weights: np.ndarray, table: np.ndarray, marginals: np.ndarray, out: np.ndarray
) -> None:
    """Add the weighted mean of table[states] to `out`, reading each row once. `marginals` is left all 0."""
    total = 0.0
    for rank in range(len(states)):
        marginals[states[rank]] += weights[rank]
        total += weights[rank]
    for state in states:
        marginal, marginals[state] = np.float32(marginals[state] / total), 0
        if marginal > _MIN_MARGINAL:
            row = table[state]
            for k in range(len(out)):
                out[k] += marginal * row[k]
