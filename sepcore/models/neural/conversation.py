"""Separating a conversation with the network for strangers, guided by who speaks when."""

from collections.abc import Mapping

import numpy as np

from sepcore.diarisation.activity import alone
from sepcore.diarisation.features import network_input, read_spectrum
from sepcore.diarisation.result import Diarisation
from sepcore.models.base import Enrolment, WholeRecording
from sepcore.models.neural import exemplars, spatial
from sepcore.models.neural.tracking import enrol_by_tracking, in_windows, track
from sepcore.networks.speech import FRAMES_A_STEP, predict_after_samples

# In frames of 16 ms.
_WINDOW = 448
_GATE_REACH = 10  # how far from a turn its voice may still be heard

_SPAN_STEPS, _SPANS = 24, 14  # of each speaker's enrolment
_LEAST_CLARITY = 0.3  # of a step that is enrolled
_HINTED = 0.8  # the posterior from which a step is given to the network as one speaker's own


def enrol(whole: WholeRecording, diarisation: Diarisation) -> dict[int, Enrolment]:
    """Return an enrolment for each speaker: from their clear turns, or else from the network's own stems."""
    denoised = any(source.is_background for source in whole.sources)
    if not diarisation.has_clear_turns:
        return enrol_by_tracking(whole, ("speech",) * len(diarisation.speakers), denoised=denoised)
    return {speaker: _from_turns(whole, own, denoised) for speaker, own in enumerate(diarisation.clarity.T)}


def speaker_masks(
    power: np.ndarray, times: np.ndarray, diarisation: Diarisation, enrolments: Mapping[int, Enrolment]
) -> np.ndarray:
    """Return masks (speakers, frames, bins) for the speech's power (frames, bins) at these times."""
    count = len(diarisation.speakers)
    if count == 1:
        return np.ones((1, *power.shape), np.float32)
    if not diarisation.has_clear_turns:
        return track(power, ("speech",) * count, enrolments)
    steps = diarisation.steps_at(times)
    active, gates = diarisation.active[steps], diarisation.gates(times, _GATE_REACH)
    # The network can overrule a hint, so one stays in an uncertain overlap. Without it, it may split a voice.
    hints = alone(diarisation.in_turn[steps] & active) & (diarisation.posteriors[steps] > _HINTED)
    hints &= diarisation.speech[steps, None] > 0.5

    def window_masks(span: slice) -> np.ndarray:
        present = [int(each) for each in np.argsort(-active[span].sum(axis=0)) if active[span, each].any()]
        if len(present) < 2:
            return np.ones((count, *power[span].shape), np.float32)  # the gates decide
        masks = np.zeros((count, *power[span].shape), np.float32)
        for speaker in present[:1] if len(present) == 2 else present:
            others = [other for other in present if other != speaker]
            masks[speaker], rest = _one_against_the_rest(
                power[span], hints[span], speaker, others, enrolments
            )
            if len(present) == 2:
                masks[others] = rest
        return masks

    masks = (in_windows(len(power), _WINDOW, window_masks) + np.float32(1e-4)) * gates[..., None]
    masks /= masks.sum(axis=0)
    exemplars.refine_overlaps(
        masks, power, gates, [enrolments[speaker].exemplars for speaker in range(count)]
    )
    return masks


def _one_against_the_rest(
    power: np.ndarray, hints: np.ndarray, speaker: int, others: list[int], enrolments: Mapping[int, Enrolment]
) -> np.ndarray:
    sides = np.stack([hints[:, speaker], hints[:, others].any(axis=1)], axis=1)
    return predict_after_samples([enrolments[speaker].sample, enrolments[others[0]].sample], power, sides)


def _from_turns(whole: WholeRecording, clarity: np.ndarray, denoised: bool) -> Enrolment:
    """Enrol a speaker's clearest spans, without the steps in them that are not clearly that speaker's."""
    length, clarity = min(_SPAN_STEPS, len(clarity)), clarity.copy()
    spans: list[np.ndarray] = []
    spectra = []
    for _ in range(_SPANS):
        start = int(np.convolve(clarity, np.ones(length), "valid").argmax())
        own = clarity[start : start + length]
        if spans and own.mean() < _LEAST_CLARITY:
            break
        first = start * FRAMES_A_STEP
        spectrum = read_spectrum(whole.audio, whole.rate, first, first + length * FRAMES_A_STEP)
        clear = np.repeat(own > _LEAST_CLARITY, FRAMES_A_STEP)[: spectrum.shape[1]]
        spans.append(network_input(spectrum, whole.rate, denoised)[clear])
        spectra.append(spectrum[:, clear])
        own[:] = 0
    if not len(spans[0]):
        return Enrolment(spans[0])
    enrolment = Enrolment(spans[0], exemplars.codebook(spans))
    if whole.audio.shape[0] == 1:
        return enrolment
    return enrolment._replace(covariance=spatial.spatial_covariance(np.concatenate(spectra, axis=1)))
