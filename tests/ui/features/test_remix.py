import numpy as np
import pytest

from sepcore.audio import open_recording
from sepcore.audio.writing import FORMATS
from tests.ui.helpers import RATE, made, two_talkers, upload, upload_each


def set_levels(visitor, levels):
    faders = [{"muted": True} if level is None else {"level": level} for level in levels]
    return visitor.change(remix=dict(zip(visitor.change()["result"]["ids"], faders, strict=True)))


def remix(visitor, levels, **more):
    set_levels(visitor, levels)
    result = made(visitor, "remix", **more)
    return result | result["files"][0] | {"audio": result["audio"][0]}


def test_a_remix_is_the_sum_of_the_downloaded_stems_at_their_levels(visitor):
    visitor.change(example="three-voices", size=50)
    first, _, third = made(visitor)["audio"]
    mixed = remix(visitor, [-6, None, 3])
    assert np.allclose(mixed["audio"], first / 10**0.3 + third * 10**0.15, atol=1e-6)
    assert mixed["name"].startswith("Three voices remix (Allison -6 dB, Carlo muted, ")
    visitor.change(remix={"allison": {"solo": True, "muted": True}, "gone": {"solo": True}})
    assert np.allclose(made(visitor, "remix")["audio"], first, atol=1e-6)


@pytest.mark.parametrize("format", FORMATS)
def test_each_format_says_inside_the_file_what_it_was_made_from(visitor, format, tmp_path):
    title = visitor.change(model="oracle")["result"]["title"]
    set_levels(visitor, [0, None])
    result = visitor.job("remix", format=format)[-1]["result"]
    [file] = result["files"]
    (path := tmp_path / file["name"]).write_bytes(visitor.download(file))
    with open_recording(path) as recording:
        comment = recording.details.tags["comment"]
    assert path.suffix == f".{FORMATS[format].extension}"
    assert comment.startswith(result["note"]) and "CC BY-SA" in comment
    assert all(words in comment for words in (title, "A woman and a man", "muted", "a ceiling"))


def test_all_of_a_long_file_is_remixed_as_its_stems_are_and_goes_with_it(visitor):
    upload(visitor, two_talkers(12), kind="song", model="hpss", start=1.5)
    stems, mixed = made(visitor)["audio"], remix(visitor, [None, -20])
    assert mixed["name"] == "take remix (Harmonic muted, Percussive -20 dB).wav"
    assert mixed["audio"].shape == (2, 12 * RATE) and np.allclose(mixed["audio"], stems[1] / 10, atol=1e-6)
    visitor.post("forget", ids=[visitor.state["upload"]])
    assert visitor.client.get(f"/lab/files/{mixed['ticket']}").status_code == 410


def test_a_boost_never_clips_unsaid(visitor):
    truth = two_talkers(1)
    truth *= 0.9 / np.abs(truth.sum(axis=0)).max()
    upload(visitor, truth.sum(axis=0), kind="stems", estimates=upload_each(visitor, a=truth[0], b=truth[1]))
    assert "above full scale" in remix(visitor, [12, 12])["note"]
    lowered = remix(visitor, [12, 12], format="wav16")
    assert "lowered by 11.1 dB" in lowered["note"]
    assert np.allclose(lowered["audio"], truth.sum(axis=0) * 10 ** (0.9 / 20), atol=1e-3)


def test_levels_that_make_no_remix_are_refused(visitor):
    for level in (1e9, "loud"):
        assert "“Remix”" in set_levels(visitor, [0, level])["notice"]["text"]
    set_levels(visitor, [None, None])
    assert "muted" in visitor.job("remix")[-1]["error"]


def test_a_whole_conversation_is_remixed_with_the_excerpts_people(visitor):
    result = visitor.change(example="conversation", hide_truth=True, start=20)["result"]
    excerpt = visitor.sounds(result)[2]
    [whole] = remix(visitor, [None, 0, None][: len(result["names"])])["audio"]
    assert np.corrcoef(excerpt, whole[20 * RATE : 30 * RATE])[0, 1] > 0.95
