"""`sepcore study phase`: its corpus layouts, and one small run."""

import csv

import numpy as np
import pytest

from sepcore.audio import write_audio
from sepcore.errors import SepcoreError
from sepcore.studies import phase
from sepcore.studies.phase.corpus import Song, bundled_songs, find_songs, read_excerpt

RATE = 8000
STEMS = ("bass", "drums", "other", "vocals")


def write_song(folder, stems=STEMS, seed=0):
    rng = np.random.default_rng(seed)
    for stem in stems:
        tones = np.sin(rng.uniform(0.1, 1, (20, 1)) * np.arange(RATE // 2)).sum(axis=0)
        write_audio(folder / f"{stem}.wav", 0.01 * (tones + rng.normal(size=(2, RATE // 2))), RATE)


def names(split):
    return [[song.name for song in songs] for songs in split]


def test_dsd100_layout(tmp_path):
    for song in ("Dev/051 - A", "Test/001 - B", "Test/002 - C"):
        write_song(tmp_path / "Sources" / song)
        write_song(tmp_path / "Mixtures" / song, ["mixture"])
    expected = [["Sources/Dev/051 - A"], ["Sources/Test/001 - B", "Sources/Test/002 - C"]]
    assert names(find_songs(tmp_path, 0)) == expected


def test_musdb_layout_leaves_out_the_sums(tmp_path):
    for song in ("train/A", "test/B"):
        write_song(tmp_path / song, [*STEMS, "mixture", "accompaniment"])
    (learning,), (test,) = find_songs(tmp_path, 0)
    assert (learning.name, test.name, test.stems) == ("train/A", "test/B", STEMS)


def test_a_flat_folder_is_halved_by_the_seed(tmp_path):
    for song in "abcde":
        write_song(tmp_path / song, ["vocals", "accompaniment"])
    learning, test = names(find_songs(tmp_path, 0))
    assert (len(learning), sorted(learning + test)) == (2, list("abcde"))
    assert [learning, test] == names(find_songs(tmp_path, 0)) != names(find_songs(tmp_path, 1))


def test_one_song_is_refused(tmp_path):
    write_song(tmp_path / "a")
    with pytest.raises(SepcoreError, match="two or more songs"):
        find_songs(tmp_path, 0)


def test_the_excerpt_is_mono_and_has_every_stem_that_ever_plays(tmp_path):
    stems = np.random.default_rng(0).normal(0, 0.1, (3, 2, 9 * RATE)).astype(np.float32)
    stems[1, :, : 5 * RATE] = stems[1, :, 7 * RATE :] = stems[2] = 0
    files = tuple(tmp_path / f"{name}.wav" for name in "abc")
    for file, stem in zip(files, stems, strict=True):
        write_audio(file, stem, RATE)
    excerpt, _ = read_excerpt(Song("song", tuple("abc"), files, seconds=2))
    np.testing.assert_allclose(
        excerpt, stems[..., 5 * RATE : 7 * RATE].mean(axis=1, keepdims=True), atol=1e-6
    )


def test_the_bundled_songs_exist_and_share_no_file():
    learning, test = ({file for song in songs for file in song.files} for songs in bundled_songs())
    assert not learning & test
    assert all(file.exists() for file in learning | test)


def test_a_run_writes_everything_and_resumes_where_it_stopped(tmp_path, monkeypatch):
    corpus, out = tmp_path / "corpus", tmp_path / "out"
    for seed, song in enumerate(("train/A", "test/B")):
        write_song(corpus / song, seed=seed)
        write_audio(corpus / song / "vocals.wav", np.zeros((2, RATE // 2)), RATE)

    def run():
        phase.run(corpus, out, quick=True, jobs=1, seed=0, peass=False)

    def interrupt(*_):
        raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(phase.protocol, "corrupted", interrupt)
        run()
    monkeypatch.setattr(phase.protocol, "map_parameters", None)
    monkeypatch.setattr(phase.protocol, "compare", None)
    run()

    with (out / "results.csv").open(encoding="utf-8-sig") as file:
        rows = list(csv.DictReader(file))
    songs = {(row["experiment"], row["song"]) for row in rows}
    assert songs == {("map", "train/A"), ("comparison", "test/B"), ("error", "test/B")}
    assert all((row["sdr"] == "") == (row["stem"] == "vocals") for row in rows)
    assert len(list(out.glob("phase-*.png"))) == 3
    assert "nan" not in (out / "summary.md").read_text(encoding="utf-8")
