"""A class on one server, on loopback, under the hosted limits.

A shorter form: python -m scripts.benchmarks.load --short
"""

import argparse
import random
import time
from concurrent.futures import ThreadPoolExecutor, wait
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import httpx
import numpy as np
import psutil

from scripts.benchmarks._checkouts import THIS, Attendee, Checkout, wait_until_warm
from scripts.benchmarks.common import table
from scripts.serving import Server, Visitor
from sepcore.sources.examples import VOICE_CREDITS, utterances
from sepcore.sources.mixing import mix

VISITORS = 60
PAUSE_SECONDS = 5
AIMS = {
    "Answers": "",
    "Errors": 0,
    "Crossed results": 0,
    "Median answer, s": "",
    "95th percentile, s": 0.5,
    "Slowest, s": "",
    "Server's peak memory, MB": 1500,
    "Server's CPU time for each answer, s": "",
}
_REST_SECONDS = 0.4
_VOICES = list(VOICE_CREDITS)
# The controls that a visitor moves, if they are in view. None stands for any of the choices on offer.
_MOVES: dict[str, Any] = {
    "model": None,
    "filter": None,
    "size": None,
    "first": None,
    "example": None,
    "kappa": np.arange(0, 20, 0.1).round(1).tolist(),
    "tau": np.arange(0, 5, 0.05).round(2).tolist(),
    "take": list(range(1, 11)),
    "ratio_db": list(range(-12, 13)),
    "snr_db": [0, 20, 10, 5],
}


def _own_recording(number: int, repeats: int = 1) -> np.ndarray:
    clips = [utterances(voice)[number % 10] for voice in _VOICES[number % 4 :][:2]]
    return np.tile(mix(clips, snr_db=30, level_db=-26, seed=number).mixture[0], repeats)


def _crossed(visitor: Visitor, answer: dict[str, Any], move: dict[str, Any], own: np.ndarray | None) -> bool:
    """Whether the answer is not to this visitor's move, or its stems are not of this visitor's mixture."""
    if any(answer["controls"][name]["value"] != value for name, value in move.items()):
        return True
    mixture, *stems = visitor.sounds(answer["result"])
    if own is not None and (own.shape != mixture.shape or np.corrcoef(own, mixture)[0, 1] < 0.9999):
        return True
    return bool(np.abs(sum(stems) - mixture).max() > 1e-3)


@dataclass
class Tally:
    """What a class met with. `answers` and `estimates` are their seconds, and `peak` is bytes of memory."""

    answers: list[float] = field(default_factory=list)
    estimates: list[float] = field(default_factory=list)
    shed: list[float] = field(default_factory=list)  # when an estimate was put off
    errors: list[str] = field(default_factory=list)
    crossed: list[str] = field(default_factory=list)
    peak: int = 0
    busy_seconds: float = 0

    def figures(self) -> dict[str, float]:
        """Those that `AIMS` lists."""
        values = (
            *map(len, (self.answers, self.errors, self.crossed)),
            *np.percentile(self.answers, [50, 95, 100]),
            self.peak // 10**6,
            self.busy_seconds / len(self.answers),
        )
        return dict(zip(AIMS, values, strict=True))


def _next_move(controls: dict[str, Any], chance: random.Random) -> dict[str, Any]:
    offered = {
        name: [
            value
            for value in values or [value for _, value in controls[name]["choices"]]
            if value != controls[name]["value"]
        ]
        for name, values in _MOVES.items()
        if name in controls
    }
    name = chance.choice([name for name, values in offered.items() if values])
    return {name: chance.choice(offered[name])}


def _estimate(visitor: Visitor, tally: Tally) -> None:
    """As the page asks for estimated scores, once the controls are at rest."""
    time.sleep(_REST_SECONDS)
    began = time.perf_counter()
    try:
        if (response := visitor.ask("estimate")).status_code == httpx.codes.SERVICE_UNAVAILABLE:
            tally.shed.append(began)
        else:
            response.raise_for_status()
            tally.estimates.append(time.perf_counter() - began)
    except httpx.HTTPError as error:
        tally.errors.append(f"Estimating: {error!r}")


