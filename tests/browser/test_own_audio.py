"""Uploads, the microphone, and trained voices."""

import zipfile

import numpy as np
import pytest
import soundfile
from playwright.sync_api import expect

from tests.browser.driver import CLASSROOM, MICROPHONE_HZ, wav
from tests.ui.helpers import RATE, speech, two_talkers

NAME = "絆 <img src=x> é#1%"


def test_an_upload_from_the_question_to_the_whole_file(lab, server):
    page, truth = lab.page, two_talkers(13)
    lab.upload({"name": "notes.WAV", "mimeType": "audio/wav", "buffer": b"not audio"})
    expect(page.locator("[field=upload] .notice")).to_contain_text("'notes.WAV'")
    lab.shows("Linear-VQ")

    lab.upload(wav(f"{NAME}.wav", truth.sum(axis=0)))
    expect(lab.notice).to_contain_text("say what is in it")
    expect(lab.names).to_have_text(["Mixture"])
    expect(page.locator("[field=upload] .file span")).to_have_text(f"{NAME}.wav")
    lab.pick("content", "A woman and a man")
    expect(lab.names).to_have_text(["Mixture", "Woman", "Man"])
    expect(lab.control("content")).to_contain_text("Expect")
    expect(page.locator("sep-scores")).to_contain_text("There are no scores")
    lab.more()
    page.locator("[field=references] input").set_input_files([wav("b.wav", truth[1]), wav("a.wav", truth[0])])
    assert lab.mean_sdr() > 1

    # As if the tab had been idle for longer than the server keeps files.
    page.evaluate(
        """async () => (await import('./lab/static/server.js'))
        .post('forget', { ids: [sepcore.lab.setup.upload.id] })"""
    )
    lab.type("start", 2.5)
    expect(page.locator("sep-player .time")).to_have_text("0:02.5 / 0:12.5")

    lab.press("Separate the whole file")
    links = page.locator("sep-whole-file a")
    downloads = [lab.save(links.nth(source)) for source in range(2)]
    assert downloads[0].suggested_filename == "絆 _img src=x_ é#1%-1-female.wav"
    assert np.abs(sum(soundfile.read(each.path())[0] for each in downloads) - truth.sum(axis=0)).max() < 1e-5
    lab.tab("Download")
    assert soundfile.info(lab.save(page.get_by_role("button", name="2-male.wav")).path()).duration == 10
    archive = zipfile.ZipFile(lab.save(page.get_by_role("button", name="Download everything")).path())
    assert {"settings.json", "scores.json", "stems/1-female.wav"} <= set(archive.namelist())

    before = server.disk_bytes()
    with page.expect_response("**/lab/forget"):
        lab.press("Delete")
    expect(lab.names).to_have_text(["Mixture", "Allison", "Nickolay"])
    assert server.disk_bytes() < before - 3 * truth[0].nbytes


def test_recording_takes_the_microphone_untouched(lab):
    lab.pick("origin", "Record")
    lab.press("Record")
    expect(lab.page.locator("[field=recording] .time")).to_contain_text("0:02")
    settings = lab.page.evaluate(
        "document.querySelector('[field=recording]').recorder.session.stream.getTracks()[0].getSettings()"
    )
    assert [settings[name] for name in ("noiseSuppression", "echoCancellation", "autoGainControl")] == [
        False
    ] * 3
    # A recording cannot be made again, so a busy server must not lose it.
    lab.page.route(
        "**/lab/upload/*", lambda route: route.fulfill(status=503, json={"error": "Busy."}), times=1
    )
    lab.press("Stop")
    lab.press("Try again")
    lab.pick("content", "Speech in noise")
    expect(lab.names).to_have_text(["Mixture", "Speech", "Noise"])
    lab.tab("Download")
    stems = [lab.save(lab.page.get_by_role("button", name=name)) for name in ("1-speech.wav", "2-noise.wav")]
    recorded, rate = (
        sum(soundfile.read(stem.path())[0] for stem in stems),
        soundfile.info(stems[0].path()).samplerate,
    )
    assert np.abs(np.fft.rfft(recorded)).argmax() * rate / len(recorded) == pytest.approx(
        MICROPHONE_HZ, abs=10
    )
    assert np.percentile(np.abs(recorded[rate // 2 :]), 99) == pytest.approx(0.1, rel=0.05)


def test_over_plain_http_the_page_works_and_says_why_it_cannot_record(visit):
    lab = visit(host=CLASSROOM)
    lab.pick("origin", "Record")
    expect(lab.page.locator("[field=recording]")).to_contain_text("only over https")
    expect(lab.page.get_by_role("button", name="Record", exact=True)).to_be_disabled()
    lab.upload(wav("memo.wav", speech("june", 1)), "Speech in noise")
    expect(lab.names).to_have_count(3)


def test_voices_are_trained_scored_kept_private_and_portable(visit):
    lab = visit()
    page = lab.page
    lab.tab("Your voices")
    for name, voice in (("Ada <b>", "allison"), ("Bo", "nsh")):
        page.get_by_label("Name", exact=True).fill(name)
        page.get_by_label("Or choose recordings").set_input_files(wav("take.wav", speech(voice, 14)))
        expect(page.locator("sep-trainer")).to_contain_text(f"“{name}” is ready. There is only")
    # The server loses its copies, as it would on a restart.
    page.evaluate(
        """async () => (await import('./lab/static/server.js'))
        .post('forget', { ids: sepcore.lab.full().voices.flatMap(({ id, kept }) => [id, kept]) })"""
    )
    lab.open()
    lab.tab("Your voices")
    saved = lab.save(page.get_by_role("button", name="Download Bo"))
    assert saved.suggested_filename == "Bo.npz"
    lab.press("Mix and score them")
    expect(lab.names).to_have_text(["Mixture", "Ada <b>", "Bo"])
    assert lab.mean_sdr() > 3
    lab.tab("Your voices")
    lab.press("Upload them together")
    expect(lab.notice).to_contain_text("Choose a file")
    page.locator("[field=upload] input").set_input_files(wav("both.wav", two_talkers(20).sum(axis=0)[-RATE:]))
    expect(page.locator("sep-player .time")).to_contain_text("/ 0:01.0")
    expect(lab.names).to_have_text(["Mixture", "Ada <b>", "Bo"])

    other = visit()
    other.tab("Your voices")
    expect(other.page.locator("sep-voices")).to_contain_text("No voices yet")
    other.page.get_by_label("Load a saved voice").set_input_files(wav("x.npz", speech("nsh", 1)))
    expect(other.page.locator("sep-voices .notice")).to_contain_text("'x.npz' is damaged")
    other.page.get_by_label("Load a saved voice").set_input_files(saved.path())
    expect(other.page.locator(".voice strong")).to_have_text(["Bo"])
    other.page.on("dialog", lambda dialog: dialog.accept())
    other.press("Delete Bo")
    expect(other.page.locator("sep-voices")).to_contain_text("No voices yet")
