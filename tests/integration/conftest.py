"""These run only when named, and fail without their programs: see docs/development.md."""

import subprocess
import tempfile
from pathlib import Path

import pytest

from scripts.serving import APP, serve
from tests.browser.driver import CLASSROOM
from tests.integration import browsers

HOSTED = {"SEPCORE_HOSTED": "1"}


@pytest.fixture(scope="session")
def server():
    with serve(env=HOSTED) as server:
        yield server


@pytest.fixture(scope="session")
def https_server(tmp_path_factory):
    """With a certificate made as docs/teaching.md says."""
    folder = tmp_path_factory.mktemp("https")
    command = "openssl req -x509 -newkey rsa:2048 -nodes -days 365 -subj /CN=sepcore"
    command += f" -addext subjectAltName=DNS:{CLASSROOM} -keyout key.pem -out certificate.pem"
    subprocess.run(command.split(), cwd=folder, check=True, capture_output=True)
    files = "--certificate", str(folder / "certificate.pem"), "--key", str(folder / "key.pem")
    with serve([*APP, *files], env=HOSTED) as server:
        yield server


@pytest.fixture(scope="session")
def speakers():
    """A silent sound server, since a browser's audio clock needs a device."""
    with tempfile.TemporaryDirectory() as folder:  # a socket's path must be short
        path = Path(folder, "speakers")
        command = ["pulseaudio", "-n", "--exit-idle-time=-1", "--use-pid-file=no", "--log-level=error"]
        command += [
            "-L",
            "module-null-sink",
            "-L",
            f"module-native-protocol-unix socket={path} auth-anonymous=1",
        ]
        with browsers.running(*command, folder=folder, XDG_RUNTIME_DIR=folder):
            browsers.until(path.exists, "PulseAudio")
            yield f"unix:{path}"


@pytest.fixture
def browser(request, tmp_path_factory, speakers):
    with request.param(tmp_path_factory.mktemp("browser"), speakers) as browser:
        yield browser
