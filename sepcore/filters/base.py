"""What a filter is given and what it returns."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np

from sepcore.options import Option
from sepcore.plugins.plugin import Plugin
from sepcore.settings import Presets, Settings
from sepcore.stft import Transform

if TYPE_CHECKING:
    from sepcore.filters.anisotropic.em import PhaseFit
    from sepcore.filters.anisotropic.prior import PriorFit
    from sepcore.models.base import ModelDetails

    FilterDetails = PhaseFit | PriorFit | None


@dataclass(frozen=True, eq=False)
class FilterInput:
    """One channel of a mixture, with each source's power in it. Filters leave its arrays unchanged.

    Attributes:
        mixture: complex64 (frames, bins).
        powers: float32 (sources, frames, bins), in the scale of |mixture|²; zeros are allowed.
        true_powers: Whether the powers come from the true sources, which shifts the best defaults.
        details: The working of the model that gave the powers.
        expected: complex64, shaped as `powers`: the model's expected value of each source, if it has one.
        general: Whether a source is a whole kind of sound, such as "speech", and so is known only roughly.
        cache: For what a filter derives from the powers alone, so that a slider does not repeat it.
    """

    mixture: np.ndarray
    powers: np.ndarray
    transform: Transform
    true_powers: bool = False
    details: "ModelDetails" = None
    expected: np.ndarray | None = None
    general: bool = False
    cache: dict[str, Any] = field(default_factory=dict, init=False)  # so that `replace` starts a fresh one


@dataclass(frozen=True, eq=False)
class Filtered:
    """A filter's answer.

    Attributes:
        spectra: complex64 (sources, frames, bins), adding up to the mixture.
        details: The filter's working, for inspection.
    """

    spectra: np.ndarray
    details: "FilterDetails" = None


@dataclass(frozen=True, kw_only=True, eq=False)
class Filter:
    """A way to turn powers and a mixture into sources.

    Attributes:
        uses_phase: Whether it needs frames that overlap by 75 %.
        options: Those that affect it, by key.
        presets: Its values by default and as published.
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
