"""A class on one server, on loopback, under the hosted limits.

A shorter form: python -m scripts.benchmarks.load --short
"""

import argparse
import random
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import httpx
import numpy as np
import psutil

from scripts.benchmarks.common import table
from scripts.serving import Server, Visitor, serve
from sepcore.sources.examples import EXAMPLES, VOICE_CREDITS, utterances
from sepcore.sources.mixing import mix
from sepcore.stft import MODEL_RATE

VISITORS = 30
PAUSE_SECONDS = 5
_VOICES = list(VOICE_CREDITS)
# The controls that a visitor moves, if they are in view. None stands for any of the choices on offer.
_MOVES: dict[str, Any] = {
    "method": None,
    "mask": ["binary", "continuous"],
    "size": None,
    "powers": None,
    "first": None,
    "example": list(EXAMPLES),
    "kappa": np.arange(0, 20, 0.1).round(1).tolist(),
    "tau": np.arange(0, 5, 0.05).round(2).tolist(),
    "take": list(range(1, 11)),
    "ratio_db": list(range(-12, 13)),
    "snr_db": [0, 20, 10, 5],
}


def _visitor(server: Server) -> Visitor:
    return Visitor(httpx.Client(base_url=server.address, timeout=120))


def _own_recording(number: int, repeats: int = 1) -> np.ndarray:
    clips = [utterances(voice)[number % 10] for voice in _VOICES[number % 4 :][:2]]
    return np.tile(mix(clips, snr_db=30, level_db=-26, seed=number).mixture[0], repeats)


def _crossed(visitor: Visitor, answer: dict[str, Any], move: dict[str, Any], own: np.ndarray | None) -> bool:
    """Whether the answer is not to this visitor's move, or its stems are not of this visitor's mixture."""
    if any(answer["controls"][name]["value"] != value for name, value in move.items()):
        return True
    [mixture], stems = (visitor.sounds(answer["result"], role) for role in ("mixture", "estimate"))
    if own is not None and (own.shape != mixture.shape or np.corrcoef(own, mixture)[0, 1] < 0.9999):
        return True
    return bool(np.abs(stems.sum(axis=0) - mixture).max() > 1e-3)


def _change(visitor: Visitor, move: dict[str, Any]) -> dict[str, Any]:
    """The server closes a connection idle for 5 s. A browser sends again if that meets a request."""
    try:
        return visitor.change(**move)
    except (httpx.RemoteProtocolError, httpx.ReadError) as error:
        print(f"Sending again after {error!r}")
        return visitor.change(**move)


def _attend(server: Server, number: int, start: float, moves: int) -> list[tuple[float, str]]:
    """One visitor's class: each move's seconds and outcome. A third each use examples, mixes and uploads."""
    visitor, chance = _visitor(server), random.Random(number)
    own = _own_recording(number) if number % 3 == 2 else None
    arrival = start + PAUSE_SECONDS * chance.random()
    time.sleep(max(0, arrival - time.monotonic()))
    if own is None:
        answer = visitor.change(origin=("example", "mix")[number % 3])
    else:
        answer = visitor.change(origin="upload", file=visitor.upload(own, MODEL_RATE), kind="woman-man")
    log = []
    for count in range(1, moves + 1):
        time.sleep(max(0, arrival + count * PAUSE_SECONDS - time.monotonic()))
        offered = {
            name: [
                value
                for value in values or [value for _, value in answer["controls"][name]["choices"]]
                if value != answer["controls"][name]["value"]
            ]
            for name, values in _MOVES.items()
            if name in answer["controls"]
        }
        name = chance.choice([name for name, values in offered.items() if values])
        move = {name: chance.choice(offered[name])}
        began = time.perf_counter()
        try:
            answer = _change(visitor, move)
            fault = answer["notice"]
        except httpx.HTTPError as error:
            fault = error
        seconds = time.perf_counter() - began
        if fault:
            print(f"Visitor {number}, {move}: {fault!r}")
        log.append((seconds, "error" if fault else "crossed" if _crossed(visitor, answer, move, own) else ""))
    return log


def _a_class(server: Server, seconds: int) -> None:
    process = psutil.Process(server.pid)
    start, busy = time.monotonic() + 1, sum(process.cpu_times()[:2])
    peak = 0
    with ThreadPoolExecutor(VISITORS) as pool:
        visits = [pool.submit(_attend, server, n, start, seconds // PAUSE_SECONDS) for n in range(VISITORS)]
        while not all(visit.done() for visit in visits):
            peak = max(peak, process.memory_info().rss)
            time.sleep(0.05)
    times, outcomes = zip(*(entry for visit in visits for entry in visit.result()), strict=True)
    cores = (sum(process.cpu_times()[:2]) - busy) / (time.monotonic() - start)
    rows = [
        ("Answers", len(times), ""),
        ("Errors", outcomes.count("error"), "0"),
        ("Crossed results", outcomes.count("crossed"), "0"),
        ("Median answer, s", np.median(times), ""),
        ("95th percentile, s", np.percentile(times, 95), "2"),
        ("Slowest, s", max(times), ""),
        ("Server's peak memory, MB", peak // 10**6, "2000"),
        ("Cores that the server kept busy", cores, ""),
    ]
    table(
        [f"{VISITORS} visitors, a change every {PAUSE_SECONDS} s for {seconds} s", "Measured", "Target"], rows
    )


def _slide(visitor: Visitor, move: int) -> float:
    """A κ that has not been asked for before, so that no cache answers."""
    began = time.perf_counter()
    visitor.change(kappa=0.5 + move / 128)
    return time.perf_counter() - began


def _sliders(server: Server, moves: int) -> None:
    visitor, process = _visitor(server), psutil.Process(server.pid)
    visitor.change(method="anisotropic")
    rows, times = [], []
    for move in range(moves + 1):
        if move % (moves // 4) == 0:
            rows.append((move, process.memory_info().rss // 10**6, server.disk_bytes() / 1e6))
        times.append(_slide(visitor, move))
    table(["Slider moves", "Memory, MB", "Disk, MB"], rows)

    other = _visitor(server)
    upload = other.upload(_own_recording(0, repeats=moves // 8), MODEL_RATE)
    other.change(origin="upload", upload=upload, kind="woman-man", filter="consistent")
    beside = []
    with ThreadPoolExecutor(1) as pool:
        job = pool.submit(other.job, "whole")
        while not job.done():
            beside.append(_slide(visitor, moves + 1 + len(beside)))
    assert "result" in job.result()[-1]
    rows = [
        ("Alone", np.median(times), max(times)),
        ("Beside a whole-file job", np.median(beside), max(beside)),
    ]
    table(["A slider's answer, s", "Median", "Slowest"], rows)


def main(corpora: Path, *, short: bool = False) -> None:
    with serve(env={"SEPCORE_HOSTED": "1"}) as server:
        _a_class(server, 40 if short else 300)
        _sliders(server, 200 if short else 1000)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--short", action="store_true", help="40 s and 200 moves")
    main(Path(), short=parser.parse_args().short)
