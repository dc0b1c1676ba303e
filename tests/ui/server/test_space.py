import subprocess
import sys
from importlib import metadata

import pytest
import yaml
from packaging.requirements import Requirement

from sepcore.errors import SepcoreError
from sepcore.ui.server.space import write_space

SEPARATE = """
import sepcore, sepcore.paths, sepcore.ui.server.routes as routes
print(sepcore.paths.PRETRAINED, routes.STATIC / "main.js", sep="\\n")
made, rate = sepcore.load_example("two-men")
print(len(sepcore.separate(made.mixture, rate, ["carlo", "nsh"], estimates=made.references).stems))
"""


def test_a_space_stands_on_its_own_files(tmp_path):
    space = tmp_path.resolve() / "space"
    write_space(space)
    names = {"README.md", "requirements.txt", "app.py", "LICENSE", "sepcore", "pretrained", "assets"}
    assert {path.name for path in space.iterdir()} == names
    assert [path.name for path in tmp_path.iterdir()] == ["space"] and not list(space.rglob("__pycache__"))
    front = yaml.safe_load((space / "README.md").read_text("utf-8").split("---")[1])
    assert (front["sdk"], front["app_file"], front["license"]) == ("gradio", "app.py", "other")
    assert front["sdk_version"] == metadata.version("gradio") and isinstance(front["python_version"], str)
    requirements = (space / "requirements.txt").read_text().split()
    assert f"numba=={metadata.version('numba')}" in requirements
    pinned = {line.split("==")[0] for line in requirements if "==" in line}
    assert pinned.isdisjoint(Requirement(line).name for line in metadata.requires("gradio"))
    assert "gradio" in pinned and any(line.startswith("pydantic>=") for line in requirements)
    assert not any(line.startswith(("pytest", "sepcore", "torch")) for line in requirements)
    run = subprocess.run(
        [sys.executable, "-c", SEPARATE], cwd=space, capture_output=True, text=True, check=True
    )
    *paths, stems = run.stdout.splitlines()
    assert all(path.startswith(str(space)) for path in paths) and stems == "2"


def test_nothing_is_overwritten(tmp_path):
    (tmp_path / "README.md").write_text("mine")
    with pytest.raises(SepcoreError, match="exists already"):
        write_space(tmp_path)
    assert (tmp_path / "README.md").read_text() == "mine"
