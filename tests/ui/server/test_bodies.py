"""Requests that stall, trickle, or hold what JSON cannot."""

import asyncio
from dataclasses import replace

import httpx
import pytest

from scripts.serving import Visitor, wav_bytes
from sepcore.errors import SepcoreError
from sepcore.ui import HOSTED
from sepcore.ui.server.bodies import SLOWEST_BYTES_PER_SECOND, with_stall_timeout
from tests.ui.helpers import RATE, lab_client, speech

PART = b'--a\r\nContent-Disposition: form-data; name="files"; filename="take.wav"\r\n\r\n'


@pytest.mark.parametrize("route", ["/lab/upload/audio", "/gradio_api/upload"])
def test_stalled_uploads_are_dropped_and_free_their_places(tmp_path, route):
    async def stalling():
        yield PART
        await asyncio.Event().wait()

    async def crowd(app):
        async with httpx.AsyncClient(transport=httpx.ASGITransport(app), base_url="http://lab.test") as http:
            form = {"Content-Type": "multipart/form-data; boundary=a"}
            posts = [
                http.post(route, content=stalling(), headers=form | Visitor(http).headers) for _ in range(40)
            ]
            return await asyncio.gather(*posts)

    with lab_client(tmp_path, replace(HOSTED, stall=0.2)) as client:
        refusals = [response.json()["error"] for response in asyncio.run(crowd(client.app))]
        assert "stalled for 0.2 s" in refusals[0] and all(
            "stalled" in text or "busy" in text for text in refusals
        )
        assert [path for path in tmp_path.rglob("*") if path.is_file()] == []
        take = wav_bytes(speech("june", 1), RATE)
        assert Visitor(client).send(take, "take.wav").status_code == 200
        assert client.post("/gradio_api/upload", files={"files": take}).status_code == 200


def chunks_read(chunks):
    """How many of these (seconds of waiting, bytes) are read, on a clock that the test moves."""

    async def read():
        loop, now, count = asyncio.get_running_loop(), 0, 0
        loop.time = lambda: now

        async def receive():
            nonlocal now
            wait, size = chunks[count]
            now += wait
            for _ in range(3):
                await asyncio.sleep(0)
            return {"type": "http.request", "body": bytes(size), "more_body": size > 0}

        timed = with_stall_timeout(receive, 30)
        try:
            while count < len(chunks):
                await timed()
                count += 1
        except SepcoreError:
            pass
        return count

    return asyncio.run(read())


def test_a_slow_upload_goes_on_and_a_trickle_does_not():
    assert chunks_read([(20, 20 * SLOWEST_BYTES_PER_SECOND)] * 100) == 100
    assert chunks_read([(7, 1)] * 100) == 4
    assert chunks_read([(0, 10_000_000), (31, 1)]) == 1


def test_a_long_job_is_not_taken_for_a_stall():
    assert chunks_read([(1, 100), (1, 0), (3600, 0)]) == 3


@pytest.mark.parametrize(
    "value", ["NaN", "-Infinity", "1e999", r'"\ud800"', "[" * 100_000], ids=lambda text: text[:9]
)
@pytest.mark.parametrize("route", ["/lab/show", "/lab/jobs/export", "/gradio_api/queue/join"])
def test_what_json_cannot_hold_is_refused(tmp_path, route, value):
    with lab_client(tmp_path) as client:
        response = client.post(route, content=f'{{"data": [{value}]}}', headers=Visitor(client).headers)
    assert response.status_code == 400 and "not valid JSON" in response.json()["error"]
