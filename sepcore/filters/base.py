"""The types that every filter takes and returns."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from sepcore.filters.phase_model import PhaseFit
from sepcore.options import Option
from sepcore.plugin_function import Plugin
from sepcore.settings import Presets, Settings
from sepcore.stft import Transform


@dataclass(frozen=True, eq=False)
class FilterInput:
    """One channel of a mixture, with each source's power in it. Filters leave its arrays unchanged.

    Attributes:
        mixture: complex64 (frames, bins).
        powers: float32 (sources, frames, bins), in the scale of |mixture|²; zeros are allowed.
        true_powers: Whether the powers come from the true sources, which shifts the best defaults.
        details: The fitted parameters of the model that gave the powers, such as an NMF's factors.
        expected: complex64, shaped as `powers`: the model's expected value of each source, if it has one.
        general: Whether a source stands for a whole class of sounds, such as "speech", and not for one
            voice or instrument. Its powers are then only rough.
        cache: What filters have derived from the arrays alone, for reuse when only a setting changes.
    """

    mixture: np.ndarray
    powers: np.ndarray
    transform: Transform
    true_powers: bool = False
    details: object = None
    expected: np.ndarray | None = None
    general: bool = False
    cache: dict[str, Any] = field(default_factory=dict, init=False)  # so that `replace` starts a fresh one


@dataclass(frozen=True, eq=False)
class Filtered:
    """A filter's estimate of the sources in one channel.

    Attributes:
        spectra: complex64 (sources, frames, bins), adding up to the mixture.
        details: The favoured phases, if the filter has a model of phase.
    """

    spectra: np.ndarray
    details: PhaseFit | None = None


@dataclass(frozen=True, kw_only=True, eq=False)
class Filter:
    """A method that turns a mixture and the sources' powers into the sources' STFTs.

    Attributes:
        uses_phase: Whether it needs frames that overlap by 75 %.
        options: The options that affect it, by key.
        presets: Its parameters, by default and as published.
        plugin: The user's function that it was made from, if any.
    """

    name: str
    title: str
    summary: str
    apply: Callable[[FilterInput, Settings], Filtered]
    uses_phase: bool = False
    options: Mapping[str, Option] = field(default_factory=dict)
    presets: Presets[Any] | None = None
    plugin: Plugin | None = None
