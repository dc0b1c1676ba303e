"""A server on loopback, a visitor without a browser, and Chromium: for the page's tests and benchmarks."""

import io
import json
import os
import secrets
import shutil
import socket
import subprocess
import sys
import tempfile
import threading
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import httpx
import numpy as np
import soundfile
from playwright.sync_api import Browser, Playwright

from sepcore.ui.server.packets import join, unpack

APP = (sys.executable, "-c", "from sepcore.cli import main; main()", "app")
TAP = Path(__file__).with_name("tap.js")
_PATIENCE_SECONDS = 240


@dataclass(frozen=True)
class Server:
    """`folder` is its temporary folder."""

    address: str
    pid: int
    folder: Path

    def disk_bytes(self) -> int:
        return sum(path.stat().st_size for path in self.folder.rglob("*") if path.is_file())


@contextmanager
def serve(
    command: Sequence[str] = APP, *, env: Mapping[str, str] | None = None, cwd: Path | None = None
) -> Iterator[Server]:
    """Start the page on a free port, and stop it on leaving."""
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    with tempfile.TemporaryDirectory() as folder:
        own = {"GRADIO_SERVER_NAME": "127.0.0.1", "GRADIO_SERVER_PORT": str(port), "TMPDIR": folder}
        environment = os.environ | own | dict(env or {})
        with subprocess.Popen(
            command, env=environment, cwd=cwd, stdout=subprocess.PIPE, text=True
        ) as process:
            watchdog = threading.Timer(_PATIENCE_SECONDS, process.kill)
            watchdog.start()
            try:
                line = next((line for line in process.stdout or () if " is at " in line), None)
                watchdog.cancel()
                if line is None:
                    raise RuntimeError("The server did not start.")
                yield Server(line.split()[3], process.pid, Path(folder))
            finally:
                watchdog.cancel()
                process.terminate()


def launch_chromium(playwright: Playwright, *arguments: str) -> Browser:
    """The one that SEPCORE_CHROMIUM names, or else one on PATH, or else Playwright's own."""
    path = os.environ.get("SEPCORE_CHROMIUM") or shutil.which("chromium") or shutil.which("chromium-browser")
    return playwright.chromium.launch(
        executable_path=path, args=["--disable-quic", "--no-proxy-server", *arguments]
    )


def wav_bytes(audio: np.ndarray, rate: int) -> bytes:
    file = io.BytesIO()
    soundfile.write(file, audio.T, rate, "FLOAT", format="WAV")
    return file.getvalue()


class Visitor:
    """Speaks to the page's routes as its scripts do."""

    def __init__(self, client: httpx.Client) -> None:
        self.client = client
        self.headers = {"X-Visitor": secrets.token_hex(24)}
        self.state: dict[str, Any] = {}
        self.voices: list[dict[str, Any]] = []
        self.files: dict[str, bytes] = {}

    def post(self, route: str, **body: Any) -> httpx.Response:
        return self.client.post(f"/lab/{route}", json=body, headers=self.headers)

    def ask(self, route: str, **fields: Any) -> httpx.Response:
        return self.post(route, state=self.state | {"voices": self.voices}, **fields)

    def change(self, **gestures: Any) -> dict[str, Any]:
        """Make these gestures, in order, and return the answer."""
        response = self.ask("show", gestures=list(gestures.items()), have=list(self.files))
        answer, files = unpack(response.raise_for_status().content)
        self.state = answer["state"]
        self.keep(answer, files)
        return answer

    def keep(self, answer: Mapping[str, Any], fresh: Mapping[str, bytes]) -> None:
        """Hold this answer's sounds and pictures, and no others."""
        if answer["result"]:
            tracks = [
                track for each in ("result", "pinned") if answer[each] for track in answer[each]["tracks"]
            ]
            keys = [track[kind] for track in tracks for kind in ("sound", "picture")]
            self.files = {key: fresh.get(key) or self.files[key] for key in keys}

    def send(self, content: bytes, name: str, kind: str = "audio", **about: Any) -> httpx.Response:
        return self.client.post(
            f"/lab/upload/{kind}", params={"name": name, **about}, content=content, headers=self.headers
        )

    def upload(self, audio: np.ndarray, rate: int, name: str = "take.wav") -> dict[str, str]:
        return {"id": self.send(wav_bytes(audio, rate), name).raise_for_status().json()["id"], "name": name}

    def job(self, name: str, /, **body: Any) -> list[dict[str, Any]]:
        """Run a job, on the current state unless it trains, and return its reports."""
        response = (self.post if name == "train" else self.ask)(f"jobs/{name}", **body)
        return [json.loads(line) for line in response.raise_for_status().text.splitlines() if line]

    def live(self, parts: np.ndarray, rate: int, at: int, name: str = "tab", **fields: Any) -> httpx.Response:
        """Send the newest samples of a live scene, (parts, samples)."""
        head = {"state": self.state | {"voices": self.voices}, "name": name, "rate": rate, "at": at, **fields}
        packet = join(head, np.rint(parts.T * 32768).astype("<i2").tobytes())
        return self.client.post("/lab/live", content=packet, headers=self.headers)

    def download(self, offer: Mapping[str, str]) -> bytes:
        return self.client.get(f"/lab/files/{offer['ticket']}").raise_for_status().content

    def sounds(self, result: Mapping[str, Any]) -> np.ndarray:
        """The mixture and then each stem, as they would play: (tracks, samples), or channels last."""
        return np.stack(
            [
                soundfile.read(io.BytesIO(self.files[each["sound"]]))[0] * each["gain"]
                for each in result["tracks"]
            ]
        )
