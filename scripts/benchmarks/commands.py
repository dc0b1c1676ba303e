"""Whole commands, start-up included: help, and training on a minute of speech."""

import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np

from scripts.benchmarks.common import best_time, table
from sepcore import train, write_audio
from sepcore.sources.examples import utterances


def main(corpora: Path) -> None:
    def command(*arguments: object) -> float:
        line = [sys.executable, "-m", "sepcore", *map(str, arguments)]
        return best_time(lambda: subprocess.run(line, check=True, capture_output=True), 3)

    minute = np.concatenate([*utterances("allison"), *utterances("june")])[: 60 * 16_000]
    with tempfile.TemporaryDirectory() as folder:
        audio, out = Path(folder, "minute.wav"), Path(folder, "minute.npz")
        write_audio(audio, minute, 16_000)
        table(
            ["Work", "Seconds"],
            [
                ["`sepcore --help`", command("--help")],
                ["`sepcore train` on 60 s", command("train", audio, "--out", out, "--overwrite")],
                [
                    "`train()` on 60 s, in a running program",
                    best_time(lambda: train(minute, 16_000, name="a"), 3),
                ],
            ],
        )
