"""An export keeps what was learnt from the whole recording in conversation.npz.

The recording may be hours long, and private. So the file holds only the diarisation around the excerpt, and
the speakers' enrolments.
"""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from sepcore.diarisation.result import Diarisation
from sepcore.models.base import Enrolment, Prepared
from sepcore.sources.source import Source

NAME = "conversation.npz"

# The arrays' names in the file, and in `Diarisation`.
_STEPS = {"speech": "speech", "odds": "posteriors", "active": "active", "fixed": "fixed"}
_MARGIN_SECONDS = 1


def is_needed(prepared: Prepared) -> bool:
    return bool(prepared.diarisation or prepared.enrolments)


def save(prepared: Prepared, start: float, seconds: float, path: Path) -> None:
    """Write what an excerpt of this start and length needs. The file's times count from that start."""
    enrolments = prepared.enrolments.values()
    arrays: dict[str, Any] = {
        "enrolled": list(prepared.enrolments),
        "clarity": [each.clarity for each in enrolments],
    }
    arrays |= {f"covariance_{number}": each.covariance for number, each in enumerate(enrolments)}
    if diarisation := prepared.diarisation:
        times = diarisation.times - start
        near = (times > -_MARGIN_SECONDS) & (times < seconds + _MARGIN_SECONDS)
        arrays |= {name: getattr(diarisation, field)[near] for name, field in _STEPS.items()}
        arrays |= {
            "people": diarisation.speakers,
            "times": times[near],
            "in_turn": diarisation.in_turn[near],
            "clear_turns": diarisation.has_clear_turns,
        }
    np.savez_compressed(
        path, *(part for each in enrolments for part in (each.sample, each.exemplars)), **arrays
    )


def load(path: Path, sources: Sequence[Source]) -> Prepared:
    """Read the file. That of export 2 enrolled every speaker or none, and took every overlap for sure."""
    with np.load(path) as saved:
        parts = [saved[name] for name in saved if name.startswith("arr_")]
        count = len(parts) // 2
        clarities = saved.get("clarity", np.ones(count)).tolist()
        covariances = [saved.get(f"covariance_{number}", np.empty(0)) for number in range(count)]
        enrolments = map(Enrolment, parts[::2], parts[1::2], clarities, covariances)
        by_speaker = dict(zip(saved.get("enrolled", np.arange(count)).tolist(), enrolments, strict=True))
        if "people" not in saved:
            return Prepared(tuple(sources), None, by_speaker)
        diarisation = Diarisation(
            speakers=tuple(saved["people"].tolist()),
            turns=(),
            notes=(),
            has_clear_turns=bool(saved.get("clear_turns", count)),
            times=saved["times"],
            in_turn=saved.get("in_turn", saved["active"]),
            clarity=np.zeros(saved["odds"].shape),
            **{field: saved[name] for name, field in _STEPS.items()},
        )
        return Prepared(tuple(sources), diarisation, by_speaker)
