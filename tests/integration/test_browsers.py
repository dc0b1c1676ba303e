"""The page in other browsers, inside another site's frame, and over https."""

import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs

import numpy as np
import pytest
import soundfile

from scripts import serving
from tests.browser.driver import CLASSROOM, MICROPHONE_HZ
from tests.integration.browsers import chromium, firefox, webkit
from tests.ui.helpers import RATE, two_talkers

TAP = serving.TAP.read_text("utf-8")
WATCH = """window.faults = [];
addEventListener("error", (event) => faults.push(event.message));
addEventListener("unhandledrejection", (event) => faults.push(String(event.reason)));"""
SPACE = """<!doctype html>
<script>onmessage = ({{ data }}) => (window.query = data.queryString ?? window.query);</script>
<iframe src="{address}?__theme=light" style="position: fixed; inset: 0; width: 100%; height: 100%; border: 0"
  allow="autoplay; clipboard-write; microphone"
  sandbox="allow-downloads allow-forms allow-modals allow-popups allow-same-origin allow-scripts"></iframe>"""


@pytest.fixture
def space(server, tmp_path):
    """The address of another site, whose page is a frame around ours."""
    (tmp_path / "index.html").write_text(SPACE.format(address=server.address))
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path)) as site:
        threading.Thread(target=site.serve_forever).start()
        yield f"http://localhost:{site.server_port}/"
        site.shutdown()


def arrive(browser):
    browser.wait("!!document.querySelector('sep-player[data-result]')")
    browser.run(WATCH + TAP)


def hear(browser):
    """Wait until the result on screen reaches the speakers."""
    browser.wait("heard.rate && sepcore.playback.voice?.clips === sepcore.playback.clips")
    browser.run("heard.blocks.length = 0")
    browser.wait("heard.blocks.some((block) => block.some((sample) => sample > 0.02))")


def play_and_move_kappa(browser):
    browser.click("sep-player button.play")
    hear(browser)
    browser.click("#method input[value=anisotropic]")
    before = browser.wait("sepcore.lab.result.title.includes('κ') && sepcore.lab.result.key")
    browser.press("#kappa input[type=range]", "End")
    browser.wait("document.querySelector('sep-player .caption').textContent.includes('κ = 20')")
    assert browser.run("return sepcore.lab.result.key") != before
    hear(browser)
    browser.click("sep-player button.play")


def upload_and_download(browser, folder):
    truth = two_talkers(3)
    soundfile.write(folder / "tälk.flac", truth.sum(axis=0), RATE)
    browser.click("#origin input[value=upload]")
    browser.wait("document.querySelector('sep-mixture-input[origin=upload]')?.offsetHeight")
    browser.choose("sep-mixture-input[origin=upload] input[type=file]", folder / "tälk.flac")
    browser.wait("sepcore.lab.result.subject === 'tälk.flac' && !sepcore.lab.working")
    browser.click("#kind input[value=woman-man]")
    browser.wait("sepcore.lab.result.names.join() === 'Woman,Man' && !sepcore.lab.working")
    browser.run(
        "[...document.querySelectorAll('[role=tab]')]"
        ".find((tab) => tab.textContent.trim() === 'Download').dataset.wanted = ''"
    )
    browser.click("[data-wanted]")
    browser.wait("document.querySelector('sep-export button[data-key]')?.offsetHeight")
    stem, rate = soundfile.read(browser.save("sep-export button[data-key='male']"))
    assert rate == RATE and np.corrcoef(stem, truth[1])[0, 1] > 0.8
    assert browser.run("return faults") == []


@pytest.mark.parametrize("browser", [firefox, webkit], indirect=True)
def test_open_play_move_kappa_upload_and_download(server, browser, tmp_path):
    browser.open(server.address)
    arrive(browser)
    play_and_move_kappa(browser)
    upload_and_download(browser, tmp_path)


@pytest.mark.parametrize("browser", [chromium, firefox], indirect=True)
def test_the_same_inside_another_sites_frame(space, browser, tmp_path):
    browser.open(space)
    browser.enter_frame()
    arrive(browser)
    play_and_move_kappa(browser)
    browser.leave_frame()
    query = parse_qs(browser.wait("window.query?.includes('kappa=20') && query"))
    assert query["__theme"] == ["light"]
    browser.enter_frame()
    upload_and_download(browser, tmp_path)


@pytest.mark.parametrize("browser", [chromium, firefox], indirect=True)
def test_recording_over_https(https_server, browser):
    """Under a name that is not this computer's, where only https gives a page the microphone."""
    browser.open(https_server.address.replace("127.0.0.1", CLASSROOM))
    arrive(browser)
    assert browser.run("return location.origin").startswith(f"https://{CLASSROOM}:")
    browser.click("#origin input[value=record]")
    browser.wait("document.querySelector('[origin=record] button.record')?.offsetHeight")
    browser.click("[origin=record] button.record")
    browser.wait("/0:0[2-9]|0:[1-5]/.test(document.querySelector('[origin=record] .time').textContent)")
    browser.click("[origin=record] button.record")
    browser.wait("sepcore.lab.state.record && !sepcore.lab.working")
    browser.click("#kind input[value=speech-noise]")
    browser.wait("sepcore.lab.result.names.join() === 'Speech,Noise' && !sepcore.lab.working")
    recorded, rate = soundfile.read(browser.save("[aria-label='Download: recording-1.wav']"))
    pitch = np.abs(np.fft.rfft(recorded)).argmax() * rate / len(recorded)
    assert pitch == pytest.approx(MICROPHONE_HZ, abs=10) and len(recorded) > 1.5 * rate
    assert browser.run("return faults") == []
