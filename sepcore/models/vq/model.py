"""Factorial linear-VQ and max-VQ (Peharz & Pernkopf 2012, §2 to 4), and our additions to both."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from sepcore.models.base import Estimate, Live, Model, ModelInput
from sepcore.models.vq.codebooks import Conditions
from sepcore.models.vq.decoder import PRESETS, Decoder
from sepcore.models.vq.live import VqFollower
from sepcore.models.vq.shortlist import Shortlist
from sepcore.settings import Settings, options_named
from sepcore.sources.source import Domain, Source
from sepcore.stft import Transform, model_transform

MAX_SOURCES = 4


@dataclass(frozen=True, eq=False)
class VqFit:
    """The codewords that a VQ model found in a mixture.

    Attributes:
        band: (frames, bins), the magnitudes that the model read, up to 8 kHz.
        make_magnitudes: Gives a `Decoder`'s `magnitudes`, which take more room than all the rest.
        conditions: As `Decoder` has them.
        weights: (frames, n_best), the weight of each combination of `shortlist` in the estimate.
    """

    domain: Domain
    decoding: str
    band: np.ndarray
    make_magnitudes: Callable[[], list[np.ndarray]]
    shortlist: Shortlist
    weights: np.ndarray
    conditions: Conditions | None


def _estimate(domain: Domain, block: ModelInput) -> Estimate:
    band = block.band
    decoder = Decoder(band, block.sources, domain, block.settings)
    shortlist, weights = decoder.shortlist(band)
    weights = decoder.smoothed(shortlist, weights)
    fit = VqFit(domain, decoder.method, band, decoder.make_magnitudes, shortlist, weights, decoder.conditions)
    return Estimate(block.widen(decoder.powers(shortlist, weights)), fit)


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
        live=Live(past=0.048, step=0.064, lookahead=0.032, follower=partial(VqFollower, domain)),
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
