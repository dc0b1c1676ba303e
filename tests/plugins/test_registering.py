from typing import Annotated, Literal

import numpy as np
import pytest

from sepcore import Range, SepcoreError, Settings, register_filter, register_model, separate
from sepcore.filters import FILTERS
from sepcore.models import MODELS
from sepcore.pipeline.request import plan, settings_for
from sepcore.pipeline.stages import analyse, analysis_key, render

RATE = 8000
TONES = np.sin(2 * np.pi * np.array([[200], [2000]]) * np.arange(4000) / RATE).astype(np.float32)
MIXTURE = TONES.sum(axis=0)


def ratio(mixture, powers, *, exponent: Annotated[float, Range(0, 4), "Sharpness."] = 1.0):
    """Shares of the powers,
    raised to an exponent.

    More."""
    shares = (powers + 1e-12) ** exponent
    return shares / shares.sum(axis=0) * mixture


def crossover(spectrum, rate, *, hertz: Annotated[float, Range(50, 4000)] = 500.0):
    low = np.linspace(0, rate / 2, spectrum.shape[1]) < hertz
    return np.stack([low, ~low])[:, None] * abs(spectrum) ** 2


def oracle(**settings):
    return separate(MIXTURE, RATE, model="oracle", references=TONES, **settings).stems


def test_a_filter_is_made_of_its_name_docstring_and_parameters():
    assert register_filter(ratio) is ratio
    entry = FILTERS["ratio"]
    assert (entry.title, entry.summary) == ("Ratio", "Shares of the powers, raised to an exponent.")
    (option,) = entry.options.values()
    assert (option.key, option.label, option.help) == ("option.exponent", "Exponent", "Sharpness.")
    assert option.slider == (0, 4, 0.1)
    np.testing.assert_allclose(oracle(filter="ratio"), oracle(filter="continuous"), atol=1e-5)
    np.testing.assert_allclose(oracle(filter="ratio", exponent=0), [MIXTURE / 2] * 2, atol=1e-5)


@pytest.mark.parametrize("name", list(FILTERS))
def test_a_model_works_with_every_filter_and_in_stereo(name):
    register_model(stems=("low", "high"))(crossover)
    result = separate([MIXTURE, -MIXTURE], RATE, model="crossover", filter=name, iterations=2, window_ms=32)
    assert (result.names, result.transform.n_fft) == (("low", "high"), 256)
    assert np.square(result.stems - np.stack([TONES, -TONES], axis=1)).mean() < 0.01


def test_a_models_parameter_repeats_the_model_and_a_filters_does_not():
    register_model(stems=("low", "high"))(crossover)
    register_filter(ratio)

    def key(asked):
        settings = settings_for(MODELS["crossover"], FILTERS["ratio"], asked)
        return analysis_key(MODELS["crossover"], RATE, plan(settings).settings)

    assert key({}) == key({"option.exponent": "2", "option.other": 1}) != key({"option.hertz": "3000"})


def test_every_kind_of_parameter_arrives_as_its_type():
    seen = []

    @register_filter(name="probe")
    def anything(
        mixture,
        powers,
        transform,
        iterations=3,
        *,
        hard: bool = False,
        kind: Literal["a", "b"] = "a",
        gain=-0.5,
    ):
        seen.append((transform.n_fft, iterations, hard, kind, gain))
        return ratio(mixture, powers)

    oracle(filter="probe")
    oracle(filter="probe", options={"iterations": "7", "hard": "True", "kind": "b", "gain": "1"})
    assert repr(seen) == "[(512, 3, False, 'a', -0.5), (512, 7, True, 'b', 1.0)]"
    oracle(filter="probe", iterations=9)
    assert seen[-1][1] == 9
    assert not plan(Settings(model="hpss", filter="probe", iterations=9)).unused()
    with pytest.raises(SepcoreError, match="iterations must be a whole number from 0 to 30"):
        oracle(filter="probe", iterations=31)


@pytest.mark.parametrize(
    ("settings", "cause"),
    [({"exponent": 5}, "from 0 to 4, not 5"), ({"exponnet": 1}, "Did you mean 'exponent'")],
)
def test_a_wrong_option_is_refused(settings, cause):
    register_filter(ratio)
    with pytest.raises(SepcoreError, match=cause):
        oracle(filter="ratio", **settings)


