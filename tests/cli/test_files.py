"""What `sepcore separate` reads, where it writes, and what it leaves alone."""

import json
import os
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import soundfile
from threadpoolctl import threadpool_info, threadpool_limits

from sepcore import read_audio, write_audio
from sepcore.audio import open_recording
from sepcore.cli import run
from sepcore.pipeline import Job
from sepcore.pipeline.delivery import is_free_for
from tests.media import encode, error_db, sweep

RATE = 16_000
METHOD = ["--source", "allison", "--source", "nsh", "--model", "nmf"]
STEMS = ["1-allison.wav", "2-nsh.wav"]


@pytest.fixture(autouse=True)
def takes(tmp_path, monkeypatch):
    """Two recordings of one name and length."""
    monkeypatch.chdir(tmp_path)
    write_audio("a/take.wav", sweep(RATE, 0.3), RATE)
    write_audio("b/take.wav", sweep(RATE, 0.3, 2)[1], RATE)


@pytest.fixture
def separate(capsys):
    """Each mixture's JSON object."""

    def separate(*arguments, out="out", status=0):
        assert run(["separate", *arguments, *METHOD, "--out", out, "--json"]) == status
        return json.loads(capsys.readouterr().out)

    return separate


def folder_of(result):
    return Path(result["stems"][0]["path"]).parent.as_posix()


def names_in(folder):
    return sorted(path.name for path in Path(folder).iterdir())


def assert_stems_of(folder, recording):
    """Any stems add up to their recording, so this tells which one they came from."""
    total = sum(read_audio(Path(folder, name))[0] for name in STEMS)
    np.testing.assert_allclose(total, read_audio(recording)[0], atol=1e-6)


@pytest.mark.parametrize("format", ["wav", "flac", "mp3"])
def test_another_recording_gets_its_own_folder_and_each_finds_its_own_again(separate, format):
    results = [separate(f"{each}/take.wav", "--format", format)[0] for each in "abba"]
    assert list(map(folder_of, results)) == ["out/take", "out/take-2", "out/take-2", "out/take"]
    assert "--overwrite" in results[1]["notes"][0] and results[3]["notes"] == []


def test_only_overwrite_replaces_another_recordings_stems(separate):
    separate("a/take.wav")
    separate("b/take.wav")
    assert_stems_of("out/take", "a/take.wav")
    separate("b/take.wav", "--overwrite")
    assert_stems_of("out/take", "b/take.wav")


def test_a_recording_is_known_by_its_sound_and_not_its_path(separate):
    separate("a/take.wav")
    Path("a").rename("moved")
    assert folder_of(*separate("moved/take.wav")) == "out/take"
    Path("b/take.wav").replace("moved/take.wav")
    assert folder_of(*separate("moved/take.wav")) == "out/take-2"


def test_overwrite_keeps_the_recordings_of_one_run_apart(separate):
    separate("a/take.wav", "b/take.wav", "--overwrite")
    assert_stems_of("out/take", "a/take.wav")
    assert_stems_of("out/take-2", "b/take.wav")


def test_stems_that_do_not_name_their_recording_are_kept(separate):
    write_audio("out/take/1-allison.wav", sweep(RATE), RATE)
    assert folder_of(*separate("a/take.wav")) == "out/take-2"


def test_other_files_belong_to_the_stems_beside_them(separate):
    separate("a/take.wav")
    turns = Path("out/take/turns.txt")
    turns.write_text("0\t1\tAda\n")
    with open_recording("a/take.wav") as own, open_recording("b/take.wav") as other:
        assert is_free_for(own, [turns]) and not is_free_for(other, [turns])
        for name in STEMS:
            Path("out/take", name).unlink()
        assert not is_free_for(own, [turns])


def test_of_two_commands_at_once_the_one_that_finishes_second_takes_the_next_folder(separate, monkeypatch):
    blocks = Job.blocks

    def overtaken(*arguments, **options):
        monkeypatch.setattr(Job, "blocks", blocks)
        separate("a/take.wav")
        yield from blocks(*arguments, **options)

    monkeypatch.setattr(Job, "blocks", overtaken)
    [second] = separate("b/take.wav")
    assert folder_of(second) == "out/take-2" and "take-2" in second["notes"][0]
    assert_stems_of("out/take", "a/take.wav")
    assert_stems_of("out/take-2", "b/take.wav")
    assert names_in("out/take") == STEMS


