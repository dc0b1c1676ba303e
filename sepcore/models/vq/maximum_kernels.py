"""The kernels of `maximum`, for one frame after another.

    a   the first book's levels, (chunks, codewords, 16 bins); one codeword is a "row"
    b   the second book's, (groups, bins, 16 codewords)
    a_rests[n], b_rests[n]   the least cost of the chunks from the nth on, in the frame's order

A codeword's "terms" are its costs in each bin. If all books' variances are `alike`, they are its scaled
errors instead: the greater of two belongs to the louder codeword, which halves what a pair has to read.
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
from sepcore.models.vq.candidates import offer, thin

Vector = Any

_BURST = 64  # rows whose fates fit in one word


@inlined
def _term_and_bound(
    level: Vector, heard: tuple, own: tuple, other: tuple, alike: bool
) -> tuple[Vector, Vector]:
    """A codeword's term, and the least that any pair with it pays.

    `heard` is the frame, the held codewords' level, and their cost or, if `alike`, the errors' scale.
    """
    x, floor, third = heard
    error = maximum(level, floor) - x
    excess = maximum(error, 0.0)
    if alike:
        return error * third, excess * excess * own[0]
    cost = where_less(level, floor, third, error * error * own[0] + own[1])
    return cost, minimum(cost, excess * excess * other[0] + other[1])


@inlined
def _four(array: ndarray, at: int) -> tuple:
    first, second = load(array, (0, 0, at)), load(array, (0, 0, at + LANES))
    return first, second, load(array, (0, 0, at + 2 * LANES)), load(array, (0, 0, at + 3 * LANES))


@inlined
def _scalars(array: ndarray, at: int) -> tuple:
    first, second = array[0, 0, np.uint64(at)], array[0, 0, np.uint64(at + 1)]
    return first, second, array[0, 0, np.uint64(at + 2)], array[0, 0, np.uint64(at + 3)]


@inlined
def _louder_costs(a: tuple, a_terms: tuple, b: tuple, b_terms: tuple) -> Vector:
    """Over four bins, what one row pays with 16 partners."""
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
    a: ndarray, a_terms: ndarray, b: ndarray, b_terms: ndarray, a_rests: ndarray, b_rests: ndarray,
    sums: ndarray, alive: ndarray, start: int, stop: int, limit: np.float32,
    group: int, chunk: int, n: int, alike: bool,
) -> np.uint64:  # fmt: skip
    """Add the nth chunk to the sums of the rows alive[start:stop]. Returns a bit for each with a chance."""
    d, chances = chunk * LANES * LANES, np.uint64(0)
    # As much of the group as fits in the registers is read only once.
    c0, c1 = _four(b_terms, d), _four(b_terms, d + 64)
    kept, at = (b_terms, d) if alike else (b, group * b.shape[1] * LANES + d)
    b0, b1, b2, b3 = _four(kept, at), _four(kept, at + 64), _four(kept, at + 128), _four(kept, at + 192)
    for place in range(start, stop):
        i = alive[np.uint64(place)]
        at = (chunk * a.shape[1] + i) * LANES
        partial = load(sums, (0, i * LANES))
        if alike:
            partial = _add_squares(
                _add_squares(partial, _scalars(a_terms, at), b0), _scalars(a_terms, at + 4), b1
            )
            other = _add_squares(splat(0.0), _scalars(a_terms, at + 8), b2)
            partial += _add_squares(other, _scalars(a_terms, at + 12), b3)
        else:
            partial += _louder_costs(_scalars(a, at), _scalars(a_terms, at), b0, c0)
            partial += _louder_costs(_scalars(a, at + 4), _scalars(a_terms, at + 4), b1, c1)
            partial += _louder_costs(
                _scalars(a, at + 8), _scalars(a_terms, at + 8), b2, _four(b_terms, d + 128)
            )
            partial += _louder_costs(
                _scalars(a, at + 12), _scalars(a_terms, at + 12), b3, _four(b_terms, d + 192)
            )
        store(sums, (0, i * LANES), partial)
        rest = maximum(load(b_rests, (n + 1, 0)), a_rests[np.uint64(n + 1), i])
        chances |= np.uint64(less_bits(partial + rest, limit) != 0) << np.uint64(place - start)
    return chances


@inlined
def _keep(alive: ndarray, start: int, stop: int, chances: np.uint64, kept: np.int64) -> np.int64:
    """Move the rows whose bit is set to the front, after the `kept` that are there, and count them all."""
    for place in range(start, stop):
        alive[np.uint64(kept)] = alive[np.uint64(place)]
        kept += np.int64(chances & np.uint64(1))
        chances >>= np.uint64(1)
    return kept


@kernel
def search(
    heard: ndarray, orders: ndarray, weights: ndarray, alike: bool, a: ndarray, b: ndarray,
    a_priors: ndarray, b_priors: ndarray, a_terms: ndarray, a_rests: ndarray, b_terms: ndarray,
    b_rests: ndarray, sums: ndarray, alive: ndarray, all_costs: ndarray, all_pairs: ndarray, places: int,
) -> int:  # fmt: skip
    """Fill each frame's candidates. Returns how often a chunk was added to a row."""
    (chunks, rows, _), groups = a.shape, len(b)
    width, middle, steps = groups * LANES, groups // 2, 0
    least_prior = a_priors[0]
    for i in range(rows):
        least_prior = min(least_prior, a_priors[i])
    for t in range(len(heard)):
        costs, pairs, count, limit = all_costs[t], all_pairs[t], np.int64(0), np.float32(np.inf)
        for i in range(rows):
            a_rests[chunks, i] = 0
        for n in range(chunks - 1, -1, -1):
            chunk = orders[t, n]
            d = chunk * LANES
            x = load(heard, (t, 0, d)), load(heard, (t, 1, d)), load(heard, (t, 2, d))
            own = load(weights, (0, d)), load(weights, (2, d))
            other = load(weights, (1, d)), load(weights, (3, d))
            for i in range(rows):
                term, bound = _term_and_bound(load(a, (chunk, 0, i * LANES)), x, own, other, alike)
                store(a_terms, (chunk, 0, i * LANES), term)
                a_rests[n, i] = a_rests[n + 1, i] + reduce_sum(bound)

        # A good limit comes soonest from the groups around the one that won the frame before.
        # That one is visited twice, first with every eighth row, as there is no limit yet to drop any.
        for visit in range(groups + 1):
            turn = max(visit - 1, 0)
            group = (middle + ((turn + 1) // 2 if turn % 2 else -turn // 2)) % groups
            rest = splat(0.0)
            store(b_rests, (chunks, 0), rest)
            for n in range(chunks - 1, -1, -1):
                for d in range(orders[t, n] * LANES, (orders[t, n] + 1) * LANES):
                    f = np.uint64(d)
                    term, bound = _term_and_bound(
                        load(b, (group, 0, d * LANES)), (heard[t, 0, f], heard[t, 1, f], heard[t, 2, f]),
                        (weights[1, f], weights[3, f]), (weights[0, f], weights[2, f]), alike,
                    )  # fmt: skip
                    store(b_terms, (0, 0, d * LANES), term)
                    rest += bound
                store(b_rests, (n, 0), rest)

            if not less_bits(load(b_priors, group * LANES) + least_prior + rest, limit):
                continue

            living = np.int64(0)
            for i in range(rows):
                priors = load(b_priors, group * LANES) + a_priors[i]
                store(sums, (0, i * LANES), priors)
                alive[np.uint64(living)] = i
                due = (visit > 1) | ((i % 8 == 0) == (visit == 0))
                living += due & (less_bits(priors + maximum(rest, a_rests[0, i]), limit) != 0)
            for n in range(chunks):
                if not living:
                    break
                steps, before, living = steps + int(living), living, np.int64(0)
                for start in range(0, before, _BURST):
                    stop = min(start + _BURST, before)
                    chances = _add_chunk(
                        a, a_terms, b, b_terms, a_rests, b_rests, sums, alive,
                        start, stop, limit, group, orders[t, n], n, alike,
                    )  # fmt: skip
                    living = _keep(alive, start, stop, chances, living)
            for place in range(living):
                i = int(np.int64(alive[place]))
                if less_bits(load(sums, (i, 0)), limit):
                    count = offer(costs, pairs, count, limit, sums, i, i * width + group * LANES)
                    if count > 2 * places:
                        count, limit = thin(costs, pairs, count, places)
            if count > places + places // 8:
                count, limit = thin(costs, pairs, count, places)
        best = 0
        for place in range(count):
            best = place if costs[place] < costs[best] else best
        middle = pairs[best] % width // LANES
    return steps