def with_value(array, value):
    array = array.astype(np.result_type(array, np.float64))
    array[1, 2, 3] = value
    return array


FAULTS = [
    (lambda good: good[0], "returned one of shape"),
    (lambda good: good[:1], "returned one of shape"),
    (lambda good: good.swapaxes(1, 2), "returned one of shape"),
    (lambda good: [good[0], good[1, 1:]], "makes no one array"),
    (lambda good: None, "returned None"),
    (lambda good: {"low": good}, "a dict"),
    (lambda good: with_value(good, np.nan), "NaN, first at source 1, frame 2, bin 3"),
    (lambda good: with_value(good, np.inf), "infinite"),
    (lambda good: with_value(good, 1e60), "or over"),
]


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [*FAULTS, (lambda good: with_value(good, -1e-9), "negative"), (lambda good: good + 0j, "complex")],
)
def test_a_models_bad_result_is_refused_by_name(spoil, cause):
    register_model(stems=("a", "b"), name="mine")(lambda spectrum, rate: spoil(crossover(spectrum, rate)))
    with pytest.raises(SepcoreError, match=f"The model 'mine'.*{cause}"):
        separate(MIXTURE, RATE, model="mine", filter="anisotropic")


@pytest.mark.parametrize(("spoil", "cause"), [*FAULTS, (abs, r"masks \* mixture")])
def test_a_filters_bad_result_is_refused_by_name(spoil, cause):
    register_filter(lambda mixture, powers: spoil(ratio(mixture, powers)), name="mine")
    with pytest.raises(SepcoreError, match=f"The filter 'mine'.*{cause}"):
        oracle(filter="mine", consistent=True)


def test_a_filter_may_overwrite_its_arguments_and_need_not_add_up():
    @register_filter
    def careless(mixture, powers):
        mixture[:] = powers[:] = 0
        return powers * mixture

    analysis = analyse(MIXTURE[None], RATE, MODELS["oracle"], Settings(), stems=TONES[:, None])
    before = render(analysis, Settings()).stems
    halves = render(analysis, Settings(filter="careless"))
    np.testing.assert_allclose(halves.filtered[0].spectra.sum(axis=0), analysis.spectrum[0], atol=1e-4)
    np.testing.assert_array_equal(render(analysis, Settings()).stems, before)


def test_its_own_exception_keeps_its_type_and_traceback():
    @register_filter
    def broken(mixture, powers):
        return powers[5]

    with pytest.raises(IndexError) as caught:
        oracle(filter="broken")
    assert caught.traceback[-1].name == "broken"


def no_default(mixture, powers, gain): ...
def outside(mixture, powers, gain: Annotated[float, Range(0, 1)] = 2): ...
def free_text(mixture, powers, path: str = "a"): ...
def too_few(mixture, *, powers=1): ...
def binary(mixture, powers): ...


@pytest.mark.parametrize(
    ("register", "cause"),
    [
        (lambda: register_filter(no_default), "'no_default', gain needs a default"),
        (lambda: register_filter(outside), "'outside', gain must be a number from 0 to 1"),
        (lambda: register_filter(free_text), "path must be annotated"),
        (lambda: register_filter(too_few), r"must take \(mixture, powers\)"),
        (lambda: register_filter(binary), "sepcore's own"),
        (lambda: register_filter(lambda mixture, powers: 0), "give name="),
        (lambda: register_filter("ratio"), "must be a function"),
        (lambda: register_model(crossover), "must name its 2 to 8 stems"),
        (lambda: register_model(stems="ab"), "must name its 2 to 8 stems"),
        (lambda: Range(4, 1), "the lower first"),
    ],
)
def test_a_function_that_cannot_be_a_plugin_is_refused(register, cause):
    with pytest.raises(SepcoreError, match=cause):
        register()


def test_a_function_replaces_only_one_of_its_own_module():
    register_filter(ratio)
    register_filter(binary, name="ratio")
    assert FILTERS["ratio"].plugin.function is binary
    with pytest.raises(SepcoreError, match="another plug-in"):
        register_filter(np.lib.scimath.power, name="ratio")
