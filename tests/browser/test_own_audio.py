"""Uploads, the microphone, and trained voices."""

import json
import zipfile

import numpy as np
import pytest
import soundfile
from playwright.sync_api import expect

from tests.browser.driver import CLASSROOM, MICROPHONE_HZ, Driver, wav
from tests.ui.helpers import DATA, RATE, matroska, speech, two_talkers

NAME = "絆 <img src=x> é#1%"
_SHELF = "(await (await import('./lab/static/core/storage.js')).Shelf.open('sepcore', 'voices'))"
_STORE_VOICE = f"""async ([record, ...files]) => {{
  const [file, keptFile] = files.map((bytes) => new Blob([new Uint8Array(bytes)]));
  await {_SHELF}.put({{ ...record, file, keptFile, added: 1 }});
}}"""
_STORED_KINDS = f"async () => (await {_SHELF}.all()).map(({{ file }}) => file.constructor.name).sort()"


def lose(page, ids):
    """The server loses its copies of these files, and the tab is not told."""
    page.evaluate(
        f"async () => (await import('./lab/static/core/server.js')).post('forget', {{ ids: {ids} }})"
    )


def test_an_upload_from_the_question_to_the_whole_file(visit, server):
    lab = visit()
    page, truth = lab.page, two_talkers(13)
    lab.upload({"name": "notes.WAV", "mimeType": "audio/wav", "buffer": b"not audio"})
    expect(page.locator("sep-mixture-input[origin=upload] .notice")).to_contain_text("'notes.WAV'")
    lab.shows("Linear-VQ")

    lab.upload(wav(f"{NAME}.wav", truth.sum(axis=0)))
    expect(lab.notice).to_contain_text("say what is in it")
    expect(lab.names).to_have_text(["Mixture"])
    expect(page.locator("sep-mixture-input[origin=upload] .file strong")).to_have_text(f"{NAME}.wav")
    lab.pick("kind", "A woman and a man")
    expect(lab.names).to_have_text(["Mixture", "Woman", "Man"])
    expect(page.locator("sep-scores")).to_contain_text("needs the true sources")
    lab.more()
    picked = [wav("b.wav", truth[1]), wav("long.wav", speech("june", 15)), wav("a.wav", truth[0])]
    page.locator("[field=references] input").set_input_files(picked)
    expect(page.locator("[field=references] .notice")).to_contain_text("'long.wav' lasts 15.0 s")
    expect(page.locator("sep-scores")).to_contain_text("Woman against “a”")
    assert lab.mean_sdr() > 1
    lab.upload(wav("silence.wav", np.zeros(RATE)))
    expect(page.locator("sep-mixture-input .notice")).to_contain_text("'silence.wav' is silent")
    page.route("**/lab/upload/*", lambda route: None, times=1)
    lab.upload(wav("large.wav", truth[0]))
    page.locator("sep-mixture-input").get_by_role("button", name="Cancel").click()
    lab.pick("origin", "Example")
    expect(lab.names).to_have_text(["Mixture", "Allison", "Nickolay"])
    lab.pick("origin", "Upload")
    expect(page.locator("sep-scores")).to_contain_text("Woman against “a”")

    # As if the tab had been idle for longer than the server keeps files.
    lose(page, "[sepcore.lab.state.upload]")
    lab.seek(12)
    page.wait_for_function("sepcore.lab.result.start === 3")

    lab.tab("Download")
    panel = page.locator("sep-export")
    downloads = [lab.save(panel.get_by_role("button", name=f"Download {name}")) for name in ("Woman", "Man")]
    assert downloads[0].suggested_filename == "絆 _img src=x_ é#1%-1-Woman.wav"
    assert np.corrcoef(soundfile.read(downloads[1].path())[0], truth[1])[0, 1] > 0.85
    assert sum(url.endswith("jobs/stems") for url in lab.requests) == 1
    panel.get_by_label("Format").select_option("flac")
    expect(panel).to_contain_text("Made earlier, not as on screen")
    with page.expect_download(lambda download: download.suggested_filename.endswith(".zip")) as zipped:
        panel.get_by_role("button", name="Download Man").click()
        lab.press("Download the experiment (.zip)")
    assert {"settings.json", "scores.json", "stems/1-Woman.wav"} <= set(
        zipfile.ZipFile(zipped.value.path()).namelist()
    )

    # Another file, a reload, and a true source that the server has lost: all the work comes back.
    lab.upload(wav("other.wav", truth[0]), "A song")
    page.reload()
    lab.press(f"Use: {NAME}.wav")
    expect(lab.names).to_have_text(["Mixture", "Woman", "Man"])
    expect(lab.time).to_have_text("0:03.0 / 0:13.0")
    lab.tab("Download")
    made = panel.get_by_role("button", name="-2-Man.")
    assert soundfile.info(lab.save(made.first).path()).format == "FLAC"
    lose(page, "[sepcore.lab.held(sepcore.lab.recording, 'references')[0].id]")
    made.last.click()
    expect(panel.locator(".notice")).to_contain_text("no longer has")
    lab.pick("filter", "Binary")
    expect(lab.notice).to_contain_text("“b.wav” is no longer on the server")
    page.locator("sep-controls[place=mixture] [field=references] input").set_input_files(picked[0])
    lab.shows("Binary")

    before = server.disk_bytes()
    with page.expect_response("**/lab/forget") as forgotten:
        lab.press(f"Delete: {NAME}.wav")
    assert "with your work on it?" in lab.questions[-1]
    assert len(forgotten.value.request.post_data_json["ids"]) == 3
    expect(lab.names).to_have_text(["Mixture", "Allison", "Nickolay"])
    assert server.disk_bytes() < before - 2.9 * truth[0].nbytes


