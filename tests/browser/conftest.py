"""One server and one Chromium for all the browser tests."""

import os
from contextlib import contextmanager

import numpy as np
import pytest
import soundfile
from playwright.sync_api import Error, expect, sync_playwright

from scripts.serving import launch_chromium, serve
from tests.browser.driver import CLASSROOM, MICROPHONE_HZ, Driver

PATIENCE_MS = int(os.environ.get("SEPCORE_PATIENCE_MS", 90_000))  # only a failing test waits this long


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """One worker runs them all, so that only one server and one Chromium start."""
    for item in items:
        if item.path.parent.name == "browser":
            item.add_marker(pytest.mark.xdist_group("browser"))


@pytest.fixture(scope="package")
def server():
    with serve(env={"SEPCORE_HOSTED": "1"}) as server:
        yield server


@pytest.fixture(scope="package")
def browser(tmp_path_factory):
    microphone = tmp_path_factory.mktemp("microphone") / "tone.wav"
    soundfile.write(microphone, 0.1 * np.sin(2 * np.pi * MICROPHONE_HZ * np.arange(96_000) / 48_000), 48_000)
    expect.set_options(timeout=PATIENCE_MS)
    with sync_playwright() as playwright:
        try:
            browser = launch_chromium(
                playwright,
                "--use-fake-ui-for-media-stream",
                "--use-fake-device-for-media-stream",
                f"--use-file-for-fake-audio-capture={microphone}",
                f"--host-resolver-rules=MAP {CLASSROOM} 127.0.0.1",
            )
        except Error:
            if os.environ.get("CI"):
                raise
            pytest.skip(
                "No Chromium: put one on PATH, set SEPCORE_CHROMIUM, or run `playwright install chromium`."
            )
        yield browser


@contextmanager
def visits(browser, server):
    """Gives a way to open the page as a new visitor."""
    drivers = []

    def visit(query="", *, host="127.0.0.1", **options):
        context = browser.new_context(**{"viewport": {"width": 1400, "height": 1000}} | options)
        context.set_default_timeout(PATIENCE_MS)
        drivers.append(driver := Driver(context.new_page(), server.address.replace("127.0.0.1", host)))
        driver.open(query)
        return driver

    yield visit
    for driver in drivers:
        driver.page.context.close()
    for driver in drivers:
        driver.check_conduct()


@pytest.fixture
def visit(browser, server):
    with visits(browser, server) as visit:
        yield visit


@pytest.fixture(scope="package")
def shared_page(browser, server):
    with visits(browser, server) as visit:
        yield visit()


@pytest.fixture
def lab(shared_page):
    """The page as it opens. Loading it takes seconds, so tests that store nothing share one."""
    shared_page.reset()
    yield shared_page
    shared_page.check_conduct()
