"""Inside the model."""

import io

import numpy as np
import pytest
import soundfile

import sepcore
from sepcore.ui.server.packets import unpack
from tests.ui.helpers import (
    RATE,
    two_talkers,
    upload,
)


@pytest.mark.parametrize(("method", "combine"), [("linear-vq", np.sum), ("max-vq", np.max)])
def test_a_frame_shows_its_codewords_and_how_they_combine(visitor, method, combine):
    visitor.change(model=method, size=50, decoding="best-pair")
    explanation = visitor.ask("inside", point=[0.41, 0.3]).json()
    chosen, *others = explanation["candidates"]
    assert explanation["point"] == pytest.approx({"x": 0.41, "y": 0.3}, abs=0.01)
    assert chosen["weight"] == 1 and others
    magnitudes = 10 ** (np.array(chosen["sources"]) / 20)
    assert 20 * np.log10(combine(magnitudes, axis=0)) == pytest.approx(chosen["combination"], abs=0.2)
    assert np.sum(explanation["masks"], axis=0) == pytest.approx(1, abs=0.01)


def test_the_complex_plane_adds_up_and_follows_kappa(visitor):
    planes = []
    for kappa in (1, 10):
        visitor.change(model="oracle", filter="anisotropic", kappa=kappa)
        planes.append(plane := visitor.ask("inside").json()["plane"])
        for kind in ("wiener", "estimate", "truth"):
            total = np.sum([source[kind] for source in plane["sources"]], axis=0)
            assert total == pytest.approx(plane["mixture"], abs=1e-3)
    assert planes[1]["sources"][0]["across"] < 0.6 * planes[0]["sources"][0]["across"]


def test_a_codeword_sounds_like_its_spectrum(visitor):
    word, files = unpack(visitor.ask("codeword", source=1, index=7).content)
    sound = soundfile.read(io.BytesIO(files["sound"]))[0]
    played = np.abs(sepcore.stft.model_transform(RATE).forward(sound)).mean(axis=0)
    assert np.corrcoef(played, 10 ** (np.array(word["spectrum"]) / 20))[0, 1] > 0.95
    assert sorted(word["order"]) == list(range(500))


def test_the_masks_above_the_codewords_band_are_those_that_were_used(visitor):
    audio = sepcore.audio.resample(two_talkers(1).sum(axis=0), RATE, 44_100)
    audio += 0.01 * np.random.default_rng(0).standard_normal(audio.shape)
    upload(visitor, audio, 44_100, kind="woman-man", model="linear-vq", size=50)
    explanation = visitor.ask("inside", point=[0.5, 0.9]).json()
    assert (
        explanation["hz"] > 12_000
        and len(explanation["spectrum"])
        == len(explanation["masks"][0])
        > explanation["hz"] / explanation["binHz"]
    )
    assert np.sum(explanation["masks"], axis=0) == pytest.approx(1, abs=0.01)


def test_the_code_is_that_of_the_methods_on_screen(visitor):
    visitor.change(model="max-vq", size=50, filter="binary")
    model, mask = visitor.ask("code").json()
    assert model["code"].startswith("def max_vq(") and mask["code"].startswith("def binary_mask(")


def test_a_model_with_no_short_form_says_so_and_each_variant_of_em_has_its_own_code(visitor):
    visitor.change(model="nmf")
    model, _ = visitor.ask("code").json()
    assert not model["code"] and "NMF has no short form" in model["note"]
    visitor.change(model="neural")
    with_prior = visitor.ask("code").json()[1]["code"]
    visitor.change(monotone=True, iterations=2)
    assert visitor.ask("code").json()[1]["code"] != with_prior
