"""A remix adds the stems of a whole recording up again, each at its own level."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from sepcore.audio import safe_name
from sepcore.audio.writing import get_format, write_stems
from sepcore.errors import SepcoreError
from sepcore.ui.features.downloads import file_title
from sepcore.ui.lab import captions
from sepcore.ui.lab.run import Run
from sepcore.ui.runtime.queues import Report
from sepcore.ui.state import inputs
from sepcore.ui.state.holdings import Fader

_NAME_LETTERS = 60


def levels_of(run: Run) -> list[int | None]:
    """Return each stem's level in dB, or None if it is not heard. While any is soloed, only those are."""
    faders = [run.setup.remix.get(stem, Fader()) for stem in run.stem_ids]
    soloing = any(fader.solo for fader in faders)
    return [fader.level if (fader.solo if soloing else not fader.muted) else None for fader in faders]


def remixed(run: Run, stems: np.ndarray) -> np.ndarray:
    gains = [0 if level is None else 10 ** (level / 20) for level in levels_of(run)]
    return np.tensordot(np.array(gains, np.float32), stems, axes=1)


def _described(title: str, level: float | None) -> str:
    return f"{title} muted" if level is None else f"{title} {level:+g} dB" if level else f"{title} 0 dB"


def of_recording(run: Run, report: Report, *, format: str) -> dict[str, Any]:
    """Remix each block as it is separated, so that no stem is stored."""
    titled, form = list(zip(captions.stem_titles(run), levels_of(run), strict=True)), get_format(format)
    if all(level is None for _, level in titled):
        raise SepcoreError("Every stem is muted, so there is nothing to download.")
    ceiling = " (a ceiling: it reads the true sources)" if run.analysis.true_powers else ""
    origin = (
        f"Remix of {inputs.subject(run.setup)}. {', '.join(_described(*each) for each in titled)}. "
        f"Stems: {captions.method_title(run, whole=True)}{ceiling}."
    )
    changes = ", ".join(_described(*each) for each in titled if each[1] != 0)[:_NAME_LETTERS]
    name = safe_name(f"{file_title(run)} remix" + (changes and f" ({changes})"))
    peaks = []

    with run.whole_recording() as (recording, given), run.scratch() as folder:

        def blocks() -> Iterator[np.ndarray]:
            read = given.get(run.job.model.needs, [])
            for block in run.painted_job.blocks(
                recording, stems=read, progress=lambda share: report(progress=share)
            ):
                peaks.append(np.abs(mixed := remixed(run, block)).max())
                yield mixed[None]

        rate, tags, path = recording.rate, recording.details.tags, folder / f"remix.{form.extension}"
        comment = " ".join(filter(None, (origin, inputs.credit(run.setup), tags.get("comment"))))
        details = replace(recording.details, tags={**tags, "comment": comment})
        gain_db = write_stems([path], blocks(), rate, recording.shape, format=format, details=details)
        files = run.add_downloads({name + path.suffix: path})
    notes = [origin]
    if gain_db:
        notes.append(f"It was lowered by {-gain_db:.1f} dB, so that it does not clip.")
    elif max(peaks) > 1:
        notes.append(
            f"It peaks {20 * np.log10(max(peaks)):.1f} dB above full scale, which float WAV holds but a "
            "player clips. The other formats are lowered to fit."
        )
    if form.rate_for(rate) != rate:
        notes.append(f"{form.title} has no rate of {rate:,} Hz, so it is at {form.rate_for(rate):,} Hz.")
    return {"files": files, "note": " ".join(notes)}
