import json
import subprocess
import sys

import numpy as np
import pytest
import soundfile

from sepcore import load_example, read_source, write_audio
from sepcore.cli import run
from sepcore.sources.examples import utterances

VOICES = "--source allison --source nsh --model linear-vq"
REFERENCES = "--reference her.wav --reference him.wav"


@pytest.fixture
def sepcore(tmp_path, monkeypatch, capsys):
    """Run a command line in a folder that holds mix.wav and its sources."""
    monkeypatch.chdir(tmp_path)
    mixed, rate = load_example("woman-man")
    for name, audio in zip(("mix", "her", "him"), (mixed.mixture, *mixed.references), strict=True):
        write_audio(f"{name}.wav", audio, rate)
    return lambda line: (run(line.split()), *capsys.readouterr())


def test_separate_writes_float_stems_that_add_up_and_scores_them(sepcore):
    status, out, err = sepcore(f"separate mix.wav --out out {VOICES} {REFERENCES} --json")
    assert (status, err) == (0, "")
    (result,) = json.loads(out)
    paths = [stem["path"] for stem in result["stems"]]
    assert paths == ["out/mix/1-allison.wav", "out/mix/2-nsh.wav"]
    assert {soundfile.info(path).subtype for path in paths} == {"FLOAT"}
    np.testing.assert_allclose(
        sum(soundfile.read(p)[0] for p in paths), soundfile.read("mix.wav")[0], atol=1e-6
    )
    assert all(stem["sdr"] > 6.5 for stem in result["stems"])

    _, out, _ = sepcore(f"evaluate {REFERENCES} --estimate {paths[0]} --estimate {paths[1]} --json")
    assert [row["sdr"] for row in json.loads(out)] == pytest.approx([stem["sdr"] for stem in result["stems"]])
    assert all(0.7 < row["stoi"] < 1 for row in json.loads(out))


def test_the_oracle_is_labelled_and_names_stems_after_the_references(sepcore):
    status, out, _ = sepcore(
        f"separate mix.wav --out out --model oracle --filter anisotropic --consistent {REFERENCES}"
    )
    assert status == 0
    assert all(text in out for text in ("reads the true sources", "1-her.wav", "SDR"))


def test_estimates_choose_their_model(sepcore):
    _, out, _ = sepcore("separate mix.wav --out out --estimate her.wav --estimate him.wav --json")
    assert json.loads(out)[0]["model"] == "estimates"


def test_a_batch_goes_on_past_a_bad_file(sepcore, tmp_path):
    (tmp_path / "bad.wav").write_text("not audio")
    status, _, err = sepcore(f"separate bad.wav mix.wav --out out {VOICES}")
    assert (status, err.count("\n")) == (2, 1)
    assert "'bad.wav'" in err
    assert sorted(path.name for path in (tmp_path / "out").rglob("*")) == [
        "1-allison.wav",
        "2-nsh.wav",
        "mix",
    ]


def test_a_stem_never_replaces_an_input(sepcore):
    sepcore(f"separate mix.wav --out out {VOICES}")
    status, _, err = sepcore(
        "separate mix.wav --out out --source allison --source nsh "
        "--estimate out/mix/1-allison.wav --estimate out/mix/2-nsh.wav"
    )
    assert status == 2
    assert "replace an input" in err


def test_notes_say_what_had_no_effect_and_what_level_the_paper_needs(sepcore):
    status, _, err = sepcore(f"separate mix.wav --out out {VOICES} --kappa 3 --published")
    assert status == 0
    assert "--kappa has no effect" in err
    assert "--input-gain-db 26" in err


def test_the_mixture_among_the_true_sources_is_noted(sepcore):
    status, out, err = sepcore(f"separate mix.wav --out out {VOICES} {REFERENCES} --reference mix.wav --json")
    [note] = json.loads(out)[0]["notes"]
    assert status == 0 and "do not add up to the mixture" in note and note in err


def test_notes_name_older_stems(sepcore):
    sepcore(f"separate mix.wav --out out {VOICES}")
    _, _, err = sepcore(f"separate mix.wav --out out --source nsh --source allison --size 100 {REFERENCES}")
    assert "earlier run: '1-allison.wav', '2-nsh.wav'" in err


def test_train_then_separate(sepcore, tmp_path):
    for voice in ("allison", "nsh"):
        for number, clip in enumerate(utterances(voice)[1:4]):
            write_audio(tmp_path / voice / f"{number}.WAV", clip, 16000)
        (tmp_path / voice / "notes.txt").write_text("not audio")
        status, _, err = sepcore(f"train {voice} --out my-{voice}.npz --size 60")
        assert status == 0
        assert "30 s or more" in err
    assert read_source("my-nsh.npz").sizes == [50, 60]
    assert sepcore("train nsh --out my-nsh.npz")[0] == 2
    assert sepcore("train nsh --out my-nsh.npz --size 20 --overwrite")[0] == 0
    assert read_source("my-nsh.npz").sizes == [20]
    assert sepcore("separate mix.wav --out out --source my-allison.npz --source my-nsh.npz")[0] == 0
    assert (tmp_path / "out/mix/2-my-nsh.wav").exists()


def test_list_names_everything(sepcore):
    _, out, _ = sepcore("list")
    assert all(name in out for name in ("carlo", "music", "max-vq", "anisotropic", "four-stems"))


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("separate mix.wav", "--out"),
        (f"separate mix.wav --out out {VOICES} --kappa much", "--kappa"),
        (f"separate mix.wav --out out {VOICES} --tau -1", "tau must be"),
        (f"separate gone.wav --out out {VOICES}", "'gone.wav'"),
        (f"separate mix.wav --out her.wav {VOICES}", "Cannot write"),
        (f"separate mix.wav her.wav --out out {VOICES} {REFERENCES}", "one mixture"),
        ("separate mix.wav --out out --source her.wav --source nsh", "not a trained source"),
        ("train her.wav --out a.npz", "too little"),
        ("train her.wav --out her.wav --overwrite", ".npz"),
        (f"evaluate {REFERENCES} --estimate mix.wav", "one estimate for each"),
        ("study vq --out out", "--quick"),
        ("study vq . --out out", "two or more speakers"),
        ("dance", "No such command"),
    ],
)
def test_a_refusal_is_one_line_and_status_2(sepcore, line, cause):
    status, out, err = sepcore(line)
    assert (status, out, err.count("\n")) == (2, "", 1)
    assert cause in err


def test_help_loads_no_numerical_library():
    script = "import sys; from sepcore.cli import run; run(['--help']); print('numpy' in sys.modules)"
    *text, loaded = subprocess.check_output([sys.executable, "-c", script], text=True).splitlines()
    assert "separate" in "".join(text)
    assert loaded == "False"
