"""The server as a whole, and its public endpoint, on a computer where a proxy is set."""

import json
import socket
import sys
import time
import urllib.request
from pathlib import Path

import httpx
import numpy as np
import pytest
import soundfile
from gradio_client import Client, handle_file
from gradio_client.exceptions import AppError

from scripts.serving import serve, wav_bytes
from sepcore.ui.page import launching
from tests.ui.helpers import RATE, matroska, two_talkers

pytestmark = pytest.mark.xdist_group("launching")

LAUNCH = """
from dataclasses import replace
from sepcore.ui import LOCAL, launch
launch(terms=replace(LOCAL, privacy="The school keeps your audio."))
"""


@pytest.fixture(scope="module")
def proxy():
    """A port that refuses every connection."""
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        yield f"127.0.0.1:{closed.getsockname()[1]}"


@pytest.fixture(scope="module")
def server(proxy):
    proxies = {"HTTP_PROXY": f"http://{proxy}", "ALL_PROXY": f"socks5://{proxy}", "NO_PROXY": ""}
    proxies |= {name.lower(): value for name, value in proxies.items()}
    with serve([sys.executable, "-c", LAUNCH], env=proxies | {"SEPCORE_HOSTED": "0"}) as server:
        yield server


@pytest.fixture
def client(server, tmp_path):
    client = Client(server.address, verbose=False, download_files=tmp_path, analytics_enabled=False)
    yield client
    client.close()


def stored(server, name):
    return list(server.folder.rglob(name))


def test_the_hosts_own_terms_apply(server):
    assert "The school keeps your audio." in httpx.get(server.address).text


def test_it_starts_behind_a_proxy_and_answers_only_its_own_page(server):
    for route in ("", "config", "theme.css", "gradio_api/info"):
        assert httpx.get(server.address + route, headers={"Origin": server.address[:-1]}).status_code == 200
        for headers in ({"Host": "other.test"}, {"Origin": "http://other.test"}):
            assert httpx.get(server.address + route, headers=headers).status_code == 403


@pytest.mark.parametrize("before", [None, "school.test"])
def test_the_proxy_is_back_for_what_runs_after_the_start(monkeypatch, before):
    monkeypatch.setenv("no_proxy", before or "")
    if before is None:
        monkeypatch.delenv("no_proxy")
    with launching._without_proxy():
        assert urllib.request.getproxies()["no"] == "*"
    assert launching.os.environ.get("no_proxy") == before


def test_the_one_endpoint_separates(server, client, tmp_path):
    listed = client.view_api(all_endpoints=True, print_info=False, return_format="dict")
    assert (list(listed["named_endpoints"]), listed["unnamed_endpoints"]) == (["/separate"], {})
    truth = two_talkers(2)
    soundfile.write(tmp_path / "talk.wav", truth.sum(axis=0), RATE, "FLOAT")
    audio = handle_file(tmp_path / "talk.wav")
    paths = client.predict(audio, ["allison", "nsh"], model="linear-vq", api_name="/separate")
    stems = np.stack([soundfile.read(path)[0] for path in paths])
    assert paths[1].endswith("2-nsh.wav") and np.corrcoef(stems[1], truth[1])[0, 1] > 0.8
    assert stems[1].std() == pytest.approx(truth[1].std(), rel=0.3)
    assert len(stored(server, "2-nsh.wav")) == 1 and not stored(server, "talk.wav")


def events(server, audio, name, *values):
    """What a caller without Gradio's client is sent."""
    with httpx.Client(base_url=f"{server.address}gradio_api/", timeout=240) as http:
        [path] = http.post("upload", files={"files": (name, audio)}).json()
        data = [{"path": path, "meta": {"_type": "gradio.FileData"}}, *values]
        http.post("queue/join", json={"data": data, "fn_index": 0, "session_hash": name}).raise_for_status()
        lines = http.get("queue/data", params={"session_hash": name}).text.splitlines()
    return {(event := json.loads(line.removeprefix("data: ")))["msg"]: event for line in lines if line}


