"""The lab in a real JupyterLab, and as two servers behind the manual's nginx configuration."""

import os
import re
import signal
import sys
from contextlib import ExitStack
from pathlib import Path
from urllib.parse import urlsplit

import httpx
import nbformat
import psutil
import pytest
import soundfile
from playwright.sync_api import expect, sync_playwright

from scripts.serving import APP, Visitor, launch_chromium, serve
from tests.browser.conftest import PATIENCE_MS
from tests.browser.driver import CLASSROOM, Driver, wav
from tests.integration.browsers import free_port, listens, running, until
from tests.ui.helpers import two_talkers, upload

MANUAL = Path(__file__).parents[2] / "docs/hosting.md"


@pytest.fixture
def page():
    expect.set_options(timeout=PATIENCE_MS)
    with sync_playwright() as playwright:
        browser = launch_chromium(playwright, f"--host-resolver-rules=MAP {CLASSROOM} 127.0.0.1")
        page = browser.new_page(viewport={"width": 1600, "height": 1200})
        page.set_default_timeout(PATIENCE_MS)
        yield page


def start_nginx(resources, folder, servers, *changes):
    """The manual's configuration, on loopback. Returns the lab's address."""
    [block], port = re.findall(r"```nginx\n(.*?)```", MANUAL.read_text("utf-8"), re.DOTALL), free_port()
    places = [urlsplit(server.address).netloc for server in (servers[0], servers[-1])]
    ours = [
        ("listen 80", f"listen 127.0.0.1:{port}"),
        ("10.0.0.1:7860", places[0]),
        ("10.0.0.2:7860", places[1]),
    ]
    for old, new in (*ours, *changes):
        assert old in block
        block = block.replace(old, new)
    temporary = "".join(
        f"{kind}_temp_path {kind};" for kind in ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
    )
    head = "daemon off; master_process off; pid pid; error_log stderr crit; events {}"
    (folder / "nginx.conf").write_text(f"{head} http {{ access_log off; {temporary}\n{block}}}")
    resources.enter_context(running("nginx", "-p", folder, "-c", folder / "nginx.conf", folder=folder))
    until(lambda: listens(port), "nginx")
    return f"http://{CLASSROOM}:{port}/sepcore/"


def goes_live(lab):
    lab.act(origin="live", scene="two-voices", model="linear-vq")
    lab.press("Start")
    expect(lab.page.locator("sep-scores tr.mean")).to_be_visible()


def test_a_class_goes_on_when_one_of_two_servers_stops(page, tmp_path):
    with ExitStack() as resources:
        servers = [resources.enter_context(serve([*APP, "--root-path", "/sepcore"])) for _ in range(2)]
        lab = Driver(page, address := start_nginx(resources, tmp_path, servers))
        client = resources.enter_context(
            httpx.Client(base_url=address.replace(CLASSROOM, "127.0.0.1"), timeout=240, trust_env=False)
        )
        lab.open()
        lab.upload(wav("talk.wav", two_talkers(3).sum(axis=0)), "A woman and a man")
        [own] = [server for server in servers if server.disk_bytes()]
        others = [Visitor(client) for _ in range(16)]
        for number, visitor in enumerate(others):
            assert upload(visitor, two_talkers(1 + number / 50)[0], kind="speech-noise")["result"]["names"]
        assert all(server.disk_bytes() for server in servers)

        goes_live(lab)
        os.kill(own.pid, signal.SIGKILL)
        page.evaluate("sepcore.lab.result.scores = null")
        page.wait_for_function("sepcore.lab.result.scores")
        lab.pick("origin", "Upload")
        lab.shows("Linear-VQ")
        expect(lab.names).to_have_text(["Mixture", "Woman", "Man"])
        lab.tab("Download")
        assert soundfile.info(lab.save(page.get_by_role("button", name="Download Man")).path()).duration == 3
        assert all(visitor.change(origin="example")["result"] for visitor in others)

        for server in servers:
            psutil.Process(server.pid).kill()
        lab.pick("filter", "Binary")
        expect(lab.notice).to_contain_text("The proxy cannot reach the lab's server")
        lab.check_conduct()


