"""Painting and pinning go by source."""

import numpy as np
import pytest

from tests.ui.helpers import (
    RATE,
    STROKE,
    made,
    two_talkers,
    upload,
    upload_each,
)


def test_painting_gives_that_region_alone_to_the_source(visitor):
    before = visitor.sounds(visitor.change()["result"])[1:]
    stroke = {"stem": "nsh", "radius": [0.35, 1], "points": [[1.75, 0.5]]}
    painted = visitor.change(painting=[stroke])["result"]
    after, samples = visitor.sounds(painted)[1:], before.shape[1]
    middle, start = np.s_[int(0.46 * samples) : int(0.54 * samples)], np.s_[: int(0.35 * samples)]
    assert after[0, middle].std() < 0.01 * before[0, middle].std()
    assert np.abs(after[:, start] - before[:, start]).max() < 1e-3
    assert visitor.change(filter="binary")["result"]["painted"]
    assert not visitor.change(example="two-men")["result"]["painted"]


def test_paint_and_noise_stay_in_place_in_every_excerpt_and_in_the_download(visitor):
    stroke = {"stem": "male", "radius": [0.5, 1], "points": [[9.5, 0.5]]}
    upload(visitor, two_talkers(20).sum(axis=0), kind="woman-man", painting=[stroke], snr_db=10)
    stems = np.concatenate(made(visitor)["audio"])
    for start in (0, 9):
        mixture, her, _ = visitor.sounds(visitor.change(start=start)["result"])
        painted = np.s_[round((9.2 - start) * RATE) : round((9.8 - start) * RATE)]
        assert her[painted].std() < 0.01 * mixture[painted].std()
        assert np.corrcoef(mixture, stems.sum(axis=0)[start * RATE :][: 10 * RATE])[0, 1] > 0.9999
    assert stems[0, round(9.2 * RATE) : round(9.8 * RATE)].std() < 0.01 * stems[0].std()


@pytest.fixture
def reversed_truth(visitor):
    """An upload on which the true powers give the stems in the other order than the trained voices do."""
    her, him = two_talkers(2)
    references = upload_each(visitor, him=him, her=her)
    upload(
        visitor,
        her + him,
        kind="known",
        first="allison",
        second="nsh",
        model="linear-vq",
        size=50,
        references=references,
    )


def test_a_stroke_stays_with_its_source_under_another_model(visitor, reversed_truth):
    everything = {"stem": "allison", "radius": [9, 1], "points": [[0.5, 0.5]]}
    result = visitor.change(painting=[everything], model="oracle")["result"]
    levels = dict(zip(result["names"], visitor.sounds(result)[1:].std(axis=1), strict=True))
    assert levels["her"] > 100 * levels["him"]


def test_a_stroke_on_stems_that_are_not_there_waits(visitor, reversed_truth):
    plain = visitor.change()["result"]["key"]
    result = visitor.change(painting=[STROKE | {"stem": "vocals"}])["result"]
    assert result["key"] == plain and "left out here" in " ".join(result["notes"])


def test_a_pinned_result_is_paired_by_source(visitor, reversed_truth):
    answer = visitor.change(pin=True, model="oracle")
    assert answer["result"]["names"] == ["him", "her"]
    assert (answer["pinned"]["ids"], answer["result"]["ids"]) == (["allison", "nsh"], ["nsh", "allison"])
    visitor.change(pin=False)
    assert "Nothing is pinned" in visitor.ask("inside", pinned=True).json()["error"]


def test_a_pin_is_scored_on_true_sources_that_come_later(visitor):
    her, him = two_talkers(1)
    upload(visitor, her + him, kind="woman-man", pin=True, filter="binary")
    answer = visitor.change(references=upload_each(visitor, her=her, him=him))
    assert answer["pinned"]["scores"] and answer["pinned"]["title"] != answer["result"]["title"]