def test_a_caller_chooses_the_track_and_the_format_and_is_told_of_a_gain(server):
    first, second = two_talkers(1)
    loud = second * 4 / np.abs(second).max()
    values = ["allison", "nsh"], "linear-vq", None, None, None, "flac", 2, None, None
    sent = events(server, matroska([first, loud]), "video.mkv", *values)
    [stems] = sent["process_completed"]["output"]["data"]
    assert [stem["orig_name"] for stem in stems] == ["1-allison.flac", "2-nsh.flac"]
    assert np.corrcoef(sum(soundfile.read(stem["path"])[0] for stem in stems), loud)[0, 1] > 0.9999
    assert "lowered by" in sent["log"]["log"]


def test_a_conversation_has_its_turns_only_if_people_or_turns_are_given(server, client, tmp_path):
    soundfile.write(tmp_path / "chat.wav", two_talkers(2).ravel(), RATE)
    (tmp_path / "labels.txt").write_text("0\t2\tAnn\n2\t4\tBo\n")

    def files(**call):
        paths = client.predict(handle_file(tmp_path / "chat.wav"), **call, api_name="/separate")
        return {Path(path).name: Path(path) for path in paths}

    made = files(people=2, turns=handle_file(tmp_path / "labels.txt"))
    assert list(made) == ["1-Ann.wav", "2-Bo.wav", "turns.rttm", "turns.txt"]
    assert made["turns.rttm"].read_text().startswith("SPEAKER chat ") and not stored(server, "labels.txt")
    assert list(files(sources=["speech", "speech"])) == ["1-speech.wav", "2-speech.wav"]
    for call, cause in [
        ({"people": 0}, "from 1 to 6"),
        ({"people": "auto", "turns": str(tmp_path / "labels.txt")}, "opens no other path"),
        ({"people": "auto", "format": "ogg"}, "Unknown format"),
    ]:
        with pytest.raises(AppError, match=cause):
            files(**call)
    assert not stored(server, "chat.wav")


def test_a_caller_supplies_no_code_and_a_refused_call_leaves_nothing(server, client, tmp_path):
    code = tmp_path / "plugin.py"
    code.write_text(f"open({str(tmp_path / 'ran')!r}, 'w')")
    pair = ["allison", "nsh"]
    for call, cause in [
        ({"sources": [str(code), "nsh"]}, "Unknown source|not valid"),
        ({"sources": pair, "model": "plugin.py"}, "Unknown model"),
        ({"sources": pair, "filter": "os:getcwd"}, "Unknown filter"),
        ({"sources": pair}, "'plugin.py'"),
    ]:
        with pytest.raises(AppError, match=cause):
            client.predict(handle_file(code), **call, api_name="/separate")
        assert not stored(server, "plugin.py")
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize("route", ["queue/join", "call/separate", "call/v2/separate", "cancel", "reset"])
def test_no_malformed_call_is_a_server_error(server, route):
    bodies = [b"", b"[]", b"3", b"{}", b'{"data": 3}', b'{"data": [NaN]}', b'{"fn_index": 1e999}']
    bodies += [b'{"data": [], "fn_index": %d}' % index for index in (-1, 9999)]
    bodies += [b'{"session_hash": "a", "fn_index": 9999, "event_id": "a"}', b'{"data": ["\\ud800"]}']
    with httpx.Client(base_url=server.address, headers={"Content-Type": "application/json"}) as client:
        statuses = {body: client.post(f"/gradio_api/{route}", content=body).status_code for body in bodies}
    assert {body: status for body, status in statuses.items() if status >= 500} == {}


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


def test_a_call_whose_caller_has_gone_is_cancelled_and_leaves_nothing(server):
    audio = wav_bytes(np.tile(two_talkers(30).sum(axis=0), 20), RATE)
    with httpx.Client(base_url=f"{server.address}gradio_api/", timeout=240) as http:
        [path] = http.post("upload", files={"files": ("gone.wav", audio)}).json()
        data = [{"path": path, "meta": {"_type": "gradio.FileData"}}, ["june", "carlo"], "linear-vq"]
        call = {"data": data + [None] * 7, "fn_index": 0, "session_hash": "gone"}
        http.post("queue/join", json=call).raise_for_status()
        with http.stream("GET", "queue/data", params={"session_hash": "gone"}) as events:
            next(line for line in events.iter_lines() if "process_starts" in line)
    while Path(path).exists():
        time.sleep(0.1)
    assert not stored(server, "*june*")
