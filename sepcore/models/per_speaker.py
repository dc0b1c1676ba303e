"""Making a model of trained sources separate a conversation, by training it on each speaker's clear turns."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np

from sepcore.audio import resample
from sepcore.audio.signals import Signal
from sepcore.diarisation.result import Diarisation
from sepcore.errors import SepcoreError
from sepcore.models.base import Estimate, Model, ModelInput, Prepared, WholeRecording
from sepcore.sources import training
from sepcore.stft import MODEL_RATE

_ENOUGH_SECONDS = 120
_SHORTEST_CLIP_SECONDS = 0.3
_GATE_REACH = 6  # frames; codebooks are less sure than a network of who is silent
_CLOSED_GATE = np.float32(1e-6)


def per_speaker(model: Model) -> Model:
    """Return a model that, in a conversation, learns each speaker and hears them only in their own turns."""
    return replace(model, prepare=_train_speakers, estimate=partial(_gated, model.estimate))


def clear_speech(recording: Signal, rate: int, diarisation: Diarisation, speaker: int) -> list[np.ndarray]:
    """Return up to two minutes of clips at 16 kHz, (channels, samples), in which only this speaker speaks."""
    clips, left = [], float(_ENOUGH_SECONDS)
    for start, end in diarisation.clear_spans(speaker):
        if (seconds := min(end - start, left)) >= _SHORTEST_CLIP_SECONDS:
            clip = recording[:, round(start * rate) : round((start + seconds) * rate)]
            clips.append(resample(clip, rate, MODEL_RATE))
            left -= seconds
    return clips


def _train_speakers(whole: WholeRecording) -> Prepared:
    """Someone who says too little keeps the general codebook, and gets a note."""
    diarisation, sources, size = whole.diarisation, list(whole.sources), whole.codebook_size
    notes = []
    if diarisation and len(sources) > 1:
        stems = [stem for stem, source in enumerate(sources) if not source.is_background]
        for speaker, (stem, name) in enumerate(zip(stems, diarisation.speakers, strict=True)):
            clips = clear_speech(whole.audio, whole.rate, diarisation, speaker)
            try:
                sources[stem] = training.train(clips, MODEL_RATE, name=name, sizes=[size] if size else None)
            except SepcoreError:
                wanted = f"{size} codewords" if size else "a codebook"
                notes.append(
                    f"{name} speaks alone too briefly to train {wanted} on. "
                    "The general codebook for speech stands in."
                )
    return Prepared(tuple(sources), diarisation, notes=tuple(notes))


def _gated(estimate: Callable[[ModelInput], Estimate], block: ModelInput) -> Estimate:
    if not (diarisation := block.prepared.diarisation):
        return estimate(block)
    if len(block.sources) == 1:
        return Estimate(block.magnitude[None] ** 2)
    backgrounds = [stem for stem, source in enumerate(block.sources) if source.is_background]
    gates = np.insert(diarisation.gates(block.frame_times, _GATE_REACH), backgrounds, 1, axis=0)
    ungated = estimate(block)
    return replace(ungated, powers=ungated.powers * (gates[..., None] + _CLOSED_GATE))
