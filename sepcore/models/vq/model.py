"""Factorial linear-VQ and max-VQ (Peharz & Pernkopf, §2 to 4), and our additions to both."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from sepcore.models.base import Estimate, Model, Scene
from sepcore.models.vq import decoding
from sepcore.models.vq.conditions import Conditions, adapt, fit_conditions, plain_book, with_silence
from sepcore.models.vq.search import search
from sepcore.models.vq.shortlist import Book, Shortlist
from sepcore.settings import Settings
from sepcore.source import Codebook, Domain, Source, to_domain
from sepcore.stft import Transform, model_transform

MAX_SOURCES = 4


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


def default_decoding(settings: Settings) -> str:
    return settings.decoding or ("best-pair" if settings.published else "hmm")


def _estimate(domain: Domain, scene: Scene) -> Estimate:
    settings = scene.settings
    codebooks = [source.codebook(domain, settings.size) for source in scene.sources]
    band = scene.band
    bins = band.shape[1]
    if settings.published:
        gain = np.float32(10 ** (settings.input_gain_db / 20))
        conditions = None
        frames = to_domain(band * gain, domain)
        books = [plain_book(codebook, bins) for codebook in codebooks]
        magnitudes = [codebook.magnitudes[:, :bins] / gain for codebook in codebooks]
    else:
        conditions = fit_conditions(band, scene.sources)
        frames, books = adapt(band, codebooks, conditions)
        magnitudes = [with_silence(c)[0][:, :bins] * g for c, g in zip(codebooks, conditions.gains)]
    shortlist = search(frames, books, domain, places=8)
    weights = np.zeros_like(shortlist.costs)
    weights[:, 0] = 1
    powers = np.stack([each[shortlist.best[:, source]] ** 2 for source, each in enumerate(magnitudes)])
    fit = VqFit(domain, default_decoding(settings), band, magnitudes, shortlist, weights, conditions)
    return Estimate(scene.widen(powers), fit)


def _transform(rate: int, half_overlap: bool) -> Transform:
    return model_transform(rate, overlap=2 if half_overlap else 4)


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
        options=("size", "decoding", "input_gain_db"),
    )


MAX_VQ = _model("log", "max-vq", "Max-VQ", "One codeword a source; the loudest explains each bin.")
LINEAR_VQ = _model("linear", "linear-vq", "Linear-VQ", "One codeword a source; their magnitudes add up.")
