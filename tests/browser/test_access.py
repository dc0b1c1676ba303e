"""The page on a phone, by keyboard, and to axe-core."""

import os
from pathlib import Path

import pytest
from playwright.sync_api import expect

from tests.browser.driver import wav
from tests.ui.helpers import speech

AXE = Path(__file__).parents[2] / "node_modules" / "axe-core" / "axe.min.js"
PHONE = {"width": 320, "height": 568}
# Each tab, with the part of it that is drawn last.
TABS = {
    "Scores": "sep-scores table",
    "Remix": "sep-remix .fader",
    "Inside the model": "sep-codebook canvas",
    "Paint": "sep-paint .pills",
    "Compare": "sep-compare button",
    "Download": "sep-export input",
    "Keys": "#tools .prose table",
    "Your voices": "sep-voices .picker",
    "Experiments": "sep-sweep .primary",
    "Learn": ".katex",
}
_FAULTS = """async () => (await axe.run("#tabs, sep-header", { resultTypes: ["violations"] })).violations
  .flatMap(({ id, nodes }) => nodes.map(({ html }) => `${id}: ${html.slice(0, 200)}`))"""


def each_tab(lab):
    lab.more()
    for tab, part in TABS.items():
        lab.tab(tab)
        expect(lab.page.locator(part).last).to_be_visible()
        yield tab


def test_axe_finds_nothing_on_any_tab(lab):
    if not AXE.exists() and not os.environ.get("CI"):
        pytest.skip("No axe-core: run `npm install`.")
    lab.page.evaluate(AXE.read_text("utf-8"))
    lab.page.evaluate("document.querySelector('sep-header').append(document.createElement('button'))")
    assert [fault.partition(":")[0] for fault in lab.page.evaluate(_FAULTS)] == ["button-name"]
    lab.page.evaluate("document.querySelector('sep-header').lastChild.remove()")
    lab.tab("Experiments")
    lab.press("Run the sweep: Any slider")
    expect(lab.page.locator("sep-sweep[kind=slider] .point")).to_have_count(7)
    lab.tab("Separate")
    lab.act(pin=True, lesson=[1, 0], filter="binary")
    faults = {tab: lab.page.evaluate(_FAULTS) for tab in each_tab(lab)}
    lab.reset()
    lab.upload(wav("memo.wav", speech("june", 11)), "My trained voices")
    lab.act(filter="anisotropic", model="linear-vq", size=50, monotone=True, iterations=5)
    lab.more()
    lab.page.set_viewport_size(PHONE)
    lab.press("Switch between light and dark")
    faults["An upload, on a phone, in the dark"] = lab.page.evaluate(_FAULTS)
    lab.act(origin="record")
    faults["Record"] = lab.page.evaluate(_FAULTS)
    lab.press("Switch between light and dark")
    assert {tab: each for tab, each in faults.items() if each} == {}


def test_nothing_is_wider_than_a_small_phone(lab):
    lab.page.set_viewport_size(PHONE)
    lab.act(pin=True, filter="binary")
    for tab in each_tab(lab):
        clipped = "(parts) => parts.filter((part) => part.scrollWidth > part.clientWidth + 1).length"
        assert lab.page.locator(".katex-display, sep-compare .table-frame").evaluate_all(clipped) == 0, tab
        edges = "(parts) => parts.map((part) => part.getBoundingClientRect().right)"
        assert max(lab.page.locator(".card, .sep, .control, [role=tab]").evaluate_all(edges)) <= 320, tab
        assert lab.page.evaluate("document.documentElement.scrollWidth") <= 320, tab


def test_on_a_phone_a_controls_effect_and_errors_stay_in_view(lab):
    page, dock = lab.page, lab.page.locator("sep-dock")
    page.set_viewport_size(PHONE)
    expect(lab.control("model")).to_be_in_viewport(ratio=1)
    expect(page.get_by_role("button", name="Play")).to_be_in_viewport(ratio=1)  # and there is only one
    lab.more()
    slider = lab.control("level_db").get_by_role("slider")
    lab.act(published=True)
    slider.focus()
    dock.get_by_label("Nickolay").click()
    picture = dock.locator("canvas").evaluate("(canvas) => canvas.toDataURL()")
    scores = dock.locator("b").all_inner_texts()
    slider.press("Home")
    expect(dock).to_contain_text("Nickolay")
    lab.has(level_db=-60)
    assert dock.locator("canvas").evaluate("(canvas) => canvas.toDataURL()") != picture
    assert dock.locator("b").all_inner_texts() != scores
    assert lab.listen(0.2)[1].any()
    box = slider.bounding_box()
    assert 0 <= box["y"] < box["y"] + box["height"] <= dock.bounding_box()["y"]
    lab.act(kappa="lots")
    for part in (dock.get_by_role("button", name="Pause"), dock.locator("canvas"), dock.locator(".notice")):
        expect(part).to_be_in_viewport(ratio=0.9)


def test_quick_arrow_presses_all_count_and_keep_the_focus(lab):
    lab.control("size").get_by_label("500").focus()
    for _ in range(5):
        lab.page.keyboard.press("ArrowLeft")
    lab.has(size=50)
    expect(lab.control("size").get_by_label("50", exact=True)).to_be_focused()
    lab.control("example").get_by_role("combobox").focus()
    for key in ("ArrowDown", "ArrowDown", "Tab"):
        lab.page.keyboard.press(key)
    lab.has(example="two-men")
    expect(lab.control("model").get_by_label("Linear-VQ")).to_be_focused()
