"""The public endpoint's files. test_launching.py calls it through Gradio."""

import asyncio
import threading
import time
from dataclasses import replace
from pathlib import Path

import pytest
from starlette.responses import Response
from starlette.testclient import TestClient

from sepcore.errors import SepcoreError
from sepcore.ui import HOSTED
from sepcore.ui.runtime.sharing import Busy
from sepcore.ui.server.api import Api
from sepcore.ui.server.guard import Guard


@pytest.fixture
def api(tmp_path):
    return Api(tmp_path, replace(HOSTED, disk=3_000_000))


def caller(api, address="192.0.2.1"):
    return TestClient(Guard(Response(), api.quotas, api), client=(address, 1))


def upload(client, content=b"sound", name="take.wav"):
    [path] = client.post("/gradio_api/upload", files={"files": (name, content)}).raise_for_status().json()
    return path


def copy(folder, upload, progress):
    (folder / "1-stem.wav").write_bytes(upload.read_bytes())
    return [folder / "1-stem.wav"], []


def files(api):
    return [path for path in api.store.folder.rglob("*") if path.is_file()]


def test_an_upload_goes_when_its_call_ends_and_the_stems_when_they_expire(api):
    client = caller(api)
    first, second = upload(client), upload(client)
    assert client.get(f"/gradio_api/file={first}").status_code == 400
    [stem], _ = asyncio.run(api.call(copy, first))
    assert set(files(api)) == {stem, Path(second)}
    assert client.get(f"/gradio_api/file={stem}").status_code == 200
    with pytest.raises(SepcoreError, match="serves one call"):
        asyncio.run(api.call(copy, first))
    api.store.expire(time.monotonic() + HOSTED.lifetime)
    assert list(api.store.folder.iterdir()) == []


def test_a_failed_call_leaves_nothing(api):
    def failing(folder, upload, progress):
        copy(folder, upload, progress)
        raise SepcoreError("Not audio.")

    with pytest.raises(SepcoreError, match="Not audio"):
        asyncio.run(api.call(failing, upload(caller(api))))
    assert list(api.store.folder.iterdir()) == []


def test_uploads_that_no_call_follows_shut_out_nobody(api):
    careless, other = caller(api), caller(api, "192.0.2.2")
    [stem], _ = asyncio.run(api.call(copy, upload(careless)))
    waiting = upload(other)
    for _ in range(20):
        upload(careless, bytes(500_000), "notes.txt")
    assert sum(path.stat().st_size for path in files(api)) <= api.quotas.disk
    assert stem.exists() and asyncio.run(api.call(copy, waiting))
    assert asyncio.run(api.call(copy, upload(careless)))


def test_one_network_cannot_fill_the_queue_of_calls(api):
    paths = [upload(caller(api)) for _ in range(12)] + [upload(caller(api, "192.0.2.2"))]
    release = threading.Event()

    async def crowd():
        calls = [
            asyncio.create_task(api.call(lambda *_, **__: release.wait() and ([], []), path))
            for path in paths
        ]
        await asyncio.sleep(0)
        release.set()
        return await asyncio.gather(*calls, return_exceptions=True)

    refused = [number for number, outcome in enumerate(asyncio.run(crowd())) if isinstance(outcome, Busy)]
    assert refused == [9, 10, 11]
    assert files(api) == []


def test_a_name_stays_a_name_and_a_path_is_refused(api):
    path = Path(upload(caller(api), name="../é <1>.wav"))
    assert files(api) == [path] and path.name == "_é _1_.wav"
    for other in (api.store.folder.parent / "take.wav", path.parent / "..", path.parent / "a\0", None):
        with pytest.raises(SepcoreError):
            api.check_upload(other and str(other))


@pytest.mark.parametrize(
    "body",
    [
        {"content": b"plain"},
        {"content": b"plain", "headers": {"Content-Type": "multipart/form-data; boundary=a"}},
        {"files": {"other": b"sound"}},
        {"files": [("files", b"one"), ("files", b"two")]},
    ],
)
def test_a_malformed_upload_is_refused(api, body):
    response = caller(api).post("/gradio_api/upload", **body)
    assert response.status_code == 400 and "one file" in response.json()["error"] and files(api) == []
