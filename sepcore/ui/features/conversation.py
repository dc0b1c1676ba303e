"""A visitor can download or upload a conversation's turns, and keep a speaker's voice."""

from pathlib import Path, PurePath
from typing import Any

import numpy as np

from sepcore.audio import safe_name
from sepcore.diarisation.turn_files import as_labels, as_rttm, read_turns
from sepcore.errors import SepcoreError
from sepcore.models.per_speaker import clear_speech
from sepcore.sources import training
from sepcore.stft import MODEL_RATE
from sepcore.ui.features import voices
from sepcore.ui.lab import mixtures, speakers
from sepcore.ui.lab.run import Run
from sepcore.ui.runtime.queues import Report
from sepcore.ui.runtime.store import Store
from sepcore.ui.state import inputs
from sepcore.ui.state.checking import check
from sepcore.ui.state.holdings import Holding
from sepcore.ui.state.marks import MAX_MARKS


def prepare(run: Run, report: Report) -> dict[str, Any]:
    """Read through a long recording. The answers that follow find the result in the cache."""
    return {"key": Run(run.lab, run.visitor, run.setup, lambda share: report(progress=share)).key}


def turns_file(run: Run, format: str) -> dict[str, str]:
    title = safe_name(PurePath(inputs.subject(run.setup)).stem[:40])
    if format == "rttm":
        return {"name": f"{title}-turns.rttm", "text": as_rttm(speakers.named_turns(run), title)}
    return {"name": f"{title}-turns.txt", "text": as_labels(speakers.named_turns(run))}


def receive_turns(store: Store, visitor: str, path: Path) -> dict[str, Any]:
    """Return a file of turns as a marking. The server keeps no copy."""
    if len(turns := read_turns(path)) > MAX_MARKS:
        raise SepcoreError(
            f"{path.name!r} has {len(turns):,} turns, but the page takes at most {MAX_MARKS:,}."
        )
    [marking] = check(Holding, {"marks": [{"turns": turns, "afresh": True}]}).marks
    return marking.model_dump()


def keep_person(run: Run, person: int, name: str, report: Report) -> dict[str, Any]:
    """Train a voice for the visitor's library on the spans in which this person speaks alone."""
    _, diarisation = speakers.conversation_of(run)
    if person >= len(diarisation.speakers):
        raise SepcoreError("There is no such person.")
    with mixtures.recording_of(run.setup, run.files.__getitem__) as recording:
        clips = clear_speech(recording, recording.rate, diarisation, person)
    # Training keeps a quarter aside for testing.
    seconds, needed = sum(clip.shape[1] for clip in clips) / MODEL_RATE, training.MIN_SECONDS * 4 / 3
    if seconds < needed:
        title = speakers.titles(run)[person]
        raise SepcoreError(f"{title} speaks alone for {seconds:.1f} s, but a voice needs {needed:.1f} s.")
    speech = np.concatenate(clips, axis=1)
    loudest = speech[speech.var(axis=1).argmax()]
    return voices.learn_voice(
        run.lab.store, run.visitor, name, [loudest], report, clipped=training.is_clipped(loudest)
    )
