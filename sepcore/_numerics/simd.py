"""Arrays laid out for the SIMD vectors of `intrinsics`, which hold 16 float32 lanes."""

import math

import numpy as np

LANES = 16


def padded(array: np.ndarray, fill: float = 0.0) -> np.ndarray:
    """Copy an array to aligned float32, and pad its last axis with `fill` to a whole number of vectors."""
    width = -(-array.shape[-1] // LANES) * LANES
    result = aligned((*array.shape[:-1], width))
    result[..., : array.shape[-1]] = array
    result[..., array.shape[-1] :] = fill
    return result


def aligned(shape: tuple[int, ...]) -> np.ndarray:
    """Allocate an uninitialised float32 array that starts on a cache line."""
    count = math.prod(shape)
    buffer = np.empty(count + LANES, np.float32)
    start = -buffer.ctypes.data // 4 % LANES
    return buffer[start : start + count].reshape(shape)
