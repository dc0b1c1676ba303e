"""An hour of two women talking, through `sepcore separate`: its speed, memory and stems."""

import os
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np
import soundfile

from scripts.benchmarks._conversations import stage, talkers
from scripts.benchmarks.common import table
from scripts.benchmarks.conversations import by_step, time_right
from scripts.recordings import RATE, STEP

SECONDS, PARTS = 3600, 12


def _write(corpora: Path, folder: Path) -> None:
    women = [
        each for each in talkers(corpora, "test") if each.corpus == "LibriSpeech" and each.kind == "female"
    ]
    staged = stage(women[:2], SECONDS, seed=0)
    soundfile.write(folder / "talk.wav", staged.references.sum(axis=0), RATE, "FLOAT")
    np.save(folder / "truth.npy", by_step(staged.turns, SECONDS * RATE))


def main(corpora: Path) -> None:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        # In another process, because a child's peak memory starts from its parent's.
        with ProcessPoolExecutor(1) as pool:
            pool.submit(_write, corpora, folder).result()
        line = [
            sys.executable,
            "-m",
            "sepcore",
            "separate",
            f"{folder}/talk.wav",
            "--people=2",
            f"--out={folder}",
        ]
        start = time.perf_counter()
        _, status, usage = os.wait4(subprocess.Popen(line, stdout=subprocess.DEVNULL).pid, 0)
        elapsed = time.perf_counter() - start
        if status:
            raise RuntimeError(f"{line} failed")
        truth, length, rights, orders = np.load(folder / "truth.npy"), SECONDS * RATE // PARTS, [], set()
        for first in range(0, SECONDS * RATE, length):
            paths = sorted(folder.glob("talk/*.wav"))
            stems = np.stack([soundfile.read(path, length, first, dtype="float32")[0] for path in paths])
            right, order = time_right(truth[:, first // STEP : (first + length) // STEP], stems)
            rights.append(right)
            orders.add(tuple(order))
    speeds = [f"{SECONDS / seconds:.0f}×" for seconds in (elapsed, usage.ru_utime + usage.ru_stime)]
    table(
        ["Speed", "By processor time", "Peak MB", "Time right, worst 5 minutes", "One order throughout"],
        [[*speeds, round(usage.ru_maxrss / 1024), f"{min(rights):.1%}", "yes" if len(orders) == 1 else "no"]],
    )
