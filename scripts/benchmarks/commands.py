"""Whole commands, start-up included: help, a short separation, and training on a minute of speech."""

import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np

from scripts.benchmarks._checkouts import THIS, Checkout
from scripts.benchmarks.common import best_time, table
from sepcore import train, write_audio
from sepcore.sources.examples import utterances

_RATE = 16_000


def _speech(seconds: float) -> np.ndarray:
    return np.concatenate([*utterances("allison"), *utterances("june")])[: round(seconds * _RATE)]


def _run(checkout: Checkout, *arguments: object) -> None:
    line = [*checkout.command, *map(str, arguments)]
    subprocess.run(line, check=True, capture_output=True, cwd=checkout.folder)


def importing(repeats: int = 3) -> float:
    """What no separation of a file can do without."""
    line = [sys.executable, "-c", "import numpy, scipy.fft, onnxruntime, av"]
    return best_time(lambda: subprocess.run(line, check=True), repeats)


def short_separation(checkout: Checkout, repeats: int = 3) -> float:
    with tempfile.TemporaryDirectory() as folder:
        write_audio(short := Path(folder, "short.wav"), _speech(3.5), _RATE)
        line = "separate", short, "--source", "female", "--source", "male", "--out"
        return best_time(lambda: _run(checkout, *line, tempfile.mkdtemp(dir=folder)), repeats)


def main(corpora: Path) -> None:
    minute, imports, separation = _speech(60), importing(), short_separation(THIS)
    with tempfile.TemporaryDirectory() as folder:
        write_audio(audio := Path(folder, "minute.wav"), minute, _RATE)
        training = "train", audio, "--out", Path(folder, "minute.npz"), "--overwrite"
        rows = [
            ("`sepcore --help`", best_time(lambda: _run(THIS, "--help"), 3)),
            ("Importing NumPy, `scipy.fft`, onnxruntime and PyAV", imports),
            (f"`sepcore separate` on 3.5 s: {separation / imports:.1f} times that", separation),
            ("`sepcore train` on 60 s", best_time(lambda: _run(THIS, *training), 3)),
            ("`train()` on 60 s, in a running program", best_time(lambda: train(minute, _RATE, name="a"), 3)),
        ]
    table(["Work", "Seconds"], rows)
