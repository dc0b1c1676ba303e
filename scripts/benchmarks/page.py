"""In Chromium: the time from launch to the first result, and from a gesture or a seek to the new sound."""

import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from statistics import median

import numpy as np
from playwright.sync_api import Browser, Page, sync_playwright

from scripts.benchmarks._checkouts import THIS, Checkout, compile_kernels, wait_until_warm
from scripts.benchmarks.common import table
from scripts.serving import Server, launch_chromium, serve
from sepcore.audio import write_audio
from sepcore.sources.examples import load_example
from sepcore.stft import MODEL_RATE

FIRST, LATER, FIRST_GESTURE = "The very first launch", "A later launch", "A later launch and a gesture"
AIMS = {
    "Mask toggle": 0.07,
    "κ": 0.07,
    "τ": 0.07,
    "Linear-VQ, K = 500": 0.12,
    "Max-VQ, K = 500": 0.25,
    "κ, 10 s of four stems": 0.3,
}
_PATIENCE_MS = 240_000

_EMPTY_PAGE = """
import gradio as gr
with gr.Blocks(analytics_enabled=False) as blocks:
    gr.Markdown("Empty")
print("Gradio is at", blocks.launch(quiet=True, ssr_mode=False, prevent_thread_lock=True)[1], flush=True)
blocks.block_thread()
"""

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
    playback.voice !== voice && playback.voice.level.context.currentTime >= playback.voice.began;
  const until = async (done) => {
    do {
      if (performance.now() - began > 60000) throw new Error(`${selector} brought no new result`);
      await frame();
    } while (!done());
  };
  await until(() => player.dataset.result !== shown);
  await until(sounding);
  return (performance.now() - began) / 1000;
}"""


# Seeks, and resolves to the seconds until there is sound from there, and until its pictures show.
_TIME_SEEK = """async (seconds) => {
  const { lab, playback } = sepcore;
  const began = performance.now();
  const until = async (done) => {
    while (!done()) await new Promise(requestAnimationFrame);
    return (performance.now() - began) / 1000;
  };
  playback.seek(seconds);
  return [
    await until(() => playback.voice && playback.voice.level.context.currentTime >= playback.voice.began),
    await until(() => lab.result.start <= seconds && seconds < lab.result.start + lab.result.seconds),
  ];
}"""


def _new_page(browser: Browser) -> Page:
    """With an empty cache."""
    page = browser.new_page(viewport={"width": 1440, "height": 900})
    page.set_default_timeout(_PATIENCE_MS)
    return page


def _until(page: Page, condition: str) -> None:
    page.wait_for_function(condition, polling=20)  # waiting for a selector looks only twice a second


def empty_launch(browser: Browser) -> float:
    with _new_page(browser) as page:
        began = time.perf_counter()
        with serve([sys.executable, "-c", _EMPTY_PAGE], env={"GRADIO_ANALYTICS_ENABLED": "False"}) as server:
            page.goto(server.address, wait_until="commit")
            _until(page, "document.querySelector('.prose p')?.textContent === 'Empty'")
            return time.perf_counter() - began


@contextmanager
def _launch(browser: Browser, checkout: Checkout, **env: str) -> Iterator[tuple[Server, Page, float]]:
    """Yields as the first result is on screen, with the time at which the launch began."""
    with _new_page(browser) as page:
        began = time.perf_counter()
        with checkout.serve(**env) as server:
            page.goto(server.address, wait_until="commit")
            _until(page, "document.querySelector('sep-player[data-result]')")
            yield server, page, began


@contextmanager
def launched(
    browser: Browser, checkout: Checkout, *, first: bool = True
) -> Iterator[tuple[Server, Page, dict[str, float]]]:
    """A warm server, its page, and the launches' seconds. Call `compile_kernels` before."""
    seconds = {}
    if first:
        with (
            tempfile.TemporaryDirectory() as no_kernels,
            _launch(browser, checkout, NUMBA_CACHE_DIR=no_kernels) as (_, _, began),
        ):
            seconds[FIRST] = time.perf_counter() - began
    with _launch(browser, checkout) as (server, page, began):
        seconds[LATER] = time.perf_counter() - began
        page.locator("#filter input[value='binary']").evaluate("(radio) => radio.click()")
        _until(page, "document.querySelector('sep-player .caption').textContent.includes('Binary')")
        seconds[FIRST_GESTURE] = time.perf_counter() - began
        wait_until_warm(server)
        yield server, page, seconds


def _load(page: Page, **setup: object) -> None:
    """Set the lab up, and wait until that result is playing."""
    page.evaluate("(setup) => void sepcore.lab.act({ link: `${new URLSearchParams(setup)}` })", setup)
    _until(page, "!sepcore.lab.working && sepcore.playback.voice?.clips === sepcore.playback.clips")


