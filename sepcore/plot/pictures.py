"""Spectrograms, masks and other images over time and frequency."""

from collections.abc import Sequence

import numpy as np
from matplotlib import pyplot
from matplotlib.axes import Axes
from numpy.typing import ArrayLike

from sepcore.audio.arrays import check_audio, check_rate_and_channels
from sepcore.errors import SepcoreError, check_type
from sepcore.plot.results import Separation
from sepcore.stft import Transform, phase_transform, power

_RANGE_DB = 80
_WIDTH, _ROW_HEIGHT = 9, 2.2  # inches


def image(
    values: ArrayLike,
    rate: int,
    transform: Transform,
    *,
    ax: Axes | None = None,
    title: str = "",
    limits: tuple[float, float] | None = None,
    label: str = "",
    colours: str = "viridis",
) -> Axes:
    """Draw any real (frames, bins) array, such as a mask, over seconds and kHz.

    Args:
        transform: The STFT that the array belongs to.
        ax: Where to draw; by default a new figure.
        limits: The values at the two ends of the colour bar; by default the array's own.
        label: The label of the colour bar.
        colours: A matplotlib colour map.
    """
    check_rate_and_channels(rate, 1, "The picture")
    check_type("transform", transform, Transform)
    check_type("ax", ax, Axes | None, "matplotlib axes")
    array = np.asarray(values)
    if array.ndim != 2 or array.shape[1] != transform.bins or array.dtype.kind not in "biuf":
        raise SepcoreError(
            f"A picture needs real values, as (frames, {transform.bins}), not {array.dtype} {array.shape}."
        )
    ax = ax or _stacked_axes(1)[0]
    start, stop = transform.frame_times(len(array) + 1, rate)[[0, -1]] - transform.hop / rate / 2
    half_bin = rate / transform.n_fft / 2000
    low, high = limits or (None, None)
    extent = start, stop, -half_bin, rate / 2000 + half_bin
    drawn = ax.imshow(array.T, colours, origin="lower", aspect="auto", extent=extent, vmin=low, vmax=high)
    ax.figure.colorbar(drawn, ax=ax, label=label, pad=0.01)
    ax.set(xlabel="Time (s)", ylabel="kHz")
    ax.set_title(title, loc="left", parse_math=False)
    return ax


def spectrogram(
    audio: ArrayLike,
    rate: int,
    *,
    transform: Transform | None = None,
    ax: Axes | None = None,
    title: str = "",
    peak: float | None = None,
) -> Axes:
    """Draw the level of (samples,) or (channels, samples) in each bin, over a range of 80 dB.

    Args:
        transform: By default a Hann window of about 80 ms.
        peak: The power that is drawn as 0 dB; by default that of the loudest bin.

    Examples:
        >>> sepcore.plot.spectrogram(mixed.mixture, rate, title="Mixture").get_xlabel()
        'Time (s)'
    """
    checked = check_audio(audio, rate, "The audio")
    check_type("transform", transform, Transform | None, "a Transform")
    transform = transform or phase_transform(rate)
    powers = _mean_power(checked, transform)
    relative = powers / ((powers.max() if peak is None else peak) or 1)
    decibels = 10 * np.log10(np.maximum(relative, 10 ** (-_RANGE_DB / 10)))
    return image(
        decibels, rate, transform, ax=ax, title=title, limits=(-_RANGE_DB, 0), label="dB", colours="magma"
    )


def stems(result: Separation, *, axes: Sequence[Axes] | None = None) -> list[Axes]:
    """Draw the mixture's spectrogram and then each stem's, on one scale of level.

    Args:
        axes: One more than there are stems; by default a new figure's.
    """
    check_type("result", result, Separation)
    return stems_until(result, None, axes)


def stems_until(result: Separation, samples: int | None, axes: Sequence[Axes] | None) -> list[Axes]:
    """Draw what `stems` draws, for only the first samples."""
    shown = result.stems[..., :samples]
    mixture = shown.sum(axis=0)
    peak = float(_mean_power(np.atleast_2d(mixture), result.transform).max())
    titles = "Mixture", *_titles(result)
    rows = zip(_stacked_axes(len(titles), axes), (mixture, *shown), titles, strict=True)
    return [
        spectrogram(audio, result.rate, transform=result.transform, ax=ax, title=title, peak=peak)
        for ax, audio, title in rows
    ]


def masks(result: Separation, *, axes: Sequence[Axes] | None = None) -> list[Axes]:
    """Draw each stem's magnitude over the mixture's, from 0 to 1, averaged over the channels.

    Args:
        axes: One for each stem; by default a new figure's.
    """
    check_type("result", result, Separation)
    ratios = result.masks if result.masks.ndim == 3 else result.masks.mean(axis=1)
    rows = zip(_stacked_axes(len(ratios), axes), ratios, _titles(result), strict=True)
    return [
        image(mask, result.rate, result.transform, ax=ax, title=title, limits=(0, 1), label="Mask")
        for ax, mask, title in rows
    ]


def _titles(result: Separation) -> list[str]:
    label = " (a ceiling: it reads the true sources)" if result.reads_true_sources else ""
    return [name + label for name in result.names]


def _mean_power(audio: np.ndarray, transform: Transform) -> np.ndarray:
    return power(transform.forward(audio)).mean(axis=0)


def _stacked_axes(count: int, given: Sequence[Axes] | None = None) -> list[Axes]:
    """Return the `given` axes once they are checked, or else a new figure's, one above the other."""
    if given is not None:
        if np.array(given, object).shape != (count,):
            raise SepcoreError(f"axes must be a list of {count} matplotlib axes, one for each picture.")
        return list(given)
    size = _WIDTH, _ROW_HEIGHT * count
    figure = pyplot.figure(figsize=size, layout="constrained")
    return list(figure.subplots(count, sharex=True, sharey=True, squeeze=False)[:, 0])
