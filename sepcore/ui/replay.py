"""Reproduces a painted export, as `sepcore separate` cannot: python -m sepcore.ui.replay DIR [PLUGIN...]"""

import json
import sys
from pathlib import Path

import numpy as np

import sepcore
from sepcore import stages
from sepcore.audio import read_audio, write_audio
from sepcore.errors import SepcoreError
from sepcore.pipeline import plan
from sepcore.settings import Settings
from sepcore.sources.bundled import SOURCES
from sepcore.ui.features.export import FORMAT, VERSION
from sepcore.ui.features.painting import paint
from sepcore.ui.state.checking import check
from sepcore.ui.state.holdings import Stroke


def replay(folder: Path) -> None:
    record = json.loads((folder / "settings.json").read_text("utf-8"))
    if (record.get("format"), record.get("version")) != (FORMAT, VERSION):
        raise SepcoreError(f"settings.json is not version {VERSION} of sepcore's export.")
    inputs = record["inputs"]
    given = {f"{kind}s": [folder / path for path in inputs[kind]] for kind in ("reference", "estimate")}
    request = plan(
        Settings.from_keys(record["settings"]),
        [name if name in SOURCES else folder / name for name in inputs["source"]],
        references=[path.stem for path in given["references"]],
        estimates=[path.stem for path in given["estimates"]],
    )
    mixture, rate = read_audio(folder / "mixture.wav")
    read = [read_audio(path)[0] for path in given.get(request.model.needs, [])]
    stems = np.stack(read) if read else None
    analysis = stages.analyse(
        mixture, rate, request.model, request.settings, sources=request.sources, stems=stems
    )
    painted = paint(analysis, [check(Stroke, stroke) for stroke in record["strokes"]])
    for name, stem in zip(request.file_names(), stages.render(painted, request.settings).stems, strict=True):
        write_audio(folder / "reproduced" / "mixture" / name, stem, rate)


if __name__ == "__main__":
    try:
        sepcore.load_plugins(*sys.argv[2:])
        replay(Path(*sys.argv[1:2]))
    except (SepcoreError, OSError) as error:
        sys.exit(f"sepcore: {error}")
