"""What a shared server promises: privacy, deletion, bounds, and checked input."""

import asyncio
import threading
import time
from concurrent.futures import ThreadPoolExecutor, wait
from dataclasses import replace
from itertools import islice
from unittest.mock import Mock

import numpy as np
import pytest

from scripts.serving import Visitor, wav_bytes
from sepcore.audio import Limits
from sepcore.pipeline import Job
from sepcore.ui.page import launching as server
from sepcore.ui.runtime.cache import Cache
from sepcore.ui.runtime.queues import Queue
from sepcore.ui.runtime.quotas import HOSTED, LOCAL
from sepcore.ui.server import routes
from sepcore.ui.server.packets import unpack
from sepcore.ui.state import options
from sepcore.ui.state.state import Setup
from tests.ui.helpers import RATE, lab_client, speech, upload
from tests.ui.server.test_sharing import on


@pytest.fixture
def client(tmp_path):
    with lab_client(tmp_path) as client:
        yield client


def stored_bytes(folder):
    return sum(path.stat().st_size for path in folder.rglob("*") if path.is_file())


def with_upload(client, voice="june", seconds=1):
    visitor = Visitor(client)
    upload = visitor.upload(speech(voice, seconds), RATE)
    visitor.change(origin="upload", file=upload, kind="woman-man", model="linear-vq", size=50)
    return visitor


def test_the_smaller_limits_apply_beyond_localhost(monkeypatch):
    monkeypatch.delenv("SEPCORE_HOSTED", raising=False)
    assert all(map(server.is_private, ("127.0.0.1", "localhost", "[::1]")))
    assert not any(map(server.is_private, ("0.0.0.0", "192.0.2.7", "lab.example")))
    monkeypatch.setenv("SEPCORE_HOSTED", "1")
    assert not server.is_private("127.0.0.1")
    assert f"{HOSTED.lifetime / 60:g} minutes" in HOSTED.privacy
    assert f"{LOCAL.lifetime / 3600:g} hours" in LOCAL.privacy


def test_another_visitor_gets_nothing_even_with_the_id(client):
    owner, other = with_upload(client), Visitor(client)
    other.state = owner.state
    routes = ("show", "inside", "codeword", "jobs/remix", "jobs/export", "jobs/stems", "jobs/sweep/size")
    assert {other.ask(route).status_code for route in routes} == {410}
    file_id = owner.state["upload"]
    assert other.post("jobs/train", name="x", clips=[file_id]).status_code == 410
    assert client.get(f"/lab/files/{file_id}").status_code == 410
    other.post("forget", ids=[file_id])
    assert owner.change()["result"]


def test_visitors_at_once_each_get_their_own_audio(client):
    def visit(voice):
        visitor = with_upload(client, voice)
        for mask in ("binary", "continuous"):
            played = visitor.sounds(visitor.change(filter=mask)["result"])[1:].sum(axis=0)
            assert np.corrcoef(played, speech(voice, 1))[0, 1] > 0.999

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(visit, ("june", "carlo", "nsh", "ivr")))


def test_deleting_an_upload_deletes_what_was_made_from_it(client, tmp_path):
    visitor = with_upload(client)
    [offer, _] = visitor.job("stems")[-1]["result"]["files"]
    assert stored_bytes(tmp_path) > 0
    visitor.post("forget", ids=[visitor.state["upload"]])
    assert stored_bytes(tmp_path) == 0
    assert client.get(f"/lab/files/{offer['ticket']}").status_code == 410


@pytest.mark.parametrize("blocks_before", [0, 1], ids=["while it is read", "after the last read"])
def test_a_job_whose_upload_is_deleted_ends_with_an_error_and_leaves_nothing(
    client, tmp_path, monkeypatch, blocks_before
):
    visitor, separate = with_upload(client), Job.blocks
    file_id = visitor.state["upload"]

    def deleting(*arguments, **named):
        blocks = separate(*arguments, **named)
        yield from islice(blocks, blocks_before)
        visitor.post("forget", ids=[file_id])
        assert list(client.routes.lab.store.folder.iterdir()) == []
        yield from blocks

    monkeypatch.setattr(Job, "blocks", deleting)
    assert "no longer on the server" in visitor.job("stems")[-1]["error"]
    assert stored_bytes(tmp_path) == 0


def test_sending_a_file_again_does_not_disturb_its_reader(client):
    visitor, content = Visitor(client), wav_bytes(audio := speech("june", 1), RATE)
    file_id = visitor.send(content, "take.wav").json()["id"]
    with client.routes.lab.store.get(visitor.headers["X-Visitor"], file_id).recording() as recording:
        assert visitor.send(content, "again.wav").json()["id"] == file_id
        np.testing.assert_allclose(recording[:, :][0], audio, atol=1e-7)
    assert len(list(client.routes.lab.store.folder.iterdir())) == 1


def test_unused_files_expire_and_an_idle_tab_recovers(client, tmp_path):
    visitor, content = Visitor(client), wav_bytes(speech("june", 1), RATE)
    upload = visitor.send(content, "take.wav").json() | {"name": "take.wav"}
    key = visitor.change(origin="upload", file=upload)["result"]["key"]
    client.routes.lab.expire(time.monotonic() + HOSTED.lifetime - 60)
    assert stored_bytes(tmp_path) > 0
    client.routes.lab.expire(time.monotonic() + HOSTED.lifetime)
    assert stored_bytes(tmp_path) == 0
    assert visitor.ask("show").json()["missing"] == upload["id"]
    visitor.send(content, "take.wav")
    assert visitor.change()["result"]["key"] == key


