"""A vector of 16 float32 lanes for kernels, with +, −, ×, ÷ and the operations in `intrinsics`.

Explicit vectors stay in registers across loops, which the auto-vectoriser does not manage. LLVM splits
them to fit any processor. Nothing here checks bounds: pad arrays to a multiple of `LANES`.
"""

from importlib import import_module

import numpy as np

from sepcore._numerics.compiled import StandIn

LANES = 16


def _operation(name: str) -> StandIn:
    return StandIn(lambda: getattr(import_module("sepcore._numerics.intrinsics"), name), globals())


load = _operation("load")
store = _operation("store")
splat = _operation("splat")
sqrt = _operation("sqrt")
inverse_sqrt = _operation("inverse_sqrt")
log = _operation("log")
where_less = _operation("where_less")
less_bits = _operation("less_bits")
minimum = _operation("minimum")
maximum = _operation("maximum")
lowest = _operation("lowest")
total = _operation("total")


def padded(array: np.ndarray, fill: float = 0.0, *, multiple: int = LANES) -> np.ndarray:
    """A float32 copy whose last axis is a whole number of vectors, each within one cache line."""
    width = -(-array.shape[-1] // multiple) * multiple
    result = aligned((*array.shape[:-1], width))
    result[..., : array.shape[-1]] = array
    result[..., array.shape[-1] :] = fill
    return result


def aligned(shape: tuple[int, ...]) -> np.ndarray:
    """An uninitialised float32 array that starts on a cache line."""
    count = int(np.prod(shape))
    store = np.empty(count + LANES, np.float32)
    start = -store.ctypes.data // 4 % LANES
    return store[start : start + count].reshape(shape)
