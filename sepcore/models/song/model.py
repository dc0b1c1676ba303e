"""The song network's shares as powers for any filter."""

from sepcore.models.base import Estimate, Model, ModelInput
from sepcore.models.song.network import PATH, predict_shares, song_transform
from sepcore.models.song.stems import TWO_STEMS, grouped, objection


def _estimate(block: ModelInput) -> Estimate:
    shares = grouped(predict_shares(block.spectrum), block.sources)
    # The shares were trained as the continuous filter applies them: as shares of the power.
    return Estimate(shares * block.magnitude**2)


SONG = Model(
    name="song",
    title="Song network",
    summary="A small network that splits any song into vocals and backing, or vocals, drums, bass and other.",
    needs="sources",
    for_songs=True,
    stem_names=TWO_STEMS,
    estimate=_estimate,
    transform=lambda rate, _: song_transform(rate),
    objection=objection,
    lacking=lambda: None if PATH.is_file() else "The song network's file is missing; install sepcore again.",
)
