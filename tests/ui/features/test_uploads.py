"""What is refused before it can replace a visitor's mixture, and what a file brings with it."""

import numpy as np
import pytest

from scripts.serving import wav_bytes
from tests.ui.helpers import (
    RATE,
    matroska,
    speech,
    two_talkers,
    upload,
)


def send(visitor, audio, kind, **about):
    return visitor.send(wav_bytes(audio, RATE), "new.wav", kind, **about).json()


@pytest.mark.parametrize(
    ("audio", "words"),
    [
        (np.zeros(RATE), "'new.wav' is silent"),
        (np.full(RATE, 0.1), "'new.wav' is silent"),
        (speech("june", 0.2), "'new.wav' lasts only 0.2 s"),
    ],
)
def test_a_mixture_with_nothing_to_separate_is_refused(visitor, audio, words):
    assert words in send(visitor, audio, "mixture")["error"]


def test_a_stem_that_cannot_belong_is_refused_by_name(visitor):
    mixture = send(visitor, speech("june", 2), "mixture")["id"]
    assert "id" in send(visitor, speech("nsh", 1), "references", mixture=mixture)
    assert "'new.wav' lasts 1.0 s" in send(visitor, speech("nsh", 1), "estimates", mixture=mixture)["error"]
    assert "'new.wav' lasts 4.0 s" in send(visitor, speech("nsh", 4), "references", mixture=mixture)["error"]


def test_the_centre_of_five_point_one_is_heard_in_the_middle(visitor):
    audio = np.zeros((6, RATE))
    audio[2] = speech("june", 1)
    [played] = visitor.sounds(upload(visitor, audio)["result"])[:1]
    assert np.array_equal(*played.T) and np.corrcoef(played[:, 0], audio[2])[0, 1] > 0.999


def test_any_sound_track_can_be_chosen(visitor):
    tracks = two_talkers(1)
    content = matroska(tracks)
    for track, audio in enumerate(tracks, 1):
        found = visitor.send(content, "film.mkv", "mixture", track=track).json()
        assert (found["track"], len(found["tracks"])) == (track, 2)
        result = visitor.change(origin="upload", file=found | {"name": "film.mkv"})["result"]
        assert np.corrcoef(visitor.sounds(result)[:1][0], audio)[0, 1] > 0.999


def test_a_track_has_one_id_however_it_is_chosen_and_a_silent_one_is_named(visitor):
    content = matroska([speech("june", 1), np.zeros(RATE)])
    default, first, second = (
        visitor.send(content, "film.mkv", "mixture", **about).json()
        for about in ({}, {"track": 1}, {"track": 2})
    )
    assert default["id"] == first["id"] != second["id"]
    assert second["notes"][-1] == "Sound track 2 is silent. Choose another."
