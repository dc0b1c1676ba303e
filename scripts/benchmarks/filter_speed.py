"""The filters' speed beside their baselines, and how near the kernels are to the processor's limits."""

from dataclasses import replace
from functools import partial
from pathlib import Path

import norbert
import numpy as np

from scripts.benchmarks.common import best_time, peak_bytes, peak_vector_operations, table
from sepcore._numerics.compiled import WORKERS
from sepcore._numerics.simd import LANES
from sepcore.filters import FILTERS, FilterInput
from sepcore.filters.anisotropic.em import PhaseFit
from sepcore.filters.anisotropic.model import PhaseParameters, moments
from sepcore.filters.anisotropic.strips import make_strips
from sepcore.filters.consistent.projection import inconsistency
from sepcore.filters.masks import wiener
from sepcore.models import get_model
from sepcore.reference import anisotropic, consistent, em_variants
from sepcore.settings import Settings
from sepcore.sources.examples import load_example
from sepcore.stages import Analysis, analyse, render

KAPPA, TAU, ITERATIONS = 5.0, 0.5, 150

# Arithmetic instructions in the compiled loops of `fit_phases`, for one vector of bins.
OPERATIONS_A_SOURCE, OPERATIONS_SHARED = 37, 21


def true_powers(example: str) -> Analysis:
    mix, rate = load_example(example)
    return analyse(mix.mixture, rate, get_model("oracle"), Settings(), stems=mix.references)


def kernel_rows(channel: FilterInput) -> list[list[object]]:
    x, v = channel.mixture.astype(complex), channel.powers.astype(float) + 1e-12
    z, u = (
        anisotropic.unit(np.broadcast_to(x, v.shape)),
        np.exp(1j * np.random.default_rng(0).normal(size=v.shape)),
    )
    baseline = best_time(lambda: em_variants.em_step(x, v, z, u, KAPPA, TAU), 3)
    fit = PhaseFit(make_strips(channel, "mid-step"), PhaseParameters(KAPPA, TAU, ITERATIONS), moments(KAPPA))
    iteration = best_time(lambda: fit.fit_phases(ITERATIONS)) / ITERATIONS
    alone = best_time(lambda: fit.fit_phases(1), 20)
    operations = x.size / LANES * (len(v) * OPERATIONS_A_SOURCE + OPERATIONS_SHARED)

    # norbert wants (frames, bins, channels, sources).
    their_powers = np.ascontiguousarray(channel.powers.transpose(1, 2, 0)[:, :, None])
    theirs = best_time(lambda: norbert.softmask(their_powers, channel.mixture[..., None]), 10)
    mask = best_time(lambda: wiener(channel.mixture, channel.powers), 20)
    moved = channel.mixture.nbytes + 3 * channel.powers.nbytes

    spectra = wiener(channel.mixture, channel.powers)
    plain = best_time(lambda: consistent.inconsistency(spectra.astype(complex), channel.transform), 3)
    projection = best_time(lambda: inconsistency(spectra, channel.transform))

    def row(work: str, name: str, slow: float, fast: float, limit: str) -> list[object]:
        return [work, name, slow * 1e3, fast * 1e3, f"{slow / fast:.1f}×", limit]

    def arithmetic(seconds: float) -> str:
        return f"{operations / seconds / peak_vector_operations():.0%} of peak arithmetic"

    memory = f"{moved / mask / peak_bytes(moved // WORKERS):.0%} of the read bandwidth, counting writes"
    return [
        row(
            f"One EM iteration, of {ITERATIONS}", "NumPy float64", baseline, iteration, arithmetic(iteration)
        ),
        row("One EM iteration, alone", "NumPy float64", baseline, alone, arithmetic(alone)),
        row("Continuous mask", "`norbert.softmask`", theirs, mask, memory),
        row("Consistency projection", "NumPy float64", plain, projection, "SciPy's FFT"),
    ]


def main(corpora: Path) -> None:
    music, speech = true_powers("four-stems"), true_powers("woman-man")
    sizes = [f"{len(each.estimate.powers)} stems, {each.mixture.size / each.rate:.1f} s at {each.rate} Hz"
             for each in (music, speech)]  # fmt: skip
    print(f"{sizes[0]}, on {WORKERS} cores.\n")
    table(["Work", "Baseline", "Baseline, ms", "Ours, ms", "Ratio", "Limit"], kernel_rows(music.channels[0]))

    rows = [[f"`{name}`", Settings(filter=name)] for name in FILTERS] + [
        [f"`anisotropic`, `{option}`", Settings(filter="anisotropic", **{option: True})]
        for option in ("monotone", "update_powers", "consistent")
    ]

    def times(analysis: Analysis, settings: Settings) -> str:
        first = best_time(lambda: render(replace(analysis), settings), 2)
        return f"{first * 1e3:.0f} / {best_time(partial(render, analysis, settings), 3) * 1e3:.0f}"

    print("From powers to stems, in ms: for new powers / for a moved slider.\n")
    table(["Filter", *sizes], [[name, times(music, each), times(speech, each)] for name, each in rows])
