"""Options: their checks, their presets, and all that is derived from their declarations."""

import json
import subprocess
import sys
from dataclasses import asdict

import numpy as np
import pytest
import typer

from sepcore import SepcoreError, Settings, separate
from sepcore.cli.flags import with_settings
from sepcore.filters import FILTERS
from sepcore.models import MODELS
from sepcore.pipeline.request import plan, settings_for
from sepcore.settings import OPTIONS
from sepcore.stft import phase_transform

VOICES = ["allison", "nsh"]


def unusual_value(option):
    if option.kind is bool:
        return True
    return option.kind(option.range.high) if option.range else next(iter(option.choices))


@pytest.mark.parametrize("option", OPTIONS.values(), ids=OPTIONS)
def test_an_option_survives_the_command_line_a_link_and_json(option):
    value = unusual_value(option)
    settings = Settings(model="oracle", **{option.name: value})
    assert settings.given() == {option.name: value}

    read = []
    app = typer.Typer()

    @app.command()
    @with_settings
    def command(*, settings):
        read.append(settings)

    app(settings.flags(), standalone_mode=False)
    assert read == [settings]
    assert option.parse(str(value)) == value
    assert Settings(**json.loads(json.dumps(asdict(settings)))) == settings


@pytest.mark.parametrize("option", OPTIONS.values(), ids=OPTIONS)
def test_a_wrong_value_is_refused_by_the_options_name(option):
    wrong = ["nonsense", float("nan"), [1, 2], np.ones(2)]
    if option.range:
        wrong += [option.range.low - 1, option.range.high + 1]
    if option.default is not None:
        wrong.append(None)
    for value in wrong:
        with pytest.raises(SepcoreError, match=option.name):
            Settings(**{option.name: value})


def test_every_option_is_read_by_some_method():
    methods = (*MODELS.values(), *FILTERS.values())
    of_stages = {"consistent", "published", "power_error_db"}
    assert OPTIONS.keys() <= of_stages.union(*(method.options for method in methods))


def test_help_does_not_wait_for_numpy():
    script = "import sys, sepcore.cli as c; c.run(['separate', '--help']); print('numpy' in sys.modules)"
    output = subprocess.check_output([sys.executable, "-c", script], text=True)
    assert "--window-ms" in output
    assert output.split()[-1] == "False"


def test_values_in_effect_are_the_presets_under_what_was_given():
    def values(*names, **settings):
        found = plan(Settings(model="linear-vq", **settings), VOICES).values(16000)
        return tuple(found[name] for name in names)

    assert values("decoding") == ("hmm",)
    assert values("decoding", published=True) == ("best-pair",)
    assert values("kappa", filter="anisotropic-wiener") == (0.2,)
    assert values("kappa", filter="anisotropic-wiener", published=True) == (1.6,)
    assert values("auto_phase", filter="anisotropic") == (True,)
    zeros = {"kappa": 0, "tau": 0, "iterations": 0}
    assert values(*zeros, "auto_phase", filter="anisotropic", auto_phase=True, **zeros) == (0, 0, 0, False)


def test_what_has_no_effect_is_dropped_or_named():
    asked = {"kappa": "2.5", "size": "50", "published": "1", "decoding": "hmm", "window_ms": 8, "tau": None}
    nearest = settings_for(MODELS["max-vq"], FILTERS["binary"], asked)
    assert nearest == Settings(model="max-vq", filter="binary", size=50, published=True)
    request = plan(Settings(model="max-vq", filter="binary", window_ms=8, size=50), VOICES)
    assert [option.flag for option in request.unused()] == ["--window-ms"]


@pytest.mark.parametrize("rate", [8000, 22050, 44100])
def test_any_window_and_overlap_invert_exactly(rate):
    rng = np.random.default_rng(rate)
    signal = rng.standard_normal(3000)
    for window_ms, overlap in zip(rng.uniform(4, 512, 20), rng.uniform(0.5, 0.9, 20), strict=True):
        transform = phase_transform(rate, window_ms=window_ms, overlap=overlap)
        assert abs(transform.n_fft - window_ms * rate / 1000) <= 9
        assert abs(transform.overlap - overlap) <= 1 / 12
        np.testing.assert_allclose(transform.inverse(transform.forward(signal), 3000), signal, atol=1e-10)


def test_a_long_window_parts_close_tones_and_a_short_one_close_clicks():
    tones = np.sin(2 * np.pi * np.array([[400], [430]]) * np.arange(16000) / 16000)
    clicks = np.zeros((2, 16000))
    clicks[0, 8000] = clicks[1, 8200] = 1

    def error(sources, window_ms):
        result = separate(sources.sum(axis=0), 16000, model="oracle", references=sources, window_ms=window_ms)
        return np.square(result.stems - sources).sum()

    assert error(tones, 256) < error(tones, 8) / 10
    assert error(clicks, 8) < error(clicks, 256) / 10


@pytest.mark.parametrize("name", FILTERS)
@pytest.mark.parametrize(("window_ms", "overlap"), [(4, 0.5), (5, 0.67), (512, 0.9)])
def test_every_filter_works_in_a_chosen_transform(name, window_ms, overlap):
    sources = np.random.default_rng(0).standard_normal((2, 2000))
    settings = {"filter": name, "window_ms": window_ms, "overlap": overlap, "iterations": 2}
    result = separate(sources.sum(axis=0), 8000, model="oracle", references=sources, **settings)
    assert result.transform.overlap == pytest.approx(overlap, abs=0.01)
    assert np.corrcoef(result.stems[0], sources[0])[0, 1] > 0.75  # the mixture's is 0.71


@pytest.mark.parametrize(("typed", "meant"), [("kapa", "kappa"), ("modle", "model"), ("persons", None)])
def test_a_misspelt_setting_is_named_with_the_nearest_one(typed, meant):
    with pytest.raises(
        SepcoreError, match=f"no setting called '{typed}'." + (f" Did you mean '{meant}'" if meant else "$")
    ):
        plan(Settings.from_keys({typed: 2}), ["allison", "nsh"])