def test_disk_is_bounded(tmp_path):
    with lab_client(tmp_path, replace(HOSTED, disk=1_000_000)) as client:
        visitor = Visitor(client)
        for seed in range(12):
            upload = visitor.upload(np.random.default_rng(seed).uniform(-1, 1, 4 * RATE), RATE)
        assert 0 < stored_bytes(tmp_path) <= 1_000_000
        visitor.change(origin="upload", file=upload, kind="woman-man")
        assert "this server's limit" in visitor.job("stems")[-1]["error"]


def test_the_cache_keeps_to_its_budget_and_shares_a_run():
    cache = Cache(1_000_000, 60)

    def get(key, owner=""):
        return cache.get(owner, key, lambda: {"deep": [np.zeros(300_000, np.uint8)[:5]]})

    for key in "abcde":
        get(key)
    assert sum(cache.contains("", key) for key in "abcde") == 3
    cache.drop("")
    assert get("b", "someone") is not get("b")
    with ThreadPoolExecutor(8) as pool:
        assert len({id(value) for value in pool.map(get, "z" * 32)}) == 1
    cache.expire(time.monotonic() + 60)
    assert not cache.contains("", "z")


def test_a_series_keeps_the_two_values_that_were_last_used():
    cache = Cache(1_000_000, 60)
    cache.get("", "other", object, series="another slider")
    for key in "abac":
        cache.get("", key, object, series="slider")
    assert [key for key in ("other", *"abc") if cache.contains("", key)] == ["other", "a", "c"]


def test_slow_work_outlasts_a_flood_of_quick_work_until_it_is_long_unused(monkeypatch):
    cache, clock = Cache(1_000_000, 1e9), [0.0]
    monkeypatch.setattr("sepcore.ui.runtime.cache.time", Mock(monotonic=lambda: clock[0]))
    cache.put("", "model", bytes(100_000), seconds=0.2)

    def flood(seconds_apart):
        for _ in range(50):
            clock[0] += seconds_apart
            cache.put("", clock[0], bytes(100_000), seconds=0.002)

    flood(0.1)
    assert cache.contains("", "model")
    clock[0] += 1000
    flood(0.1)
    assert not cache.contains("", "model")


def test_estimates_give_way_to_gestures(client, monkeypatch):
    monkeypatch.setattr(routes, "_ESTIMATE_WAIT_SECONDS", 0)
    visitor, release = with_upload(client), threading.Event()
    busy = [
        on(f"{n}", client.routes.gestures.submit, f"other {n}", release.wait) for n in range(routes.WORKERS)
    ]
    refused = visitor.ask("estimate")
    release.set()
    wait(busy)
    assert refused.status_code == 503
    monkeypatch.undo()
    assert visitor.ask("estimate").is_success


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"not audio at all", "'a é.wav'"),
        (wav_bytes(np.zeros(3 * 8000), 8000), "limit of 2 s"),
        (bytes(400_000), "limit of 0.2 MB"),
        (iter([bytes(100_000)] * 4), "limit of 0.2 MB"),
    ],
    ids=["text", "too long", "too large", "too large, of no stated length"],
)
def test_a_bad_upload_is_refused_by_cause_and_leaves_nothing(tmp_path, content, cause):
    with lab_client(tmp_path, replace(HOSTED, limits=Limits(seconds=2, bytes=200_000))) as client:
        response = Visitor(client).send(content, "a é.wav")
    assert response.status_code == 400 and cause in response.json()["error"]
    assert stored_bytes(tmp_path) == 0


def test_no_value_from_a_browser_causes_more_than_a_refusal(client, tmp_path):
    visitor = Visitor(client)
    path = str(tmp_path / "voice.npz")
    for value in (path, {"id": path, "name": "x"}, [[]], "nan", 10**400):
        for name in (
            *Setup.model_fields,
            *options.keys(),
            "method",
            "powers",
            "lesson",
            "settings",
            "__class__",
        ):
            answer, _ = unpack(visitor.ask("show", gestures=[[name, value]]).raise_for_status().content)
            refused = answer["notice"] and answer["notice"]["kind"] == "error"
            assert (refused and answer["result"]) or value == 10**400, (name, value)
    for body in (b"", b"[1]", b"\xff", b'{"state": 3}'):
        assert client.post("/lab/show", content=body, headers=visitor.headers).status_code == 400
    assert client.post("/lab/show", json={"state": {}}).status_code == 400
    assert visitor.ask("codeword", source=9).status_code == 400
    assert visitor.change(model="oracle", filter="anisotropic", kappa=1e9)["controls"]["kappa"]["value"] == 20


def test_a_full_queue_says_so_and_long_jobs_leave_sliders_alone(client):
    visitor, release = with_upload(client), threading.Event()
    try:
        for number in range(8):
            on(f"network {number}", client.routes.long_jobs.submit, f"other {number}", release.wait)
        assert visitor.job("stems")[-1]["result"]  # a short recording does not wait behind them
        upload(visitor, np.tile(speech("june", 8), 4), kind="speech-noise")
        response = visitor.ask("jobs/stems")
        assert response.status_code == 503 and "busy" in response.json()["error"]
        assert visitor.change(filter="binary")["result"]
    finally:
        release.set()


def test_hanging_up_cancels_a_job():
    stopped = threading.Event()

    def endless(report):
        try:
            while not stopped.wait(0.005):
                report(progress=0)
        finally:
            stopped.set()

    async def hang_up():
        lines = Queue("test", threads=1, capacity=1, per_visitor=1).stream("visitor", endless)
        await anext(lines), await anext(lines)
        await lines.aclose()
        assert await asyncio.to_thread(stopped.wait, 30)

    asyncio.run(hang_up())
