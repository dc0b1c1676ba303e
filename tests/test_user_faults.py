"""Faults that users of similar tools report, tried through the command line and `separate`."""

import json
import re
import subprocess
import sys
import tomllib
from pathlib import Path

import numpy as np
import pytest
import soundfile

from sepcore.audio import LOCAL_LIMITS, read_audio, resample
from sepcore.cli import run
from sepcore.errors import SepcoreError
from sepcore.filters import FILTERS
from sepcore.metrics import evaluate
from sepcore.models import MODELS
from sepcore.pipeline import separate
from sepcore.sources.examples import load_example
from tests.media import encode

RATE = 16_000
VOICES = ["--source", "allison", "--source", "nsh", "--model", "linear-vq", "--size", "50"]
# Every model with the default filter, and every filter on the true powers.
METHODS = [(model, "continuous") for model in MODELS if model != "demucs"] + [
    ("nmf" if name == "complex-nmf" else "oracle", name) for name in FILTERS if name != "continuous"
]
every_method = pytest.mark.parametrize("method", METHODS, ids="+".join)


def tone(hertz, samples, rate=RATE):
    return np.cos(2 * np.pi * hertz * np.arange(samples) / rate)


def separated(parts, method, rate=RATE):
    """Separate the sum of two parts, giving the model whatever it needs."""
    model, parts = MODELS[method[0]], np.asarray(parts, np.float32)
    given = {"sources": model.stem_names or ["allison", "nsh"], "references": parts, "estimates": parts}
    options = {model.needs: given[model.needs]} if model.needs in given else {}
    if "size" in model.options:
        options["size"] = 50
    return separate(parts.sum(axis=0), rate, model=model.name, filter=method[1], **options)


def split(parts, method, rate=RATE):
    """Return the filter's own stems. Those of `separate` would add up whatever the filter gave."""
    result = separated(parts, method, rate)
    spectra = result._stages[1].filtered[0].spectra
    return result.transform.inverse(spectra, result.stems.shape[-1])


@pytest.fixture(autouse=True)
def in_a_new_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def save(name, audio, rate=RATE):
    soundfile.write(name, np.transpose(audio), rate, "FLOAT", format="WAV")
    return name


def stems_in(folder):
    files = sorted(folder.iterdir())
    assert [soundfile.info(file).subtype for file in files] == ["FLOAT", "FLOAT"]
    return np.stack([soundfile.read(file, always_2d=True)[0].T for file in files])


def refusal(capsys, *arguments):
    assert run(arguments) == 2
    [line] = capsys.readouterr().err.splitlines()
    return line


def test_a_quiet_source_stays_quiet(tmp_path):
    parts = np.stack([0.5 * tone(440, RATE), 0.005 * tone(2000, RATE)]) * np.hanning(RATE)
    references = ["--reference", save("loud.wav", parts[0]), "--reference", save("quiet.wav", parts[1])]
    assert (
        run(["separate", save("mix.wav", parts.sum(axis=0)), "--model", "oracle", *references, "--out", "."])
        == 0
    )
    assert np.abs(stems_in(tmp_path / "mix")).max(axis=(1, 2)) == pytest.approx([0.5, 0.005], rel=0.01)


def test_stems_past_full_scale_are_neither_clipped_nor_rescaled(tmp_path):
    mixture = np.sign(tone(110, RATE)) + 0.5 * tone(1234, RATE)
    assert run(["separate", save("mix.wav", mixture), "--model", "hpss", "--out", "."]) == 0
    stems = stems_in(tmp_path / "mix")
    assert np.abs(stems).max() > 1
    np.testing.assert_allclose(stems.sum(axis=0)[0], mixture, atol=1e-5)


@every_method
def test_the_band_above_the_models_range_is_kept(method):
    stems = split([0.3 * tone(300, 22_050, 44_100), 0.1 * tone(14_000, 22_050, 44_100)], method, 44_100)
    assert np.fft.rfft(stems.sum(axis=0))[7000] / 11_025 == pytest.approx(0.1, abs=1e-4)


