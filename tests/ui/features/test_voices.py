"""A visitor's own voices."""

import json

import numpy as np
import pytest

import sepcore
from scripts.serving import Visitor
from tests.ui.helpers import (
    DATA,
    RATE,
    mean_scores,
    speech,
    train,
)


@pytest.mark.parametrize(
    ("audio", "cause"), [(np.zeros(10 * RATE), "silent"), (speech("june", 2), "too little")]
)
def test_training_says_what_is_wrong(visitor, audio, cause):
    assert cause in visitor.job("train", name="x", clips=[visitor.upload(audio, RATE)["id"]])[-1]["error"]


def test_a_downloaded_voice_can_be_mixed_and_scored_in_another_browser(visitor, client, tmp_path):
    first, second = train(visitor, "allison", "Ada"), train(visitor, "nsh", "Bo")
    assert "s of sound" in first["advice"][0] and first["seconds"] < 10
    answer = visitor.change(origin="mix", first=first["id"], second=second["id"])
    assert answer["result"]["names"] == ["Ada", "Bo"] and mean_scores(answer)["gain"] > 3

    other = Visitor(client)
    for voice in visitor.voices:
        (tmp_path / "saved.npz").write_bytes(saved := visitor.post("voice", **voice).content)
        assert sepcore.sources.file.read_source(tmp_path / "saved.npz").name == voice["name"]
        loaded = other.send(saved, "saved.npz", "voice").json()
        other.voices.append({key: loaded[key] for key in ("id", "name", "kept")})
        assert other.send(other.download(loaded["keptDownload"]), "kept.wav").json()["id"] == loaded["kept"]
    again = other.change(origin="mix", first=other.voices[0]["id"], second=other.voices[1]["id"])
    assert again["result"]["scores"] == answer["result"]["scores"]


def test_a_voice_of_library_version_1_is_known_by_its_ids_and_mixes(visitor):
    folder = DATA / "voice-library-1"
    record = json.loads((folder / "record.json").read_text("utf-8"))
    assert (
        visitor.send((folder / record["file"]).read_bytes(), "voice.npz", "voice").json()["id"]
        == record["id"]
    )
    assert visitor.send((folder / record["keptFile"]).read_bytes(), "kept.wav").json()["id"] == record["kept"]
    visitor.voices.append({key: record[key] for key in ("id", "name", "kept")})
    answer = visitor.change(origin="mix", first=record["id"])
    assert answer["result"]["names"] == ["Ada", "Nickolay"] and mean_scores(answer)["gain"] > 2

    answer = visitor.change(third="june", model="neural", size=50)
    assert answer["differences"][0].startswith("Linear-VQ stands in for Neural. With trained sources")
    assert "each uses its largest" in answer["differences"][1]