def _attend(visitor: Attendee, number: int, start: float, seconds: float, tally: Tally) -> None:
    """One visitor's class. A third each use examples, mixes and uploads."""
    chance = random.Random(number)
    own = _own_recording(number) if number % 3 == 2 else None
    arrival = start + PAUSE_SECONDS * chance.random()
    time.sleep(max(0, arrival - time.monotonic()))
    answer = visitor.change(origin=("example", "mix")[number % 3]) if own is None else visitor.bring(own)
    with ThreadPoolExecutor(1) as beside:
        estimating = None
        for count in range(1, int(seconds / PAUSE_SECONDS) + 1):
            if visitor.wants_estimates(answer) and (not estimating or estimating.done()):
                estimating = beside.submit(_estimate, visitor, tally)
            time.sleep(max(0, arrival + count * PAUSE_SECONDS - time.monotonic()))
            move, began = _next_move(answer["controls"], chance), time.perf_counter()
            try:
                answer = visitor.change(**move)
                fault = answer["notice"]
            except httpx.HTTPError as error:
                fault = error
            tally.answers.append(time.perf_counter() - began)
            if fault:
                tally.errors.append(f"Visitor {number}, {move}: {fault!r}")
            elif _crossed(visitor, answer, move, own):
                tally.crossed.append(f"Visitor {number}, {move}: crossed")
            if time.monotonic() > arrival + seconds + PAUSE_SECONDS:
                break  # a server that cannot keep up does not prolong the class


def a_class(checkout: Checkout, server: Server, visitors: int, seconds: float) -> Tally:
    process, tally = psutil.Process(server.pid), Tally()
    attendees = [checkout.attendee(server) for _ in range(visitors)]
    start, busy = time.monotonic() + 1, sum(process.cpu_times()[:2])
    with ThreadPoolExecutor(visitors) as pool:
        visits = [pool.submit(_attend, each, n, start, seconds, tally) for n, each in enumerate(attendees)]
        while wait(visits, timeout=0.1).not_done:
            tally.peak = max(tally.peak, process.memory_info().rss)
    for visit in visits:
        if error := visit.exception():
            tally.errors.append(f"A visitor left: {error!r}")
    tally.busy_seconds = sum(process.cpu_times()[:2]) - busy
    for fault in (*tally.errors, *tally.crossed):
        print(fault)
    return tally


def _slide(visitor: Visitor, move: int) -> float:
    """A κ that has not been asked for before, so that no cache answers."""
    began = time.perf_counter()
    visitor.change(kappa=0.5 + move / 128)
    return time.perf_counter() - began


def _sliders(server: Server, moves: int) -> None:
    visitor, process = THIS.attendee(server), psutil.Process(server.pid)
    visitor.change(model="oracle", filter="anisotropic")
    rows, times = [], []
    for move in range(moves + 1):
        if move % (moves // 4) == 0:
            rows.append((move, process.memory_info().rss // 10**6, server.disk_bytes() / 1e6))
        times.append(_slide(visitor, move))
    table(["Slider moves", "Memory, MB", "Disk, MB"], rows)

    other = THIS.attendee(server)
    other.bring(_own_recording(0, repeats=moves // 8))
    other.change(filter="consistent")
    beside = []
    with ThreadPoolExecutor(1) as pool:
        job = pool.submit(other.job, "stems")
        while not job.done():
            beside.append(_slide(visitor, moves + 1 + len(beside)))
    assert "result" in job.result()[-1]
    rows = [
        ("Alone", np.median(times), max(times)),
        ("Beside a whole-file job", np.median(beside), max(beside)),
    ]
    table(["A slider's answer, s", "Median", "Slowest"], rows)


def main(corpora: Path, *, short: bool = False, visitors: int = VISITORS) -> None:
    seconds = 40 if short else 300
    with THIS.serve() as server:
        THIS.attendee(server).change()
        wait_until_warm(server)
        tally = a_class(THIS, server, visitors, seconds)
        rows = [(label, value, AIMS[label]) for label, value in tally.figures().items()]
        rows.append(("Estimated scores, 95th percentile, s", np.percentile(tally.estimates, 95), ""))
        rows.append(("Estimates put off", len(tally.shed), ""))
        table(
            [f"{visitors} visitors, a change every {PAUSE_SECONDS} s for {seconds} s", "Measured", "Aim"],
            rows,
        )
        _sliders(server, 200 if short else 1000)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--short", action="store_true", help="40 s and 200 moves")
    parser.add_argument("--visitors", type=int, default=VISITORS)
    main(Path(), **vars(parser.parse_args()))
