"""Check that sepcore, and a Space made from it, would install from wheels on each supported system.

    python -m scripts.check_installs

It only resolves the requirements, with uv and the package index. Nothing is installed or run.
"""

import os
import subprocess
import sys
import tempfile
import tomllib
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from sepcore.ui.server.space import write_space

PROJECT = Path(__file__).parents[1] / "pyproject.toml"
OLDEST_PYTHON, NEWEST_PYTHON = "3.11", "3.14"
SPACE_HOST_ADDS = "gradio[oauth,mcp]\nspaces\n"


@dataclass(frozen=True)
class System:
    name: str
    platform: str
    newest_python: str = NEWEST_PYTHON
    macos: str = "14.0"


LINUX = System("Linux, x86-64", "x86_64-manylinux_2_28")
SYSTEMS = (
    LINUX,
    System("Linux, Arm", "aarch64-manylinux_2_28"),
    # soxr, which librosa needs too, has no wheel for Windows on Arm. The x86-64 Python runs there.
    System("Windows, x86-64", "x86_64-pc-windows-msvc"),
    System("macOS 14, Apple silicon", "aarch64-apple-darwin"),
    # PyAV has no wheel for macOS 13 on Apple silicon. The Intel Python runs there.
    System("macOS 13, Intel", "x86_64-apple-darwin", "3.13", "13.0"),
)


def failure(requirements: Path, system: System, python: str) -> str:
    """Why these requirements would not install from wheels, or nothing."""
    options = ["--format", "pylock.toml", "--python-platform", system.platform, "--python-version", python]
    options += ["--no-python-downloads"]
    resolved = subprocess.run(
        [sys.executable, "-m", "uv", "pip", "compile", "--no-header", *options, requirements],
        env=os.environ | {"MACOSX_DEPLOYMENT_TARGET": system.macos},
        capture_output=True,
        text=True,
    )
    if resolved.returncode:
        return resolved.stderr.strip() or "uv failed"
    packages = tomllib.loads(resolved.stdout)["packages"]
    lacking = [f"{each['name']} {each['version']}" for each in packages if not each.get("wheels")]
    return f"no wheel for {', '.join(lacking)}" if lacking else ""


def main() -> int:
    cases = {
        f"{system.name}, Python {python}": (PROJECT, system, python)
        for system in SYSTEMS
        for python in (OLDEST_PYTHON, system.newest_python)
    }
    failed = False
    with tempfile.TemporaryDirectory() as folder, ThreadPoolExecutor(4) as pool:
        write_space(Path(folder))
        space = Path(folder, "requirements.txt")
        space.write_text(space.read_text() + SPACE_HOST_ADDS)
        cases["A Space"] = space, LINUX, f"{sys.version_info.major}.{sys.version_info.minor}"
        for name, why in zip(cases, pool.map(lambda case: failure(*case), cases.values()), strict=True):
            print(f"{name}: {why or 'resolves'}", flush=True)
            failed |= bool(why)
    return failed


if __name__ == "__main__":
    sys.exit(main())
