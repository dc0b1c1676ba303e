import csv

import joblib
import pytest

from sepcore import SepcoreError, write_audio
from sepcore.sources.examples import utterances
from sepcore.studies import vq
from sepcore.studies.common import in_workers, run_tasks
from sepcore.studies.vq.corpus import find_speakers, register, utterance_pairs


def test_the_study_runs_the_protocol_and_resumes(tmp_path, monkeypatch):
    for folder, voice in {"=her": "allison", "him": "nsh"}.items():
        for number, clip in enumerate(utterances(voice)[:6]):
            write_audio(
                tmp_path / "corpus" / folder / ("train" if number else "test") / f"{number}.wav", clip, 16000
            )
    out = tmp_path / "out"
    vq.run(tmp_path / "corpus", out, quick=True, jobs=1, seed=0)
    table = (out / "results.csv").read_text("utf-8-sig")
    rows = list(csv.DictReader(table.splitlines()))
    # Two signals and two masks for: two sizes of two models and ours, then three noise levels of three.
    assert len(rows) == 2 * 2 * (5 + 9)
    assert {row["target"] for row in rows} == {"'=her", "him"}
    assert all((row["snr"] == "") == (row["noise_db"] == "") for row in rows)
    assert all(float(row["sdr"]) > 2 for row in rows if row["method"] == "sepcore" and not row["noise_db"])
    assert sorted(path.name for path in out.glob("*.png")) == [
        "vq-masks.png",
        "vq-models.png",
        "vq-noise.png",
    ]

    for step in ("separate_mixtures", "_train"):
        monkeypatch.setattr(vq, step, lambda *_: pytest.fail("finished work ran again"))
    monkeypatch.setattr(vq, "write_figures", lambda *_: None)
    vq.run(tmp_path / "corpus", out, quick=True, jobs=1, seed=0)
    assert (out / "results.csv").read_text("utf-8-sig") == table


def test_grid_gives_the_papers_speakers_with_a_seeded_split(tmp_path):
    for speaker in ("s1", "s2", "s3", "s18", "s20"):
        (folder := tmp_path / "audio_25k" / speaker).mkdir(parents=True)
        for number in range(520):
            (folder / f"{number}.wav").touch()
    (tmp_path / "alignments").mkdir()
    speakers = find_speakers(tmp_path, (), 0)
    assert [(each.name, len(each.train), len(each.test)) for each in speakers] == [
        (name, 490, 10) for name in ("s1", "s2", "s18", "s20")
    ]
    assert not set(speakers[0].train) & set(speakers[0].test)
    assert speakers == find_speakers(tmp_path, (), 0) != find_speakers(tmp_path, (), 1)
    assert [each.name for each in find_speakers(tmp_path, ("s3", "s1"), 0)] == ["s3", "s1"]
    with pytest.raises(SepcoreError, match="'s9'"):
        find_speakers(tmp_path, ("s9", "s1"), 0)


def test_one_sentence_is_not_mixed_with_itself_and_a_few_mixtures_use_every_utterance():
    assert utterance_pairs("abc", "abc") == [(0, 1), (1, 2), (2, 0), (0, 2), (1, 0), (2, 1)]
    assert sorted(utterance_pairs("abc", "xy")) == [
        (first, second) for first in range(3) for second in (0, 1)
    ]


def test_register_follows_pitch():
    assert [register(utterances(voice)) for voice in ("allison", "ivr", "nsh")] == ["high", "high", "low"]


def test_an_interrupted_run_keeps_its_finished_tasks(tmp_path):
    calls = []

    def work(number):
        calls.append(number)
        if calls == list(range(10)):
            raise KeyboardInterrupt
        return [{"square": number**2}]

    def run(context):
        return run_tasks(work, {str(n): (n,) for n in range(10)}, tmp_path, context=context, jobs=1, title="")

    with pytest.raises(KeyboardInterrupt):
        run("a")
    assert run("a") == [{"square": n**2} for n in range(10)]
    assert calls[10:] == [9]
    run("b")
    assert calls[11:] == list(range(10))


@pytest.mark.parametrize("backend", ["threading", "multiprocessing"])
def test_back_ends_that_can_and_cannot_stream_keep_the_order(backend):
    with joblib.parallel_config(backend=backend):
        assert list(in_workers(pow, [(n, 2) for n in range(20)], jobs=2, title="")) == [
            n**2 for n in range(20)
        ]
