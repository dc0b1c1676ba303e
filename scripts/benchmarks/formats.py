"""Reading real files of many formats, and long files under a memory cap (which needs Linux)."""

import multiprocessing
import resource
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np
import soundfile

from scripts.benchmarks.common import table
from sepcore.audio import HOSTED_LIMITS, LOCAL_LIMITS, Limits, open_recording, read_audio
from sepcore.errors import SepcoreError

CAP_MB = 300
# Minutes, rate, channels, whether the header states the length, and the limits.
SILENT_FILES = [
    (60, 48_000, 2, True, "local"),
    (240, 48_000, 1, True, "local"),
    (240, 48_000, 1, False, "local"),
    (11, 48_000, 2, True, "hosted"),
    (2, 192_000, 8, True, "hosted"),
]


def main(corpora: Path) -> None:
    files = sorted((corpora / "formats").iterdir())
    table(["File", "Result", "Largest difference from libsndfile"], map(_compare, files))
    print(f"Silent FLAC, opened by a process that may allocate {CAP_MB} MB more than it starts with.\n")
    table(
        ["File", "Limits", "Result", "CPU seconds", "Peak memory, MB"],
        [_long(*each) for each in SILENT_FILES],
    )


def _compare(path: Path) -> tuple[str, str, str]:
    try:
        audio, rate = read_audio(path)
    except SepcoreError as error:
        return path.name, f"Refused: {error}", ""
    result = f"{len(audio)} × {audio.shape[1]:,} samples at {rate:,} Hz"
    try:
        other = soundfile.read(path, always_2d=True)[0].T
    except soundfile.LibsndfileError:
        return path.name, result, "libsndfile cannot read it"
    return (
        path.name,
        result,
        f"{np.abs(audio - other).max():.0e}" if audio.shape == other.shape else f"{other.shape}",
    )


def _long(minutes: int, rate: int, channels: int, stated: bool, limits: str) -> list[object]:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "silence.flac")
        with soundfile.SoundFile(path, "w", rate, channels, compression_level=0) as file:
            for _ in range(60 * minutes):
                file.write(np.zeros((rate, channels), np.int16))
        if not stated:
            with path.open("r+b") as raw:
                raw.seek(22)  # STREAMINFO's count of samples
                raw.write(bytes(4))
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
            result = pool.submit(
                _open_capped, path, LOCAL_LIMITS if limits == "local" else HOSTED_LIMITS
            ).result()
    title = f"{minutes} min, {channels} × {rate / 1000:g} kHz{'' if stated else ', no length in its header'}"
    return [title, limits, *result]


def _open_capped(path: Path, limits: Limits) -> tuple[str, float, int]:
    cap = (_status_mb("VmData") + CAP_MB) * 10**6
    resource.setrlimit(resource.RLIMIT_DATA, (cap, cap))
    start = time.process_time()
    try:
        with open_recording(path, limits=limits) as recording:
            result = f"Decoded {np.prod(recording.shape) * 4 / 1e9:.1f} GB"
    except SepcoreError as error:
        result = f"Refused: {error}"
    return result, time.process_time() - start, _status_mb("VmHWM")


def _status_mb(field: str) -> int:
    lines = dict(line.split(":", 1) for line in Path("/proc/self/status").read_text().splitlines())
    return int(lines[field].split()[0]) * 1024 // 10**6
