"""Turning a plain function into an entry of the registries."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, TypeVar, overload

import numpy as np

from sepcore.errors import SepcoreError
from sepcore.filters import FILTERS
from sepcore.filters.base import Filter, Filtered, FilterInput
from sepcore.models import MODELS
from sepcore.models.base import (
    MAX_STEMS,
    TRANSFORM_OPTIONS,
    Estimate,
    Live,
    Model,
    ModelInput,
    chosen_transform,
)
from sepcore.plugin_function import Plugin, read_plugin
from sepcore.plugins.checks import checked_powers, checked_spectra
from sepcore.settings import Settings
from sepcore.stft import power

Function = TypeVar("Function", bound=Callable[..., Any])
Method = TypeVar("Method", Model, Filter)


@overload
def register_filter(function: Function, /, *, name: str | None = None) -> Function: ...
@overload
def register_filter(*, name: str | None = None) -> Callable[[Function], Function]: ...
def register_filter(function: Callable[..., Any] | None = None, /, *, name: str | None = None) -> Any:
    """Make a filter of `function(mixture, powers)`, which returns each source's STFT.

    `mixture` is one channel's complex (frames, bins). `powers` and the result are (sources, frames, bins).
    Parameters with defaults become options, and one called `transform` is given the STFT in use.

    Args:
        name: By default the function's.

    Examples:
        >>> @sepcore.register_filter
        ... def halves(mixture, powers):
        ...     return np.stack([mixture / len(powers)] * len(powers))
        >>> sepcore.separate(mixed.mixture, rate, ["allison", "nsh"], filter="halves").settings.filter
        'halves'
    """
    if function is None:
        return partial(register_filter, name=name)
    plugin = read_plugin(function, name, ("mixture", "powers"))
    entry = Filter(
        name=plugin.name,
        title=plugin.title,
        summary=plugin.summary,
        apply=partial(_apply, plugin),
        # One that reads the transform may work on phase, which needs frames that overlap well.
        uses_phase=plugin.wants_transform,
        options=plugin.options,
        plugin=plugin,
    )
    _register(entry, plugin, FILTERS)
    return function


def register_model(
    function: None = None, /, *, stems: Sequence[str] = (), name: str | None = None
) -> Callable[[Function], Function]:
    """Make a model of `function(spectrum, rate)`, which returns each source's power.

    `spectrum` is the mixture's complex (frames, bins), with bins from 0 to `rate` / 2 Hz. The result is
    (sources, frames, bins), in the scale of |spectrum|². Parameters are as for `register_filter`.

    Args:
        stems: The names of the 2 to 8 sources that it makes.
        name: By default the function's.

    Examples:
        >>> @sepcore.register_model(stems=("low", "high"))
        ... def crossover(spectrum, rate, *, hertz=500.0):
        ...     low = np.linspace(0, rate / 2, spectrum.shape[1]) < hertz
        ...     return np.stack([low, ~low])[:, None] * abs(spectrum) ** 2
        >>> sepcore.separate(mixed.mixture, rate, model="crossover", hertz=300).names
        ('low', 'high')
    """
    names = tuple(stems) if isinstance(stems, list | tuple) else ()
    named = all(isinstance(each, str) and each for each in names)
    if function is not None or not (named and 2 <= len(names) <= MAX_STEMS):
        raise SepcoreError(
            f'A model must name its 2 to {MAX_STEMS} stems: @sepcore.register_model(stems=("low", "high")).'
        )

    def register(function: Function) -> Function:
        plugin = read_plugin(function, name, ("spectrum", "rate"))
        entry = Model(
            name=plugin.name,
            title=plugin.title,
            summary=plugin.summary,
            needs="nothing",
            stem_names=names,
            estimate=partial(_estimate, plugin, len(names)),
            transform=chosen_transform,
            live=Live(),
            options=plugin.options | TRANSFORM_OPTIONS,
            plugin=plugin,
        )
        _register(entry, plugin, MODELS)
        return function

    return register


def _register(entry: Method, plugin: Plugin, registry: dict[str, Method]) -> None:
    """Add an entry. It may replace one from its own module, so that a notebook's cell can be run again."""
    if taken := registry.get(entry.name):
        origins = [getattr(each.function, "__module__", None) for each in (plugin, taken.plugin) if each]
        if origins != [origins[0]] * 2:
            owner = "another plug-in" if taken.plugin else "one of sepcore's own methods"
            raise SepcoreError(f"The name {entry.name!r} is taken by {owner}. Choose another.")
    registry[entry.name] = entry


def _apply(plugin: Plugin, channel: FilterInput, settings: Settings) -> Filtered:
    # Copies, because the arrays are kept for the next move of a slider.
    inputs = channel.mixture.copy(), channel.powers.copy()
    result = plugin.call(*inputs, settings=settings, transform=channel.transform)
    spectra = checked_spectra(result, channel.powers.shape, plugin.name)
    spectra += (channel.mixture - spectra.sum(axis=0)) / np.float32(len(spectra))
    return Filtered(spectra)


def _estimate(plugin: Plugin, sources: int, block: ModelInput) -> Estimate:
    if len(block.spectrum) == 1:
        spectrum = block.spectrum[0].copy()
    else:  # one call for all the channels, so that a stem means the same in each
        loudest = block.spectrum[power(block.spectrum).sum(axis=(1, 2)).argmax()]
        spectrum = block.magnitude * np.exp(1j * np.angle(loudest))
    result = plugin.call(spectrum, block.rate, settings=block.settings, transform=block.transform)
    return Estimate(checked_powers(result, (sources, *block.magnitude.shape), plugin.name))
