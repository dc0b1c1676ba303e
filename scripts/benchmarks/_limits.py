"""What one core of this processor can do at most, and CPU time to set against it."""

import time
from collections.abc import Callable
from functools import cache

import numpy as np

from scripts.benchmarks.common import best_time
from sepcore._numerics.compiled import kernel
from sepcore._numerics.intrinsics import load, reduce_sum, splat
from sepcore._numerics.simd import LANES, aligned


def cpu_ms(work: Callable[[], object], repeats: int = 5) -> float:
    """Summed over all threads, so that a kernel gets no credit for using more cores than its baseline."""
    return 1e3 * best_time(work, repeats, time.process_time)


@kernel
def _multiply_adds(rounds: int, scale: float) -> float:
    a, b, c, d, e, f, g, h = splat(1), splat(2), splat(3), splat(4), splat(5), splat(6), splat(7), splat(8)
    k = splat(scale)
    for _ in range(rounds):
        a, b, c, d = a * k + k, b * k + k, c * k + k, d * k + k
        e, f, g, h = e * k + k, f * k + k, g * k + k, h * k + k
    return reduce_sum(a + b + c + d + e + f + g + h)


@kernel
def _read(values: np.ndarray, rounds: int) -> float:
    a = b = c = d = splat(0)
    for _ in range(rounds):
        for start in range(0, len(values), 4 * LANES):
            a += load(values, start)
            b += load(values, start + LANES)
            c += load(values, start + 2 * LANES)
            d += load(values, start + 3 * LANES)
    return reduce_sum(a + b + c + d)


@cache
def vector_operations_a_ms() -> float:
    """Measured 16-lane float32 instructions; a fused multiply-add counts as one."""
    rounds = 20_000_000
    return 8 * rounds / cpu_ms(lambda: _multiply_adds(rounds, 0.5))


@cache
def bytes_a_ms(working_set: int) -> float:
    """Measured bytes read, looping over `working_set` of them."""
    values = aligned((working_set // 256 * 64,))
    values[:] = 1
    rounds = max(1, 2_000_000_000 // working_set)
    return values.nbytes * rounds / cpu_ms(lambda: _read(values, rounds), 3)
