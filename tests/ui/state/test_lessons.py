"""Each lesson's steps show what its answer claims."""

import numpy as np
import pytest

from sepcore.ui.state.lessons import LESSONS
from tests.ui.helpers import RATE, mean_scores, speak, two_talkers


@pytest.fixture
def steps(visitor):
    def steps(title):
        [(number, lesson)] = [(number, each) for number, each in enumerate(LESSONS) if each.title == title]
        return [visitor.change(lesson=[number, step]) for step in range(len(lesson.steps))]

    return steps


def sdr(step, kind="mean"):
    return mean_scores(step, kind)["sdr"]


def test_masks(steps):
    binary, continuous = map(mean_scores, steps("Masks"))
    assert binary["sir"] > continuous["sir"] + 0.2
    assert continuous["sar"] > binary["sar"] + 0.2
    assert continuous["sdr"] > binary["sdr"] + 0.2


def test_codebooks(steps):
    small, large = steps("Codebooks")
    assert sdr(small) + 1 < sdr(large) < sdr(large, "ceiling") - 4


def test_sum_against_max(steps):
    maximum, total = steps("Sum against max")
    assert sdr(total) > sdr(maximum) + 0.5


def test_level_and_noise(steps):
    clean, quiet, hiss, fitted = map(sdr, steps("Level and noise"))
    assert max(quiet, hiss) < clean / 2
    assert fitted > max(quiet, hiss) + 3


def test_why_phase_matters(steps):
    mask, phase, corrupted = steps("Why phase matters")
    assert sdr(phase) > sdr(mask) + 1.5
    assert sdr(corrupted) < sdr(corrupted, "baseline") + 0.5
    assert "the same powers with the continuous mask" in LESSONS[4].answer
    assert "The same powers with the continuous mask" in [
        row["name"] for row in corrupted["result"]["scores"]["summary"]
    ]
    assert all(step["result"]["ceiling"] for step in (mask, phase, corrupted))


def test_kappa_and_tau(steps):
    no_kappa, no_tau, both = steps("κ and τ")
    mask = sdr(both, "ceiling")
    assert sdr(no_kappa) == pytest.approx(mask, abs=0.01)
    assert sdr(no_tau) < mask - 0.2
    assert sdr(both) > mask + 1


def test_phase_without_the_true_sources(steps, visitor):
    true_gain = np.subtract(*(sdr(step) for step in steps("Why phase matters")[1::-1]))
    number = [each.title for each in LESSONS].index("Phase without the true sources")
    scored = []
    for step in range(3):
        hidden = visitor.change(lesson=[number, step])["result"]
        assert not (hidden["scores"] or hidden["ceiling"])
        played = visitor.sounds(hidden)[1:]
        scored.append(visitor.change(hide_truth=False))
        assert np.array_equal(visitor.sounds(scored[-1]["result"])[1:], played)
    mask, trusting, steady = map(sdr, scored)
    revealed = visitor.change(lesson=[number, 3])
    assert sdr(revealed) == trusting
    assert mask == pytest.approx(sdr(revealed, "baseline"), abs=0.01)
    assert trusting - mask == pytest.approx(true_gain, abs=0.4)
    assert steady < trusting - 0.5
    visitor.change(lesson=[number, 0], pin=True)
    visitor.change(lesson=[number, 1])
    found = visitor.ask("estimate", compare=True).json()
    assert len(found["stems"]) == 2 and found["better"] == {}


def test_who_speaks_when(steps, visitor):
    at_once, in_turns, codebooks, two = steps("Who speaks when")
    assert sdr(in_turns) > sdr(at_once) + 4
    assert sdr(codebooks, "floor") + 2 < sdr(codebooks) < sdr(in_turns) - 1
    assert codebooks["result"]["codebooks"]
    # Two true sources that add up to three voices, and still a fair score.
    mixture, *truths = visitor.sounds(visitor.change(show="truth")["result"])
    assert len(truths) == 2
    assert abs(sum(truths) - mixture).max() < 1e-3
    assert sdr(two) > sdr(two, "floor") + 3


def test_live(visitor):
    number, ends = [each.title for each in LESSONS].index("Live"), []
    for step in range(2):
        assert visitor.change(lesson=[number, step])["onStep"]
        messages = [message for message, _ in speak(visitor, two_talkers(4), pieces=63)]
        scores = [each["scores"] for each in messages if each["scores"]][-1]
        ends.append((messages[0]["next"] / RATE, scores["summary"][0]["values"]["sdr"]))
    sooner, gain = np.subtract(ends[1], ends[0])
    assert sooner == pytest.approx(0.1, abs=0.02)
    assert gain > 1
    assert visitor.change(lesson=None)["state"]["origin"] == "example"
