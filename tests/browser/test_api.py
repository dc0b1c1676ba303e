"""The public endpoint, on the server that the browser tests share."""

import socket

import httpx
import numpy as np
import pytest
import soundfile
from gradio_client import Client, handle_file
from gradio_client.exceptions import AppError

from tests.ui.helpers import RATE, two_talkers


def test_the_one_endpoint_separates(server, tmp_path):
    client = Client(server.address, verbose=False, download_files=tmp_path, analytics_enabled=False)
    listed = client.view_api(all_endpoints=True, print_info=False, return_format="dict")
    assert (list(listed["named_endpoints"]), listed["unnamed_endpoints"]) == (["/separate"], {})
    truth = two_talkers(2)
    soundfile.write(tmp_path / "talk.wav", truth.sum(axis=0), RATE, "FLOAT")
    audio = handle_file(tmp_path / "talk.wav")
    paths = client.predict(audio, ["allison", "nsh"], model="linear-vq", api_name="/separate")
    stems = np.stack([soundfile.read(path)[0] for path in paths])
    assert paths[1].endswith("2-nsh.wav") and np.corrcoef(stems[1], truth[1])[0, 1] > 0.8
    assert np.abs(stems.sum(axis=0) - truth.sum(axis=0)).max() < 1e-5
    with pytest.raises(AppError, match="Unknown source"):
        client.predict(audio, [str(tmp_path / "talk.wav"), "nsh"], api_name="/separate")
    client.close()


def test_the_server_opens_no_path_or_address_for_a_caller(server, tmp_path):
    (tmp_path / "private.wav").write_bytes(b"private")
    with socket.create_server(("127.0.0.1", 0)) as mock, httpx.Client(base_url=server.address) as client:
        for place in (str(tmp_path / "private.wav"), f"http://127.0.0.1:{mock.getsockname()[1]}/a.wav"):
            file = {"path": place, "meta": {"_type": "gradio.FileData"}}
            body = {"data": [file, ["allison", "nsh"], None, "binary", None, None]}
            for response in (
                client.post("/gradio_api/call/separate", json=body),
                client.post("/gradio_api/call/v2/separate", json={"audio": file}),
                client.post("/gradio_api/queue/join", json=body),
                client.get(f"/gradio_api/file={place}"),
            ):
                assert response.status_code == 400 and "opens no other path" in response.json()["error"]
            assert "does not offer" in client.post("/gradio_api/run/separate", json=body).json()["error"]
        mock.setblocking(False)
        with pytest.raises(BlockingIOError):
            mock.accept()
