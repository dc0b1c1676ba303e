"""These functions check and store the audio that a visitor uploads."""

from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

from sepcore.audio.signals import align_stems
from sepcore.errors import SepcoreError
from sepcore.ui.runtime.store import MissingFile, Store, blocks_of
from sepcore.ui.state.holdings import MAX_TRACKS

_SHORTEST_SECONDS = 0.5
_SILENCE = 1e-4  # peak to peak; the dither on 16-bit silence stays below it


def receive_audio(store: Store, visitor: str, path: Path) -> dict[str, Any]:
    return {"id": store.add_audio(visitor, path)}


def receive_stem(store: Store, visitor: str, path: Path, *, mixture: str | None, kind: str) -> dict[str, Any]:
    """Store a true source or another tool's stem, unless it does not fit its mixture."""
    file_id = store.add_audio(visitor, path)
    try:
        with (
            suppress(MissingFile),  # a mixture that has expired is sent again later, and is checked then
            store.get(visitor, mixture or "").recording() as whole,
            store.get(visitor, file_id).recording() as stem,
        ):
            align_stems([stem], [repr(path.name)], whole, whole.rate, kind=kind)
    except SepcoreError:
        store.delete(visitor, [file_id])
        raise
    return {"id": file_id}


def receive_mixture(store: Store, visitor: str, path: Path, *, track: int | None) -> dict[str, Any]:
    """Store one sound track of a file, unless it is too short, or is the only one and is silent."""
    file_id = store.add_audio(visitor, path, track=track)
    with store.get(visitor, file_id).recording() as recording:
        details = recording.details
        silent = not any(np.ptp(block, axis=1).max() > _SILENCE for block in blocks_of(recording))
        if recording.seconds < _SHORTEST_SECONDS:
            fault = f"lasts only {recording.seconds:.2g} s; there must be at least {_SHORTEST_SECONDS} s"
        elif silent and len(details.tracks) < 2:
            fault = "is silent, so there is nothing to separate"
        else:
            tracks = [str(each)[:255] for each in details.tracks[:MAX_TRACKS]]
            notes = [note[:2000] for note in details.notes]
            notes += [f"Sound track {details.track} is silent. Choose another."] * silent
            return {"id": file_id, "track": details.track, "tracks": tracks, "notes": notes}
    store.delete(visitor, [file_id])
    raise SepcoreError(f"{path.name!r} {fault}.")