@every_method
def test_stems_are_sample_aligned_and_start_with_no_pop(method):
    impulse, steady = np.eye(1, 16_001, 8_000)[0], 0.5 * tone(440, 16_001)
    stems = split([impulse, 0 * impulse], method)
    assert stems.shape == (2, 16_001) and np.abs(stems).sum(axis=0).argmax() == 8_000
    stems = split([steady, 0 * steady], method)
    np.testing.assert_allclose(stems.sum(axis=0), steady - steady.mean(), atol=1e-5)
    assert np.abs(stems[:, :500]).max() < 0.75


@every_method
def test_silence_gives_silence_and_faint_sound_finite_stems(method):
    assert not split(np.zeros((2, RATE)), method).any()

    faint = 1e-7 * np.stack([tone(440, RATE // 2), tone(700, RATE // 2)])
    np.testing.assert_allclose(split(faint, method).sum(axis=0), faint.sum(axis=0), atol=1e-12)

    speech = load_example("woman-man")[0].references[:, 0, 8_000:14_000]
    stems = split(np.hstack([speech, np.zeros((2, 2 * RATE)), speech]), method)
    assert np.isfinite(stems).all() and np.abs(stems[:, 14_000:30_000]).max() < 1e-6


def test_the_wheel_names_the_licences_of_its_data():
    root = Path(__file__).parents[1]
    cards = [root / "assets" / "CREDITS.md", *(root / "pretrained").rglob("README.md")]
    text = " ".join(card.read_text("utf-8") for card in cards)
    needed = {name.replace(" ", "-") for name in re.findall(r"CC BY(?:-[A-Z]+)* \d\.\d", text)}
    licence = tomllib.loads((root / "pyproject.toml").read_text("utf-8"))["project"]["license"]
    assert set(licence.split(" AND ")) == {"MIT", *needed}


def test_a_nan_is_named(tmp_path, capsys):
    audio = tone(440, RATE)
    audio[4000] = np.nan
    line = refusal(capsys, "separate", save("mix.wav", audio), *VOICES, "--out", "out")
    assert "'mix.wav'" in line and "NaN" in line and not (tmp_path / "out").exists()
    with pytest.raises(SepcoreError, match="NaN"):
        separate(audio, RATE, model="hpss")


def test_no_samples_is_too_short(capsys):
    assert "too short" in refusal(capsys, "separate", save("mix.wav", np.zeros(0)), *VOICES, "--out", ".")


@every_method
@pytest.mark.parametrize(("samples", "rate"), [(1, RATE), (2_000, 192_000)])
def test_a_moment_of_sound_gives_stems(method, samples, rate):
    parts = np.random.default_rng(0).uniform(-0.4, 0.4, (2, samples))
    mixture = parts.sum(axis=0)
    expected = mixture - mixture.mean() if samples > 1 else mixture  # a lone click has no offset
    np.testing.assert_allclose(split(parts, method, rate).sum(axis=0), expected, atol=1e-5)


@pytest.mark.skipif(sys.platform != "linux", reason="the memory cap needs Linux")
def test_hours_of_silent_flac_are_refused_under_a_memory_cap(tmp_path):
    with soundfile.SoundFile("long.flac", "w", 8000, 1) as file:
        for _ in range(round(LOCAL_LIMITS.seconds) + 1):
            file.write(np.zeros(8000, np.int16))
    # The cap leaves 100 MB once everything is imported, and the file would decode to 230 MB.
    program = """
import resource, sys, psutil, sepcore.cli.batch
cap = psutil.Process().memory_info().data + 10**8
resource.setrlimit(resource.RLIMIT_DATA, (cap, cap))
sepcore.cli.main()
"""
    command = [sys.executable, "-c", program, "separate", "long.flac", "--model", "hpss", "--out", "out"]
    done = subprocess.run(command, capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (
        2,
        "sepcore: 'long.flac' is longer than the limit of 120 minutes.\n",
    )
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize("panning", [[1], [1, 1], [1, -1], [0, 1], [1, -1, 0.5, 0, 0.2, -0.7]], ids=str)
def test_any_channels_separate_as_well_as_mono(tmp_path, panning):
    mixed, rate = load_example("woman-man")
    mixture = mixed.mixture * np.array(panning)[:, None]
    assert run(["separate", save("mix.wav", mixture), *VOICES, "--out", "."]) == 0
    stems = stems_in(tmp_path / "mix")
    np.testing.assert_allclose(stems.sum(axis=0), mixture, atol=1e-6)
    mono = separate(mixed.mixture, rate, ["allison", "nsh"], model="linear-vq", size=50).stems
    expected = [scores.sdr for scores in evaluate(mixed.references, mono)]
    assert [scores.sdr for scores in evaluate(mixed.references, stems)] == pytest.approx(expected, abs=0.2)
    assert min(expected) > 3


def test_odd_and_repeated_names_are_all_written_past_a_bad_file(tmp_path, capsys):
    names = ["絆 é#1%.wav", "a/take.wav", "bad.wav", "b/take.wav", "b/TAKE.flac"]
    for number, name in enumerate(names):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        save(name, tone(440, 4000 + number))
    (tmp_path / "bad.wav").write_text("#EXTM3U\na/take.wav\n")
    assert run(["separate", *names, *VOICES, "--out", "out"]) == 2
    assert len(capsys.readouterr().err.splitlines()) == 1
    lengths = {folder.name: stems_in(folder).shape[-1] for folder in (tmp_path / "out").iterdir()}
    assert sorted(lengths.values()) == [4000, 4001, 4003, 4004]
    assert (lengths["絆 é#1%"], lengths["take"]) == (4000, 4001)


@pytest.mark.parametrize(
    ("name", "container", "codec", "video"),
    [
        ("mix.m4a", "ipod", "aac", None),
        ("mix.mp3", "mp3", "libmp3lame", None),
        ("mix.aiff", "aiff", "pcm_s16be", None),
        ("mix.MP4", "mp4", "aac", "mpeg4"),
    ],
)
def test_compressed_files_and_video_need_no_ffmpeg(tmp_path, monkeypatch, name, container, codec, video):
    monkeypatch.setenv("PATH", "")
    mixed, rate = load_example("woman-man")
    path = encode(
        tmp_path / name, resample(mixed.mixture, rate, 44_100), 44_100, container, codec, video=video
    )
    assert run(["separate", name, *VOICES, "--out", "."]) == 0
    stems = stems_in(tmp_path / "mix")
    np.testing.assert_allclose(stems.sum(axis=0), read_audio(path)[0], atol=1e-6)
    assert min(scores.sdr for scores in evaluate(mixed.references, resample(stems, 44_100, rate))) > 3


@pytest.mark.parametrize(
    ("references", "estimates", "measure", "reason"),
    [
        (["silence", "b"], ["a", "mix"], "sdr", "reference is silent"),
        (["a", "b"], ["silence", "mix"], "sdr", "estimate is silent"),
        (["a"], ["mix"], "sir", "no other source"),
    ],
)
def test_an_undefined_score_is_shown_with_its_reason(capsys, references, estimates, measure, reason):
    a, b = np.random.default_rng(0).uniform(-0.4, 0.4, (2, RATE))
    files = {"a": a, "b": b, "mix": a + b, "silence": 0 * a}
    arguments = ["evaluate"]
    for option, names in (("--reference", references), ("--estimate", estimates)):
        arguments += [word for name in names for word in (option, save(f"{name}.wav", files[name]))]
    assert run(arguments) == 0
    text = capsys.readouterr().out
    assert reason in text and not {"inf", "-inf", "nan"} & set(text.split())
    assert run([*arguments, "--json"]) == 0
    rows = json.loads(capsys.readouterr().out)
    assert rows[0][measure] is None and reason in rows[0]["undefined"][measure]
    assert np.isfinite(rows[-1]["sdr"])
