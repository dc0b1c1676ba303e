"""The kernels of `max_search`, which take one frame after another.

    a          the first codebook, (chunks, codewords, 16 bins); one codeword is a "row"
    b          the second codebook, (groups, bins, 16 codewords)
    observed   (frames, 3, bins): the frame, the fixed sources' maximum, and that maximum's cost
    weights    (4, bins): ½/v of a and of b, and then ½ ln v of a and of b
    a_bounds[n], b_bounds[n]   a lower bound on the cost of the chunks from the nth on, in the frame's order

A codeword's "terms" are its costs in each bin. With `tied_variances` they are its scaled errors instead, and
the third row of `observed` is their scale. The greater of two errors then belongs to the louder codeword,
which halves what a pair has to read.

Unsigned and flat indices spare the inner loops a test for being negative, and registers for strides.
"""

from typing import Any

import numpy as np
from numpy import ndarray

from sepcore._numerics.compiled import inlined, kernel
from sepcore._numerics.intrinsics import (
    less_bits,
    load,
    maximum,
    minimum,
    reduce_sum,
    splat,
    store,
    where_less,
)
from sepcore._numerics.simd import LANES
from sepcore.models.vq.candidates import append_cheaper, prune

Vector = Any

_BATCH_ROWS = 64  # rows, each of which gets one bit of an integer


@inlined
def _term_and_bound(
    level: Vector, observed: tuple, own: tuple, other: tuple, tied_variances: bool
) -> tuple[Vector, Vector]:
    """Compute a codeword's term, and a lower bound on the cost of any pair with it.

    `own` and `other` are ½/v and ½ ln v, for its codebook and for its partner's.
    """
    x, floor, cost_or_scale = observed
    error = maximum(level, floor) - x
    excess = maximum(error, 0.0)
    if tied_variances:
        return error * cost_or_scale, excess * excess * own[0]
    cost = where_less(level, floor, cost_or_scale, error * error * own[0] + own[1])
    return cost, minimum(cost, excess * excess * other[0] + other[1])


@inlined
def _four_vectors(array: ndarray, at: int) -> tuple:
    first, second = load(array, (0, 0, at)), load(array, (0, 0, at + LANES))
    return first, second, load(array, (0, 0, at + 2 * LANES)), load(array, (0, 0, at + 3 * LANES))


@inlined
def _four_scalars(array: ndarray, at: int) -> tuple:
    first, second = array[0, 0, np.uint64(at)], array[0, 0, np.uint64(at + 1)]
    return first, second, array[0, 0, np.uint64(at + 2)], array[0, 0, np.uint64(at + 3)]


@inlined
def _louder_costs(a: tuple, a_terms: tuple, b: tuple, b_terms: tuple) -> Vector:
    """Sum the louder codeword's cost over four bins, for one row with 16 partners."""
    first = where_less(a[0], b[0], b_terms[0], a_terms[0]) + where_less(a[1], b[1], b_terms[1], a_terms[1])
    return first + (
        where_less(a[2], b[2], b_terms[2], a_terms[2]) + where_less(a[3], b[3], b_terms[3], a_terms[3])
    )


@inlined
def _add_squares(sums: Vector, a: tuple, b: tuple) -> Vector:
    p, q, r, s = maximum(b[0], a[0]), maximum(b[1], a[1]), maximum(b[2], a[2]), maximum(b[3], a[3])
    return sums + p * p + q * q + r * r + s * s


@inlined
def _add_chunk(
    a: ndarray, a_terms: ndarray, b: ndarray, b_terms: ndarray, a_bounds: ndarray, b_bounds: ndarray,
    sums: ndarray, alive: ndarray, start: int, stop: int, limit: np.float32,
    group: int, chunk: int, n: int, tied_variances: bool,
) -> np.uint64:  # fmt: skip
    """Add the nth chunk to the sums of the rows alive[start:stop], and set a bit for each that survives."""
    d, survivors = chunk * LANES * LANES, np.uint64(0)
    # As much of the group as fits in the registers is read only once.
    c0, c1 = _four_vectors(b_terms, d), _four_vectors(b_terms, d + 64)
    source, at = (b_terms, d) if tied_variances else (b, group * b.shape[1] * LANES + d)
    b0, b1, b2, b3 = (
        _four_vectors(source, at),
        _four_vectors(source, at + 64),
        _four_vectors(source, at + 128),
        _four_vectors(source, at + 192),
    )
    for slot in range(start, stop):
        i = alive[np.uint64(slot)]
        at = (chunk * a.shape[1] + i) * LANES
        partial = load(sums, (0, i * LANES))
        if tied_variances:
            partial = _add_squares(
                _add_squares(partial, _four_scalars(a_terms, at), b0), _four_scalars(a_terms, at + 4), b1
            )
            other = _add_squares(splat(0.0), _four_scalars(a_terms, at + 8), b2)
            partial += _add_squares(other, _four_scalars(a_terms, at + 12), b3)
        else:
            partial += _louder_costs(_four_scalars(a, at), _four_scalars(a_terms, at), b0, c0)
            partial += _louder_costs(_four_scalars(a, at + 4), _four_scalars(a_terms, at + 4), b1, c1)
            partial += _louder_costs(
                _four_scalars(a, at + 8), _four_scalars(a_terms, at + 8), b2, _four_vectors(b_terms, d + 128)
            )
            partial += _louder_costs(
                _four_scalars(a, at + 12),
                _four_scalars(a_terms, at + 12),
                b3,
                _four_vectors(b_terms, d + 192),
            )
        store(sums, (0, i * LANES), partial)
        remaining = maximum(load(b_bounds, (n + 1, 0)), a_bounds[np.uint64(n + 1), i])
        survivors |= np.uint64(less_bits(partial + remaining, limit) != 0) << np.uint64(slot - start)
    return survivors


