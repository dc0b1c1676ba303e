"""This program reproduces the stems of an export: python -m sepcore.ui.replay DIR [PLUGIN...]"""

import json
import sys
from pathlib import Path
from typing import Any

import numpy as np

import sepcore
from sepcore.audio import read_audio, write_audio
from sepcore.errors import SepcoreError
from sepcore.pipeline import Job, plan, prepare
from sepcore.pipeline.stages import render
from sepcore.settings import Settings
from sepcore.sources.bundled import SOURCES, find_source
from sepcore.ui.features import prepared_file
from sepcore.ui.features.export import FORMAT, VERSION
from sepcore.ui.lab.painting import Region, paint
from sepcore.ui.state.checking import check


def replay(folder: Path) -> None:
    record = json.loads((folder / "settings.json").read_text("utf-8"))
    if record.get("format") != FORMAT or record.get("version") not in range(1, VERSION + 1):
        raise SepcoreError(f"settings.json is not one of versions 1 to {VERSION} of sepcore's export.")
    mixture, rate = read_audio(folder / "mixture.wav")
    given = {
        f"{kind}s": [folder / path for path in record["inputs"][kind]] for kind in ("reference", "estimate")
    }
    job = _job(
        folder, record, {kind: [path.stem for path in paths] for kind, paths in given.items()}, mixture, rate
    )
    stems = [read_audio(path)[0] for path in given.get(job.model.needs, [])]
    analysis = job.analyse(mixture, stems=np.stack(stems) if stems else None)
    regions = [check(Region, {key: each[key] for key in Region.model_fields}) for each in record["strokes"]]
    painted = paint(analysis, regions)
    for name, stem in zip(job.file_names(), render(painted, job.settings).stems, strict=True):
        write_audio(folder / "reproduced" / "mixture" / name, stem, rate)


def _job(
    folder: Path, record: dict[str, Any], given: dict[str, list[str]], mixture: np.ndarray, rate: int
) -> Job:
    settings = Settings.from_keys(record["settings"])
    sources = [find_source(name if name in SOURCES else folder / name) for name in record["inputs"]["source"]]
    if "conversation" not in record:
        return prepare(
            plan(settings, sources, references=given["references"], estimates=given["estimates"]),
            mixture,
            rate,
        )
    backgrounds = [source for source in sources if source.is_background]
    request = plan(settings, backgrounds, people=len(sources) - len(backgrounds))
    prepared = prepared_file.load(folder / prepared_file.NAME, sources)
    return Job(request, rate, tuple(record["conversation"]["stems"]), prepared)


if __name__ == "__main__":
    try:
        sepcore.load_plugins(*sys.argv[2:])
        replay(Path(*sys.argv[1:2]))
    except (SepcoreError, OSError) as error:
        sys.exit(f"sepcore: {error}")