def test_a_stem_written_by_version_1_is_still_known():
    Path("out").mkdir()
    stem = Path("out/1-allison.flac")
    stem.write_bytes((Path(__file__).parents[1] / "data" / "stem-v1.flac").read_bytes())
    write_audio("ramp.wav", np.arange(100, dtype=np.int16), RATE)
    with open_recording("ramp.wav") as own, open_recording("a/take.wav") as other:
        assert is_free_for(own, [stem]) and not is_free_for(other, [stem])


@pytest.mark.parametrize("out", [".", "stems"])
def test_a_folder_is_searched_but_not_for_earlier_stems(separate, out):
    Path("a/notes.txt").write_text("not audio")
    for _ in range(2):
        found = [Path(each["mixture"]).as_posix() for each in separate(".", out=out)]
        assert found == ["a/take.wav", "b/take.wav"]
    assert len(separate(f"{out}/take", out=out)) == 2


def test_a_pattern_that_the_shell_left_is_expanded(separate):
    write_audio("live [1]/one.wav", sweep(RATE, 0.1), RATE)
    assert len(separate("?/*.wav", "live [1]/*.wav")) == 3
    assert "*.mp3" in separate("*.mp3", status=2)[0]["error"]


def test_stems_that_would_clip_are_lowered_together_and_it_is_said(separate):
    write_audio("loud.wav", 8 * sweep(RATE, 0.3), RATE)
    [result] = separate("loud.wav", "--format", "wav16")
    assert result["gain_db"] < -3 and f"lowered by {-result['gain_db']:.1f} dB" in result["notes"][0]
    stems = np.stack([soundfile.read(stem["path"])[0] for stem in result["stems"]])
    assert 0.98 < np.abs(stems).max() < 1
    assert error_db(stems.sum(axis=0) / 10 ** (result["gain_db"] / 20), 8 * sweep(RATE, 0.3)) < -80


def test_stems_keep_the_chosen_tracks_layout_and_the_tags(separate):
    surround = sweep(RATE, 0.3, 6)
    encode(Path("film.mkv"), [surround[:1], surround], RATE, "matroska", "flac", tags={"title": "Film"})
    assert "Track 1 was read" in separate("film.mkv")[0]["notes"][0]
    [result] = separate("film.mkv", "--track", "2", "--format", "flac")
    assert (result["track"], folder_of(result)) == (2, "out/film-2")
    with open_recording(result["stems"][0]["path"]) as stem:
        assert (stem.details.speakers[2:4], stem.details.tags) == (("FC", "LFE"), {"title": "Film"})
    [refused] = separate("film.mkv", "--track", "2", "--format", "mp3", status=2)
    assert "'film.mkv' has 6" in refused["error"]


@pytest.mark.skipif(os.name == "nt", reason="Windows has no SIGHUP")
def test_a_terminal_that_closes_leaves_no_partial_file():
    program = """
import signal, sepcore.cli, sepcore.pipeline
def hang_up(*_, **__):
    yield from ()
    signal.raise_signal(signal.SIGHUP)
sepcore.pipeline.Job.blocks = hang_up
signal.signal(signal.SIGHUP, signal.SIG_DFL)
sepcore.cli.main()
"""
    done = subprocess.run([sys.executable, "-c", program, "separate", "a/take.wav", *METHOD, "--out", "out"])
    assert (done.returncode, names_in("out/take")) == (128 + signal.SIGINT, [])


def test_text_piped_on_windows_is_whole():
    done = subprocess.run(
        [sys.executable, "-m", "sepcore", "separate", "κ−絆.wav", *METHOD, "--out", "out"],
        env=os.environ | {"PYTHONIOENCODING": "cp1252"},
        capture_output=True,
    )
    assert done.returncode == 2 and "'κ−絆.wav'" in done.stderr.decode()


def test_blas_keeps_to_the_cores_that_a_container_allows(monkeypatch, separate):
    monkeypatch.setenv("LOKY_MAX_CPU_COUNT", "1")  # joblib reads this as it reads a container's quota
    monkeypatch.setenv("OMP_NUM_THREADS", "1")
    monkeypatch.setattr(os, "cpu_count", lambda: 64)
    with threadpool_limits(2):
        separate("a/take.wav")
        assert {library["num_threads"] for library in threadpool_info()} == {1}


def test_evaluate_passes_on_the_readers_notes(capsys):
    encode(Path("two.mkv"), [0 * sweep(RATE, 0.3), sweep(RATE, 0.3)], RATE, "matroska", "flac")
    assert run(["evaluate", "--reference", "a/take.wav", "--estimate", "two.mkv", "--no-stoi"]) == 0
    assert "Track 2 was read" in capsys.readouterr().err
