"""Reproduces an export with paint or from a conversation: python -m sepcore.ui.replay DIR [PLUGIN...]"""

import json
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np

import sepcore
from sepcore import stages
from sepcore.audio import read_audio, write_audio
from sepcore.errors import SepcoreError
from sepcore.pipeline import plan
from sepcore.settings import Settings
from sepcore.sources.bundled import SOURCES, find_source
from sepcore.ui.features import conversation_file
from sepcore.ui.features.export import FORMAT, VERSION
from sepcore.ui.features.painting import paint
from sepcore.ui.state.checking import check
from sepcore.ui.state.holdings import Stroke


def replay(folder: Path) -> None:
    record = json.loads((folder / "settings.json").read_text("utf-8"))
    if (record.get("format"), record.get("version")) not in ((FORMAT, 1), (FORMAT, VERSION)):
        raise SepcoreError(f"settings.json is not version 1 or {VERSION} of sepcore's export.")
    inputs = record["inputs"]
    given = {f"{kind}s": [folder / path for path in inputs[kind]] for kind in ("reference", "estimate")}
    settings = Settings.from_keys(record["settings"])
    sources = [find_source(name if name in SOURCES else folder / name) for name in inputs["source"]]
    if "conversation" in record:
        talk = conversation_file.load(folder / conversation_file.NAME)
        request = plan(settings, sources[len(talk.people) :], people=len(talk.people))
        names = tuple(record["conversation"]["stems"])
        request = replace(request, sources=tuple(sources), names=names, conversation=talk)
    else:
        request = plan(
            settings,
            sources,
            references=[path.stem for path in given["references"]],
            estimates=[path.stem for path in given["estimates"]],
        )
    mixture, rate = read_audio(folder / "mixture.wav")
    read = [read_audio(path)[0] for path in given.get(request.model.needs, [])]
    stems = np.stack(read) if read else None
    analysis = stages.analyse(
        mixture,
        rate,
        request.model,
        request.settings,
        sources=request.sources,
        stems=stems,
        conversation=request.conversation,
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
