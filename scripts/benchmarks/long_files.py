"""Time and peak memory of `sepcore separate` on one and on ten minutes of 44.1 kHz stereo."""

import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np

from scripts.benchmarks.common import table
from sepcore import write_audio
from sepcore.audio import resample
from sepcore.filters import FILTERS
from sepcore.models import MODELS
from sepcore.sources.examples import utterances

RATE = 44_100
LENGTHS = (3, 60, 600)  # seconds; the first run only compiles
VOICES = {"allison": (0.8, 0.5), "nsh": (0.4, 0.9)}  # left and right gains


def _write_inputs(folder: Path, seconds: int) -> None:
    stems = []
    for name, pan in VOICES.items():
        voice = np.resize(resample(np.concatenate(utterances(name)), 16_000, RATE), seconds * RATE)
        stems.append(np.float32(pan)[:, None] * voice)
        write_audio(folder / f"{name}-{seconds}.wav", stems[-1], RATE)
    write_audio(folder / f"mixture-{seconds}.wav", sum(stems), RATE)


def _measure(folder: Path, seconds: int, model: str, options: Sequence[str]) -> tuple[float, float]:
    """Seconds and megabytes."""
    stems = [str(folder / f"{name}-{seconds}.wav") for name in VOICES]
    option, values = {
        "sources": ("--source", MODELS[model].stem_names or VOICES),
        "references": ("--reference", stems),
        "estimates": ("--estimate", stems),
        "nothing": ("", ()),
    }[MODELS[model].needs]
    out = folder / "stems"
    line = [sys.executable, "-m", "sepcore", "separate", str(folder / f"mixture-{seconds}.wav")]
    line += ["--out", str(out), "--model", model, *options, *(f"{option}={value}" for value in values)]
    start = time.perf_counter()
    process = subprocess.Popen(line, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise RuntimeError(f"{line} failed")
    elapsed = time.perf_counter() - start
    shutil.rmtree(out)
    return elapsed, usage.ru_maxrss / 1024


def main(corpora: Path) -> None:
    runs = [(model, ["--filter", "continuous"]) for model in MODELS if not MODELS[model].missing_dependency()]
    runs += [("nmf", ["--filter", name]) for name in FILTERS if name != "continuous"]
    runs.append(("oracle", ["--filter", "anisotropic", "--consistent"]))
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        # In another process, because a child's peak memory starts from its parent's.
        with ProcessPoolExecutor(1) as pool:
            list(pool.map(_write_inputs, [folder] * len(LENGTHS), LENGTHS))

        def row(model: str, options: Sequence[str]) -> list[object]:
            _, (short, _), (long, megabytes) = (_measure(folder, s, model, options) for s in LENGTHS)
            return [
                model,
                " ".join(options[1:]),
                f"{short:.1f}",
                f"{long:.1f}",
                f"{long / short:.1f}",
                round(megabytes),
            ]

        table(["Model", "Filter", "1 min, s", "10 min, s", "Ratio", "Peak MB"], (row(*run) for run in runs))
