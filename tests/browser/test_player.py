"""What comes out of the speakers."""

import re

import numpy as np
import pytest
from playwright.sync_api import expect
from scipy.signal import correlate

import sepcore
from sepcore.audio import resample
from tests.browser.driver import wav
from tests.ui.helpers import two_talkers


def test_switching_keeps_true_levels_and_makes_no_gap_or_click(lab):
    time = np.arange(8 * 16_000) / 16_000
    loud, quiet = 0.5 * np.sin(2 * np.pi * 200 * time), 0.005 * np.sin(2 * np.pi * 430 * time)
    lab.upload(wav("tones.wav", loud + quiet), "I have another tool's stems")
    lab.page.locator("[field=estimates] input").set_input_files(
        [wav("loud.wav", loud), wav("quiet.wav", quiet)]
    )
    expect(lab.names).to_have_text(["Mixture", "loud", "quiet"])
    lab.names.nth(2).click()
    lab.settle()
    _, soft = lab.listen(0.3)
    lab.page.keyboard.press("1")
    lab.settle()
    _, strong = lab.listen(0.3)
    assert 20 * np.log10(strong.std() / soft.std()) == pytest.approx(40, abs=0.5)

    lab.page.get_by_role("slider", name="Position").press("Home")
    lab.settle()
    start = lab.mark()
    for key in "0101":
        lab.page.keyboard.press(key)
        lab.listen(0.05)
    lab.pick("filter", "Binary")
    lab.shows("Binary")
    lab.settle()
    rate, heard = lab.listen(0.1, since=start)
    peak, period = np.abs(strong).max(), rate // 200
    levels = np.abs(heard[: len(heard) // period * period]).reshape(-1, period).max(axis=1)
    # Only the loop's seam, once in 8 s on a slow machine, may dip.
    assert (np.abs(levels / peak - 1) > 0.05).sum() <= 2 * (len(heard) // (7 * rate))
    assert np.abs(np.diff(heard)).max() < 1.5 * peak * 2 * np.pi * 200 / rate


def test_a_new_result_swaps_in_at_the_same_place(lab):
    made, rate = sepcore.load_example("woman-man")
    lab.names.nth(1).click()
    lab.settle()
    start = lab.mark()
    lab.listen(1)
    lab.pick("model", "True powers")
    lab.shows("True powers")
    lab.settle()
    heard_rate, heard = lab.listen(1, since=start)
    truth = resample(made.references[0, 0], rate, heard_rate)
    looped = np.tile(truth, 2 + len(heard) // len(truth))
    offset = correlate(looped[: len(truth) + heard_rate], heard[:heard_rate], "valid").argmax()
    expected = looped[offset : offset + len(heard)]
    # The place found before the change still holds after it, where the sound is now the better one.
    after = np.s_[-heard_rate:]
    before = resample(
        sepcore.separate(made.mixture, rate, ["allison", "nsh"], model="linear-vq").stems[0, 0],
        rate,
        heard_rate,
    )
    old = np.tile(before, 2 + len(heard) // len(truth))[offset : offset + len(heard)]
    assert np.corrcoef(heard[:heard_rate], old[:heard_rate])[0, 1] > 0.99
    assert np.corrcoef(heard[after], expected[after])[0, 1] > max(
        0.95, np.corrcoef(old[after], expected[after])[0, 1]
    )


def test_transport_by_mouse_and_keyboard(lab):
    page, time = lab.page, lab.page.locator("sep-player .time")
    box = lab.surfaces.first.bounding_box()
    lab.surfaces.first.click(position={"x": box["width"] * 0.5, "y": 20})
    position = page.get_by_role("slider", name="Position")
    expect(position).to_have_attribute("aria-valuenow", "50")
    position.press("Shift+ArrowRight")
    expect(position).to_have_attribute("aria-valuenow", "60")
    page.keyboard.press("2")
    page.keyboard.press("Shift+T")
    expect(lab.caption).to_have_text("True source of Nickolay")
    expect(page.locator("sep-player .sdr")).to_have_count(0)
    page.evaluate("navigator.audioSession = { type: 'auto' }")  # as Safari has it
    page.keyboard.press("Space")
    lab.settle()
    assert page.evaluate("navigator.audioSession.type") == "playback"
    lab.press("Pause")
    lab.listen(0.25)
    assert not lab.listen(0.1)[1].any()
    page.keyboard.press("l")
    expect(page.get_by_role("button", name="Loop")).to_have_attribute("aria-pressed", "false")
    lab.press("Play")
    expect(page.get_by_role("button", name="Play", exact=True)).to_be_visible()
    expect(time).to_contain_text("0:00.0 /")


def test_pinning_and_a_blind_round(lab):
    page = lab.page
    lab.tab("Compare")
    lab.press("Pin this result")
    lab.pick("filter", "Binary")
    expect(page.locator("sep-compare tbody tr").first).to_contain_text("−")
    lab.names.nth(1).click()
    lab.settle()
    page.keyboard.press("p")
    lab.shows("Continuous mask")
    expect(page.get_by_role("button", name="Pin this result")).to_be_disabled()
    page.locator("sep-player .views").get_by_label("Share").click()
    page.wait_for_function("sepcore.lab.pinned?.view === 'mask'")
    page.keyboard.press("p")
    lab.press("Start a blind round")
    for trial in range(8):
        if trial == 3:
            lab.select("example", "Two men")
            expect(page.locator("sep-compare")).to_contain_text(re.compile("Still pinned.*round waits"))
            lab.select("example", "A woman and a man")
        expect(page.locator("sep-compare")).to_contain_text(f"Trial {trial + 1} of 8")
        lab.press("Hear A")
        lab.settle()
        page.evaluate("window.before = sepcore.playback.voice")
        lab.press("Hear X")
        # Whichever X is, it fades in anew, and the playhead runs on.
        page.wait_for_function("sepcore.playback.voice !== before")
        assert page.evaluate("sepcore.playback.voice.movesFrom === before.movesFrom")
        page.keyboard.press("p")
        expect(lab.caption).to_have_text("Allison, in a blind round")
        is_pinned = page.evaluate("sepcore.playback.clips[0].wavs[0] === sepcore.lab.pinned.tracks[1].wav")
        page.get_by_role("button", name="X is A" if is_pinned else "X is B").click(click_count=2)
    expect(page.locator("sep-compare")).to_contain_text("8 of 8 right. Guessing does at least as well 0.4 %")


def test_the_pinned_result_plays_the_same_source_in_any_order(lab):
    her, him = two_talkers(2)
    lab.upload(wav("both.wav", her + him), "A woman and a man")
    lab.more()
    lab.page.locator("[field=references] input").set_input_files([wav("him.wav", him), wav("her.wav", her)])
    expect(lab.page.locator("sep-scores")).to_contain_text("Woman against “her”")
    lab.tab("Compare")
    lab.press("Pin this result")
    lab.act(model="oracle")
    lab.names.filter(has_text="her").click()
    lab.page.keyboard.press("p")
    expect(lab.page.locator("sep-player").get_by_label("Woman", exact=True)).to_be_checked()
    lab.page.keyboard.press("p")
    expect(lab.page.get_by_label("her", exact=True)).to_be_checked()
