"""Each control changes the result, with no Run button."""

import json
import re
import zipfile

from playwright.sync_api import expect


def test_it_opens_separated_and_the_main_controls_work(lab):
    expect(lab.names).to_have_text(["Mixture", "Allison", "Nickolay"])
    lab.shows("Linear-VQ · 500 codewords · Continuous mask")
    expect(lab.page.locator("sep-scores tr.floor, sep-scores tr.ceiling")).to_have_count(2)
    expect(lab.control("kappa")).to_be_hidden()
    opening = lab.mean_sdr()
    assert opening > 6.5
    lab.page.get_by_role("radiogroup", name="Mask or filter").get_by_label("Continuous").press("ArrowLeft")
    lab.pick("size", "50")
    lab.pick("model", "Max-VQ")
    lab.shows("Max-VQ · 50 codewords · Binary mask")
    assert lab.mean_sdr() < opening

    lab.pick("model", "True powers")
    lab.pick("filter", "Anisotropic")
    lab.shows("Ceiling: reads the true sources")
    lab.control("kappa").get_by_role("slider").press("ArrowRight")
    lab.type("tau", 2)
    lab.shows("κ = 5.1, τ = 2")
    lab.type("kappa", "")
    lab.type("kappa", 900)
    lab.shows("κ = 20,")
    expect(lab.control("kappa").get_by_role("spinbutton")).to_have_value("20")
    lab.pick("model", "Linear-VQ")
    lab.shows("Linear-VQ · 50 codewords · Anisotropic")
    expect(lab.caption).not_to_contain_text("Ceiling")

    pictures = set()
    for view in ("Share", "True source", "Error", "Stem"):
        lab.page.locator("sep-player .views").get_by_label(view, exact=True).click()
        canvas = lab.page.get_by_role("img", name=f"Spectrogram of Allison: {view}")
        pictures.add(canvas.evaluate("(canvas) => canvas.toDataURL()"))
    assert len(pictures) == 4
    lab.select("example", "Four stems (assembled)")
    expect(lab.names).to_have_text(["Mixture", "Vocals", "Drums", "Bass", "Other"])


def test_a_newcomer_presses_play_and_hears_the_mixture_turn_into_one_voice(visit):
    lab, held = visit(), []
    guide = lab.page.locator(".guide")
    expect(guide).to_contain_text("already separated. Press Play")
    lab.press("Play")
    expect(lab.caption.locator("strong")).to_have_text("Mixture")
    expect(lab.caption.locator("strong")).to_have_text("Allison")
    expect(guide).to_have_text("Next, choose Nickolay, try another model, or use your own audio.")
    # No method changes the mixture, so choosing one goes on to a stem.
    lab.names.first.click()
    lab.pick("model", "Neural")
    expect(lab.caption.locator("strong")).to_have_text("Allison")
    lab.press("use your own audio")
    expect(lab.notice).to_contain_text("Choose a file")

    lab.page.route("**/lab/show", lambda route: held.append(route))
    lab.page.goto(f"{lab.address}?example=two-men")
    expect(lab.notice).to_contain_text("Separating")


def test_the_chosen_row_keeps_its_dot_in_focus(lab):
    chosen = lab.names.first.locator("input")
    plain = chosen.evaluate("(input) => (input.blur(), getComputedStyle(input).border)")
    chosen.focus()
    expect(chosen).to_have_css("border", plain)


def test_mixing(lab):
    lab.act(size=50)
    lab.pick("origin", "Mix")
    lab.select("first", "June")
    lab.select("second", "Carlo")
    lab.type("take", 4)
    lab.type("ratio_db", -20)
    expect(lab.control("ratio_db").get_by_role("spinbutton")).to_have_value("-12")
    lab.type("ratio_db", 9)
    lab.pick("snr_db", "10 dB")
    lab.has(first="june", second="carlo", take=4, ratio_db=9, snr_db=10)
    expect(lab.page.get_by_role("columnheader", name="SNR")).to_be_visible()
    louder, quieter = (float(text.replace("−", "-")) for text in lab.page.locator(".sdr b").all_inner_texts())
    assert louder > quieter + 3
    lab.select("third", "IVR")
    expect(lab.names).to_have_text(["Mixture", "June", "Carlo", "IVR"])