def test_a_proxy_may_strip_the_prefix_and_one_that_is_set_wrongly_is_named(page, tmp_path_factory):
    strip = "http://sepcore;", "http://sepcore/;"
    faults = {
        "X-Forwarded-Host": ("proxy_set_header Host $http_host;", ""),
        "gives status 404": (
            "location /sepcore/ {",
            "location /sepcore/lab/ { return 404; } location /sepcore/ {",
        ),
    }
    with ExitStack() as resources:
        servers = [resources.enter_context(serve(env={"GRADIO_ROOT_PATH": "/sepcore"}))]
        lab = Driver(page, start_nginx(resources, tmp_path_factory.mktemp("nginx"), servers, strip))
        lab.open()
        goes_live(lab)
        lab.check_conduct()
        for said, change in faults.items():
            page.goto(start_nginx(resources, tmp_path_factory.mktemp("nginx"), servers, strip, change))
            expect(page.get_by_role("alert").filter(has_text=said)).to_be_visible()


@pytest.mark.parametrize(("host", "proxy"), [(CLASSROOM, True), ("127.0.0.1", False)])
def test_a_cell_shows_the_lab_and_can_stop_and_start_it(page, tmp_path, host, proxy):
    cells = [
        "import sepcore.ui\nlab = sepcore.ui.launch()",
        "lab.stop()\nprint('Stopped', 'now')",
        "sepcore.ui.launch()",
    ]
    kernel = {"kernelspec": {"name": "python3", "display_name": "Python"}}
    notebook = nbformat.v4.new_notebook(cells=list(map(nbformat.v4.new_code_cell, cells)), metadata=kernel)
    nbformat.write(notebook, tmp_path / "class.ipynb")
    (tmp_path / "config.py").write_text(
        f"c.ServerApp.jpserver_extensions = {{'jupyter_server_proxy': {proxy}, 'jupyterlab': True}}\n"
        "c.LabApp.news_url = None\n"
        "c.LabApp.check_for_updates_class = 'jupyterlab.NeverCheckForUpdate'\n"
        "c.LabApp.extension_manager = 'readonly'\n"
    )
    port, command = free_port(), [sys.executable, "-m", "jupyterlab", "--no-browser", "--allow-root"]
    command += [f"--port={port}", "--ip=127.0.0.1", f"--config={tmp_path / 'config.py'}", "--log-level=ERROR"]
    command += [f"--ServerApp.root_dir={tmp_path}", "--ServerApp.base_url=/user/ada/"]
    command += ["--ServerApp.allow_remote_access=True", "--IdentityProvider.token=class"]
    with running(*command, folder=tmp_path, GRADIO_SERVER_PORT=str(free_port())):
        until(lambda: listens(port), "JupyterLab")
        page.goto(f"http://{host}:{port}/user/ada/lab/tree/class.ipynb?token=class")
        expect(page.locator("#jp-main-statusbar")).to_contain_text("Idle")
        editors = page.locator(".jp-Notebook .cm-content")

        def run(cell):
            editors.nth(cell).click()
            page.keyboard.press("Control+Enter")

        for cell in (0, 2):
            run(cell)
            frame = page.locator(".jp-Cell").nth(cell).locator("iframe")
            lab = frame.content_frame
            lab.locator("#filter").get_by_label("Binary").click()
            expect(lab.locator("sep-player .caption")).to_contain_text("Binary mask")
            assert ("/user/ada/proxy/" in frame.get_attribute("src")) == proxy
            lab.get_by_role("tab", name="Download").click()
            with page.expect_download():
                lab.get_by_role("button", name="Download Allison").click()
            lab.locator("#filter").get_by_label("Continuous").click()
            if not cell:
                run(1)
                expect(page.get_by_text("Stopped now")).to_be_visible()
