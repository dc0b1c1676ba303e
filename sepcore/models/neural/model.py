"""The `neural` model: the speech networks' masks, as powers and phases for any filter."""

import numpy as np

from sepcore.diarisation.result import Diarisation
from sepcore.models.base import Estimate, Model, ModelInput, Prepared, WholeRecording
from sepcore.models.neural import spatial
from sepcore.models.neural.conversation import enrol, speaker_masks
from sepcore.models.neural.guided import Guide, Network
from sepcore.models.neural.live import LIVE
from sepcore.models.neural.phase import widened, with_phase
from sepcore.models.neural.roles import check_sources, roles_of
from sepcore.models.neural.sexes import is_woman_and_man, prepare_by_sex
from sepcore.models.neural.tracking import WINDOW, enrol_by_tracking, in_windows, track
from sepcore.networks.speech import BINS
from sepcore.stft import model_transform


def _prepare(whole: WholeRecording) -> Prepared:
    if whole.diarisation:
        return Prepared(whole.sources, whole.diarisation, enrol(whole, whole.diarisation))
    if is_woman_and_man(whole.sources):
        return prepare_by_sex(whole)
    if all(source.bundled for source in whole.sources):
        return Prepared(whole.sources, enrolments=enrol_by_tracking(whole, roles_of(whole.sources)))
    return Prepared(whole.sources)


def _estimate(block: ModelInput) -> Estimate:
    power = block.band[:, :BINS] ** 2
    if block.prepared.diarisation:
        return _conversation(block, power, block.prepared.diarisation)
    if not all(source.bundled for source in block.sources):
        return Guide(block.sources).estimate(block, _window_by_window)
    masks = track(power, roles_of(block.sources), block.prepared.enrolments)
    return with_phase(block, widened(masks, power, block))


def _window_by_window(network: Network, inputs: np.ndarray) -> np.ndarray:
    return in_windows(inputs.shape[1], WINDOW, lambda span: network(inputs[:, span]))


def _conversation(block: ModelInput, power: np.ndarray, diarisation: Diarisation) -> Estimate:
    """Take out any background, and then share the speech out among the speakers."""
    enrolments = block.prepared.enrolments
    backgrounds = [stem for stem, source in enumerate(block.sources) if source.is_background]
    speech = track(power, ("speech", "background"))[0] if backgrounds else np.float32(1)
    masks = speech * speaker_masks(power * speech**2, block.frame_times, diarisation, enrolments)
    masks = widened(np.insert(masks, backgrounds, 1 - speech, axis=0), power, block)
    beams = spatial.find_beams([enrolments[speaker].covariance for speaker in sorted(enrolments)])
    if beams is None:
        return with_phase(block, masks)
    voices, background = np.delete(masks, backgrounds, axis=0), masks[backgrounds][:, None]
    expected, powers = spatial.multichannel_wiener(voices.sum(axis=0) * block.spectrum, voices, beams)
    return Estimate(
        np.insert(powers, backgrounds, np.abs(background * block.spectrum) ** 2, axis=0),
        expected=np.insert(expected, backgrounds, background * block.spectrum, axis=0),
    )


NEURAL = Model(
    name="neural",
    title="Neural",
    summary="A small network that has learnt from many voices, and so works on strangers too.",
    needs="sources",
    gives_phase=True,
    prepare=_prepare,
    estimate=_estimate,
    live=LIVE,
    transform=lambda rate, _: model_transform(rate, window="hann"),
    check_sources=check_sources,
    splits_any_conversation=True,
)
