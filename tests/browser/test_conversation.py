"""People talking: the timeline, playing all of it, marks, names and voices."""

import numpy as np
from playwright.sync_api import expect

from tests.browser.driver import wav
from tests.browser.test_access import AXE, PHONE
from tests.ui.features.test_conversation import interview
from tests.ui.helpers import RATE, speech


def click_at(track, share):
    track.click(position={"x": share * track.bounding_box()["width"], "y": 10})


def test_a_long_upload_is_heard_then_marked_named_and_kept(visit):
    lab = visit("filter=continuous")
    page, panel = lab.page, lab.page.locator("sep-conversation")
    held = []
    page.route("**/jobs/prepare", lambda route: held.append(route))
    lab.upload(wav("talk.wav", interview(32).sum(axis=0)), "People talking")
    expect(panel).to_contain_text("Finding who speaks when…")
    lab.press("Cancel")
    page.unroute_all()
    lab.press("Find who speaks when")
    expect(panel).to_contain_text("2 people found")

    click_at(panel.locator(".turns[data-who='1']"), 28.75 / 96)
    lab.has(start=28)
    panel.get_by_label("A minute").click()
    expect(panel.locator(".times span").first).to_have_text("0:15")
    panel.get_by_text("Names, voices and files of turns").click()
    page.get_by_label("Name of person 2").fill("<b>Nick")
    page.keyboard.press("Enter")
    expect(lab.names).to_have_text(["Mixture", "Person 1", "<b>Nick"])

    # By keyboard: his turn that was clicked, then her next one, which is given to him.
    panel.get_by_text("Correct the turns").press("Enter")
    panel.get_by_role("button", name="Next turn").press("Enter")
    expect(panel).to_contain_text("Person 1, 0:")
    lab.has()
    panel.get_by_role("group", name="Mark the span as").get_by_text("Nick").press("Enter")
    his = "sepcore.lab.result.diarisation.people[1].turns.some(([start, end]) => start < 31.5 && 31.5 < end)"
    page.wait_for_function(his)
    expect(lab.names).to_have_text(["Mixture", "Person 1", "<b>Nick"])
    text = lab.save(panel.get_by_role("button", name="Download turns for Audacity")).path().read_bytes()
    panel.get_by_role("button", name="Undo the last mark").press("Enter")
    page.wait_for_function(f"!{his}")
    panel.get_by_label("Load turns").set_input_files({"name": "t.txt", "mimeType": "", "buffer": text})
    page.wait_for_function(his)

    lab.press("Keep under Your voices: <b>Nick")
    expect(panel).to_contain_text("“<b>Nick” is under Your voices.")
    page.set_viewport_size(PHONE)
    edges = "(parts) => parts.map((part) => part.getBoundingClientRect().right)"
    assert max(panel.locator("button, input, svg, p").evaluate_all(edges)) <= PHONE["width"]
    if AXE.exists():
        page.evaluate(AXE.read_text("utf-8"))
        assert page.evaluate("axe.run('sep-conversation').then(({ violations }) => violations)") == []
    page.reload()
    expect(lab.names).to_have_text(["Mixture", "Person 1", "<b>Nick"])


def test_all_of_it_plays_without_a_seam_and_switches_stems(lab):
    # She speaks, then he does. Between them, a steady tone shows any gap or doubling where two pieces meet.
    tone = 0.05 * np.sin(2 * np.pi * 500 * np.arange(2 * RATE) / RATE)
    page, talk = lab.page, np.concatenate([speech("allison", 7), tone, speech("nsh", 30)])
    lab.act(mask="continuous")
    lab.upload(wav("talk.wav", talk), "People talking")
    lab.act(people=2, start=7)
    page.evaluate("import('./lab/static/player/whole.js').then((module) => (window.whole = module.whole))")
    # The clock waits for both pieces, however slow the machine.
    page.evaluate("addEventListener('click', () => whole.context.suspend(), { once: true })")
    lab.press("Play all")
    page.wait_for_function("whole.pieces.length === 2")
    since = lab.mark()
    page.evaluate("whole.context.resume()")
    rate, heard = lab.listen(2.5, since)
    steady = heard[np.flatnonzero(heard)[0] :][round(0.2 * rate) :][: rate // 50 * 80]
    levels = steady.reshape(80, -1).std(axis=1)
    assert levels.max() < 1.02 * levels.min()

    def level():
        lab.listen(0.3)
        return lab.listen(1)[1].std()

    page.keyboard.press("2")
    his = level()
    lab.names.nth(1).click()
    assert level() < his / 5
    assert page.evaluate("whole.playing && whole.pieces.length <= 2")

    page.locator("sep-player .play").click()
    expect(page.get_by_role("button", name="Play all")).to_be_visible()
