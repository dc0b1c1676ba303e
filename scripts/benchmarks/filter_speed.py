"""The filters' kernels beside the best plain NumPy and the processor's limits, and each filter's time."""

from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from scripts.benchmarks import _plain_numpy
from scripts.benchmarks._limits import bytes_a_ms, cpu_ms, vector_operations_a_ms
from scripts.benchmarks.common import table
from sepcore._numerics.simd import LANES
from sepcore.filters import FILTERS, FilterInput
from sepcore.filters.anisotropic.bin_groups import group_bins
from sepcore.filters.anisotropic.em import EmFit
from sepcore.filters.anisotropic.filters import EM_PRESETS
from sepcore.filters.consistent.projection import inconsistency
from sepcore.filters.masks import wiener
from sepcore.filters.phase_model import moments
from sepcore.filters.scaling import normalise
from sepcore.models import get_model
from sepcore.pipeline.stages import Analysis, analyse, render
from sepcore.reference import consistent
from sepcore.settings import Settings
from sepcore.sources.examples import load_example

# Arithmetic instructions in the compiled loops of `fit_phases`, for one vector of bins.
OPERATIONS_PER_SOURCE, OPERATIONS_SHARED = 37, 21


def analysed(example: str, model: str) -> Analysis:
    """The example's true sources serve as the given stems too."""
    mix, rate = load_example(example)
    return analyse(mix.mixture, rate, get_model(model), Settings(), stems=mix.references)


def kernel_rows(channel: FilterInput) -> list[list[object]]:
    def row(work: str, slow: float, fast: float, limit: str, least: float | None) -> list[object]:
        return [work, slow, fast, f"{slow / fast:.1f}×", limit, f"{least / fast:.0%}" if least else ""]

    recipe = EM_PRESETS.default
    shape, (x, magnitudes, _) = moments(recipe.kappa), normalise(channel)
    a = np.ascontiguousarray(magnitudes.swapaxes(0, 1))
    z, u = np.exp(6j * np.random.default_rng(0).random((2, *a.shape), np.float32))
    fit = EmFit(recipe, group_bins(channel, recipe.frequency_estimator), shape)
    operations = x.size / LANES * (len(magnitudes) * OPERATIONS_PER_SOURCE + OPERATIONS_SHARED)
    moved = channel.mixture.nbytes + 3 * channel.powers.nbytes
    spectra = wiener(channel.mixture, channel.powers)
    return [
        row(
            f"One EM iteration, of {recipe.iterations}",
            cpu_ms(lambda: _plain_numpy.em_iteration(x, a, z, u, shape, recipe.tau), 3),
            cpu_ms(lambda: fit.fit_phases(recipe.iterations)) / recipe.iterations,
            "vector arithmetic",
            operations / vector_operations_a_ms(),
        ),
        row(
            "Continuous mask",
            cpu_ms(lambda: _plain_numpy.wiener(channel.mixture, channel.powers), 10),
            cpu_ms(lambda: wiener(channel.mixture, channel.powers), 10),
            "memory, counting writes as reads",
            moved / bytes_a_ms(moved),
        ),
        row(
            "Consistency projection",
            cpu_ms(lambda: consistent.inconsistency(spectra, channel.transform)),
            cpu_ms(lambda: inconsistency(spectra, channel.transform)),
            "both use SciPy's FFT",
            None,
        ),
    ]


def main(corpora: Path) -> None:
    examples = "four-stems", "woman-man"
    true, given = ([analysed(name, model) for name in examples] for model in ("oracle", "estimates"))
    sizes = [f"{len(each.estimate.powers)} stems, {each.mixture.size / each.rate:.1f} s at {each.rate} Hz"
             for each in true]  # fmt: skip
    header = [sizes[0], "Plain NumPy, ms", "Ours, ms", "Ratio", "Limit", "Share of it"]
    table(header, kernel_rows(true[0].channels[0]))

    def row(analyses: list[Analysis], settings: Settings, note: str = "") -> list[object]:
        def times(analysis: Analysis) -> str:
            first = cpu_ms(lambda: render(replace(analysis), settings), 1)
            return f"{first:.0f} / {cpu_ms(partial(render, analysis, settings), 2):.0f}"

        return [f"`{' '.join(settings.flags()[1:])}`{note}", *map(times, analyses)]

    anisotropic = partial(Settings, filter="anisotropic")
    rows = [row(true, Settings(filter=name)) for name in FILTERS]
    rows += [
        row(true, anisotropic(**{option: True})) for option in ("monotone", "update_powers", "consistent")
    ]
    rows += [
        row(given, anisotropic(**options), ", with a prior") for options in ({}, {"kappa": 2}, {"tau": 1})
    ]
    print("From powers to stems, in ms: for new powers / for a moved slider.\n")
    table(["Filter", *sizes], rows)