def test_more_and_the_link_that_restores_it(lab, visit):
    lab.act(size=50)
    lab.more()
    lab.select("decoding", "Posterior mean")
    lab.shows("Posterior mean")
    lab.control("published").get_by_role("checkbox").check()
    lab.type("level_db", -20)
    lab.has(published=True, level_db=-20)
    expect(lab.control("decoding").get_by_role("combobox")).to_be_disabled()
    lab.control("published").get_by_role("checkbox").uncheck()
    lab.select("any-model", "NMF")
    lab.shows("NMF · Continuous mask")
    lab.select("any-filter", "Anisotropic")
    lab.type("iterations", 10)
    lab.control("auto_phase").get_by_role("checkbox").uncheck()
    for switch in ("update_powers", "consistent", "monotone"):
        lab.control(switch).get_by_role("checkbox").check()
    lab.has(iterations=10, monotone=True, update_powers=True, consistent=True, kappa=5)
    expect(lab.page.get_by_role("img", name=re.compile("objective rises .* 10 iterations"))).to_be_visible()

    lab.tab("Download")
    box = lab.page.get_by_label("Link", exact=True)
    expect(box).to_have_value(re.compile("model=nmf.*monotone=1"))  # a tab is drawn only once it shows
    link = box.input_value()
    expect(lab.page).to_have_url(link)
    other = visit(link.partition("?")[2] + ".")
    other.shows(lab.page.evaluate("sepcore.lab.result.title"))
    other.more()
    expect(other.control("monotone").get_by_role("checkbox")).to_be_checked()

    other.page.route("**/lab/show", lambda route: route.abort(), times=1)
    other.open("filter=nonsense&model=nmf")
    expect(other.notice).to_contain_text("without one of its values. “Filter” takes one of")
    other.shows("NMF")


def test_a_dragged_slider_builds_no_backlog(lab):
    lab.act(model="oracle", filter="anisotropic")
    held = []
    lab.page.route("**/lab/show", lambda route: held.append(route), times=1)
    slider = lab.control("kappa").get_by_role("slider")
    lab.requests.clear()
    for _ in range(20):
        slider.press("ArrowRight")
    lab.page.wait_for_function("sepcore.lab.outbox.latest('kappa') === 7")
    lab.page.route("**/lab/show", lambda route: held.append(route), times=1)
    with lab.page.expect_request("**/lab/show"):
        held[0].continue_()
    # The answer to the first step must not pull the slider back.
    lab.shows("κ = 5.1")
    assert slider.input_value() == "7"
    held[1].continue_()
    lab.has(kappa=7)
    assert sum(url.endswith("/lab/show") for url in lab.requests) == 2


def test_a_gesture_waits_for_a_busy_or_lost_server(lab):
    lab.page.route("**/lab/show", lambda route: route.fulfill(status=503, json={"error": "It is busy."}))
    lab.pick("filter", "Binary")
    expect(lab.notice).to_contain_text("It is busy. Trying again")
    lab.page.unroute("**/lab/show")
    lab.shows("Binary mask")
    lab.page.route("**/lab/show", lambda route: route.abort())
    lab.pick("filter", "Continuous")
    expect(lab.notice).to_contain_text("cannot be reached")
    expect(lab.notice).to_contain_text("Still shown")
    lab.page.unroute("**/lab/show")
    lab.shows("Continuous mask")


def test_a_stand_in_is_named(lab):
    lab.pick("model", "Max-VQ")
    lab.select("example", "Guitar and backing")
    expect(lab.page.locator("sep-player .differences")).to_contain_text("Song network stands in for Max-VQ")


def test_a_download_is_of_what_the_controls_show(lab):
    lab.tab("Download")
    held = []
    lab.page.route("**/lab/show", lambda route: held.append(route), times=1)
    with lab.page.expect_request("**/lab/show"):
        lab.pick("filter", "Binary")
    with lab.page.expect_download() as download:
        lab.press("Download the experiment (.zip)")
        held[0].continue_()
    assert (
        json.loads(zipfile.ZipFile(download.value.path()).read("settings.json"))["settings"]["filter"]
        == "binary"
    )


def test_in_a_frame_the_link_goes_to_the_page_around_it(lab):
    host = lab.page.context.new_page()
    markup = "<script>onmessage = ({ data }) => (window.link = data.queryString ?? window.link)</script>"
    markup += '<iframe src="./?size=50" width="1200" height="900"></iframe>'
    host.route("**/host", lambda route: route.fulfill(body=markup, content_type="text/html"))
    host.goto(f"{lab.address}host")
    host.frame_locator("iframe").locator("#filter").get_by_label("Binary").click()
    host.wait_for_function("window.link === 'v=2&filter=binary&size=50'")
    host.close()
