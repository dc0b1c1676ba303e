"""People talking: the overview, marks, names and voices."""

from playwright.sync_api import expect

from tests.browser.driver import wav
from tests.browser.test_access import AXE, PHONE
from tests.ui.features.test_conversation import interview


def click_at(track, share):
    track.click(position={"x": share * track.bounding_box()["width"], "y": 10})


def test_a_long_upload_is_heard_then_marked_named_and_kept(visit):
    lab = visit("filter=continuous")
    page, panel = lab.page, lab.page.locator("sep-conversation")
    held = []
    page.route("**/jobs/prepare", lambda route: held.append(route))
    lab.upload(wav("talk.wav", interview(32).sum(axis=0)), "People talking")
    expect(page.locator("sep-preparation")).to_contain_text("Finding who speaks when…")
    lab.press("Cancel")
    page.unroute_all()
    lab.press("Find who speaks when")
    expect(panel).to_contain_text("2 people found")

    click_at(page.locator(".turns[data-who='1']"), 28.75 / 96)
    page.wait_for_function("sepcore.lab.result.start === 28")
    page.get_by_label("A minute").click()
    expect(page.locator(".overview .times span").first).to_have_text("0:15")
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
    lab.press("Keep under Your voices: <b>Nick")
    expect(panel).to_contain_text("under Your voices already")
    page.set_viewport_size(PHONE)
    edges = "(parts) => parts.map((part) => part.getBoundingClientRect().right)"
    assert max(panel.locator("button, input, svg, p").evaluate_all(edges)) <= PHONE["width"]
    if AXE.exists():
        page.evaluate(AXE.read_text("utf-8"))
        assert page.evaluate("axe.run('sep-conversation').then(({ violations }) => violations)") == []
    page.reload()
    expect(lab.names).to_have_text(["Mixture", "Person 1", "<b>Nick"])


def test_marks_add_someone_and_silence_a_span_and_an_edited_file_of_turns_holds(lab):
    page, panel = lab.page, lab.page.locator("sep-conversation")
    lab.act(filter="continuous")
    lab.upload(wav("talk.wav", interview().sum(axis=0)), "People talking")
    lab.pick("people", "2")
    lab.has(people=2)
    for summary in panel.locator("details:not([open]) summary").all()[::-1]:
        summary.click()

    def mark(start, end, who):
        panel.get_by_label("From (s)").fill(str(start))
        panel.get_by_label("To (s)").fill(str(end))
        panel.get_by_role("button", name=who, exact=True).click()
        expect(panel).to_contain_text(f"is marked as {who}")
        lab.has()

    def speaking(time):
        people = page.evaluate("sepcore.lab.result.diarisation.people")
        return [who for who, each in enumerate(people) if any(a <= time <= b for a, b in each["turns"])]

    lines = lab.save(panel.get_by_role("button", name="Download turns for Audacity")).path().read_bytes()
    mark(13, 13.1, "Nobody")
    assert (speaking(12.7), speaking(13.05)) == ([0], [])
    mark(6, 9, "Someone else")
    expect(lab.names).to_have_count(4)
    panel.get_by_role("button", name="Clear marks").click()
    expect(lab.names).to_have_count(3)

    kept = b"".join(line for line in lines.splitlines(True) if not 8.5 < float(line.split()[0]) < 11.5)
    panel.get_by_label("Load turns").set_input_files({"name": "t.txt", "mimeType": "", "buffer": kept})
    expect(panel).to_contain_text("Nobody speaks outside them")
    lab.has()
    assert (speaking(4.5), speaking(10.5)) == ([1], [])

    panel.get_by_label("Load turns").set_input_files(
        {"name": "bad.txt", "mimeType": "", "buffer": b"5\t2\tBen"}
    )
    expect(panel).to_contain_text("bad.txt")
    lab.act(origin="example", example="conversation")
    expect(panel).not_to_contain_text("bad.txt")
