"""The song network's shares as powers and phases for any filter."""

from sepcore.models.base import Estimate, Model, ModelInput
from sepcore.models.neural.phase import values_and_powers, with_phase
from sepcore.models.song.network import PATH, predict_shares, song_transform
from sepcore.models.song.stems import TWO_STEMS, grouped, objection
from sepcore.models.song.stereo import is_stereo, to_channels


def _estimate(block: ModelInput) -> Estimate:
    shares = grouped(predict_shares(block.spectrum), block.sources)
    if not is_stereo(block.spectrum):
        return with_phase(block, shares)
    middle, _ = values_and_powers(block.spectrum.mean(axis=0), shares, block.rate / block.transform.n_fft)
    return to_channels(block.spectrum, shares, middle)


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
