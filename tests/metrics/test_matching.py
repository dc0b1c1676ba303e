from itertools import permutations

import numpy as np
import pytest

from sepcore.errors import SepcoreError
from sepcore.metrics import evaluate
from sepcore.metrics.matching import match_stems

PARTS = np.random.default_rng(0).standard_normal((4, 4000))
BAND = ["bass", "Drums", "other", "vocals"]


def stems_of(*groups):
    return np.stack([PARTS[list(group)].sum(axis=0) + 0.2 * PARTS.sum(axis=0) for group in groups])


@pytest.mark.parametrize(
    ("names", "groups", "how"),
    [
        (["1-vocals", "2-backing"], ((3,), (0, 1, 2)), "name"),
        (["voice", "backing"], ((3,), (0, 1, 2)), "name"),
        (["harmonic", "percussive"], ((0, 2, 3), (1,)), "name"),
        (["VOCALS", "drums", "bass", "other"], ((3,), (1,), (0,), (2,)), "name"),
        (["vocals", "other"], ((3,), (0, 1, 2)), "best"),
        (["low", "high"], ((0, 1), (2, 3)), "best"),
        (["1-speech", "2-speech", "drums"], ((2,), (0, 3), (1,)), "best"),
    ],
)
def test_sources_that_belong_together_are_added_up(names, groups, how):
    stems = stems_of(*groups)
    match = match_stems(PARTS, stems, reference_names=BAND, stem_names=names)
    assert (match.groups, match.how, match.better) == (groups, how, None)
    expected = [pytest.approx(each.as_dict()) for each in evaluate(match.truths(PARTS), stems)]
    assert [each.as_dict() for each in evaluate(PARTS, stems, match=match)] == expected


def test_names_and_a_given_order_hold_against_the_sound_but_point_to_the_better_pairs():
    names = {"reference_names": ["her", "him"], "stem_names": ["her", "him"]}
    swapped = stems_of([1], [0])
    for order in (None, "given"):
        match = match_stems(PARTS[:2], swapped, order=order, **names)
        assert (match.groups, match.better) == (((0,), (1,)), ((1,), (0,)))
        assert "her with him, him with her" in match.advice(*names.values())
    best = match_stems(PARTS[:2], swapped, order="best", **names)
    assert (
        best.describe(*names.values()) == "Paired in the order that scores best: her with him, him with her."
    )


@pytest.mark.parametrize("seed", range(5))
def test_the_best_order_is_the_best_of_all_at_any_level_and_delay(seed):
    random = np.random.default_rng(seed)
    stems = random.uniform(0.1, 1, (4, 4)) ** 2 @ PARTS

    def worth(order):
        return sum(each.si_sdr for each in evaluate(PARTS[list(order)], stems, align=False))

    changed = np.pad(stems * [[1], [-100], [0.01], [1]], ((0, 0), (300, 0)))
    found = [place for (place,) in match_stems(PARTS, changed).groups]
    assert worth(found) == pytest.approx(max(map(worth, permutations(range(4)))), abs=0.5)


ONE, OTHER, FOREIGN, NOISE = PARTS


@pytest.mark.parametrize(
    ("references", "options", "adds_up"),
    [
        ([ONE, OTHER], {}, True),
        ([3 * ONE, 3 * OTHER, 0 * ONE], {}, True),
        ([ONE, OTHER], {"mixture": np.r_[np.zeros(300), ONE + OTHER + 0.2 * NOISE]}, True),
        ([ONE, OTHER], {"mixture": ONE + OTHER + NOISE, "noise": NOISE}, True),
        ([ONE, 0.1 * OTHER], {"mixture": ONE + 0.1 * OTHER}, True),
        ([ONE, OTHER], {"mixture": ONE + OTHER + NOISE}, False),
        ([ONE, FOREIGN], {}, False),
        ([ONE, 0.1 * FOREIGN], {"mixture": ONE + 0.1 * OTHER}, False),
        ([ONE, OTHER, ONE + OTHER], {}, False),
        ([ONE, ONE + OTHER], {}, False),
        ([ONE + 0.1 * OTHER, 0.1 * OTHER], {"mixture": ONE + 0.1 * OTHER}, False),
    ],
)
def test_references_that_do_not_add_up_to_the_mixture_get_a_note(references, options, adds_up):
    match = match_stems(references, stems_of([0], [1]) - 0.2 * (FOREIGN + NOISE), **options)
    assert ["do not add up" in note for note in match.notes([], [])] == ([] if adds_up else [True])


def test_silence_takes_what_is_left():
    assert match_stems([PARTS[0], 0 * PARTS[1]], [0 * PARTS[0], PARTS[0]]).groups == ((1,), (0,))


@pytest.mark.parametrize(
    ("count", "options", "cause"),
    [
        (1, {}, "a reference for each stem, not 1 for 2"),
        (3, {"order": "given"}, "not 2 for 3"),
        (2, {"order": "any"}, "`order`"),
        (2, {"stem_names": "ab"}, "`stem_names`"),
        (2, {"reference_names": ["a"]}, "`reference_names`"),
    ],
)
def test_what_cannot_be_paired_is_refused(count, options, cause):
    with pytest.raises(SepcoreError, match=cause):
        match_stems(PARTS[:count], PARTS[:2], **options)
