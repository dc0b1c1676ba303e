"""The working that a result makes public."""

from dataclasses import replace

import numpy as np
import pytest

from sepcore import SepcoreError, load_example, load_source, reference, separate

VOICES = ["allison", "nsh"]


@pytest.fixture(scope="module")
def truth():
    return 10 * load_example("woman-man")[0].references[:, 0, 8000:16000]


def test_codewords_are_the_rows_that_make_the_powers(truth):
    result = separate(truth.sum(axis=0), 16000, VOICES, model="linear-vq", size=50, published=True)
    for voice, rows, powers in zip(VOICES, result.codewords, result.powers, strict=True):
        np.testing.assert_allclose(load_source(voice).codebook("linear", 50).codewords[rows] ** 2, powers)


def test_a_silent_source_has_codeword_minus_one(truth):
    mixture = np.concatenate([truth.sum(axis=0), np.zeros(4000)])
    chosen = separate(mixture, 16000, VOICES, model="linear-vq", size=50).codewords
    assert (chosen[0, -5:] == -1).all()
    assert 0 < chosen.max() < 50


def test_phases_are_the_references_and_the_objective_rises(truth):
    settings = {"model": "oracle", "filter": "anisotropic", "published": True, "iterations": 3}
    result = separate(truth.sum(axis=0), 16000, references=truth, **settings)
    powers, mixture = result.powers.astype(float), result.transform.forward(truth.sum(axis=0))
    turns = reference.phase_turns(powers, result.transform)
    expected = reference.anisotropic_em(mixture, powers, turns, iterations=3)[1]
    assert np.median(abs(np.exp(1j * result.phases) - expected)) < 1e-4

    stereo = separate([truth.sum(axis=0)] * 2, 16000, references=truth, monotone=True, **settings)
    assert stereo.phases.shape == stereo.masks.shape
    assert stereo.objective.shape == (2, 4)
    assert (np.diff(stereo.objective) > 0).all()


def test_working_that_does_not_exist_is_refused_with_the_remedy(truth):
    result = separate(truth.sum(axis=0), 16000, model="oracle", references=truth, filter="anisotropic-wiener")
    for wanted, remedy in (("codewords", "use linear-vq"), ("objective", "monotone=True")):
        with pytest.raises(SepcoreError, match=remedy):
            getattr(result, wanted)
    with pytest.raises(SepcoreError, match="a few seconds"):
        replace(result, _stages=None).phases  # noqa: B018
