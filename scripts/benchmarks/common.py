"""What the benchmarks share."""

import time
from collections.abc import Callable, Iterable, Sequence
from functools import cache

import numpy as np

from sepcore._numerics.compiled import WORKERS, in_parallel, kernel
from sepcore._numerics.simd import LANES, aligned, load, splat, total


def table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Print a Markdown table; floats get two decimals."""
    for row in (header, ["---"] * len(header), *rows):
        cells = (f"{cell:.2f}" if isinstance(cell, float | np.floating) else str(cell) for cell in row)
        print("| " + " | ".join(cells) + " |", flush=True)
    print()


def best_time(work: Callable[[], object], repeats: int = 5) -> float:
    """The shortest of several runs, in seconds, after one run that may compile."""
    work()
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return min(times)


@kernel
def _multiply_adds(rounds: int, scale: float) -> float:
    a, b, c, d, e, f, g, h = splat(1), splat(2), splat(3), splat(4), splat(5), splat(6), splat(7), splat(8)
    k = splat(scale)
    for _ in range(rounds):
        a, b, c, d = a * k + k, b * k + k, c * k + k, d * k + k
        e, f, g, h = e * k + k, f * k + k, g * k + k, h * k + k
    return total(a + b + c + d + e + f + g + h)


@kernel
def _read(values: np.ndarray, rounds: int) -> float:
    a = b = c = d = splat(0)
    for _ in range(rounds):
        for start in range(0, len(values), 4 * LANES):
            a += load(values, start)
            b += load(values, start + LANES)
            c += load(values, start + 2 * LANES)
            d += load(values, start + 3 * LANES)
    return total(a + b + c + d)


@cache
def peak_vector_operations() -> float:
    """Measured 16-lane float32 instructions a second on all cores; a fused multiply-add counts as one."""
    rounds = 20_000_000
    seconds = best_time(lambda: in_parallel(lambda *_: _multiply_adds(rounds, 0.5), WORKERS))
    return 8 * rounds * WORKERS / seconds


@cache
def peak_bytes(working_set: int) -> float:
    """Measured bytes read a second on all cores, each looping over `working_set` bytes of its own."""
    arrays = aligned((WORKERS, working_set // 256 * 64))
    arrays[:] = 1
    rounds = max(1, 2_000_000_000 // working_set)
    seconds = best_time(lambda: in_parallel(lambda core, _: _read(arrays[core], rounds), WORKERS), 3)
    return arrays.nbytes * rounds / seconds