@inlined
def _compact(alive: ndarray, start: int, stop: int, survivors: np.uint64, kept: np.int64) -> np.int64:
    """Move the rows whose bit is set to the front, after the `kept` that are there, and count them all."""
    for slot in range(start, stop):
        alive[np.uint64(kept)] = alive[np.uint64(slot)]
        kept += np.int64(survivors & np.uint64(1))
        survivors >>= np.uint64(1)
    return kept


@kernel
def search(
    observed: ndarray, orders: ndarray, weights: ndarray, tied_variances: bool, a: ndarray, b: ndarray,
    a_prior_costs: ndarray, b_prior_costs: ndarray, a_terms: ndarray, a_bounds: ndarray, b_terms: ndarray,
    b_bounds: ndarray, sums: ndarray, alive: ndarray, all_costs: ndarray, all_pairs: ndarray, n_best: int,
) -> int:  # fmt: skip
    """Fill each frame's candidates, and return how often a chunk was added to a row."""
    (chunks, rows, _), groups = a.shape, len(b)
    width, best_group, steps = groups * LANES, groups // 2, 0
    min_prior_cost = a_prior_costs[0]
    for i in range(rows):
        min_prior_cost = min(min_prior_cost, a_prior_costs[i])
    for t in range(len(observed)):
        costs, pairs, count, limit = all_costs[t], all_pairs[t], np.int64(0), np.float32(np.inf)
        for i in range(rows):
            a_bounds[chunks, i] = 0
        for n in range(chunks - 1, -1, -1):
            chunk = orders[t, n]
            d = chunk * LANES
            x = load(observed, (t, 0, d)), load(observed, (t, 1, d)), load(observed, (t, 2, d))
            own = load(weights, (0, d)), load(weights, (2, d))
            other = load(weights, (1, d)), load(weights, (3, d))
            for i in range(rows):
                term, bound = _term_and_bound(load(a, (chunk, 0, i * LANES)), x, own, other, tied_variances)
                store(a_terms, (chunk, 0, i * LANES), term)
                a_bounds[n, i] = a_bounds[n + 1, i] + reduce_sum(bound)

        # A tight limit comes soonest from the groups around the one that won the frame before.
        # That one is visited twice, first with every eighth row, as there is no limit yet to drop any.
        for visit in range(groups + 1):
            offset = max(visit - 1, 0)
            group = (best_group + ((offset + 1) // 2 if offset % 2 else -offset // 2)) % groups
            remaining = splat(0.0)
            store(b_bounds, (chunks, 0), remaining)
            for n in range(chunks - 1, -1, -1):
                for d in range(orders[t, n] * LANES, (orders[t, n] + 1) * LANES):
                    f = np.uint64(d)
                    codewords = load(b, (group, 0, d * LANES))
                    x_f = observed[t, 0, f], observed[t, 1, f], observed[t, 2, f]
                    b_weights, a_weights = (weights[1, f], weights[3, f]), (weights[0, f], weights[2, f])
                    term, bound = _term_and_bound(codewords, x_f, b_weights, a_weights, tied_variances)
                    store(b_terms, (0, 0, d * LANES), term)
                    remaining += bound
                store(b_bounds, (n, 0), remaining)

            if not less_bits(load(b_prior_costs, group * LANES) + min_prior_cost + remaining, limit):
                continue

            n_alive = np.int64(0)
            for i in range(rows):
                priors = load(b_prior_costs, group * LANES) + a_prior_costs[i]
                store(sums, (0, i * LANES), priors)
                alive[np.uint64(n_alive)] = i
                due = (visit > 1) | ((i % 8 == 0) == (visit == 0))
                n_alive += due & (less_bits(priors + maximum(remaining, a_bounds[0, i]), limit) != 0)
            for n in range(chunks):
                if not n_alive:
                    break
                steps, before, n_alive = steps + int(n_alive), n_alive, np.int64(0)
                for start in range(0, before, _BATCH_ROWS):
                    stop = min(start + _BATCH_ROWS, before)
                    survivors = _add_chunk(
                        a, a_terms, b, b_terms, a_bounds, b_bounds, sums, alive,
                        start, stop, limit, group, orders[t, n], n, tied_variances,
                    )  # fmt: skip
                    n_alive = _compact(alive, start, stop, survivors, n_alive)
            for slot in range(n_alive):
                i = int(np.int64(alive[slot]))
                if less_bits(load(sums, (i, 0)), limit):
                    count = append_cheaper(costs, pairs, count, limit, sums, i, i * width + group * LANES)
                    if count > 2 * n_best:
                        count, limit = prune(costs, pairs, count, n_best)
            if count > n_best + n_best // 8:
                count, limit = prune(costs, pairs, count, n_best)
        best = 0
        for slot in range(count):
            best = slot if costs[slot] < costs[best] else best
        best_group = pairs[best] % width // LANES
    return steps
