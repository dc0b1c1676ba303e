"""Using the page as a visitor does."""

import base64

import numpy as np
from playwright.sync_api import expect

from scripts.serving import TAP, wav_bytes

CLASSROOM = "classroom.test"
MICROPHONE_HZ = 700

_READ_HEARD = """(from) => new Promise((resolve) => {
  const reader = new FileReader();
  reader.onload = () => resolve(reader.result.split(",")[1]);
  reader.readAsDataURL(new Blob(heard.blocks.slice(from)));
})"""

_RESET = """async () => {
  const { lab, playback, shown } = sepcore;
  playback.pause();
  await lab.outbox.settled();
  for (const id of Object.keys(lab.state.has)) lab.hold(id, "delete", true);
  lab.act({ pin: false, link: "" });
  await lab.outbox.settled();
  playback.seek(0);
  playback.setLoop(true);
  shown.choose({ wanted: "Mixture" });
  document.querySelector("#more").open = false;
  heard.blocks.length = 0;
}"""


def wav(name, audio, rate=16_000):
    return {"name": name, "mimeType": "audio/wav", "buffer": wav_bytes(audio, rate)}


class Driver:
    def __init__(self, page, address):
        self.page, self.address = page, address
        self.errors, self.requests, self.questions = [], [], []
        page.on("pageerror", lambda error: self.errors.append(error.stack))
        page.on("dialog", lambda dialog: self.questions.append(dialog.message) or dialog.accept())
        page.on("request", lambda request: self.requests.append(request.url))
        page.add_init_script(path=TAP)
        self.caption = page.locator("sep-player .caption")
        self.time = page.locator("sep-player .time")
        self.notice = page.locator("sep-player > .stack > .notice")
        self.names = page.locator("sep-player .name")
        self.surfaces = page.locator("sep-player .surface")

    def open(self, query=""):
        self.page.goto(f"{self.address}?{query}" if query else self.address)
        self.page.wait_for_selector("sep-player[data-result]")

    def reset(self):
        self.page.unroute_all(behavior="ignoreErrors")
        self.page.set_viewport_size({"width": 1400, "height": 1000})
        self.tab("Separate")
        self.tab("Scores")
        self.page.evaluate(_RESET)

    def check_conduct(self):
        """No script may have failed, and no outside address been asked for."""
        errors, requests, self.errors, self.requests = self.errors, self.requests, [], []
        assert errors == []
        assert [url for url in requests if not url.startswith((self.address, "blob:", "data:"))] == []

    def act(self, **gestures):
        self.page.evaluate(
            "(gestures) => (sepcore.lab.act(gestures), sepcore.lab.outbox.settled())", gestures
        )

    def control(self, name):
        return self.page.locator(f"#{name}")

    def pick(self, name, label):
        self.control(name).get_by_label(label, exact=True).click()

    def select(self, name, label):
        self.control(name).get_by_role("combobox").select_option(label=label)

    def type(self, name, value):
        self.control(name).get_by_role("spinbutton").fill(str(value))

    def press(self, label):
        self.page.get_by_role("button", name=label, exact=True).click()

    def tab(self, label):
        self.page.get_by_role("tab", name=label, exact=True).click()

    def more(self):
        self.page.locator("#more > summary").click()

    def shows(self, text):
        expect(self.caption).to_contain_text(text)

    def has(self, **values):
        """Wait until all gestures are answered, and the controls have these values."""
        self.page.wait_for_function(
            "(wanted) => !sepcore.lab.working && Object.entries(wanted)"
            ".every(([name, value]) => sepcore.lab.controls[name]?.value === value)",
            arg=values,
        )

    def mean_sdr(self):
        return float(self.page.locator("sep-scores tr.mean td").first.inner_text().replace("−", "-"))

    def upload(self, file, kind=None):
        self.pick("origin", "Upload")
        self.page.locator("sep-mixture-input[origin=upload] input").set_input_files(file)
        if kind:
            self.page.wait_for_function("(name) => sepcore.lab.result.subject === name", arg=file["name"])
            self.pick("kind", kind)
            self.has()

    def save(self, locator):
        with self.page.expect_download() as download:
            locator.click()
        return download.value

    def mark(self):
        return self.page.evaluate("heard.blocks.length")

    def listen(self, seconds, since=None):
        """Let the audio clock run on, and return the rate and the output since a mark, or else just that."""
        self.page.wait_for_function("heard.rate")
        rate, start = self.page.evaluate("heard.rate"), self.mark()
        self.page.wait_for_function(
            "(count) => heard.blocks.length > count", arg=start + seconds * rate / 128
        )
        encoded = self.page.evaluate(_READ_HEARD, start if since is None else since)
        return rate, np.frombuffer(base64.b64decode(encoded), np.float32)

    def seek(self, seconds):
        """Click the overview there."""
        row, total = (
            self.page.locator(".overview .turns").first,
            self.page.evaluate("sepcore.lab.result.total"),
        )
        row.click(position={"x": seconds / total * row.bounding_box()["width"], "y": 10})

    def plays_past(self, seconds):
        self.page.wait_for_function("(seconds) => sepcore.playback.position > seconds", arg=seconds)

    def settle(self):
        """Wait until the chosen track has faded in, and the tap has caught up with it."""
        self.page.wait_for_function(
            "heard.rate && !sepcore.lab.working && sepcore.playback.voice?.clips === sepcore.playback.clips"
        )
        self.listen(0.25)
