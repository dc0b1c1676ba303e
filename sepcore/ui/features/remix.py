"""A remix adds the stems up again, each at its own level, for the excerpt or the whole file."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import Annotated, Any

import numpy as np
from pydantic import Field

from sepcore.audio import Details, safe_name
from sepcore.audio.writing import get_format, write_stems
from sepcore.errors import SepcoreError
from sepcore.models.base import MAX_STEMS
from sepcore.ui.features.downloads import file_title
from sepcore.ui.lab import captions, mixtures
from sepcore.ui.lab.run import Run
from sepcore.ui.runtime.queues import Report
from sepcore.ui.state import inputs

Level = Annotated[float, Field(ge=-60, le=24)] | None
"""A level is in dB, or is None for a muted stem."""
Levels = Annotated[Sequence[Level], Field(max_length=MAX_STEMS)]

_NAME_LETTERS = 60


def of_excerpt(run: Run, levels: Levels, format: str) -> dict[str, Any]:
    mixture = run.mixture
    span = f"{mixture.start:g} s to {mixture.start + mixture.seconds:.1f} s"
    part = span if mixture.total > mixture.seconds else ""
    remix = _Remix(run, levels, captions.method_title(run), part)
    return remix.write([run.rendering.stems], mixture.rate, mixture.audio.shape, mixture.details, format)


def of_whole_file(run: Run, report: Report, *, levels: Levels, format: str) -> dict[str, Any]:
    """Remix each block as it is separated, so that no stem is stored."""
    if not (run.setup.file or run.setup.counts_people):
        raise SepcoreError("There is no uploaded or recorded file to remix.")
    remix = _Remix(run, levels, captions.method_title(run, whole=True), "")
    with mixtures.whole_recording(run.setup, run.files.__getitem__) as (recording, stems):
        given = stems.get(run.job.model.needs, [])
        blocks = run.job.blocks(recording, stems=given, progress=lambda share: report(progress=share))
        return remix.write(blocks, recording.rate, recording.shape, recording.details, format)


class _Remix:
    """A remix's `part` names its span of the recording, and is empty for all of it."""

    def __init__(self, run: Run, levels: Levels, method: str, part: str) -> None:
        if len(levels) != len(run.job.names):
            raise SepcoreError(f"There are {len(run.job.names)} stems but {len(levels)} levels.")
        if all(level is None for level in levels):
            raise SepcoreError("Every stem is muted, so there is nothing to download.")
        self.run, self.method, self.part = run, method, part
        self.titled = list(zip(captions.stem_titles(run), levels, strict=True))
        self.gains = np.array([0 if level is None else 10 ** (level / 20) for level in levels], np.float32)
        self.peak = 0.0

    @property
    def origin(self) -> str:
        subject = ", ".join(filter(None, (inputs.subject(self.run.setup), self.part)))
        ceiling = " (a ceiling: it reads the true sources)" if self.run.analysis.true_powers else ""
        levels = ", ".join(_described(*each) for each in self.titled)
        return f"Remix of {subject}. {levels}. Stems: {self.method}{ceiling}."

    @property
    def name(self) -> str:
        changes = ", ".join(_described(*each) for each in self.titled if each[1] != 0)[:_NAME_LETTERS]
        kind = "remix excerpt" if self.part else "remix"
        return safe_name(f"{file_title(self.run)} {kind}" + (changes and f" ({changes})"))

    def _mixed(self, blocks: Iterable[np.ndarray]) -> Iterator[np.ndarray]:
        for block in blocks:
            mixed = np.tensordot(self.gains, block, axes=1)
            self.peak = max(self.peak, float(np.abs(mixed).max()))
            yield mixed[None]

    def write(
        self, blocks: Iterable[np.ndarray], rate: int, shape: tuple[int, ...], details: Details, format: str
    ) -> dict[str, Any]:
        run, form = self.run, get_format(format)
        comment = " ".join(filter(None, (self.origin, inputs.credit(run.setup), details.tags.get("comment"))))
        details = replace(details, tags={**details.tags, "comment": comment})
        with run.lab.store.scratch() as folder:
            path = folder / f"remix.{form.extension}"
            gain_db = write_stems([path], self._mixed(blocks), rate, shape, format=format, details=details)
            [download] = run.add_downloads({self.name + path.suffix: path})
        notes = []
        if gain_db:
            notes.append(f"It was lowered by {-gain_db:.1f} dB, so that it does not clip.")
        elif self.peak > 1:
            notes.append(
                f"It peaks {20 * np.log10(self.peak):.1f} dB above full scale, which float WAV holds but a "
                "player clips. The other formats are lowered to fit."
            )
        if form.rate_for(rate) != rate:
            notes.append(f"{form.title} has no rate of {rate:,} Hz, so it is at {form.rate_for(rate):,} Hz.")
        return download | {"origin": self.origin, "note": " ".join(notes)}


def _described(title: str, level: float | None) -> str:
    return f"{title} muted" if level is None else f"{title} {level:+g} dB" if level else f"{title} 0 dB"
