"""A visitor trains and loads their own sources. The browser keeps them; the store has a working copy."""

import io
import zipfile
import zlib
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from sepcore.audio import resample, write_audio
from sepcore.errors import SepcoreError
from sepcore.sources import training
from sepcore.sources.file import read_source, save_source
from sepcore.sources.source import Source
from sepcore.stft import MODEL_RATE
from sepcore.ui.runtime.queues import Report
from sepcore.ui.runtime.store import File, Store
from sepcore.ui.state.holdings import Voice

MAX_SECONDS = 600
_PIECE_SECONDS = 10
_KEPT = "kept.wav"


def _describe(source: Source, file_id: str) -> dict[str, Any]:
    return {"id": file_id, "name": source.name or "Voice", "seconds": source.seconds, "sizes": source.sizes}


def load_voice(store: Store, visitor: str, path: Path) -> dict[str, Any]:
    """Store a trained source, and the held-out audio that a file from the page also holds."""
    source = read_source(path)
    voice = _describe(source, store.add(visitor, path))
    with zipfile.ZipFile(path) as archive, store.scratch() as folder:
        if _KEPT not in archive.namelist():
            return voice
        try:
            kept = Path(archive.extract(_KEPT, folder))
        except (zipfile.BadZipFile, zlib.error, RuntimeError, EOFError) as error:
            raise SepcoreError(f"{path.name!r} is damaged.") from error
        voice["kept"] = store.add_audio(visitor, kept)
        return voice | {"keptDownload": store.add_downloads(visitor, {_KEPT: kept}, [voice["id"]])[0]}


def voice_file(store: Store, visitor: str, voice: Voice) -> bytes:
    """Return a trained source with its held-out audio inside, so that another browser can score it."""
    with store.get(visitor, voice.id).open() as trained:
        content = io.BytesIO(trained.read())
    if not zipfile.is_zipfile(content):
        raise SepcoreError("That file is not a voice.")
    with zipfile.ZipFile(content, "a") as archive, store.scratch() as folder:
        if voice.kept and _KEPT not in archive.namelist():
            with store.get(visitor, voice.kept).recording() as kept:
                write_audio(folder / _KEPT, kept[:1, : _PIECE_SECONDS * kept.rate], kept.rate)
            archive.writestr(zipfile.ZipInfo(_KEPT), (folder / _KEPT).read_bytes())
    return content.getvalue()


def _read(file: File) -> tuple[np.ndarray, bool]:
    """Return the loudest channel (a mean could cancel) at the models' rate, and whether it clips."""
    with file.recording() as recording:
        step = _PIECE_SECONDS * recording.rate
        starts = range(0, recording.shape[1], step)
        channel = int(np.sum([recording[:, at : at + step].var(axis=1) for at in starts], axis=0).argmax())
        audio = recording[channel : channel + 1, :][0]
        return resample(audio, recording.rate, MODEL_RATE), training.is_clipped(audio)


def train_voice(
    store: Store, visitor: str, name: str, files: Sequence[File], report: Report
) -> dict[str, Any]:
    seconds = sum(shape[1] / rate for rate, shape, _ in filter(None, (file.audio for file in files)))
    if seconds > MAX_SECONDS:
        raise SepcoreError(
            f"That is {seconds / 60:.1f} minutes of audio; the page trains on at most {MAX_SECONDS // 60}, "
            "and `sepcore train` on more."
        )
    read = [_read(file) for file in files]
    clipped = any(clipped for _, clipped in read)
    return learn_voice(store, visitor, name, [clip for clip, _ in read], report, clipped=clipped)


def learn_voice(
    store: Store, visitor: str, name: str, audio: Sequence[np.ndarray], report: Report, *, clipped: bool
) -> dict[str, Any]:
    """Train on all but a few seconds, which are held out for scoring. The browser downloads both."""
    clips = sorted(audio, key=len)
    clips[-1], kept = training.hold_out(clips[-1], MODEL_RATE)
    source = training.train(clips, MODEL_RATE, name=name, progress=lambda share: report(progress=share))
    if kept.size == 0 or np.ptp(kept) == 0:
        raise SepcoreError("No recording has a stretch of sound to keep aside for testing. Add a longer one.")
    with store.scratch() as folder:
        save_source(source, trained := folder / "voice.npz")
        write_audio(held_out := folder / _KEPT, kept, MODEL_RATE)
        voice_id, kept_id = store.add(visitor, trained), store.add_audio(visitor, held_out)
        downloads = store.add_downloads(visitor, {trained.name: trained, _KEPT: held_out}, [voice_id])
    advice = training.advice_for(source.seconds, clipped=clipped)
    return _describe(source, voice_id) | {"kept": kept_id, "downloads": downloads, "advice": advice}
