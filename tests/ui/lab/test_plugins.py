"""A student's function gets its controls, link, sweeps, export and listing from its declaration alone."""

import shlex
import sys
from typing import Annotated, Literal

import numpy as np
import pytest

import sepcore
from scripts.serving import Visitor
from sepcore import cli
from sepcore.filters import FILTERS
from tests.ui.features.test_sweeps import swept
from tests.ui.helpers import mean_scores, read, two_talkers, unpack_export, upload, upload_each


@pytest.fixture(autouse=True)
def _plugins():
    @sepcore.register_filter
    def ratio(mixture, powers, *, exponent: Annotated[float, sepcore.Range(0.1, 4)] = 1.0):
        shares = (powers + 1e-12) ** np.float64(exponent)
        return shares / shares.sum(axis=0) * mixture

    @sepcore.register_model(stems=("low", "high"))
    def crossover(
        spectrum,
        rate,
        *,
        hertz: Annotated[float, sepcore.Range(50, 4000)] = 500.0,
        exponent: Literal["one", "two"] = "one",
    ):
        low = np.linspace(0, rate / 2, spectrum.shape[1]) < hertz
        return np.abs(spectrum) ** 2 * np.stack([low, ~low])[:, None]


def test_a_parameter_gets_a_slider_a_caption_a_link_and_a_flag(visitor, client, tmp_path):
    plain = visitor.change(model="oracle", filter="ratio")
    control = plain["controls"]["option.exponent"]
    assert (control["widget"], control["value"], control["range"][:2]) == ("slider", 1, [0.1, 4])
    moved = visitor.change(**{"option.exponent": 0.2})
    assert moved["result"]["title"] == "True powers · Ratio · Exponent = 0.2"
    assert mean_scores(moved)["sdr"] < mean_scores(plain)["sdr"] - 1
    assert Visitor(client).change(link=moved["link"])["result"] == moved["result"]
    assert "--option exponent=0.2" in unpack_export(visitor, tmp_path)["command"]
    assert "def ratio(" in visitor.ask("code").json()[-1]["code"]


def test_a_model_runs_on_any_mixture_and_ignores_another_plug_ins_value(visitor):
    answer = visitor.change(**{"option.exponent": 2, "model": "crossover"})
    assert answer["result"]["names"] == ["Low", "High"] and answer["result"]["scores"]
    assert answer["controls"]["option.exponent"]["value"] == "one"
    assert {"option.hertz", "window_ms"} <= answer["controls"].keys()


def test_both_are_in_the_sweeps(visitor):
    truth = two_talkers(1)
    references = upload_each(visitor, a=truth[0], b=truth[1])
    upload(visitor, truth.sum(axis=0), kind="woman-man", references=references, model="crossover")
    plan, scores = swept(visitor, "slider", slider="option.hertz")
    assert (plan["axis"], plan["columns"][0]) == ("Hertz", "50") and np.ptp(scores) > 1
    assert swept(visitor, "noise")[0]["series"] == ["Crossover, Continuous", "Crossover, Ratio"]


def test_an_export_names_a_plug_ins_file_and_runs_with_it(visitor, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", [*sys.path])
    (tmp_path / "mine.py").write_text(
        "import sepcore\n"
        "@sepcore.register_filter\n"
        "def louder(mixture, powers):\n"
        "    return (powers.argmax(axis=0) == [[[0]], [[1]]]) * mixture\n"
    )
    sepcore.load_plugins("mine.py")
    visitor.change(model="oracle", filter="louder")
    command = unpack_export(visitor, tmp_path)["command"]
    assert "--plugin mine.py" in command and str(tmp_path) not in (tmp_path / "README.txt").read_text("utf-8")
    del FILTERS["louder"]
    assert cli.run(shlex.split(command)[1:]) == 0
    then, now = (
        read(next(tmp_path.glob(f"{each}/2-*")).read_bytes()) for each in ("stems", "reproduced/mixture")
    )
    assert np.abs(now - then).max() < 1e-6
