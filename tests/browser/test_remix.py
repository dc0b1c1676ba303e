"""Remixing, and estimated scores."""

import re

import numpy as np
import pytest
from playwright.sync_api import expect

import sepcore
from tests.browser.driver import wav
from tests.ui.helpers import read

HERTZ = {"low": 200, "mid": 430, "high": 1100}


def levels_in(audio, rate):
    """Each tone's amplitude."""
    window, time = np.hanning(len(audio)), np.arange(len(audio)) / rate
    waves = np.exp(-2j * np.pi * np.outer(list(HERTZ.values()), time))
    return 2 * np.abs(waves @ (audio * window)) / window.sum()


def test_a_remix_is_heard_at_once_by_keyboard_and_downloads_as_heard(lab):
    page, time = lab.page, np.arange(12 * 16_000) / 16_000
    tones = {name: 0.1 * np.sin(2 * np.pi * hertz * time) for name, hertz in HERTZ.items()}
    lab.upload(wav("tones.wav", sum(tones.values())), "I have another tool's stems")
    page.locator("[field=estimates] input").set_input_files([wav(f"{n}.wav", t) for n, t in tones.items()])
    expect(lab.names).to_have_text(["Mixture", *HERTZ])
    expect(page.locator("sep-scores")).to_contain_text("No estimate of the SDR")

    def heard():
        lab.settle()
        rate, audio = lab.listen(0.2)
        return levels_in(audio, rate)

    lab.press("Loop")
    lab.press("Play")
    whole = heard()
    lab.tab("Remix")
    held = []
    page.route("**/lab/show", lambda route: held.append(route), times=1)
    page.get_by_role("button", name="Solo high").press("Space")
    lab.listen(0.3)  # the server has not answered
    assert levels_in(*lab.listen(0.2)[::-1]) / whole == pytest.approx([0, 0, 1], abs=0.02)
    held[0].continue_()
    page.keyboard.press("Space")
    page.get_by_role("button", name="Mute low").press("Enter")
    for _ in range(6):
        page.get_by_role("slider", name="Level of mid").press("ArrowLeft")
    assert heard() / whole == pytest.approx([0, 0.5, 1], abs=0.02)

    saved = lab.save(page.get_by_role("button", name="Download the remix"))
    [audio] = read(saved.path().read_bytes())
    assert "(low muted, mid -6 dB)" in saved.suggested_filename and len(audio) == 12 * 16_000
    assert levels_in(audio, 16_000) == pytest.approx([0, 0.05, 0.1], abs=0.001)
    panel = page.locator("sep-remix")
    expect(panel).to_contain_text("Remix of tones.wav. low muted, mid -6 dB, high 0 dB.")
    expect(panel.locator(".badge")).to_have_count(0)

    lab.act(filter="binary")
    expect(panel.locator(".badge")).to_contain_text("Made earlier, not as on screen")
    assert heard() / whole == pytest.approx([0, 0.5, 1], abs=0.02)
    for origin, muted in (("example", 0), ("upload", 1)):
        lab.act(origin=origin)
        expect(panel.locator(".fader.off")).to_have_count(muted)


def test_estimates_come_after_the_sound_with_their_error_and_rank_no_small_difference(lab):
    page, held = lab.page, []
    made, rate = sepcore.load_example("speech-noise")
    page.route("**/lab/estimate", lambda route: held.append(route), times=1)
    with page.expect_request("**/lab/estimate"):
        lab.upload(wav("street.wav", made.mixture, rate), "Speech in noise")
    lab.names.nth(1).click()
    lab.settle()
    assert lab.listen(0.5)[1].any()
    expect(page.locator("sep-scores")).to_contain_text("Estimating")
    held[0].continue_()
    marked = re.compile(r"^≈ −?\d+ ± \d\.\d dB estimated SDR$")
    expect(page.locator("sep-player .sdr")).to_have_text([marked] * 2)
    expect(page.locator("sep-scores table")).to_contain_text("Estimated SDR")

    page.set_viewport_size({"width": 1366, "height": 768})
    page.evaluate("scrollTo(0, 0)")
    for name in ("kappa", "tau"):
        expect(lab.control(name).get_by_role("slider")).to_be_in_viewport()

    lab.tab("Compare")
    lab.press("Pin this result")
    lab.type("kappa", 4)
    expect(page.locator("sep-compare tbody td:last-child")).to_have_text(["Too close to tell"] * 2)


def test_a_pin_with_hidden_true_sources_is_measured_once_they_are_shown(lab):
    lab.act(example="speech-noise", hide_truth=True)
    lab.act(pin=True)
    expect(lab.page.locator(".sdr.estimated")).to_have_count(2)
    lab.act(hide_truth=False, filter="binary")
    expect(lab.page.locator("sep-scores tr.floor")).to_be_visible()
    expect(lab.page.locator(".sdr.estimated")).to_have_count(0)
    lab.page.get_by_label("Pinned", exact=True).click()
    expect(lab.page.locator(".sdr:not(.estimated)")).to_have_count(2)