def test_a_recording_is_untouched_and_is_lost_only_on_purpose(visit):
    lab = visit()
    page, panel = lab.page, lab.page.locator("sep-mixture-input")
    lab.pick("origin", "Record")
    lab.press("Record")
    expect(panel.locator(".time")).to_contain_text("0:02")
    page.evaluate(
        "window.microphone = document.querySelector('[origin=record]')"
        ".recordings.recorder.session.stream.getTracks()[0]"
    )
    settings = page.evaluate("microphone.getSettings()")
    assert not any(settings[name] for name in ("noiseSuppression", "echoCancellation", "autoGainControl"))
    # Leaving stops the microphone and keeps the take, even if the server cannot have it.
    page.route("**/lab/upload/*", lambda route: route.fulfill(status=503, json={"error": "Busy."}), times=1)
    with page.expect_response("**/lab/upload/*"):
        lab.tab("Learn")
    assert page.evaluate("microphone.readyState") == "ended"
    lab.tab("Separate")
    lab.press("Try again")
    lab.pick("kind", "Speech in noise")
    expect(lab.names).to_have_text(["Mixture", "Speech", "Noise"])

    # The server loses its copy, and the tab is reloaded.
    lose(page, "[sepcore.lab.state.record]")
    page.reload()
    expect(lab.names).to_have_text(["Mixture", "Speech", "Noise"])
    recorded, rate = soundfile.read(lab.save(page.get_by_label("Download: recording-1.wav")).path())
    pitch = np.abs(np.fft.rfft(recorded)).argmax() * rate / len(recorded)
    assert pitch == pytest.approx(MICROPHONE_HZ, abs=10)
    assert np.percentile(np.abs(recorded[rate // 2 :]), 99) == pytest.approx(0.1, rel=0.05)

    page.route("**/lab/upload/*", lambda route: route.fulfill(status=400, json={"error": "Silent."}), times=1)
    lab.press("Record")
    expect(panel.get_by_role("button", name="Stop")).to_be_enabled()
    with page.expect_response("**/lab/upload/*"):
        lab.pick("origin", "Example")
    lab.pick("origin", "Record")
    expect(panel).to_contain_text("Silent.")
    expect(panel.locator("strong")).to_have_text("recording-1.wav")
    lab.upload(wav("memo.wav", speech("june", 1)), "A song")
    lab.pick("origin", "Record")
    expect(lab.names).to_have_text(["Mixture", "Speech", "Noise"])

    lab.tab("Your voices")
    page.route("**/lab/upload/*", lambda route: None, times=1)
    lab.press("Record")
    lab.press("Stop")
    page.locator("sep-trainer").get_by_role("button", name="Cancel").click()
    expect(page.get_by_label("Train: recording-3.wav")).to_be_visible()

    # The next person, in the same browser.
    stranger = Driver(page.context.new_page(), lab.address)
    stranger.open()
    stranger.pick("origin", "Record")
    expect(stranger.notice).to_contain_text("Press Record")
    expect(stranger.page.locator(".takes .file")).to_have_count(0)
    stored = stranger.page.evaluate(
        """async () => (await (await (await import('./lab/static/core/storage.js'))
        .Shelf.open('sepcore-takes', 'takes')).all())
        .map(({ sealed }) => new TextDecoder().decode(sealed.slice(0, 4)))"""
    )
    assert len(stored) == 3 and "RIFF" not in stored


def test_each_sound_track_keeps_its_own_work(lab):
    tracks = [speech("june", 1), speech("nsh", 2), np.zeros(RATE)]
    lab.upload({"name": "film.mkv", "mimeType": "", "buffer": matroska(tracks)}, "Speech in noise")
    menu = lab.page.get_by_label("Sound track")
    menu.select_option("2")
    expect(lab.time).to_contain_text("/ 0:02.0")
    expect(lab.names).to_have_text(["Mixture"])
    menu.select_option("3")
    expect(lab.page.locator("sep-mixture-input")).to_contain_text("Sound track 3 is silent")
    menu.select_option("1")
    expect(lab.names).to_have_text(["Mixture", "Speech", "Noise"])


def test_another_file_in_one_tab_leaves_the_first_to_the_other_tab(visit):
    first, shared = visit(), wav("shared.wav", speech("june", 1))
    second = Driver(first.page.context.new_page(), first.address)
    second.open()
    for tab in (first, second):
        tab.upload(shared, "Speech in noise")
    second.page.reload()  # so that it has no copy to send again
    first.upload(wav("next.wav", speech("nsh", 1)), "Speech in noise")
    second.pick("filter", "Binary")
    second.shows("Binary")


def test_over_plain_http_the_page_works_and_says_why_it_cannot_record(visit):
    lab = visit(host=CLASSROOM)
    lab.pick("origin", "Record")
    expect(lab.page.locator("sep-mixture-input")).to_contain_text("only over https")
    expect(lab.page.get_by_role("button", name="Record", exact=True)).to_be_disabled()
    lab.upload(wav("memo.wav", speech("june", 1)), "Speech in noise")
    expect(lab.names).to_have_count(3)


def test_voices_are_trained_scored_kept_private_and_portable(visit):
    lab = visit()
    page = lab.page
    page.evaluate("void (navigator.storage.persist = async () => (window.askedToLast = true))")
    lab.tab("Your voices")
    for name, voice in (("Ada <b>", "allison"), ("Bo", "nsh")):
        page.get_by_label("Name", exact=True).fill(name)
        page.get_by_label("Or choose recordings").set_input_files(wav("take.wav", speech(voice, 14)))
        expect(page.locator("sep-trainer")).to_contain_text(f"“{name}” is ready. There is only")
    assert page.evaluate("askedToLast")
    # Two voices that hold out the same audio are still two.
    assert page.evaluate(
        """async () => {
          const [ada] = (await import("./lab/static/core/library.js")).library.voices;
          (await import("./lab/static/panels/voices.js")).refuseCopy({ ...ada, id: "other", seconds: 99 });
          return true;
        }"""
    )
    # The server loses its copies, as it would on a restart.
    lose(page, "sepcore.lab.result.request.state.voices.flatMap(({ id, kept }) => [id, kept])")
    lab.press("Switch between light and dark")
    lab.open()
    expect(page.locator("body")).to_have_css("color-scheme", "dark")
    lab.tab("Your voices")
    saved = lab.save(page.get_by_role("button", name="Download Bo"))
    assert saved.suggested_filename == "Bo.npz"
    with page.expect_download(lambda download: download.suggested_filename == "Bo.npz"):
        assert lab.save(page.get_by_role("button", name="Download all")).suggested_filename.startswith("Ada")
    lab.press("Mix and score them")
    expect(lab.names).to_have_text(["Mixture", "Ada <b>", "Bo"])
    page.reload()
    expect(lab.names).to_have_text(["Mixture", "Ada <b>", "Bo"])
    assert lab.mean_sdr() > 3
    lab.tab("Your voices")
    lab.press("Upload them together")
    expect(lab.notice).to_contain_text("Choose a file")
    page.locator("sep-mixture-input[origin=upload] input").set_input_files(
        wav("both.wav", two_talkers(20).sum(axis=0)[-RATE:])
    )
    expect(page.locator("sep-player .time")).to_contain_text("/ 0:01.0")
    expect(lab.names).to_have_text(["Mixture", "Ada <b>", "Bo"])
    lab.tab("Your voices")
    lab.press("Upload them together")
    lab.has(first=page.evaluate("sepcore.lab.result.request.state.voices[0].id"))
    expect(page.locator("sep-mixture-input .file")).to_contain_text("both.wav")

    # Another browser, which holds a library of version 1.
    other, folder = visit(), DATA / "voice-library-1"
    record = json.loads((folder / "record.json").read_text("utf-8"))
    other.page.evaluate(
        _STORE_VOICE, [record, *(list((folder / record[each]).read_bytes()) for each in ("file", "keptFile"))]
    )
    other.open()
    other.tab("Your voices")
    picked = [
        wav("x.npz", speech("nsh", 1)),
        {"name": "Bo.npz", "mimeType": "", "buffer": saved.path().read_bytes()},
    ]
    other.page.get_by_label("Load a saved voice").set_input_files(picked)
    expect(other.page.locator("sep-voices .notice")).to_contain_text("'x.npz' is damaged")
    expect(other.page.locator(".voice strong")).to_have_text(["Ada", "Bo"])
    assert other.page.evaluate(_STORED_KINDS) == ["ArrayBuffer", "Blob"]  # a private Safari refuses a Blob
    other.press("Mix and score them")
    expect(other.names).to_have_text(["Mixture", "Ada", "Bo"])
    other.tab("Your voices")
    other.press("Delete Bo")
    other.tab("Separate")
    expect(other.notice).to_contain_text("has been deleted")
