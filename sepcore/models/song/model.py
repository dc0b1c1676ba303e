"""The song network's shares as powers for any filter."""

import numpy as np

from sepcore.models.base import Estimate, Model, ModelInput
from sepcore.models.song.network import PATH, predict_shares, song_transform
from sepcore.models.song.stems import TWO_STEMS, grouped, objection
from sepcore.models.song.stereo import is_stereo, to_channels


def _estimate(block: ModelInput) -> Estimate:
    shares = grouped(predict_shares(block.spectrum), block.sources)
    if is_stereo(block.spectrum):
        return to_channels(block.spectrum, shares, shares * block.spectrum.mean(axis=0))
    # The shares were trained as the continuous filter applies them: as shares of the power.
    heard = block.spectrum[0] if len(block.spectrum) == 1 else block.magnitude.astype(np.complex64)
    return Estimate(shares * block.magnitude**2, expected=shares * heard)


SONG = Model(
    name="song",
    title="Song network",
    summary="A small network that splits any song into vocals and backing, or vocals, drums, bass and other.",
    needs="sources",
    for_songs=True,
    stem_names=TWO_STEMS,
    gives_phase=True,
    estimate=_estimate,
    transform=lambda rate, _: song_transform(rate),
    objection=objection,
    lacking=lambda: None if PATH.is_file() else "The song network's file is missing; install sepcore again.",
)
