"""Checking what a plug-in returns. The compiled kernels check no bounds, so they rely on this."""

import numpy as np

from sepcore.errors import SepcoreError

_MAX_POWER = 1e36  # the powers of all the sources must add up within float32


def checked_powers(result: object, shape: tuple[int, ...], name: str) -> np.ndarray:
    """Return a model's result as a new float32 array of this shape."""
    method = f"The model {name!r}"
    powers = _checked_array(result, shape, method, _MAX_POWER)
    if powers.dtype.kind == "c":
        raise SepcoreError(f"{method} returned complex numbers, but a power is real: abs(spectrum) ** 2.")
    if (negative := powers < 0).any():
        raise SepcoreError(f"{method} returned a negative power, first {_place(negative)}.")
    return np.array(powers, np.float32, order="C")


def checked_spectra(result: object, shape: tuple[int, ...], name: str) -> np.ndarray:
    """Return a filter's result as a new complex64 array of this shape."""
    method = f"The filter {name!r}"
    spectra = _checked_array(result, shape, method, _MAX_POWER**0.5)
    if spectra.dtype.kind != "c":
        raise SepcoreError(
            f"{method} returned real numbers, but an STFT is complex. For masks, return masks * mixture."
        )
    return np.array(spectra, np.complex64, order="C")


def _checked_array(result: object, shape: tuple[int, ...], method: str, limit: float) -> np.ndarray:
    wanted = f"an array of shape (sources, frames, bins) = {shape}"
    try:
        array = np.asarray(result)
    except (TypeError, ValueError) as error:
        raise SepcoreError(
            f"{method} must return {wanted}, but what it returned makes no one array."
        ) from error
    if array.dtype.kind not in "biufc":
        what = "None" if result is None else f"a {type(result).__name__} that is not of numbers"
        raise SepcoreError(f"{method} must return {wanted}, but returned {what}.")
    if array.shape != shape:
        raise SepcoreError(f"{method} must return {wanted}, but returned one of shape {array.shape}.")
    if (nan := np.isnan(array)).any():
        raise SepcoreError(f"{method} returned NaN, first {_place(nan)}. Does it divide 0 by 0 in silence?")
    if (huge := np.abs(array) > np.float64(limit)).any():
        raise SepcoreError(
            f"{method} returned a value that is infinite or over {limit:g}, first {_place(huge)}."
        )
    return array


def _place(marked: np.ndarray) -> str:
    return "at source {}, frame {}, bin {}".format(*np.unravel_index(marked.argmax(), marked.shape))
