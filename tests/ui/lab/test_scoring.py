"""The score table says what was compared with what."""

import numpy as np
import pytest

import sepcore
from tests.ui.helpers import (
    RATE,
    mean_scores,
    speech,
    two_talkers,
    upload,
    upload_each,
)


def test_true_sources_are_matched_in_any_order_and_at_any_rate(visitor):
    truth = two_talkers(3)
    known = {"kind": "known", "first": "allison", "second": "nsh"}
    upload(visitor, truth.sum(axis=0), **known)
    given = [visitor.upload(sepcore.audio.resample(each, RATE, 44_100), 44_100) for each in truth[::-1]]
    assert mean_scores(visitor.change(references=given))["sdr"] > 5
    assert "2 stems but 1 true" in visitor.change(references=given[:1])["result"]["noScores"]
    answer = visitor.change(references=[visitor.upload(speech("june", 6), RATE, "long.wav")] * 2)
    assert answer["result"] is None and "'long.wav' lasts 6.0 s" in answer["notice"]["text"]


def test_the_baseline_has_the_very_same_powers(visitor):
    answer = visitor.change(published=True, size=50, filter="anisotropic", model="linear-vq", kappa=0)
    assert mean_scores(answer)["sdr"] == pytest.approx(mean_scores(answer, "baseline")["sdr"], abs=0.01)


def test_the_table_names_each_stems_true_source_and_scores_the_stems_as_given(visitor):
    truth = two_talkers(2)
    given = truth + 0.1 * truth[::-1]
    references, estimates = (
        upload_each(visitor, him=truth[1], her=truth[0]),
        upload_each(visitor, x=given[0], y=given[1]),
    )
    answer = upload(visitor, truth.sum(axis=0), kind="stems", references=references, estimates=estimates)
    assert [(row["name"], row["against"]) for row in answer["result"]["scores"]["rows"]] == [
        ("x", "her"),
        ("y", "him"),
    ]
    assert mean_scores(answer, "given")["sdr"] == pytest.approx(20, abs=0.2)


def test_true_sources_that_belong_together_are_added_up(visitor):
    her, him = two_talkers(2)
    early = np.arange(len(her)) < RATE
    parts = upload_each(visitor, a=her * early, b=him * early, c=her * ~early, d=him * ~early)
    four = upload(
        visitor,
        her + him,
        kind="known",
        first="allison",
        second="nsh",
        model="linear-vq",
        size=50,
        references=parts,
    )
    assert [row["against"] for row in four["result"]["scores"]["rows"]] == ["a + c", "b + d"]
    two = visitor.change(references=upload_each(visitor, her=her, him=him))
    assert mean_scores(four)["sdr"] == pytest.approx(mean_scores(two)["sdr"], abs=0.01)


def test_true_sources_are_paired_over_the_whole_file_though_one_starts_late(visitor):
    her, him = two_talkers(24)
    her[: 12 * RATE] = 0
    parts = upload_each(visitor, a=him, b=her)
    # Stems that would pair the other way round in the first excerpt alone.
    early = np.arange(len(him)) < 10 * RATE
    given = upload_each(visitor, x=her + 0.6 * him * early, y=him - 0.6 * him * early + her * 0.01)
    for order in (parts, parts[::-1]):
        result = upload(visitor, her + him, kind="stems", estimates=given, references=order)["result"]
        assert [row["against"] for row in result["scores"]["rows"]] == ["b", "a"]


def test_a_source_that_overlaps_no_other_is_left_out_of_every_mean(visitor):
    answer = visitor.change(example="conversation", people=3, start=9)
    alone, *others = answer["result"]["scores"]["rows"]
    assert not alone["inMean"] and alone["values"]["sdr"] > 30
    assert mean_scores(answer)["sdr"] == pytest.approx(np.mean([row["values"]["sdr"] for row in others]))
    assert mean_scores(answer)["sdr"] < mean_scores(answer, "ceiling")["sdr"] < 40
