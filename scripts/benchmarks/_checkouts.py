"""A copy of the project to measure: this one, or an older one."""

import subprocess
import sys
import time
from contextlib import AbstractContextManager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import httpx
import numpy as np
import psutil

from scripts.serving import APP, Server, Visitor, serve
from sepcore.stft import MODEL_RATE

_LONGEST_WARM_UP_SECONDS = 60


class Attendee(Visitor):
    def bring(self, audio: np.ndarray) -> dict[str, Any]:
        """Upload a recording of a woman and a man."""
        return self.change(origin="upload", file=self.upload(audio, MODEL_RATE), kind="woman-man")

    def wants_estimates(self, answer: dict[str, Any]) -> bool:
        return bool(answer["result"] and answer["result"]["names"] and not answer["result"]["scores"])


@dataclass(frozen=True)
class Checkout:
    folder: Path

    @property
    def command(self) -> list[str]:
        """`sepcore`, to be run in `folder`, which Python then searches first."""
        return [sys.executable, "-c", "from sepcore.cli import main; main()"]

    def serve(self, **env: str) -> AbstractContextManager[Server]:
        """Under the hosted limits."""
        return serve(APP, env={"SEPCORE_HOSTED": "1", "PYTHONPATH": str(self.folder)} | env, cwd=self.folder)

    def attendee(self, server: Server) -> Attendee:
        # Plain http on loopback: loading certificates for each visitor would only take the server's cores.
        # A connection is given up well before the server closes it, which a browser would get over by itself.
        limits = httpx.Limits(keepalive_expiry=2)
        client = httpx.Client(
            base_url=server.address, timeout=60, limits=limits, verify=False, trust_env=False
        )
        return Attendee(client)


THIS = Checkout(Path(__file__).resolve().parents[2])


def compile_kernels(*checkouts: Checkout) -> None:
    """As their first launch would have."""
    command = [sys.executable, "-c", "import sepcore; sepcore.warm_up()"]
    processes = [subprocess.Popen(command, cwd=checkout.folder) for checkout in checkouts]
    if any([process.wait() for process in processes]):
        raise RuntimeError("A checkout cannot run in this environment.")


def wait_until_warm(server: Server) -> None:
    """A server prepares its kernels in the background, from soon after it first answers."""
    process, deadline = psutil.Process(server.pid), time.monotonic() + _LONGEST_WARM_UP_SECONDS
    time.sleep(1)
    while process.cpu_percent(interval=3) > 10 and time.monotonic() < deadline:
        pass
