import json

import numpy as np
import pytest

import sepcore
from sepcore.cli import run


@pytest.fixture
def separate(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)

    def run_on(mixture, rate, options):
        sepcore.write_audio("mix.wav", mixture, rate)
        assert run(f"separate mix.wav --out out --source speech --source noise {options}".split()) == 0
        return capsys.readouterr().out

    return run_on


def test_without_true_sources_the_sdr_is_an_estimate_and_marked_as_one(separate):
    mixed, rate = sepcore.load_example("speech-noise")
    stems = sepcore.separate(mixed.mixture, rate, ["speech", "noise"]).stems
    expected = sepcore.estimate_sdr(mixed.mixture, stems, rate, ["speech", "noise"], default=True)
    [result] = json.loads(separate(mixed.mixture, rate, "--json"))
    for stem, each in zip(result["stems"], expected, strict=True):
        assert "sdr" not in stem and stem["estimated_sdr"]["error"] == each.error
        assert stem["estimated_sdr"]["sdr"] == pytest.approx(each.sdr, abs=0.01)
    assert "dB (an estimate, off by" in separate(mixed.mixture, rate, "")


def test_spare_true_sources_are_added_up_and_the_pairs_are_stated(separate):
    mixed, rate = sepcore.load_example("speech-noise")
    speech, noise = mixed.references
    first_half = np.arange(noise.shape[1]) < noise.shape[1] / 2
    for name, audio in {"early": noise * first_half, "speech": speech, "late": noise * ~first_half}.items():
        sepcore.write_audio(f"{name}.wav", audio, rate)
    options = "--reference early.wav --reference speech.wav --reference late.wav"
    stems = json.loads(separate(mixed.mixture, rate, f"{options} --json"))[0]["stems"]
    assert [stem["reference"] for stem in stems] == ["speech", "early + late"]
    assert all(stem["sdr"] > 5 for stem in stems)
    assert "by name: speech with speech, noise with early + late." in separate(mixed.mixture, rate, options)
