"""The song models on real songs: quality, stereo, absent stems, and a whole song's speed and seams."""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np

from scripts.benchmarks.common import table
from sepcore.audio import read_audio, write_audio
from sepcore.metrics import evaluate
from sepcore.models import MODELS
from sepcore.models.song.stems import FOUR_STEMS, TWO_STEMS
from sepcore.pipeline import separate

RATE = 44_100
SETS = ("dsd100", "bands")
# Where vocals, drums, bass and other stand, from −1 (right) to 1 (left).
LAYOUTS = {
    "Mono": (0, 0, 0, 0),
    "Other half left, drums a little right": (0, -0.2, 0, 0.5),
    "Other hard left": (0, 0, 0, 1),
    "Vocals half right, the rest in the centre": (-0.5, 0, 0, 0),
}
WHOLE_SONG_SECONDS = 240

Method = Callable[[np.ndarray, tuple[str, ...]], np.ndarray]  # true stems and their names, to stems


def _songs(folder: Path) -> list[np.ndarray]:
    """Each (FOUR_STEMS, samples)."""
    folders = sorted(path for path in folder.iterdir() if path.is_dir())
    return [np.vstack([read_audio(song / f"{name}.flac")[0] for name in FOUR_STEMS]) for song in folders]


def _two(song: np.ndarray) -> np.ndarray:
    return np.stack([song[0], song[1:].sum(axis=0)])


def _panned(song: np.ndarray, pans: tuple[float, ...]) -> np.ndarray:
    """(stems, 2, samples), whose mean over channels is `song`."""
    return song[:, None] * (1 + np.outer(pans, [1, -1]))[..., None].astype(np.float32)


def _sdr(truth: np.ndarray, stems: np.ndarray) -> np.ndarray:
    return np.array([scores.sdr for scores in evaluate(truth, stems)])


def _decibels(signal: np.ndarray, against: np.ndarray) -> float:
    return float(10 * np.log10(np.square(signal).sum() / np.square(against).sum()))


def _named(**settings: str) -> Method:
    return lambda truth, names: separate(truth.sum(axis=0), RATE, names, **settings).stems


def quality(sets: dict[str, list[np.ndarray]]) -> None:
    methods: dict[str, Method] = {
        "Untouched": lambda truth, names: np.stack([truth.sum(axis=0)] * len(names)),
        "repet": lambda truth, _: separate(truth.sum(axis=0), RATE, model="repet").stems,
        "song": _named(model="song"),
        "song, continuous mask": _named(model="song", filter="continuous"),
        **({} if MODELS["demucs"].missing_dependency() else {"demucs": _named(model="demucs")}),
        "True powers": lambda truth, _: (
            separate(truth.sum(axis=0), RATE, model="oracle", references=truth).stems
        ),
    }
    print("Mean SDR in dB. True powers read the true stems.\n")
    for name, songs in sets.items():
        rows = []
        for title, method in methods.items():
            two = np.array([_sdr(_two(song), method(_two(song), TWO_STEMS)) for song in songs])
            row = [
                title,
                two[:, 0].mean(),
                f"{two[:, 0].min():.1f} to {two[:, 0].max():.1f}",
                two[:, 1].mean(),
            ]
            if title != "repet":
                four = np.mean([_sdr(song, method(song, FOUR_STEMS)) for song in songs], axis=0)
                row += [*four[1:], four.mean()]
            rows.append(row + [""] * (8 - len(row)))
        splits = [np.stack([song.sum(axis=0) - song[1], song[1]]) for song in songs]
        drums = np.mean(
            [_sdr(each, separate(each.sum(axis=0), RATE, model="hpss").stems)[1] for each in splits]
        )
        rows.insert(2, ["hpss", "", "", "", drums, "", "", ""])
        table([name, "Vocals", "Range", "Backing", "Drums", "Bass", "Other", "Four stems"], rows)


