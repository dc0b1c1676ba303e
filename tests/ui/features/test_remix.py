import numpy as np
import pytest

from sepcore.audio import open_recording
from sepcore.audio.writing import FORMATS
from tests.ui.helpers import RATE, read, two_talkers, upload, upload_each


def remix(visitor, levels, **more):
    return visitor.ask("remix", levels=levels, **more).json()


def test_a_remix_is_the_sum_of_the_downloaded_stems_at_their_levels(visitor):
    visitor.change(example="three-voices", size=50)
    first, _, third = (read(visitor.download(visitor.ask("stem", source=n).json())) for n in range(3))
    made = remix(visitor, [-6, None, 3])
    assert np.allclose(read(visitor.download(made)), first / 10**0.3 + third * 10**0.15, atol=1e-6)
    assert made["name"].startswith("Three voices remix (Allison -6 dB, Carlo muted, ")


@pytest.mark.parametrize("format", FORMATS)
def test_each_format_says_inside_the_file_what_it_was_made_from(visitor, format, tmp_path):
    title = visitor.change(model="oracle")["result"]["title"]
    made = remix(visitor, [0, None], format=format)
    (path := tmp_path / made["name"]).write_bytes(visitor.download(made))
    with open_recording(path) as recording:
        comment = recording.details.tags["comment"]
    assert path.suffix == f".{FORMATS[format].extension}"
    assert comment.startswith(made["origin"]) and "CC BY-SA" in comment
    assert all(words in made["origin"] for words in (title, "A woman and a man", "muted", "a ceiling"))


def test_the_whole_file_is_remixed_as_its_stems_are_and_the_excerpt_says_which_it_is(visitor):
    stereo = two_talkers(12)
    upload(visitor, stereo, kind="song", model="hpss", start=1.5)
    stems = [read(visitor.download(each)) for each in visitor.job("whole")[-1]["result"]["files"]]
    made = visitor.job("remix", levels=[None, -20])[-1]["result"]
    assert made["name"] == "take remix (Harmonic muted, Percussive -20 dB).wav"
    assert np.allclose(read(visitor.download(made)), stems[1] / 10, atol=1e-6)
    excerpt = remix(visitor, [0, 0])
    assert excerpt["name"] == "take remix excerpt.wav" and "take.wav, 1.5 s to 11.5 s" in excerpt["origin"]
    assert np.allclose(read(visitor.download(excerpt)), stereo[:, 24_000:184_000], atol=1e-4)
    visitor.post("forget", ids=[visitor.state["has"]["upload"]["file"]["id"]])
    assert visitor.client.get(f"/lab/files/{made['ticket']}").status_code == 410


def test_a_boost_never_clips_unsaid(visitor):
    truth = two_talkers(1)
    truth *= 0.9 / np.abs(truth.sum(axis=0)).max()
    upload(visitor, truth.sum(axis=0), kind="stems", estimates=upload_each(visitor, a=truth[0], b=truth[1]))
    assert "above full scale" in remix(visitor, [12, 12])["note"]
    lowered = remix(visitor, [12, 12], format="wav16")
    assert "lowered by 11.1 dB" in lowered["note"]
    assert np.allclose(read(visitor.download(lowered)), truth.sum(axis=0) * 10 ** (0.9 / 20), atol=1e-3)


@pytest.mark.parametrize(
    ("levels", "words"),
    [([0], "2 stems but 1 levels"), ([None, None], "muted"), ([0, 1e9], "levels"), ([0, "loud"], "levels")],
)
def test_levels_that_make_no_remix_are_refused(visitor, levels, words):
    assert words in remix(visitor, levels)["error"]


def test_a_whole_conversation_is_remixed_with_the_excerpts_people(visitor):
    result = visitor.change(example="conversation", hide_truth=True, start=20)["result"]
    levels = [None, 0, None][: len(result["names"])]
    [excerpt] = read(visitor.download(remix(visitor, levels)))
    [whole] = read(visitor.download(visitor.job("remix", levels=levels)[-1]["result"]))
    assert np.corrcoef(excerpt, whole[20 * RATE : 30 * RATE])[0, 1] > 0.95
