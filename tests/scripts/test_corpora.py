import re

import pytest

from scripts.benchmarks._conversations import talkers
from scripts.benchmarks._surroundings import Surroundings
from scripts.corpora import corpus_files
from scripts.recordings import music_clips, soundtrack_files
from scripts.training.speech.corpus import listed_speakers


@pytest.fixture
def corpora(tmp_path):
    """Only the list of speakers, with no audio."""
    (tmp_path / "large").mkdir()
    (tmp_path / "large/speakers.csv").write_text(
        "corpus,speaker,sex,age,split\n"
        "emodb,03,M,31,train\n"
        "librispeech-dev-clean,84,F,,train\n"
        "speechocean762,0001,M,6,train\n"
        "librispeech-test-clean,61,M,,test\n"
    )
    return tmp_path


def test_matches_are_sorted(tmp_path):
    for name in ("b.wav", "c.txt", "a.wav"):
        (tmp_path / name).touch()
    assert [path.name for path in corpus_files(tmp_path, "*.wav")] == ["a.wav", "b.wav"]


@pytest.mark.parametrize(
    ("read", "split", "missing"),
    [
        (talkers, "test", "large/speech/librispeech-test-clean/61"),
        (Surroundings.load, "test", "noise"),
        (Surroundings.load, "validation", "large/noise/berlin"),
        (music_clips, "train", "usr/share/games/fretsonfire"),
        (soundtrack_files, "train", "more/instrumentals"),
    ],
)
def test_a_missing_corpus_is_named(corpora, read, split, missing):
    with pytest.raises(SystemExit, match=re.escape(str(corpora / missing))):
        read(corpora, split)


def test_listed_speakers_are_those_of_one_split(corpora):
    for name in ("librispeech-dev-clean/84/1/a.flac", "speechocean762/SPEAKER0001/b.WAV"):
        (path := corpora / "large/speech" / name).parent.mkdir(parents=True)
        path.touch()
    found = [
        (each.name, each.sex, each.role, each.files[0].name) for each in listed_speakers(corpora, "train")
    ]
    assert found == [("84", "female", "female", "a.flac"), ("ocean0001", "male", "child", "b.WAV")]
