"""Whatever a visitor does, the sound that leaves the player is the one that the caption names."""

import random
from urllib.parse import urlsplit

import httpx
import numpy as np
import pytest
from scipy.signal import correlate

from scripts.serving import Visitor
from sepcore.audio import resample
from tests.browser.test_access import PHONE
from tests.ui.helpers import RATE

VIEWS = {"True source of ": "truth", "Error of ": "error"}


def named_sound(visitor, caption, link):
    """The sound that a caption names, as a stranger who opens the page's link gets it."""
    name, title = caption
    view = next((view for words, view in VIEWS.items() if name.startswith(words)), "estimate")
    result = visitor.change(link=link, show=view)["result"]
    assert view == "truth" or title.removeprefix("Its stems: ") == result["title"]
    tracks = dict(zip(["Mixture", *result["names"]], visitor.sounds(result), strict=True))
    return tracks[name.rpartition(" of ")[2]]


def likeness(heard, rate, sound):
    """The correlation at the best place in the looped sound."""
    looped = resample(np.float32(np.tile(sound, 2)), RATE, rate)
    start = correlate(looped, heard, "valid").argmax()
    return np.corrcoef(looped[start : start + len(heard)], heard)[0, 1]


@pytest.mark.parametrize("narrow", [False, True], ids=["the player", "the dock"])
def test_the_sound_is_what_the_caption_names(lab, narrow):
    page, chance = lab.page, random.Random(narrow)
    caption = page.locator("sep-dock .hint" if narrow else "sep-player .caption")
    rows = page.locator("sep-dock input" if narrow else "sep-player .name")
    if narrow:
        page.set_viewport_size(PHONE)
    moves = [
        lambda: rows.nth(chance.randrange(3)).click(),
        lambda: rows.nth(chance.randrange(1, 3)).click(),
        lambda: lab.act(model=chance.choice(["max-vq", "neural", "oracle"])),
        lambda: lab.act(filter="binary"),
        lambda: lab.act(pin=True, model="linear-vq", filter="continuous") or page.keyboard.press("p"),
        lambda: page.keyboard.press("p"),
        lambda: lab.act(show=chance.choice(["truth", "error"])),
        lambda: lab.act(show="estimate"),
        lambda: lab.act(example=chance.choice(["two-men", "two-women"])),
        lambda: lab.act(lesson=[2, 0]),
    ]
    lab.act(size=50)
    lab.names.nth(1).click()
    with httpx.Client(base_url=lab.address, trust_env=False) as client:
        for move in chance.sample(moves, len(moves)):
            if narrow:
                page.locator("#more > summary").scroll_into_view_if_needed()
            move()
            lab.settle()
            rate, heard = lab.listen(0.7)
            words = [
                caption.locator("strong").inner_text(),
                "".join(caption.locator("span:not(.badge)").all_text_contents()).strip(),
            ]
            page.wait_for_function("location.search.slice(1) === sepcore.shown.link")
            sound = named_sound(Visitor(client), words, urlsplit(page.evaluate("location.href")).query)
            assert likeness(heard, rate, sound) > 0.995, words
