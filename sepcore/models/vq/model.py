"""Factorial linear-VQ and max-VQ (Peharz & Pernkopf 2012, §2 to 4), and our additions to both."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from sepcore.models.base import Estimate, Model, ModelInput
from sepcore.models.vq import decoding
from sepcore.models.vq.codebooks import (
    Conditions,
    adapted_codebooks,
    adapted_frames,
    magnitudes_with_silence,
    priors_with_silence,
    published_codebook,
)
from sepcore.models.vq.conditions import fit_conditions
from sepcore.models.vq.search import search
from sepcore.models.vq.shortlist import Shortlist
from sepcore.settings import Presets, Settings, options_named
from sepcore.sources.source import Domain, Source, to_domain
from sepcore.stft import Transform, model_transform

MAX_SOURCES = 4

_N_BEST_SHOWN = 5  # best-pair decoding uses one; the others are for display
_N_BEST_RESCORED = 128
_MIN_MAGNITUDE = np.float32(1e-9)  # keeps digital silence from making a level of zero


@dataclass(frozen=True, kw_only=True)
class VqRecipe:
    """The parameters of the VQ models.

    Attributes:
        adapted: Whether the codebooks get the recording's levels, noise and bandwidth, and a silent codeword.
    """

    decoding: str
    adapted: bool
    overlap: float


PRESETS = Presets(
    default=VqRecipe(decoding="hmm", adapted=True, overlap=0.75),
    published=VqRecipe(decoding="best-pair", adapted=False, overlap=0.5),
    departures="VQ takes the best pair in each frame, and expects sources of unit variance with no noise.",
)


@dataclass(frozen=True, eq=False)
class VqFit:
    """The codewords that a VQ model found in a mixture.

    Attributes:
        band: (frames, bins), the magnitudes that the model read, up to 8 kHz.
        magnitudes: For each source, (codewords, bins) in the scale of `band`. With `conditions`, the last
            codeword is silence.
        weights: (frames, n_best), the weight of each combination of `shortlist` in the estimate.
        conditions: What the codebooks were adapted to; None for the published method.
    """

    domain: Domain
    decoding: str
    band: np.ndarray
    magnitudes: list[np.ndarray]
    shortlist: Shortlist
    weights: np.ndarray
    conditions: Conditions | None


def fit_codebooks(band: np.ndarray, sources: Sequence[Source], domain: Domain, settings: Settings) -> VqFit:
    """Explain magnitudes (frames, bins) with the sources' codebooks."""
    codebooks = [source.codebook(domain, settings.size) for source in sources]
    recipe = PRESETS.pick(settings)
    method = recipe.decoding
    bins = band.shape[1]
    if not recipe.adapted:
        conditions = None
        gain = np.float32(10 ** (settings.input_gain_db / 20))
        frames = to_domain(band * gain, domain)
        searched = [published_codebook(codebook, bins) for codebook in codebooks]
        magnitudes = [codebook.magnitudes[:, :bins] / gain for codebook in codebooks]
    else:
        band = np.maximum(band, _MIN_MAGNITUDE)
        conditions = fit_conditions(band, sources)
        frames = adapted_frames(band, domain, conditions)
        searched = adapted_codebooks(codebooks, conditions)
        magnitudes = [
            magnitudes_with_silence(codebook, np.full(bins, gain))
            for codebook, gain in zip(codebooks, conditions.gains, strict=True)
        ]

    if conditions is None or method == "best-pair":
        shortlist = search(frames, searched, domain, n_best=_N_BEST_SHOWN)
        weights = np.zeros_like(shortlist.costs)
        weights[:, 0] = 1
    else:
        shortlist = search(frames, searched, domain, n_best=_N_BEST_RESCORED)
        priors = [priors_with_silence(codebook) for codebook in codebooks]
        weights = decoding.frame_posterior(band, shortlist, magnitudes, priors, conditions)
        if method == "hmm":
            weights = decoding.hmm_posterior(
                shortlist, weights, list(map(decoding.transition_ratios, codebooks))
            )
    return VqFit(domain, method, band, magnitudes, shortlist, weights, conditions)


def _estimate(domain: Domain, block: ModelInput) -> Estimate:
    fit = fit_codebooks(block.band, block.sources, domain, block.settings)
    if fit.decoding == "best-pair":
        chosen = zip(fit.magnitudes, fit.shortlist.best.T, strict=True)
        powers = np.stack([codewords[indices] for codewords, indices in chosen]) ** 2
    else:
        powers = decoding.mean_magnitudes(fit.shortlist, fit.weights, fit.magnitudes) ** 2
    if fit.conditions:
        # The stems must hold the noise too, and equal shares of it harm them least.
        powers += fit.conditions.noise / len(powers)
    return Estimate(block.widen(powers), fit)


def _transform(rate: int, settings: Settings) -> Transform:
    return model_transform(rate, overlap=2 if PRESETS.pick(settings).overlap == 0.5 else 4)


def _check_sources(sources: Sequence[Source]) -> str | None:
    if len(sources) > MAX_SOURCES:
        return f"The VQ models separate at most {MAX_SOURCES} sources, not {len(sources)}."
    return None


def _model(domain: Domain, name: str, title: str, summary: str) -> Model:
    return Model(
        name=name,
        title=title,
        summary=summary,
        needs="sources",
        estimate=partial(_estimate, domain),
        transform=_transform,
        check_sources=_check_sources,
        options=options_named("size", "decoding", "input_gain_db"),
        presets=PRESETS,
    )


MAX_VQ = _model(
    "log", "max-vq", "Max-VQ", "Like Linear-VQ, but it takes the louder source to hide the other completely."
)
LINEAR_VQ = _model(
    "linear",
    "linear-vq",
    "Linear-VQ",
    "Knows typical sounds of each source, and finds those that add up to each moment.",
)
