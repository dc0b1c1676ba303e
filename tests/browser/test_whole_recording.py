"""One player and one clock over a recording that is longer than an excerpt."""

import numpy as np
import pytest
from playwright.sync_api import expect

from tests.browser.driver import wav
from tests.browser.test_remix import HERTZ, levels_in
from tests.ui.helpers import RATE

SECONDS = 40


@pytest.fixture
def tones(lab):
    """Three stems, each a steady tone, of which the highest begins only at 25 s."""
    time = np.arange(SECONDS * RATE) / RATE
    stems = {name: 0.1 * np.sin(2 * np.pi * hertz * time) for name, hertz in HERTZ.items()}
    stems["high"] *= time > 25
    lab.upload(wav("tones.wav", sum(stems.values())), "I have another tool's stems")
    lab.page.locator("[field=estimates] input").set_input_files(
        [wav(f"{n}.wav", t) for n, t in stems.items()]
    )
    expect(lab.names).to_have_text(["Mixture", *HERTZ])
    return lab


def test_play_crosses_a_seam_without_a_click_and_the_pictures_follow(tones):
    lab, page = tones, tones.page
    expect(page.get_by_role("button", name="Loop")).to_have_attribute("aria-pressed", "false")
    page.keyboard.press("1")
    lab.seek(8.3)
    # The clock waits for the next excerpt, however slow the machine.
    lab.press("Play")
    page.wait_for_function(
        "sepcore.playback.voice && (window.clock = sepcore.playback.voice.level.context).suspend()"
    )
    page.wait_for_function("sepcore.playback.voice.clips.length === 2")
    page.evaluate("clock.resume()")
    lab.listen(0.1)
    since = lab.mark()
    assert page.evaluate("sepcore.playback.position") < 9.4
    lab.plays_past(10.3)
    rate, heard = lab.listen(0.1, since)
    period = rate // 50
    levels = heard[: len(heard) // period * period].reshape(-1, period).std(axis=1)
    assert levels.max() < 1.02 * levels.min()
    assert np.abs(np.diff(heard)).max() < 1.1 * np.abs(heard).max() * 2 * np.pi * HERTZ["low"] / rate
    expect(page.locator(".lanes .times")).to_contain_text("18 s")
    assert page.evaluate("sepcore.playback.clips.length") <= 2


def test_a_seek_sounds_before_its_excerpt_and_play_runs_to_the_end(tones):
    lab, page, held = tones, tones.page, []
    lab.names.nth(3).click()
    lab.settle()
    page.route(
        "**/lab/show",
        lambda route: (
            route.continue_() if route.request.post_data_json.get("seconds") else held.append(route)
        ),
    )
    lab.seek(36)
    page.wait_for_function("sepcore.playback.voice?.start > 35")
    assert page.evaluate("sepcore.lab.result.start") == 0
    lab.listen(0.1)
    rate, heard = lab.listen(0.2)
    assert levels_in(heard, rate).argmax() == 2
    for route in held:
        route.continue_()
    page.unroute("**/lab/show")
    expect(page.locator(".lanes .times")).to_contain_text("38 s")
    expect(page.locator("sep-player").get_by_role("button", name="Play")).to_be_visible()
    expect(lab.time).to_have_text("0:00.0 / 0:40.0")
    page.wait_for_function("sepcore.lab.result.start === 0")


def test_loop_keeps_to_the_excerpt_and_another_tab_of_the_page_can_pause_it(tones):
    lab, page = tones, tones.page
    lab.press("Loop")
    lab.seek(9.2)
    lab.press("Play")
    page.wait_for_function("sepcore.playback.position < 5")
    assert page.evaluate("sepcore.lab.result.start") == 0
    expect(page.locator("sep-dock")).to_be_hidden()
    lab.tab("Learn")
    page.locator("sep-dock").get_by_role("button", name="Pause").click()
    assert not page.evaluate("sepcore.playback.playing")
