"""Writing a recording's stems to a folder, without harm to another recording's."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from sepcore.audio import Details, Recording
from sepcore.audio.container import read_tag
from sepcore.audio.signals import AlignedSignal
from sepcore.audio.writing import FORMATS, get_format, write_stems
from sepcore.diarisation.turn_files import write_turns
from sepcore.errors import SepcoreError
from sepcore.pipeline.job import Job, Progress

# Each stem names the recording that it came from, so a folder needs no other record. See docs/formats.md.
_ORIGIN_TAG = "encoded_by"
_ORIGIN = "sepcore-stem 1 {fingerprint}"
_STEM_SUFFIXES = {f".{each.extension}" for each in FORMATS.values()}


class FolderTakenError(SepcoreError):
    """A folder holds another recording's stems."""


@dataclass(frozen=True)
class Delivery:
    """A delivery says what `deliver` wrote.

    Attributes:
        paths: One for each stem.
        gain_db: The gain that all the stems got, so that none clips.
        notes: The job's, and those on what the format changed.
        turn_paths: A conversation's files of turns.
    """

    paths: list[Path]
    gain_db: float
    notes: tuple[str, ...]
    turn_paths: Sequence[Path] = ()


def stem_paths(folder: Path, job: Job, format: str = "wav") -> list[Path]:
    return [(folder / name).with_suffix(f".{get_format(format).extension}") for name in job.file_names()]


def is_stem(path: Path) -> bool:
    """Tell whether a file is named as a stem is."""
    return path.match("[1-8]-*") and path.suffix.lower() in _STEM_SUFFIXES


def is_free_for(mixture: Recording, paths: Sequence[Path]) -> bool:
    """Tell whether these files' folder is free: it holds no stems, or this recording's.

    A file that is no stem, such as a list of turns, belongs to the stems beside it.
    """
    origin, folder = _ORIGIN.format(fingerprint=mixture.fingerprint), paths[0].parent
    stems = [path for path in folder.glob("*") if is_stem(path)]
    others = [path for path in stems if read_tag(path, _ORIGIN_TAG) != origin]
    replaced = [path for path in paths if path.exists()]
    if len(others) == len(stems):
        return not stems and not replaced
    # Compared as files, because some disks change a name's case or accents.
    return not any(other.exists() and path.samefile(other) for path in replaced for other in others)


def deliver(
    mixture: Recording,
    folder: Path,
    job: Job,
    *,
    stems: Sequence[AlignedSignal] = (),
    format: str = "wav",
    overwrite: bool = False,
    progress: Progress | None = None,
    on_block: Callable[[np.ndarray], None] | None = None,
) -> Delivery:
    """Separate a recording into `folder`, with its tags and speakers. All stems appear, or none.

    Args:
        stems: The references or estimates that the model reads.
        format: One of `audio.FORMATS`.
        overwrite: Replace stems that came from another recording.
        on_block: Called with each piece of the stems in turn, (sources, channels, samples), before any gain.
    """
    paths = stem_paths(folder, job, format)

    def check_free() -> None:
        if not overwrite and not is_free_for(mixture, paths):
            raise FolderTakenError(
                f"{str(folder)!r} holds another recording's stems, which were left as they are."
            )

    def blocks() -> Iterator[np.ndarray]:
        for block in job.blocks(mixture, stems=stems, progress=progress):
            if on_block:
                on_block(block)
            yield block

    check_free()
    gain_db = write_stems(
        paths,
        blocks(),
        mixture.rate,
        mixture.shape,
        format=format,
        details=_with_origin(mixture),
        before_replace=check_free,  # another run may have taken the folder meanwhile
    )
    turn_paths = []
    if job.request.speakers and job.diarisation:
        turn_paths = write_turns(folder, job.diarisation.turns, source=job.request.speakers.file)
    return Delivery(paths, gain_db, (*job.notes, *format_notes(format, mixture.rate, gain_db)), turn_paths)


def format_notes(format: str, rate: int, gain_db: float) -> tuple[str, ...]:
    form, notes = get_format(format), []
    if gain_db:
        notes.append(
            f"All stems were lowered by {-gain_db:.1f} dB, so that none clips. Float WAV needs no such gain."
        )
    if form.rate_for(rate) != rate:
        notes.append(
            f"{form.title} has no rate of {rate:,} Hz, so the stems are at {form.rate_for(rate):,} Hz."
        )
    return tuple(notes)


def _with_origin(mixture: Recording) -> Details:
    origin = {_ORIGIN_TAG: _ORIGIN.format(fingerprint=mixture.fingerprint)}
    return replace(mixture.details, tags={**mixture.details.tags, **origin})
