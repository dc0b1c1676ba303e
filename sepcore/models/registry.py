"""The registry of models, in the order that the page and the command line list them."""

from collections.abc import Sequence

from sepcore.errors import SepcoreError
from sepcore.models import given, neural, nmf, vq
from sepcore.models.base import Model
from sepcore.models.per_speaker import per_speaker
from sepcore.models.song import classical
from sepcore.models.song.demucs import DEMUCS
from sepcore.models.song.model import SONG
from sepcore.sources.source import Source

MODELS: dict[str, Model] = {
    model.name: model
    for model in (
        *map(per_speaker, (vq.MAX_VQ, vq.LINEAR_VQ, nmf.NMF)),
        neural.NEURAL,
        SONG,
        DEMUCS,
        classical.HPSS,
        classical.REPET,
        given.ORACLE,
        given.ESTIMATES,
    )
}


def get_model(name: str) -> Model:
    if name not in MODELS:
        raise SepcoreError(f"Unknown model {name!r}: choose from {', '.join(MODELS)}.")
    return MODELS[name]


def best_model(sources: Sequence[Source], *, conversation: bool = False) -> Model:
    """Return the model that scores highest on these sources."""
    if any(source.is_song_stem for source in sources):
        return SONG
    return MODELS["linear-vq" if neural.NEURAL.refusal(sources, conversation=conversation) else "neural"]
