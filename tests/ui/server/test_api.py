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
from sepcore.ui.server.api import ApiFolder
from sepcore.ui.server.guard import Guard


@pytest.fixture
def folder(tmp_path):
    return ApiFolder(tmp_path, replace(HOSTED, disk=3_000_000))


def caller(folder, address="192.0.2.1"):
    return TestClient(Guard(Response(), folder.quotas, folder), client=(address, 1))


def upload(client, content=b"sound", name="take.wav"):
    [path] = client.post("/gradio_api/upload", files={"files": (name, content)}).raise_for_status().json()
    return path


def copy(folder, upload):
    (folder / "1-stem.wav").write_bytes(upload.read_bytes())
    return [folder / "1-stem.wav"]


def files(folder):
    return [path for path in folder.path.rglob("*") if path.is_file()]


def test_an_upload_goes_when_its_call_ends_and_the_stems_when_they_expire(folder):
    client = caller(folder)
    first, second = upload(client), upload(client)
    assert client.get(f"/gradio_api/file={first}").status_code == 400
    [stem] = asyncio.run(folder.call(copy, first))
    assert set(files(folder)) == {stem, Path(second)}
    assert client.get(f"/gradio_api/file={stem}").status_code == 200
    with pytest.raises(SepcoreError, match="serves one call"):
        asyncio.run(folder.call(copy, first))
    folder.expire(time.monotonic() + HOSTED.lifetime)
    assert list(folder.path.iterdir()) == []


def test_a_failed_call_leaves_nothing(folder):
    def failing(folder, upload):
        copy(folder, upload)
        raise SepcoreError("Not audio.")

    with pytest.raises(SepcoreError, match="Not audio"):
        asyncio.run(folder.call(failing, upload(caller(folder))))
    assert list(folder.path.iterdir()) == []


def test_uploads_that_no_call_follows_shut_out_nobody(folder):
    careless, other = caller(folder), caller(folder, "192.0.2.2")
    [stem] = asyncio.run(folder.call(copy, upload(careless)))
    waiting = upload(other)
    for _ in range(20):
        upload(careless, bytes(500_000), "notes.txt")
    assert sum(path.stat().st_size for path in files(folder)) <= folder.quotas.disk
    assert stem.exists() and asyncio.run(folder.call(copy, waiting))
    assert asyncio.run(folder.call(copy, upload(careless)))


def test_one_network_cannot_fill_the_queue_of_calls(folder):
    paths = [upload(caller(folder)) for _ in range(12)] + [upload(caller(folder, "192.0.2.2"))]
    release = threading.Event()

    async def crowd():
        calls = [asyncio.create_task(folder.call(lambda *_: release.wait(), path)) for path in paths]
        await asyncio.sleep(0)
        release.set()
        return await asyncio.gather(*calls, return_exceptions=True)

    refused = [number for number, outcome in enumerate(asyncio.run(crowd())) if isinstance(outcome, Busy)]
    assert refused == [9, 10, 11]
    assert files(folder) == []


def test_a_name_stays_a_name_and_a_path_is_refused(folder):
    path = Path(upload(caller(folder), name="../é <1>.wav"))
    assert files(folder) == [path] and path.name == "_é _1_.wav"
    for other in (folder.path.parent / "take.wav", path.parent / "..", path.parent / "a\0", None):
        with pytest.raises(SepcoreError):
            folder.check_upload(other and str(other))


@pytest.mark.parametrize(
    "body",
    [
        {"content": b"plain"},
        {"content": b"plain", "headers": {"Content-Type": "multipart/form-data; boundary=a"}},
        {"files": {"other": b"sound"}},
        {"files": [("files", b"one"), ("files", b"two")]},
    ],
)
def test_a_malformed_upload_is_refused(folder, body):
    response = caller(folder).post("/gradio_api/upload", **body)
    assert response.status_code == 400 and "one file" in response.json()["error"] and files(folder) == []
