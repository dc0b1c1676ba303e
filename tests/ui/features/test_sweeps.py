"""A sweep says what it measured, and a point brings only its settings."""

import numpy as np
import pytest

from sepcore.ui.state.inputs import basis_key
from tests.ui.helpers import (
    STROKE,
    mean_scores,
    speech,
    two_talkers,
    upload,
    upload_each,
)
from tests.ui.state.test_gestures import after


def swept(visitor, kind, **fields):
    reports = visitor.job(f"sweep/{kind}", **fields)
    [plan] = [report["plan"] for report in reports if "plan" in report]
    return plan, [report["sdr"] for report in reports if "sdr" in report]


@pytest.fixture
def short(visitor):
    truth = two_talkers(1)
    references = upload_each(visitor, a=truth[0], b=truth[1])
    upload(visitor, truth.sum(axis=0), kind="known", first="allison", second="nsh", references=references)


@pytest.mark.parametrize(
    ("kind", "model"), [("noise", "linear-vq"), ("phase", "linear-vq"), ("slider", "oracle")]
)
def test_loading_a_point_gives_its_score(visitor, short, kind, model):
    visitor.change(model=model, size=50)
    plan, scores = swept(visitor, kind, slider="window_ms")
    assert len(scores) == len(plan["points"]) and np.ptp(scores) > 0.5
    visitor.change(filter="binary", power_error_db=9)
    answer = visitor.change(settings=plan["points"][-2]["settings"])
    assert mean_scores(answer)["sdr"] == pytest.approx(scores[-2])
    assert answer["result"]["basis"] == plan["basis"]


def test_a_point_leaves_newer_audio_in_place(visitor, short):
    visitor.change(model="oracle")
    plan, _ = swept(visitor, "slider", slider="overlap")
    newer = upload(visitor, speech("june", 1), size=50)["result"]["mixture"]
    assert visitor.change(settings=plan["points"][0]["settings"])["result"]["mixture"] == newer


@pytest.mark.parametrize(
    ("gesture", "same"),
    [
        ({"painting": [STROKE]}, False),
        ({"stems": 2}, False),
        ({"people": 2}, False),
        ({"level_db": -5}, False),
        ({"start": 3, "snr_db": 5, "kappa": 1, "remix": {"bass": {"muted": True}}}, True),
    ],
)
def test_a_sweep_is_out_of_date_after_any_change_that_its_points_do_not_undo(gesture, same):
    assert (basis_key(after(**gesture).setup) == basis_key(after().setup)) == same


def test_what_was_left_on_is_named(visitor):
    visitor.change(model="oracle", filter="anisotropic-wiener")
    assert swept(visitor, "slider", slider="kappa")[0]["conditions"] == []
    visitor.change(snr_db=20, level_db=-10, painting=[STROKE], published=True, kappa=2, size=50)
    named = swept(visitor, "slider", slider="kappa")[0]["conditions"]
    assert named == ["noise added at 20 dB", "input level -10 dB", "painted", "Exactly as published"]
