import csv
import json
from pathlib import Path

import numpy as np
import pytest

from sepcore import evaluate, write_audio
from sepcore.cli import run

RATE = 8000
BAND = ("bass", "drums", "other", "vocals")
FOLDERS = "--reference true --estimate found"


@pytest.fixture
def sepcore(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    return lambda line: (run(f"evaluate --no-stoi --jobs 1 {line}".split()), *capsys.readouterr())


def save(folder, **signals):
    for name, signal in signals.items():
        write_audio(Path(folder) / f"{name}.wav", signal.astype(np.float32), RATE)


def sounds(seed, count=2):
    return 0.1 * np.random.default_rng(seed).standard_normal((count, 6000))


def test_folders_pair_by_name_or_by_sound_and_the_csv_is_the_json(sepcore):
    a, b = sounds(0)
    save("true/=named", her=a, him=b, mixture=a + b)
    save("found/=named", **{"1-him": b + 0.1 * a, "2-Her": a + 0.1 * b})
    save("true/unnamed", her=a, him=b, noise=sounds(1)[0])
    save("found/unnamed", **{"1-speech": b + 0.01 * a, "2-speech": a + 0.01 * b})
    status, out, err = sepcore(f"{FOLDERS} --json --csv scores.csv --jobs 2")
    rows = json.loads(out)
    assert (status, err) == (0, "")
    assert [
        (row["mixture"], Path(row["reference"]).stem, row["match"], round(row["sdr"])) for row in rows
    ] == [
        ("=named", "him", "name", 20),
        ("=named", "her", "name", 20),
        ("unnamed", "him", "best", 40),
        ("unnamed", "her", "best", 40),
    ]
    table = list(csv.DictReader(Path("scores.csv").read_text("utf-8-sig").splitlines()))
    assert [list(row) for row in table] == [list(row) for row in rows]
    assert [float(row["sdr"]) for row in table] == pytest.approx([row["sdr"] for row in rows], abs=1e-4)
    assert table[0]["mixture"] == "'=named"

    out = sepcore(FOLDERS)[1]
    assert "unnamed/1-speech.wav with him.wav" in out and "scores best: 1 of 2 mixtures" in out
    assert next(line for line in out.splitlines() if "All: SDR" in line).split()[2:] == [
        "4",
        "30.00",
        "[20.00,",
        "40.00]",
        "30.00",
    ]
    assert all(row["sdr"] < -15 for row in json.loads(sepcore(f"{FOLDERS} --match given --json")[1])[:2])


def test_two_stems_are_scored_against_the_four_of_a_musdb_folder(sepcore):
    parts = sounds(2, 4)
    truths = np.stack([parts[3], parts[:3].sum(axis=0)])
    stems = truths + 0.2 * truths[::-1]
    save("true/test/song", **dict(zip(BAND, parts, strict=True)), accompaniment=truths[1], mixture=sum(parts))
    save("found/test/song", **{"1-vocals": stems[0], "2-backing": stems[1]})
    rows = json.loads(sepcore(f"{FOLDERS} --json")[1])
    assert [row["sdr"] for row in rows] == pytest.approx(
        [each.sdr for each in evaluate(truths, stems)], abs=1e-3
    )
    assert [Path(path).stem for path in rows[1]["reference"].split(" + ")] == list(BAND[:3])


def test_a_missing_or_broken_mixture_is_named_and_the_rest_are_scored(sepcore):
    a, b = sounds(3)
    for name in ("broken", "good", "missing"):
        save(f"true/{name}", a=a, b=b)
    for name in ("broken", "good", "stray"):
        save(f"found/{name}", a=a + 0.1 * b, b=b + 0.1 * a)
    Path("found/broken/a.wav").write_text("not audio")
    status, out, err = sepcore(FOLDERS)
    assert status == 2 and "Over 1 of 3 mixtures" in out and "[" not in out
    assert all(name in err for name in ("'broken'", "'missing'", "'stray'")) and err.count("\n") == 3


def test_files_stay_in_their_order_with_a_note_and_a_delay_is_reported(sepcore):
    a, b = sounds(4)
    save(".", a=a, b=b, one=np.r_[np.zeros(1105), b + 0.1 * a], two=a + 0.1 * b)
    line = "--reference a.wav --reference b.wav --estimate one.wav --estimate two.wav --json"
    _, out, err = sepcore(line)
    assert [round(row["sdr"]) for row in json.loads(out)] == [-20, -20]
    assert "one.wav with b.wav" in err and "--match best" in err
    _, out, err = sepcore(f"{line} --match best")
    found = [(row["reference"], row["delay"], round(row["sdr"])) for row in json.loads(out)]
    assert found == [("b.wav", 1105, 20), ("a.wav", 0, 20)]
    assert err == "sepcore: 'one.wav' is 1,105 samples late, and was lined up before it was scored.\n"


def test_true_sources_of_another_recording_get_a_note_in_files_and_data_sets(sepcore):
    a, b, foreign = sounds(6, 3)
    for name, second in {"right": b, "wrong": foreign}.items():
        save(f"true/{name}", a=a, b=second, mixture=a + b)
        save(f"found/{name}", a=a + 0.1 * b, b=b + 0.1 * a)
    status, out, err = sepcore(f"{FOLDERS} --json")
    assert [len(row["notes"]) for row in json.loads(out)] == [0, 0, 1, 1]
    assert (status, err.count("\n")) == (0, 1) and "In 'wrong': The true sources do not add up" in err
    files = (f"--reference true/wrong/{name}.wav --estimate found/wrong/{name}.wav" for name in "ab")
    assert "sum of the estimates" in json.loads(sepcore(f"{' '.join(files)} --json")[1])[0]["notes"][0]


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("--reference true --estimate true/a/x.wav", "one folder each"),
        ("--reference true --estimate gone", "no folder 'gone'"),
        (FOLDERS, "has the name of one"),
        (f"{FOLDERS} --csv true/a/x.wav", "not a .csv"),
        (f"{FOLDERS} --noise true/a/x.wav", "one mixture"),
        (f"{FOLDERS} --jobs 0", "--jobs"),
        (f"{FOLDERS} --match any", "given"),
    ],
)
def test_refusals(sepcore, line, cause):
    for folder in ("true/a", "found/b"):
        save(folder, x=sounds(5)[0])
    status, out, err = sepcore(line)
    assert (status, out, err.count("\n")) == (2, "", 1) and cause in err
