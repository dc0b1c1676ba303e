"""Painting and pinning go by source."""

import numpy as np
import pytest

from tests.ui.helpers import (
    STROKE,
    two_talkers,
    upload,
    upload_each,
)


def test_painting_gives_that_region_alone_to_the_source(visitor):
    before = visitor.sounds(visitor.change()["result"], "estimate")
    stroke = {"source": 1, "radius": [0.1, 1], "points": [[0.5, 0.5]]}
    painted = visitor.change(strokes=[stroke])["result"]
    after, samples = visitor.sounds(painted, "estimate"), before.shape[1]
    middle, start = np.s_[int(0.46 * samples) : int(0.54 * samples)], np.s_[: int(0.35 * samples)]
    assert after[0, middle].std() < 0.01 * before[0, middle].std()
    assert np.abs(after[:, start] - before[:, start]).max() < 1e-3
    assert visitor.change(mask="binary")["result"]["painted"]
    assert visitor.change(example="two-men")["strokes"] == []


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
    everything = {"source": 0, "model": "linear-vq", "radius": [1, 1], "points": [[0.5, 0.5]]}
    result = visitor.change(strokes=[everything], model="oracle")["result"]
    levels = dict(zip(result["names"], visitor.sounds(result, "estimate").std(axis=1), strict=True))
    assert levels["her"] > 100 * levels["him"] and result["paintPermutations"] == {"linear-vq": [1, 0]}


def test_a_stroke_on_stems_that_are_not_there_waits(visitor, reversed_truth):
    plain = visitor.change()["result"]["key"]
    result = visitor.change(strokes=[STROKE | {"model": "estimates"}])["result"]
    assert result["key"] == plain and "left out here" in " ".join(result["notes"])


def test_a_pinned_result_is_paired_by_source(visitor, reversed_truth):
    pinned = visitor.state
    visitor.change(mask="binary")
    assert visitor.ask("pair", pinned=pinned).json() == {"permutation": [0, 1]}
    visitor.change(model="oracle")
    assert visitor.ask("pair", pinned=pinned).json() == {"permutation": [1, 0]}
    assert visitor.ask("pair", pinned={}).status_code == 400
