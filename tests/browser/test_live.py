"""Live audio, with a file that holds a steady tone as the microphone."""

import numpy as np
import soundfile
from playwright.sync_api import expect

from tests.browser.driver import CLASSROOM, MICROPHONE_HZ

_LIT_COLUMNS = """(canvas) => {
  const { data } = canvas.getContext("2d").getImageData(0, 200, canvas.width, 1);
  return data.filter((value, index) => index % 4 === 3 && value).length;
}"""


def strongest_hz(audio, rate):
    return np.abs(np.fft.rfft(audio)).argmax() * rate / len(audio)


def scrolls_on(lab):
    before = lab.surfaces.last.locator(".picture").evaluate(_LIT_COLUMNS)
    picture = lab.surfaces.last.locator(".picture").element_handle()
    lab.page.wait_for_function(f"(canvas) => ({_LIT_COLUMNS})(canvas) > {min(before + 20, 499)}", arg=picture)


def test_from_start_to_a_whole_take_through_a_stall_and_an_unplugged_microphone(visit):
    lab = visit("v=2&origin=live&model=linear-vq&size=50")
    page, status = lab.page, lab.page.locator("sep-live > .notice")
    lab.press("Start")
    expect(page.locator("sep-scores tr.mean")).to_be_visible()
    assert not lab.listen(0.3)[1].any()
    page.get_by_label("I am wearing headphones").check()
    lab.names.first.click()
    page.wait_for_function("heard.blocks.slice(-80).every((block) => block.some((value) => value > 0.01))")
    rate, heard = lab.listen(0, lab.mark() - 80)
    assert abs(strongest_hz(heard, rate) - MICROPHONE_HZ) < 10

    lab.pick("filter", "Binary")
    page.wait_for_event("request", lambda request: b'"filter":"binary"' in (request.post_data_buffer or b""))
    page.route("**/lab/live", lambda route: route.abort(), times=2)
    expect(status).to_contain_text("Your recording misses nothing")
    scrolls_on(lab)

    seconds = page.evaluate("sepcore.live.session.tapes[0].seconds")
    lab.press("Stop")
    lab.has(origin="record", kind="speech-noise", filter="binary")
    expect(page.locator("sep-scores")).to_contain_text("against “You”")
    mixture, rate = soundfile.read(lab.save(page.get_by_role("button", name="Download: recording-1")).path())
    assert len(mixture) / rate >= seconds > 1
    assert abs(strongest_hz(mixture, rate) - MICROPHONE_HZ) < 2

    lab.pick("origin", "Live")
    lab.select("scene", "You, over a man's voice")
    lab.press("Start")
    page.wait_for_function("sepcore.live.session?.tapes[0]?.seconds > 0.6")
    lab.shows("Microphone on")
    page.route("**/lab/upload/*", lambda route: route.abort(), times=1)
    with page.expect_request("**/lab/upload/*"):
        page.evaluate("sepcore.live.session.microphone.getTracks()[0].dispatchEvent(new Event('ended'))")
    expect(status).to_have_text("The microphone was disconnected. What you said is kept under Record.")

    # A scene that cannot run ends the one that does.
    lab.press("Start")
    lab.shows("Microphone on")
    lab.select("scene", "Trained voices in the room")
    expect(page.locator("sep-player").get_by_role("button", name="Start")).to_be_disabled()

    # The take never reached the server, and still comes back with what is known of it.
    page.reload()
    lab.pick("origin", "Record")
    lab.press("Use: recording-2.wav")
    lab.has(kind="known", second="nsh")
    expect(page.locator("sep-scores")).to_contain_text("Nickolay against “Nickolay”")


def test_kappa_and_tau_act_in_mid_run_and_the_take_ends_at_the_limit(visit):
    lab = visit("v=2&origin=live&scene=over-man&model=linear-vq&size=50&filter=anisotropic")
    page = lab.page
    lab.press("Start")
    scrolls_on(lab)
    session = page.evaluate("sepcore.live.session.name")
    for name, value in (("kappa", 3.5), ("tau", 2.5)):
        sent = f'"{name}":{value}'.encode()
        with page.expect_response(
            lambda answer, sent=sent: answer.url.endswith("/live") and sent in answer.request.post_data_buffer
        ) as answer:
            lab.type(name, value)
        assert answer.value.ok
    scrolls_on(lab)
    assert page.evaluate("sepcore.live.session.name") == session

    limit = page.evaluate("sepcorePage.limits.seconds = Math.ceil(sepcore.live.session.tapes[0].seconds) + 1")
    expect(page.locator("sep-live > .notice")).to_contain_text("stopped at this server's limit")
    lab.pick("origin", "Record")
    mixture, rate = soundfile.read(lab.save(page.get_by_role("button", name="Download: recording-1")).path())
    assert limit - 0.1 < len(mixture) / rate <= limit


def test_without_a_microphone_an_example_plays_and_leaving_ends_it(visit):
    lab = visit("v=2&origin=live&model=linear-vq&size=50", host=CLASSROOM)
    lab.press("Start")
    expect(lab.page.locator("sep-live > .notice")).to_contain_text("two recorded voices play")
    expect(lab.names).to_have_text(["Mixture", "Allison", "Nickolay"])
    scrolls_on(lab)
    lab.tab("Learn")
    expect(lab.page.locator("sep-dock").get_by_role("button", name="Stop")).to_be_visible()
    lab.tab("Separate")
    with lab.page.expect_request("**/lab/live/stop"):
        lab.pick("origin", "Example")
    lab.press("Play")
    lab.plays_past(0.2)
