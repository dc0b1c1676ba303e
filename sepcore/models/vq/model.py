"""Factorial linear-VQ and max-VQ (Peharz & Pernkopf, §2 to 4), and our additions to both."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from sepcore.models.base import Estimate, Model, ModelInput
from sepcore.models.vq import books, decoding
from sepcore.models.vq.books import Conditions
from sepcore.models.vq.conditions import fit_conditions
from sepcore.models.vq.search import search
from sepcore.models.vq.shortlist import Shortlist
from sepcore.settings import Presets, Settings, options_named
from sepcore.sources.source import Domain, Source, to_domain
from sepcore.stft import Transform, model_transform

MAX_SOURCES = 4

_SHOWN_PLACES = 5
_WEIGHED_PLACES = 128
_QUIETEST = np.float32(1e-9)  # keeps digital silence from making a level of zero


@dataclass(frozen=True, kw_only=True)
class VqRecipe:
    """`adapted` fits the codebooks to the recording's levels, noise and bandwidth, and lets a source stop."""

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
    """A VQ model's working.

    Attributes:
        band: (frames, bins), the magnitudes that the model read, up to 8 kHz.
        magnitudes: For each source, (codewords, bins) in the scale of `band`. Unless `published`, the last
            codeword is silence.
        weights: (frames, places), how much each combination of `shortlist` counts in the estimate.
        conditions: None if published.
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
        searched = [books.published_book(codebook, bins) for codebook in codebooks]
        magnitudes = [codebook.magnitudes[:, :bins] / gain for codebook in codebooks]
    else:
        band = np.maximum(band, _QUIETEST)
        conditions = fit_conditions(band, sources)
        frames = books.adapted_frames(band, domain, conditions)
        searched = books.adapted_books(codebooks, conditions)
        magnitudes = [
            books.magnitudes_with_silence(codebook, np.full(bins, gain))
            for codebook, gain in zip(codebooks, conditions.gains, strict=True)
        ]

    if conditions is None or method == "best-pair":
        shortlist = search(frames, searched, domain, places=_SHOWN_PLACES)
        weights = np.zeros_like(shortlist.costs)
        weights[:, 0] = 1
    else:
        shortlist = search(frames, searched, domain, places=_WEIGHED_PLACES)
        priors = [books.priors_with_silence(codebook) for codebook in codebooks]
        weights = decoding.posterior(band, shortlist, magnitudes, priors, conditions)
        if method == "hmm":
            weights = decoding.smooth(shortlist, weights, list(map(decoding.transition_odds, codebooks)))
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


def _objection(sources: Sequence[Source]) -> str | None:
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
        objection=_objection,
        options=options_named("size", "decoding", "input_gain_db"),
        presets=PRESETS,
    )


MAX_VQ = _model("log", "max-vq", "Max-VQ", "One codeword a source; the loudest explains each bin.")
LINEAR_VQ = _model("linear", "linear-vq", "Linear-VQ", "One codeword a source; their magnitudes add up.")
