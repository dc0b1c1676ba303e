"""What a visitor takes away."""

import io
import json
import re
import shlex
import zipfile

import numpy as np
import pytest
import soundfile

from sepcore import cli
from sepcore.ui import replay
from tests.ui.helpers import (
    DATA,
    RATE,
    STROKE,
    read,
    speech,
    train,
    two_talkers,
    unpack_export,
    upload,
)


def test_the_excerpt_moves_and_the_whole_file_is_separated_in_each_channel(visitor):
    audio = np.stack([mixture := two_talkers(14).sum(axis=0), -mixture])
    answer = upload(visitor, audio, kind="woman-man", size=50, start=99)
    assert (answer["result"]["start"], answer["result"]["seconds"]) == (4, 10)
    [played] = visitor.sounds(answer["result"])[:1]
    assert np.corrcoef(played[:, 0], mixture[4 * RATE :])[0, 1] > 0.9999
    *reports, last = visitor.job("stems")
    assert reports[-1]["progress"] == 1
    assert [file["name"] for file in last["result"]["files"]] == ["take-1-Woman.wav", "take-2-Man.wav"]
    stems = [soundfile.read(io.BytesIO(visitor.download(file)))[0].T for file in last["result"]["files"]]
    left, right = (np.corrcoef(channel, two_talkers(14)[0])[0, 1] for channel in stems[0])
    assert left > 0.85 and right < -0.85


def _own_voices(visitor):
    ids = [train(visitor, voice, name)["id"] for voice, name in (("june", "-a'$b$ %c% 絆"), ("nsh", "=1&1"))]
    visitor.change(origin="mix", first=ids[0], second=ids[1], decoding="posterior-mean")


def _other_tool(visitor):
    truth = two_talkers(2)
    estimates = [visitor.upload(each, RATE, "R&D 5%.wav") for each in truth + 0.1 * truth[::-1]]
    upload(visitor, truth.sum(axis=0), kind="stems", estimates=estimates, consistent=True)


@pytest.mark.parametrize(
    "prepare",
    [
        lambda visitor: visitor.change(origin="mix", snr_db=20, published=True, size=100, filter="binary"),
        lambda visitor: visitor.change(
            model="oracle", filter="anisotropic", kappa=3.3, monotone=True, power_error_db=2
        ),
        lambda visitor: visitor.change(size=50, painting=[STROKE]),
        _own_voices,
        _other_tool,
    ],
    ids=["published", "anisotropic", "painted", "own voices", "another tool"],
)
def test_the_exported_command_reproduces_the_stems(visitor, prepare, tmp_path, monkeypatch):
    prepare(visitor)
    record = unpack_export(visitor, tmp_path)
    assert ("Windows:" in (tmp_path / "README.txt").read_text("utf-8")) == (prepare is _own_voices)
    words = shlex.split(f"{record['command']} {record['score_command']}")
    assert [word for word in words if not re.fullmatch(r"[\w./-]+", word)] == []
    assert record["version"] == 3 and record["command"] in (tmp_path / "README.txt").read_text("utf-8")
    assert len(list(tmp_path.glob("figures/*.png"))) == 2
    assert (tmp_path / "scores.json").exists() == bool(record["inputs"]["reference"])
    monkeypatch.chdir(tmp_path)
    program, *arguments = shlex.split(record["command"])
    if program == "sepcore":
        assert cli.run(arguments) == 0
    else:
        assert arguments == ["-m", replay.__name__, "."]
        replay.replay(tmp_path)
    stems = sorted(tmp_path.glob("stems/*.wav"))
    assert len(stems) == 2
    for stem in stems:
        again = soundfile.read(next(tmp_path.glob(f"reproduced/mixture/{stem.name[0]}-*")))[0]
        assert np.abs(again - soundfile.read(stem)[0]).max() < 1e-6


def test_the_export_of_a_noisy_mix_scores_as_the_page_did(visitor, tmp_path, monkeypatch, capsys):
    answer = visitor.change(origin="mix", snr_db=5, size=50, ratio_db=3, remix={"allison": {"muted": True}})
    rows, record = answer["result"]["scores"]["rows"], unpack_export(visitor, tmp_path)
    assert (record["snr_db"], record["remix_db"]) == (5, [None, 0]) and "ratio_db=3" in record["link"]
    assert (tmp_path / "remix.wav").read_bytes()[-9999:] == (tmp_path / "stems/2-Nickolay.wav").read_bytes()[
        -9999:
    ]
    monkeypatch.chdir(tmp_path)
    assert cli.run([*shlex.split(record["score_command"])[1:], "--json"]) == 0
    printed = json.loads(capsys.readouterr().out)
    for measure in ("sdr", "sir", "sar", "snr"):
        assert [each[measure] for each in printed] == pytest.approx(
            [row["values"][measure] for row in rows], abs=0.01
        )


def test_an_export_of_version_1_is_replayed(tmp_path):
    zipfile.ZipFile(DATA / "export-1.zip").extractall(tmp_path)
    replay.replay(tmp_path)
    for name in ("1-allison.wav", "2-nsh.wav"):
        then, now = (
            read((tmp_path / folder / name).read_bytes()) for folder in ("stems", "reproduced/mixture")
        )
        assert np.abs(now - then).max() < 1e-3


def test_an_export_of_version_2_is_replayed_with_its_conversation(tmp_path):
    zipfile.ZipFile(DATA / "export-2.zip").extractall(tmp_path)
    replay.replay(tmp_path)
    for name in ("1-speech.wav", "2-Nick.wav"):
        then, now = (
            read((tmp_path / folder / name).read_bytes()) for folder in ("stems", "reproduced/mixture")
        )
        assert np.std(now - then) < 0.1 * np.std(then)  # the networks may have been trained further since


@pytest.mark.parametrize(("format", "subtype"), [("wav", "FLOAT"), ("wav16", "PCM_16"), ("flac", "PCM_24")])
def test_a_stem_is_named_as_its_row_and_loud_ones_share_one_gain(visitor, format, subtype):
    mixture = 30 * two_talkers(1).sum(axis=0)
    upload(visitor, mixture, kind="known", first="allison", second="nsh", model="linear-vq", size=50)
    result = visitor.job("stems", format=format)[-1]["result"]
    offers = result["files"]
    assert offers[1]["name"] == f"take-2-Nickolay.{format.removesuffix('16')}"
    assert ("lowered by" in result["note"]) == (format != "wav")
    files = [visitor.download(offer) for offer in offers]
    assert soundfile.info(io.BytesIO(files[0])).subtype == subtype
    assert np.corrcoef(sum(map(read, files))[0], mixture)[0, 1] > 0.99999


def test_whole_stems_go_out_of_date_with_the_settings_and_the_file_but_not_the_excerpt(visitor):
    def key(**gestures):
        return visitor.change(**gestures)["result"]["wholeKey"]

    upload(visitor, two_talkers(11).sum(axis=0), kind="song")
    first = key()
    assert key(start=1) == first != key(filter="binary")
    assert first != key(filter=None, painting=[STROKE | {"stem": "vocals"}])
    assert key(filter=None, file=visitor.upload(speech("june", 1), RATE), kind="song") != first