def stereo(sets: dict[str, list[np.ndarray]]) -> None:
    print("Mean SDR in dB of the song model on panned mixes: vocals / four stems.\n")

    def scores(songs: list[np.ndarray], pans: tuple[float, ...]) -> str:
        sdr = []
        for song in songs:
            stems = _named()(_panned(song, pans), FOUR_STEMS)
            sdr.append(_sdr(song, stems.mean(axis=1)))  # the channels' mean, which is alike in every layout
        return f"{np.mean(sdr, axis=0)[0]:.2f} / {np.mean(sdr):.2f}"

    table(
        ["Layout", *sets],
        ([title, *(scores(songs, pans) for songs in sets.values())] for title, pans in LAYOUTS.items()),
    )


def absent_stems(sets: dict[str, list[np.ndarray]]) -> None:
    print("Level in dB, against the input, of a stem that should be silent: median (worst).\n")
    rows = []
    for title, model, absent in (("No singer", "repet", 0), ("No singer", "song", 0), ("No band", "song", 1)):
        row = [title, model]
        for songs in sets.values():
            inputs = [_two(song)[1 - absent] for song in songs]
            levels = [_decibels(separate(each, RATE, model=model).stems[absent], each) for each in inputs]
            row.append(f"{np.median(levels):.1f} ({max(levels):.1f})")
        rows.append(row)
    table(["Input", "Model", *sets], rows)


def _looped(song: np.ndarray) -> np.ndarray:
    repeats = -(-WHOLE_SONG_SECONDS * RATE // song.shape[-1])
    return np.tile(song, repeats)[..., : WHOLE_SONG_SECONDS * RATE]


def _write_loop(path: Path, song: np.ndarray) -> None:
    write_audio(path, _looped(song.sum(axis=0)), RATE)


def _seam_db(path: Path, vocals: np.ndarray) -> tuple[float, float]:
    """How far the error in a quarter second exceeds that of the same moment in the loop's other repeats."""
    error = np.square(read_audio(path)[0] - _looped(vocals)).sum(axis=0)
    step, period = RATE // 4, vocals.shape[-1]
    moments = error[: len(error) // period * period].reshape(-1, period // step, step).sum(axis=-1)
    usual = np.median(moments, axis=0)
    excess = 10 * np.log10((moments + 0.1 * usual.mean()) / (usual + 0.1 * usual.mean()))[1:]
    return float(np.percentile(excess, 95)), float(excess.max())


def whole_song(song: np.ndarray) -> None:
    print(
        "`sepcore separate` on four minutes of stereo: a looped excerpt. Start-up and files are included.\n"
    )
    song = _panned(song[:, : 9 * RATE], LAYOUTS["Other half left, drums a little right"])
    rows = []
    # Large arrays stay in another process, because a child's peak memory starts from its parent's.
    with tempfile.TemporaryDirectory() as folder, ProcessPoolExecutor(1) as pool:
        path = Path(folder, "song.wav")
        pool.submit(_write_loop, path, song).result()
        for names in (TWO_STEMS, FOUR_STEMS):
            out = Path(folder, str(len(names)))
            line = [sys.executable, "-m", "sepcore", "separate", path, "--out", out]
            start = time.perf_counter()
            process = subprocess.Popen(
                [*line, *(f"--source={name}" for name in names)], stdout=subprocess.DEVNULL
            )
            _, status, usage = os.wait4(process.pid, 0)
            if status:
                raise RuntimeError(f"{line} failed")
            seconds = (time.perf_counter() - start, usage.ru_utime + usage.ru_stime)
            seams = pool.submit(_seam_db, out / "song" / "1-vocals.wav", song[0]).result()
            rows.append(
                [
                    len(names),
                    *(f"{WHOLE_SONG_SECONDS / each:.0f}×" for each in seconds),
                    usage.ru_maxrss // 1024,
                    *seams,
                ]
            )
    table(
        ["Stems", "Real time", "By processor time", "Peak MB", "Excess error, 95th centile", "Worst, dB"],
        rows,
    )


def main(corpora: Path) -> None:
    sets = {name: _songs(corpora / name) for name in SETS}
    whole_song(sets["dsd100"][0])
    quality(sets)
    stereo(sets)
    absent_stems(sets)
