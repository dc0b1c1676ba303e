"""In Chromium: the time from launch to the first result, and from a gesture to the new sound and picture."""

import tempfile
import time
from collections.abc import Iterable
from pathlib import Path
from statistics import median
from urllib.parse import urlencode

import psutil
from playwright.sync_api import Page, sync_playwright

from scripts.benchmarks.common import table
from scripts.serving import launch_chromium, serve

_REPEATS = 5

# Moves a control, and resolves when its result has been drawn and its sound has begun, on the audio clock.
_TIME_GESTURE = """async ([selector, value]) => {
  const frame = () => new Promise(requestAnimationFrame);
  const player = document.querySelector("sep-player");
  const { playback } = sepcore;
  const [shown, voice, control] = [player.dataset.result, playback.voice, document.querySelector(selector)];
  const began = performance.now();
  if (value === null) control.click();
  else {
    control.value = value;
    control.dispatchEvent(new Event("input", { bubbles: true }));
  }
  const sounding = () =>
    playback.voice !== voice && playback.voice.source.context.currentTime >= playback.voice.began;
  while (player.dataset.result === shown) await frame();
  do await frame(); while (!sounding());
  return (performance.now() - began) / 1000;
}"""


def _open(page: Page, address: str) -> None:
    page.goto(address)
    page.wait_for_selector("sep-player[data-result]")


def _load(page: Page, **setup: object) -> None:
    """Set the lab up, and wait until that result is playing."""
    page.evaluate("(link) => sepcore.lab.act({ link })", urlencode(setup))
    page.wait_for_function(
        "!sepcore.lab.working && sepcore.playback.voice?.wav === sepcore.playback.track.wav"
    )
    page.wait_for_timeout(300)


def _choices(page: Page, model: str, control: str, value: str, first_ratio: int) -> list[float]:
    """Each on a mixture of its own, so that no cache answers."""
    times = []
    for ratio in range(first_ratio, first_ratio + _REPEATS):
        _load(page, origin="mix", ratio_db=ratio / 10, model=model)
        times.append(page.evaluate(_TIME_GESTURE, [f"#{control} input[value='{value}']", None]))
    return times


def _slides(page: Page, control: str, values: Iterable[float]) -> list[float]:
    return [page.evaluate(_TIME_GESTURE, [f"#{control} input[type=range]", value]) for value in values]


def _drag(page: Page) -> float:
    """Seconds from the end of a long drag until the result of its last value is shown."""
    box = page.locator("#kappa input[type=range]").bounding_box()
    assert box
    page.mouse.move(box["x"] + 10, box["y"] + box["height"] / 2)
    page.mouse.down()
    page.mouse.move(box["x"] + box["width"] + 20, box["y"], steps=60)
    began = time.perf_counter()
    page.mouse.up()
    page.wait_for_function("sepcore.lab.result.state.asked.options.kappa === 20")
    return time.perf_counter() - began


def _gestures(page: Page) -> None:
    page.locator("sep-player .name").nth(1).click()
    rows = [
        ("Mask toggle", _choices(page, "linear-vq", "mask", "binary", 1), 0.2),
        ("Linear-VQ, K = 500", _choices(page, "oracle", "method", "linear-vq", 11), 0.3),
        ("Max-VQ, K = 500", _choices(page, "linear-vq", "method", "max-vq", 21), 0.7),
    ]
    for example, label, target in (("woman-man", "", 0.3), ("four-stems", ", 10 s of four-stem music", 1.5)):
        _load(page, example=example, model="oracle", filter="anisotropic")
        rows.append((f"κ{label}", _slides(page, "kappa", range(6, 6 + _REPEATS)), target))
        rows.append((f"τ{label}", _slides(page, "tau", range(1, 1 + _REPEATS)), target))
        if not label:
            rows.append(("End of a 60-step drag of κ", [_drag(page)], 2 * target))
    header = ["Gesture to new sound and picture, s", "Median", "Slowest", "Aim"]
    table(header, [(label, median(times), max(times), target) for label, times, target in rows])


def _wait_until_quiet(pid: int) -> None:
    """The song models are prepared in the background after the start."""
    while psutil.Process(pid).cpu_percent(interval=2) > 25:
        pass


def main(corpora: Path) -> None:
    with sync_playwright() as playwright, tempfile.TemporaryDirectory() as kernels:
        page = launch_chromium(playwright).new_page(viewport={"width": 1440, "height": 900})
        launches = []
        for label, target in (("The very first launch", 25), ("A later launch", 10)):
            began = time.perf_counter()
            with serve(env={"NUMBA_CACHE_DIR": kernels}) as server:
                _open(page, server.address)
                shown = time.perf_counter() - began
                _wait_until_quiet(server.pid)
                launches.append((label, shown, target))
                if len(launches) == 2:
                    table(["Launch to the first result on screen, s", "Measured", "Aim"], launches)
                    _gestures(page)
