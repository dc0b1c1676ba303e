"""`sepcore space` writes a folder that is ready to upload as a Hugging Face Space."""

import shutil
import sys
import tempfile
import tomllib
from importlib import metadata
from pathlib import Path

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from sepcore.errors import SepcoreError
from sepcore.paths import ASSETS, PRETRAINED

_README = """\
---
title: sepcore
emoji: 🎚️
colorFrom: blue
colorTo: red
sdk: gradio
sdk_version: {gradio}
python_version: "{python}"
app_file: app.py
license: other
short_description: Pull the sounds in one recording apart, and see how
---

# sepcore

A lab for single-channel source separation. The code is under the MIT licence. The recordings and models are
under CC BY-SA, CC BY and other licences, which `assets/CREDITS.md` and `pretrained/README.md` list.
"""

_APP = """\
from sepcore.ui import launch

launch()
"""


def _project(root: Path) -> tuple[list[str], str]:
    """Return sepcore's requirements and licence, from a checkout or from an installed wheel."""
    if (root / "app.py").is_file() and (root / "pyproject.toml").is_file():
        project = tomllib.loads((root / "pyproject.toml").read_text("utf-8"))["project"]
        return project["dependencies"], (root / "LICENSE").read_text("utf-8")
    wheel = metadata.distribution("sepcore")
    required = [line for line in wheel.requires or () if "extra ==" not in line]
    return required, wheel.read_text("licenses/LICENSE") or ""


def _pinned(requirements: list[str]) -> str:
    """Pin the installed versions, except Gradio's dependencies, which the host's extras narrow."""
    of_gradio = {canonicalize_name(Requirement(line).name) for line in metadata.requires("gradio") or ()}
    lines = [
        str(need)
        if canonicalize_name(need.name) in of_gradio
        else f"{need.name}=={metadata.version(need.name)}"
        for need in map(Requirement, requirements)
        if need.marker is None or need.marker.evaluate()
    ]
    return "".join(f"{line}\n" for line in dict.fromkeys(lines))


def write_space(out: Path) -> None:
    package = Path(__file__).resolve().parents[2]
    folders = {"sepcore": package, "pretrained": PRETRAINED, "assets": ASSETS}
    target = out.resolve()
    if target.exists() and (not target.is_dir() or any(target.iterdir())):
        raise SepcoreError(f"{str(out)!r} exists already. Name a new or empty folder.")
    if any(target.is_relative_to(folder) for folder in folders.values()):
        raise SepcoreError(f"{str(out)!r} is inside a folder that would be copied. Name another.")

    requirements, licence = _project(package.parent)
    python = f"{sys.version_info.major}.{sys.version_info.minor}"
    texts = {
        "README.md": _README.format(gradio=metadata.version("gradio"), python=python),
        "requirements.txt": _pinned(requirements),
        "app.py": _APP,
        "LICENSE": licence,
    }
    # A wheel has the data inside the package; the Space has it beside.
    left_out = shutil.ignore_patterns("__pycache__", ".*", "pretrained", "assets")
    target.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".partial-", dir=target.parent) as scratch:
        for name, folder in folders.items():
            shutil.copytree(folder, Path(scratch, name), ignore=left_out, copy_function=shutil.copyfile)
        for name, text in texts.items():
            Path(scratch, name).write_text(text, "utf-8")
        target.mkdir(exist_ok=True)
        for entry in Path(scratch).iterdir():
            shutil.move(entry, target)
