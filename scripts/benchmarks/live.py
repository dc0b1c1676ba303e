"""Live audio in Chromium, with a file as the microphone: delay, memory and clicks. See docs/live.md."""

import tempfile
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import httpx
import numpy as np
import psutil
import soundfile
from playwright.sync_api import Page, Playwright, sync_playwright

from scripts.benchmarks._checkouts import THIS, compile_kernels, wait_until_warm
from scripts.benchmarks.common import table
from scripts.serving import TAP, Server, Visitor, launch_chromium
from sepcore.audio import resample
from sepcore.sources.examples import utterances
from sepcore.ui.server.packets import unpack

RATE = 48_000
MINUTES = 10
TOP_HZ = 1000  # of the voice, so that anything sharp in the sound is a click
CLICK_DB = -30  # a step in the wave, against the voice's RMS
VOICE_RMS = 0.03

# Keeps each picture's and each piece's delay behind the audio clock, and counts the jumps in the sound.
# A step in the output shows threefold in its fourth difference, where the voice itself hardly shows.
_WATCH = """async () => {
  const { on } = await import("./lab/static/core/events.js");
  const { session } = sepcore.live;
  const { context, play } = session;
  window.seen = { pictures: [], sounds: [], steps: [], peak: 0, jumps: 0 };
  const devices = context.baseLatency + context.outputLatency;
  let [first, end, lag] = [0, null, null];
  session.play = (piece) => {
    seen.jumps += end !== null && piece.at !== end;
    [first, end] = [piece.at, piece.at + piece.samples.length];
    play(piece);
  };
  let tail = [];
  heard.blocks.length = 0;
  setInterval(() => {
    for (const block of heard.blocks.splice(0)) {
      const x = [...tail, ...block];
      const bend = (_, n) => x[n] - 4 * x[n + 1] + 6 * x[n + 2] - 4 * x[n + 3] + x[n + 4];
      seen.steps.push(Math.max(...x.slice(4).map(bend).map(Math.abs)) / 3);
      seen.peak = Math.max(seen.peak, ...block);
      tail = x.slice(-4);
    }
  }, 100);
  on("live", () => {
    const oldest = first / context.sampleRate;
    requestAnimationFrame(() => seen.pictures.push(context.currentTime - oldest));
    seen.jumps += lag !== null && session.lag !== lag;
    seen.sounds.push((lag = session.lag) + devices);
  });
}"""
_READ = "() => [seen.pictures.splice(0), seen.sounds.splice(0), seen.steps.splice(0), seen.peak, seen.jumps]"


@contextmanager
def speaking(playwright: Playwright, server: Server, query: str) -> Iterator[Page]:
    """A page that has been live for a few seconds, with its sound on."""
    with tempfile.TemporaryDirectory() as folder:
        voice = resample(np.concatenate(utterances("june")), 16_000, RATE)
        voice = np.fft.irfft(np.fft.rfft(voice)[: len(voice) * TOP_HZ // RATE], len(voice))
        soundfile.write(path := Path(folder, "voice.wav"), VOICE_RMS * voice / voice.std(), RATE)
        fake = "--use-fake-ui-for-media-stream", "--use-fake-device-for-media-stream"
        with launch_chromium(playwright, *fake, f"--use-file-for-fake-audio-capture={path}") as browser:
            page = browser.new_page(viewport={"width": 1440, "height": 900})
            page.add_init_script(path=TAP)
            page.goto(f"{server.address}?v=2&origin=live&scene=room&{query}")
            page.get_by_label("I am wearing headphones").check()
            page.get_by_role("button", name="Start").click()
            page.wait_for_timeout(8000)
            page.evaluate(_WATCH)
            yield page


def watched(page: Page, seconds: float) -> tuple[float | int, ...]:
    """The median delay of pictures and of sound, the longest of sound, the jumps so far, and the clicks."""
    page.wait_for_timeout(1000 * seconds)
    pictures, sounds, steps, peak, jumps = page.evaluate(_READ)
    if peak < VOICE_RMS:
        raise SystemExit("The page played no voice, so there is nothing to scan for clicks.")
    steps_db = 20 * np.log10(np.add(steps, 1e-9) / VOICE_RMS)
    clicks = int((steps_db > CLICK_DB).sum())
    return np.median(pictures), np.median(sounds), max(sounds), jumps, clicks, steps_db.max()


def megabytes(page: Page, server: Server) -> tuple[float, float]:
    """Of the page's heap and buffers, and of the server."""
    session = page.context.new_cdp_session(page)
    session.send("HeapProfiler.collectGarbage")
    usage = session.send("Runtime.getHeapUsage")
    heap = usage["usedSize"] + usage["backingStorageSize"] + usage["embedderHeapUsedSize"]
    return heap / 1e6, psutil.Process(server.pid).memory_info().rss / 1e6


def slider_seconds(server: Server, live_visitors: int) -> tuple[float, float]:
    """The median and the slowest answer to a moved κ, while others are live with the network."""
    over = threading.Event()
    parts = resample(
        np.stack([np.concatenate(utterances(name))[:480_000] for name in ("june", "nsh")]), 16_000, RATE
    )

    def speak() -> None:
        with httpx.Client(base_url=server.address, trust_env=False) as client:
            visitor = Visitor(client)
            visitor.change(origin="live", scene="over-man")
            began, at, wanted = time.perf_counter(), 0, RATE // 10
            while not over.wait(max(0, began + wanted / RATE - time.perf_counter())):
                now = round((time.perf_counter() - began) * RATE)
                at = max(at, now - RATE // 2)
                piece = 0.3 * parts.take(range(at, now), axis=1, mode="wrap")
                at, wanted = now, unpack(visitor.live(piece, RATE, at).raise_for_status().content)[0]["next"]

    threads = [threading.Thread(target=speak) for _ in range(live_visitors)]
    for thread in threads:
        thread.start()
    with httpx.Client(base_url=server.address, trust_env=False) as client:
        visitor, seconds = Visitor(client), []
        visitor.change(model="neural")
        for step in range(30):
            time.sleep(0.3)
            began = time.perf_counter()
            visitor.change(kappa=1 + live_visitors + step / 40)
            seconds.append(time.perf_counter() - began)
    over.set()
    for thread in threads:
        thread.join()
    return float(np.median(seconds)), max(seconds)


def main(corpora: Path) -> None:
    compile_kernels(THIS)
    columns = ["To picture, s", "To sound, s", "Longest", "Jumps", "Clicks", "Largest step, dB"]
    with THIS.serve(SEPCORE_HOSTED="0") as server, sync_playwright() as playwright:
        wait_until_warm(server)
        rows = []
        for title, query in {"Neural": "", "Linear-VQ": "model=linear-vq"}.items():
            with speaking(playwright, server, query) as page:
                rows.append((title, *watched(page, 20)))
        table(["From the microphone", *columns], rows)
        with speaking(playwright, server, "") as page:
            minutes = [
                (minute, *watched(page, 120), *megabytes(page, server)) for minute in range(2, MINUTES + 1, 2)
            ]
        table(["Minutes", *columns, "The page, MB", "The server, MB"], minutes)
        table(
            ["Visitors who are live", "A moved κ, median, s", "Slowest"],
            [(count, *slider_seconds(server, count)) for count in (0, 3)],
        )
