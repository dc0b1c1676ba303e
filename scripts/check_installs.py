"""Check that sepcore, and a Space made from it, would install from wheels on each supported system.

    python -m scripts.check_installs

It only resolves the requirements, with uv and the package index. Nothing is installed or run.
"""

import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from sepcore.ui.server.space import write_space

PROJECT = Path(__file__).parents[1] / "pyproject.toml"
OLDEST_PYTHON, NEWEST_PYTHON = "3.11", "3.14"
SPACE_HOST_ADDS = "gradio[oauth,mcp]\nspaces\n"


@dataclass(frozen=True)
class System:
    """`prefer_binary` is for a system that needs pip's option of that name."""

    name: str
    platform: str
    newest_python: str = NEWEST_PYTHON
    macos: str = "14.0"
    prefer_binary: bool = False


LINUX = System("Linux, x86-64", "x86_64-manylinux_2_28")
SYSTEMS = (
    LINUX,
    System("Linux, Arm", "aarch64-manylinux_2_28"),
    System("Windows, x86-64", "x86_64-pc-windows-msvc"),
    System("macOS 14, Apple silicon", "aarch64-apple-darwin"),
    System("macOS 13, Apple silicon", "aarch64-apple-darwin", "3.13", "13.0", prefer_binary=True),
    System("macOS 13, Intel", "x86_64-apple-darwin", "3.13", "13.0"),
)


def failure(requirements: Path, system: System, python: str) -> str:
    """Why these requirements would not install from wheels, or nothing."""

    def resolve(*arguments: str | Path, given: str = "") -> str:
        target = ["--python-platform", system.platform, "--python-version", python]
        return subprocess.run(
            [sys.executable, "-m", "uv", "pip", "compile", "--quiet", *target, *arguments],
            env=os.environ | {"MACOSX_DEPLOYMENT_TARGET": system.macos},
            input=given,
            capture_output=True,
            text=True,
            check=True,
        ).stdout

    wheels_only = ["--only-binary", ":all:"]
    try:
        # pip takes the newest release even if it would have to compile it, so first choose as freely as that.
        chosen = resolve(requirements, *(wheels_only if system.prefer_binary else ()))
        resolve("-", "--no-deps", *wheels_only, given=chosen)
    except subprocess.CalledProcessError as error:
        return error.stderr.strip() or str(error)
    return ""


def failures() -> Iterator[tuple[str, str]]:
    for system in SYSTEMS:
        for python in (OLDEST_PYTHON, system.newest_python):
            yield f"{system.name}, Python {python}", failure(PROJECT, system, python)
    with tempfile.TemporaryDirectory() as folder:
        write_space(Path(folder))
        requirements = Path(folder, "requirements.txt")
        requirements.write_text(requirements.read_text() + SPACE_HOST_ADDS)
        yield "A Space", failure(requirements, LINUX, f"{sys.version_info.major}.{sys.version_info.minor}")


def main() -> int:
    failed = False
    for name, why in failures():
        print(f"{name}: {why or 'resolves'}", flush=True)
        failed |= bool(why)
    return failed


if __name__ == "__main__":
    sys.exit(main())