def gestures(page: Page, repeats: int = 9) -> dict[str, list[float]]:
    """The seconds of each gesture in `AIMS`. Each has its own mixture or value, so no cache answers."""

    def timed(selector: str, value: float | None = None) -> float:
        page.wait_for_timeout(200)
        return page.evaluate(_TIME_GESTURE, [selector, value])

    def choices(model: str, control: str, value: str, first_ratio: int) -> Iterator[float]:
        for ratio in range(first_ratio, first_ratio + repeats):
            _load(page, origin="mix", ratio_db=ratio / 10, model=model)
            yield timed(f"#{control} input[value='{value}']")

    def slides(example: str, control: str, first: int) -> Iterator[float]:
        _load(page, example=example, model="oracle", filter="anisotropic")
        for value in range(first, first + repeats):
            yield timed(f"#{control} input[type=range]", value)

    page.locator("sep-player .name").nth(1).click()
    runs = [
        choices("linear-vq", "filter", "binary", 1),
        slides("woman-man", "kappa", 6),
        slides("woman-man", "tau", 1),
        choices("oracle", "model", "linear-vq", 11),
        choices("linear-vq", "model", "max-vq", 21),
        slides("four-stems", "kappa", 6),
    ]
    return dict(zip(AIMS, map(list, runs), strict=True))


def _long_recordings() -> Iterator[tuple[str, np.ndarray, int, dict[str, object]]]:
    song, rate = load_example("four-stems")
    stereo = np.tensordot([[1, 0.8, 0.5, 1], [1, 0.5, 0.9, 1]], song.references[:, 0], axes=1)
    stereo = np.tile(stereo, 180 * rate // stereo.shape[1] + 1)[:, : 180 * rate]
    yield "A stereo song, vocals and backing", stereo, rate, {"kind": "song"}
    yield "A stereo song, four stems", stereo, rate, {"kind": "song", "stems": 4}
    talk, rate = load_example("conversation")
    yield "Three people", np.tile(talk.mixture, 5), rate, {"kind": "people", "people": 3}


def _upload(page: Page, audio: np.ndarray, rate: int, setup: dict[str, object]) -> None:
    page.evaluate("void sepcore.lab.act({ link: '', origin: 'upload' })")
    with tempfile.TemporaryDirectory() as folder:
        # Each has samples of its own, or it would come back with the work of the last.
        write_audio(path := Path(folder, f"{len(setup)}-{rate}.wav"), audio[:, len(setup) :], rate)
        page.locator("sep-mixture-input[origin=upload] input").set_input_files(path)
        _until(page, f"sepcore.lab.result.subject === '{path.name}'")
    page.evaluate("(setup) => void sepcore.lab.act(setup)", setup)
    _until(page, "!sepcore.lab.working && sepcore.lab.result.ids.length")


def seeks(page: Page) -> Iterator[tuple[str, float, float, float]]:
    """Seek to places that were never separated, each as soon as the excerpt after the last is ready."""
    for label, audio, rate, setup in _long_recordings():
        _upload(page, audio, rate, setup)
        times = []
        for seconds in (150, 40, 120, 70, 95):
            _until(page, "sepcore.playback.voice?.clips.at(-1).start > sepcore.playback.position")
            times.append(page.evaluate(_TIME_SEEK, seconds))
        sound, pictures = zip(*times, strict=True)
        yield label, median(sound), max(sound), median(pictures)


def memory_over_a_recording(page: Page, excerpts: int = 400) -> list[float]:
    """The megabytes of the page's heap and buffers, as it plays across as many seams as an hour has."""
    _upload(page, np.tile(load_example("speech-noise")[0].mixture, 160), MODEL_RATE, {"kind": "speech-noise"})
    session, sizes = page.context.new_cdp_session(page), []
    for number in range(excerpts + 1):
        _until(page, "sepcore.playback.voice?.clips.at(-1).start > sepcore.playback.position")
        if number % (excerpts // 4) == 0:
            session.send("HeapProfiler.collectGarbage")
            usage = session.send("Runtime.getHeapUsage")
            sizes.append(
                (usage["usedSize"] + usage["backingStorageSize"] + usage["embedderHeapUsedSize"]) / 1e6
            )
        page.evaluate("sepcore.playback.seek(sepcore.playback.clips[0].handover - 0.1)")
        _until(page, "sepcore.playback.position < sepcore.lab.result.start + 5")
        page.evaluate("sepcore.playback.position > 500 && sepcore.playback.seek(0)")
    return sizes


def main(corpora: Path) -> None:
    compile_kernels(THIS)
    with sync_playwright() as playwright:
        browser = launch_chromium(playwright)
        empty = min(empty_launch(browser) for _ in range(2))
        with launched(browser, THIS) as (_, page, launches):
            rows = [(label, seconds, seconds / empty) for label, seconds in launches.items()]
            table(["Until the result is on screen", "Seconds", "Over an empty Gradio page"], rows)
            table(
                ["Gesture to new sound and picture, s", "Median", "Slowest", "Aim"],
                [(label, median(each), max(each), AIMS[label]) for label, each in gestures(page).items()],
            )
            table(["Seek, s", "To sound, median", "Slowest", "To pictures, median"], list(seeks(page)))
            sizes = memory_over_a_recording(page)
            table(["Excerpts played", *map(str, range(0, 401, 100))], [("The page's memory, MB", *sizes)])
