"""Three browsers as the system installs them, behind the few acts that these tests need.

Playwright drives only its own builds of Firefox and WebKit, so those two are sent WebDriver's commands.
"""

import json
import os
import socket
import subprocess
import time
from contextlib import contextmanager

import httpx
import numpy as np
import psutil
import soundfile
from playwright.sync_api import sync_playwright

from scripts.serving import launch_chromium
from tests.browser.conftest import PATIENCE_MS
from tests.browser.driver import CLASSROOM, MICROPHONE_HZ

PATIENCE_SECONDS = PATIENCE_MS / 1000
_KEYS = {"End": "\ue010"}


def until(condition, what):
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not (value := condition()):
        assert time.monotonic() < deadline, f"Waited in vain for {what}"
        time.sleep(0.3)
    return value


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def listens(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


@contextmanager
def running(*command, folder, **env):
    """A program that keeps its files in `folder`, and is stopped with all that it started."""
    with psutil.Popen(
        command, env=os.environ | {"HOME": str(folder)} | env, stdout=subprocess.DEVNULL
    ) as own:
        try:
            yield
        finally:
            for process in (family := [*own.children(recursive=True), own]):
                if process.is_running():
                    process.terminate()
            for process in psutil.wait_procs(family, timeout=10)[1]:
                process.kill()


class Browser:
    def wait(self, expression):
        return until(lambda: self.run(f"return {expression}"), expression)

    def save(self, selector):
        """Click, and return the file that the browser saves."""
        before = set(self.downloads.iterdir())
        self.click(selector)

        def saved():
            new = set(self.downloads.iterdir()) - before
            return len(new) == 1 and (path := new.pop()).suffix == ".wav" and path.stat().st_size and path

        return until(saved, "the download")


class Chromium(Browser):
    def __init__(self, page):
        self.page = self.frame = page

    def open(self, address):
        self.page.goto(address)
        self.leave_frame()

    def enter_frame(self):
        self.frame = self.page.query_selector("iframe").content_frame()

    def leave_frame(self):
        self.frame = self.page

    def run(self, script):
        return self.frame.evaluate(f"() => {{ {script} }}")

    def click(self, selector):
        self.frame.locator(selector).first.click()

    def press(self, selector, key):
        self.frame.press(selector, key)

    def choose(self, selector, path):
        self.frame.set_input_files(selector, path)

    def save(self, selector):
        with self.page.expect_download() as download:
            self.click(selector)
        return download.value.path()


class WebDriven(Browser):
    def open(self, address):
        self.send("Navigate", url=address)

    def enter_frame(self):
        self.send("SwitchToFrame", id=0)

    def leave_frame(self):
        self.send("SwitchToFrame", id=None)

    def run(self, script):
        return self.send("ExecuteScript", script=script, args=[])

    def _find(self, selector):
        element = self.wait(f"document.querySelector({json.dumps(selector)})")
        self.send("ExecuteScript", script="arguments[0].scrollIntoView({ block: 'center' })", args=[element])
        return next(iter(element.values()))

    def click(self, selector):
        self.send("ElementClick", id=self._find(selector))

    def press(self, selector, key):
        self.run(f"document.querySelector({json.dumps(selector)}).focus()")
        strokes = [{"type": stroke, "value": _KEYS[key]} for stroke in ("keyDown", "keyUp")]
        self.send("PerformActions", actions=[{"type": "key", "id": "keyboard", "actions": strokes}])

    def choose(self, selector, path):
        self.send("ElementSendKeys", id=self._find(selector), text=str(path))


class Firefox(WebDriven):
    """Over Marionette, whose messages are JSON after their length and a colon."""

    def __init__(self, stream, downloads):
        self.stream, self.downloads = stream, downloads
        self._read()
        self.send("NewSession", acceptInsecureCerts=True)

    def _read(self):
        length = b"".join(iter(lambda: self.stream.read(1) or b":", b":"))
        return json.loads(self.stream.read(int(length)))

    def send(self, command, **parameters):
        message = json.dumps([0, 1, f"WebDriver:{command}", parameters]).encode()
        self.stream.write(b"%d:%b" % (len(message), message))
        self.stream.flush()
        *_, error, result = self._read()
        assert error is None, error["message"]
        return result.get("value")


class WebKit(WebDriven):
    def __init__(self, client, downloads):
        self.client, self.downloads = client, downloads

    def send(self, command, **parameters):
        route = {
            "Navigate": "url",
            "SwitchToFrame": "frame",
            "ExecuteScript": "execute/sync",
            "PerformActions": "actions",
            "ElementClick": "element/{id}/click",
            "ElementSendKeys": "element/{id}/value",
        }[command]
        response = self.client.post(route.format(**parameters), json=parameters)
        assert response.is_success, response.text
        return response.json()["value"]

    def save(self, selector):
        """Its browser asks where to save in a dialog that cannot be driven, so the test follows the link."""
        self.run("HTMLAnchorElement.prototype.click = function () { window.offered = this.href; }")
        self.click(selector)
        path = self.downloads / "offered.wav"
        path.write_bytes(httpx.get(self.wait("window.offered")).raise_for_status().content)
        return path


@contextmanager
def chromium(folder, speakers):
    microphone = folder / "tone.wav"
    soundfile.write(microphone, 0.1 * np.sin(2 * np.pi * MICROPHONE_HZ * np.arange(96_000) / 48_000), 48_000)
    with sync_playwright() as playwright:
        browser = launch_chromium(
            playwright,
            "--use-fake-ui-for-media-stream",
            "--use-fake-device-for-media-stream",
            f"--use-file-for-fake-audio-capture={microphone}",
            f"--host-resolver-rules=MAP {CLASSROOM} 127.0.0.1",
        )
        page = browser.new_page(ignore_https_errors=True)
        page.set_default_timeout(PATIENCE_MS)
        yield Chromium(page)


@contextmanager
def firefox(folder, speakers):
    port, downloads = free_port(), folder / "downloads"
    downloads.mkdir()
    with socket.socket() as dead_end:  # a proxy that refuses, so that Firefox calls none of its services
        dead_end.bind(("127.0.0.1", 0))
        preferences = {
            "marionette.port": port,
            "browser.download.folderList": 2,
            "browser.download.dir": str(downloads),
            "browser.download.alwaysOpenPanel": False,
            "media.navigator.streams.fake": True,
            "media.navigator.permission.disabled": True,
            "media.navigator.audio.fake_frequency": MICROPHONE_HZ,
            "network.dns.localDomains": CLASSROOM,
            "network.proxy.type": 1,
            "network.proxy.no_proxies_on": CLASSROOM,
            "network.proxy.failover_direct": False,
            "network.proxy.allow_bypass": False,
        }
        for scheme in ("http", "ssl"):
            preferences[f"network.proxy.{scheme}"] = "127.0.0.1"
            preferences[f"network.proxy.{scheme}_port"] = dead_end.getsockname()[1]
        lines = (f'user_pref("{name}", {json.dumps(value)});\n' for name, value in preferences.items())
        (folder / "user.js").write_text("".join(lines))
        command = "firefox-esr", "--headless", "--marionette", "--no-remote", "--profile", folder
        with running(*command, folder=folder, PULSE_SERVER=speakers):
            until(lambda: listens(port), "Firefox")
            with socket.create_connection(("127.0.0.1", port), 2 * PATIENCE_SECONDS) as connection:
                yield Firefox(connection.makefile("rwb"), downloads)


@contextmanager
def webkit(folder, speakers):
    port = free_port()
    command = "xvfb-run", "--auto-servernum", "WebKitWebDriver", f"--port={port}"
    with running(*command, folder=folder, PULSE_SERVER=speakers, WEBKIT_DISABLE_COMPOSITING_MODE="1"):
        until(lambda: listens(port), "WebKit")
        with httpx.Client(
            base_url=f"http://127.0.0.1:{port}/session", timeout=2 * PATIENCE_SECONDS
        ) as client:
            started = client.post(f"http://127.0.0.1:{port}/session", json={"capabilities": {}})
            client.base_url = client.base_url.join(started.raise_for_status().json()["value"]["sessionId"])
            yield WebKit(client, folder)
