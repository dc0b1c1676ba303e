"""The model `song`, which turns the song network's masks into powers and expected values."""

from sepcore.models.base import Estimate, Model, ModelInput
from sepcore.models.neural.phase import with_phase
from sepcore.models.song.network import PATH, predict_stem_masks, song_transform
from sepcore.models.song.stems import TWO_STEMS, check_song_sources, group_stems
from sepcore.models.song.stereo import is_stereo, multichannel_wiener
from sepcore.networks.phase import values_and_powers


def _estimate(block: ModelInput) -> Estimate:
    masks = group_stems(predict_stem_masks(block.spectrum), block.sources)
    if not is_stereo(block.spectrum):
        return with_phase(block, masks)
    mid, _ = values_and_powers(block.spectrum.mean(axis=0), masks, block.rate / block.transform.n_fft)
    return multichannel_wiener(block.spectrum, masks, mid)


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
    check_sources=check_song_sources,
    missing_dependency=lambda: (
        None if PATH.is_file() else "The song network's file is missing; install sepcore again."
    ),
)
