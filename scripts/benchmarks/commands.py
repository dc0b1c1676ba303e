"""Whole commands, start-up included: help, a short separation, and training on a minute of speech."""

import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np

from scripts.benchmarks.common import best_time, table
from sepcore import train, write_audio
from sepcore.sources.examples import utterances


def main(corpora: Path) -> None:
    def python(*arguments: object) -> float:
        line = [sys.executable, *map(str, arguments)]
        return best_time(lambda: subprocess.run(line, check=True, capture_output=True), 3)

    def command(*arguments: object) -> float:
        return python("-m", "sepcore", *arguments)

    minute = np.concatenate([*utterances("allison"), *utterances("june")])[: 60 * 16_000]
    with tempfile.TemporaryDirectory() as folder:
        audio, out = Path(folder, "minute.wav"), Path(folder, "minute.npz")
        write_audio(audio, minute, 16_000)
        write_audio(short := Path(folder, "short.wav"), minute[:56_000], 16_000)
        imports = python("-c", "import numpy, scipy.fft, onnxruntime, av")
        separation = command("separate", short, "--source", "female", "--source", "male", "--out", folder)
        table(
            ["Work", "Seconds"],
            [
                ["`sepcore --help`", command("--help")],
                ["Importing NumPy, `scipy.fft`, onnxruntime and PyAV", imports],
                [f"`sepcore separate` on 3.5 s: {separation / imports:.1f} times that", separation],
                ["`sepcore train` on 60 s", command("train", audio, "--out", out, "--overwrite")],
                [
                    "`train()` on 60 s, in a running program",
                    best_time(lambda: train(minute, 16_000, name="a"), 3),
                ],
            ],
        )
