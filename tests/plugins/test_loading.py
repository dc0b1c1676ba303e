"""Plug-ins from files and installed packages, on the command line and in the studies."""

import csv
import json
from pathlib import Path

import numpy as np
import pytest

import sepcore
from sepcore.cli import run
from sepcore.filters import FILTERS
from sepcore.plugins import loading
from sepcore.studies.plugins import Case, add_to_summary, score_plugins

PLUGIN = '''\
from __future__ import annotations
from typing import Annotated
import numpy as np
import sepcore

@sepcore.register_model(stems=("high", "low"))
def crossover(spectrum, rate, *, cut_hz: Annotated[float, sepcore.Range(50, 4000)] = 500.0):
    """Split at one frequency, à la française."""
    low = np.linspace(0, rate / 2, spectrum.shape[1]) < cut_hz
    return np.stack([~low, low])[:, None] * abs(spectrum) ** 2

@sepcore.register_filter
def equal(mixture, powers):
    return np.stack([mixture / len(powers)] * len(powers))
'''
TONES = np.sin(2 * np.pi * np.array([[200], [2000]]) * np.arange(4000) / 8000).astype(np.float32) / 4


@pytest.fixture
def command(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    # As Notepad saves it.
    Path("mine.py").write_text(PLUGIN, "utf-8-sig", newline="\r\n")
    sepcore.write_audio("mix.wav", TONES.sum(axis=0), 8000)
    return lambda line: (run(line.split()), *capsys.readouterr())


def test_a_files_model_separates_with_its_option(command):
    line = "separate mix.wav --plugin mine.py --model crossover"
    assert command(f"{line} --out a")[::2] == command(f"{line} --out b --option cut-hz=3000")[::2] == (0, "")
    for folder, expected in (("a", TONES[0]), ("b", TONES.sum(axis=0))):
        assert np.square(sepcore.read_audio(f"{folder}/mix/2-low.wav")[0] - expected).mean() < 1e-4


def test_list_shows_a_plugin_and_its_parameters(command):
    listed = json.loads(command("list --json --plugin mine.py --plugin ./mine.py")[1])
    usage = "[--option cut_hz=500.0: 50 to 4000]"
    assert listed["models"]["crossover"] == f"Split at one frequency, à la française. {usage}"
    assert "equal" in listed["filters"]


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("--plugin gone.py", "does not exist"),
        ("--plugin mix.wav", "not a Python file"),
        ("--plugin empty.py", "registers nothing"),
        ("--plugin mine.py --option cut_hz", "NAME=VALUE"),
        ("--plugin mine.py --option cut_hz=low", "cut_hz must be a number from 50 to 4000, not 'low'"),
        ("--plugin mine.py --option hertz=1", "The plug-ins take cut_hz"),
    ],
)
def test_a_mistake_is_one_line(command, words, cause):
    Path("empty.py").touch()
    status, _, err = command(f"separate mix.wav --out out --model crossover {words}")
    assert (status, err.count("\n")) == (2, 1)
    assert cause in err
    assert not Path("out").exists()


def test_a_plugins_own_file_error_is_not_taken_for_ours(command):
    Path("mine.py").write_text(PLUGIN.replace("    low = ", "    open('gone.npy')\n    low = "), "utf-8")
    with pytest.raises(RuntimeError, match="'crossover' failed") as caught:
        command("separate mix.wav --out out --plugin mine.py --model crossover")
    assert isinstance(caught.value.__cause__, FileNotFoundError)
    assert not list(Path().rglob("out/**/*.wav"))


def test_an_installed_package_is_found_by_name_beside_a_broken_one(command):
    Path("course-1.dist-info").mkdir()
    Path("course-1.dist-info/METADATA").write_text("Name: course\nVersion: 1\n")
    Path("course-1.dist-info/entry_points.txt").write_text("[sepcore.plugins]\nbad = gone\ngood = mine\n")
    loading._load_installed.cache_clear()
    with pytest.warns(UserWarning, match="'bad' did not load"):
        assert sepcore.separate(TONES.sum(axis=0), 8000, model="crossover").names == ("high", "low")
    assert "equal" in FILTERS


def test_a_study_scores_plugins_beside_its_baseline(command):
    cases = [Case("tones", TONES[:, None], 8000, ("low", "high"))]
    baseline = sepcore.Settings(model="oracle", filter="continuous")
    assert score_plugins(cases, baseline) == []
    sepcore.load_plugins("mine.py")
    rows = score_plugins(cases, baseline)
    sdr = {(row["method"], row["stem"]): row["sdr"] for row in rows}
    assert sdr["oracle (reads the true sources), equal", "low"] == pytest.approx(0, abs=0.1)
    assert sdr["crossover, continuous", "low"] > 20
    for row in rows:
        wiener = sdr["oracle (reads the true sources), continuous", row["stem"]]
        assert row["sdr_over_baseline"] == row["sdr"] - wiener
    Path("summary.md").write_text("Before.\n")
    add_to_summary(Path("summary.md"), rows)
    assert Path("summary.md").read_text().startswith("Before.\n\n| Plug-ins")


def test_study_takes_plugin(command):
    words = "--quick --speaker allison --speaker nsh --size 50 --mixtures 1 --jobs 1"
    assert command(f"study vq --out study --plugin mine.py {words}")[0] == 0
    assert "| linear-vq, equal |" in Path("study/summary.md").read_text("utf-8")
    with Path("study/results.csv").open(encoding="utf-8-sig") as file:
        assert "crossover, continuous" in {row["method"] for row in csv.DictReader(file)}


def test_version(command):
    assert command("--version") == (0, f"sepcore {sepcore.__version__}\n", "")
