"""Live audio through the page's routes."""

import io
import time
from dataclasses import replace

import numpy as np
import pytest
from PIL import Image

from scripts.serving import Visitor
from sepcore import Stream
from sepcore.ui.runtime.quotas import HOSTED
from sepcore.ui.runtime.seats import IDLE_SECONDS
from sepcore.ui.server.packets import unpack
from sepcore.ui.state.scenes import SCENES
from tests.ui.helpers import RATE, lab_client, speak, train, two_talkers

SMALL = {"origin": "live", "scene": "over-man", "model": "linear-vq", "size": 50}


def sound_of(answers):
    return np.frombuffer(b"".join(files.get("sound", b"") for _, files in answers), "<i2") / 32768


@pytest.mark.parametrize("scene", sorted(SCENES.keys() - {"known"}))
def test_every_scene_runs_and_its_take_opens_with_the_same_stems(visitor, scene):
    answer = visitor.change(origin="live", scene=scene)
    result = answer["result"]
    assert answer["notice"] is None and result["title"].startswith("Neural") and not result["tracks"]
    assert "oracle" not in [name for _, name in answer["controls"]["model"]["choices"]]
    assert Visitor(visitor.client).change(link=answer["link"])["result"] == result
    for name in result["live"]["played"]:
        assert unpack(visitor.post("live/sound", name=name).content)[1]["sound"].startswith(b"RIFF")
    *_, (message, files) = speak(visitor, two_talkers(0.8)[: SCENES[scene].parts], pieces=1)
    assert len(files) == 3 and bool(message["scores"]) == (SCENES[scene].parts == 2)
    file = visitor.upload(two_talkers(1).sum(axis=0), RATE)
    assert (
        visitor.change(origin="record", file=file, **result["live"]["take"])["result"]["ids"] == result["ids"]
    )


def test_the_sound_pictures_and_scores_are_those_of_a_stream(visitor):
    visitor.change(**SMALL)
    parts = np.rint(two_talkers(2) * 32768) / 32768
    answers = speak(visitor, parts, pieces=25, at=1000, gains=[0, 1])
    stems = Stream(RATE, ["speech", "nsh"], model="linear-vq", size=50).feed(parts.sum(axis=0))
    np.testing.assert_allclose(sound_of(answers)[2000:], stems[1, 2000:], atol=1e-4)
    lengths = [len(files.get("sound", b"")) // 2 for _, files in answers]
    assert [message["at"] for message, _ in answers] == list(1000 + np.cumsum([0, *lengths[:-1]]))
    widths = [Image.open(io.BytesIO(files["1.bmp"])).width for _, files in answers if files]
    assert sum(widths) * 256 == stems.shape[1]
    scores = [message["scores"] for message, _ in answers if message["scores"]]
    assert len(scores) == 3 and scores[-1]["summary"][0]["values"]["gain"] > 2
    assert not sound_of(speak(visitor, parts[:, :4000])).size


def test_a_change_of_method_or_a_skip_leaves_no_gap_and_no_click(visitor):
    visitor.change(**SMALL)
    tone = np.stack([0.2 * np.sin(2 * np.pi * 100 * np.arange(RATE) / RATE), np.zeros(RATE)])
    answers = speak(visitor, tone[:, :8040], gains=[1, 1], stop=False)
    visitor.change(model="neural")
    answers += speak(visitor, tone[:, 120:], at=50_000, gains=[1, 1])
    sound = sound_of(answers)
    assert len(sound) > 1.25 * RATE and np.abs(np.diff(sound)).max() < 0.02
    assert 0 <= answers[-1][0]["next"] - (50_000 + RATE - 120) < 0.13 * RATE


def test_trained_voices_run_live_and_strangers_are_told_why_not(visitor):
    assert "cannot tell two strangers apart" in visitor.change(origin="live", scene="known")["notice"]["text"]
    assert visitor.live(np.zeros((1, 10)), RATE, 0).status_code == 400
    you = train(visitor, "allison", "Me")["id"]
    answer = visitor.change(scene="over-man", you=you, model="oracle")
    assert "reads finished files" in answer["differences"][0] and "scene" not in answer["link"]
    assert answer["result"]["live"]["take"] == {"kind": "known", "first": you, "second": "nsh", "third": ""}
    assert speak(visitor, two_talkers(1), pieces=1)[0][0]["scores"]["rows"][0]["name"] == "Me"


def test_what_needs_a_recording_says_so(visitor):
    answer = visitor.change(**SMALL, pin=True)
    assert "finished recording" in answer["notice"]["text"]
    for route in ("inside", "estimate", "jobs/stems", "jobs/remix", "jobs/export", "jobs/sweep/size"):
        assert "finished recording" in visitor.ask(route).json()["error"]


def test_bad_requests_are_refused_plainly(visitor):
    refusals = [visitor.live(np.zeros((2, 10)), RATE, 0)]
    visitor.change(**SMALL)
    refusals += [
        visitor.live(np.zeros((1, 11)), RATE, 0),
        visitor.live(np.zeros((2, 2 * RATE)), RATE, 0),
        visitor.live(np.zeros((2, 10)), 10, 0),
        visitor.live(np.zeros((2, 10)), RATE, 0, gains=[float("nan"), 1]),
        visitor.client.post("/lab/live", content=b"\xff\xff", headers=visitor.headers),
        visitor.post("live/sound", name="../voices"),
    ]
    assert [each.status_code for each in refusals] == [400] * 7
    assert speak(visitor, np.zeros((2, 0)), pieces=1)[0][1] == {}


def test_a_server_seats_a_stated_number_and_still_answers_the_others(tmp_path):
    with lab_client(tmp_path, replace(HOSTED, live_visitors=2)) as client:
        first, second, third = (Visitor(client) for _ in range(3))
        for visitor in (first, second, third):
            visitor.change(**SMALL)

        def tries(visitor, name="tab"):
            return visitor.live(np.zeros((2, 10)), RATE, 0, name)

        assert tries(first).is_success and tries(second).is_success
        assert "as many live visitors as it takes" in tries(third).json()["error"]
        assert "another tab" in tries(first, "other").json()["error"]
        first.post("live/stop", name="other")
        assert tries(third).status_code == 503
        first.post("live/stop", name="tab")
        assert tries(third).is_success
        assert Visitor(client).change(origin="example")["result"]["scores"]
        client.routes.live.seats.expire(time.monotonic() + IDLE_SECONDS + 1)  # as when a tab is closed
        assert tries(first).is_success and tries(second).is_success
