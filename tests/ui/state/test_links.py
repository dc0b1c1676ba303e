"""Links: those of released versions, and those that have been through a chat."""

import json
import re

import pytest

from sepcore.ui.state import links
from sepcore.ui.state.gestures import apply_all
from sepcore.ui.state.state import State
from tests.ui.helpers import DATA
from tests.ui.state.test_gestures import VOICES, after, full_upload


@pytest.mark.parametrize(
    "sample",
    [each for file in sorted(DATA.glob("links-*.json")) for each in json.loads(file.read_text("utf-8"))],
    ids=lambda each: each["title"],
)
def test_a_link_of_any_version_opens_on_the_result_that_it_was_made_from(visitor, sample):
    answer = visitor.change(link=sample["query"])
    assert answer["notice"] is None
    assert answer["result"]["subject"] == sample["subject"]
    assert answer["result"]["title"].startswith(re.sub(r"K = (\d+)", r"\1 codewords", sample["title"]))


@pytest.mark.parametrize("tail", [".", ").", "!", "&utm_source=chat", "&__theme=dark"])
@pytest.mark.parametrize(
    "link", ["v=2&size=50&filter=binary", "v=2&filter=anisotropic&kappa=2.5", "size=50&v=1"]
)
def test_what_a_link_picks_up_does_no_harm(link, tail):
    assert after(link=link + tail) == after(link=link) != State()


def test_a_link_carries_the_ratio_the_noise_and_the_remix():
    remix = {"allison": {"muted": True}, "nsh": {"level": -6, "solo": True}}
    state = after(origin="mix", ratio_db=4, snr_db=10, remix=remix)
    assert after(link=links.write(state.setup)) == state


def test_one_bad_value_costs_only_that_value():
    state, [refusal] = apply_all(State(), [("link", "v=2&example=two-men&filter=nonsense&size=50")])
    assert state == after(example="two-men", size=50) and "“Filter”" in refusal


def test_a_newer_link_is_not_guessed_at():
    state, [refusal] = apply_all(State(), [("link", "v=3&size=50")])
    assert state == State() and "newer sepcore" in refusal


def test_a_link_neither_carries_nor_touches_what_is_the_visitors_own():
    own = after(full_upload(), filter="binary")
    mixed = after(State(voices=VOICES), origin="mix", first="d" * 32, filter="binary")
    assert links.write(own.setup) == links.write(mixed.setup) == "v=2&filter=binary"
    assert not links.is_public(own.setup) and not links.is_public(mixed.setup)
    assert after(own, link="example=guitar").has == own.has
