"""κ and τ on audio with no true sources, where the model gives a phase."""

import numpy as np
import pytest

import sepcore
from tests.ui.helpers import RATE, two_talkers, upload, upload_each

TRUTH = two_talkers(2)


@pytest.fixture(params=["woman-man", "stems"])
def opened(visitor, request):
    leaky = upload_each(visitor, a=0.9 * TRUTH[0] + 0.1 * TRUTH[1], b=0.9 * TRUTH[1] + 0.1 * TRUTH[0])
    return upload(visitor, TRUTH.sum(axis=0), kind=request.param, estimates=leaky)


def test_it_opens_on_the_prior_and_both_sliders_are_at_hand_and_matter(visitor, opened):
    def played(**gestures):
        return visitor.sounds(visitor.change(**gestures)["result"])[1:]

    controls = opened["controls"]
    assert controls["filter"]["value"] == "anisotropic"
    for name in ("kappa", "tau"):
        assert controls[name]["place"] == "player" and "the model" in controls[name]["info"]
    default, mask = played(), played(filter="continuous")
    assert np.allclose(played(filter=None, kappa=0), mask, atol=1e-3)
    for other in (mask, played(kappa=None, tau=5)):
        assert np.std(other - default) > 0.03 * np.std(default)


@pytest.mark.parametrize("mask", ["binary", "continuous"])
def test_a_mask_is_still_just_that_mask(visitor, mask):
    answer = upload(visitor, TRUTH.sum(axis=0), kind="woman-man", kappa=12, filter=mask)
    assert "kappa" not in answer["controls"]
    stems = sepcore.separate(TRUTH.sum(axis=0), RATE, ["female", "male"], filter=mask).stems
    assert np.corrcoef(visitor.sounds(answer["result"])[1:].ravel(), stems.ravel())[0, 1] > 0.99999


def test_inside_the_model_shows_the_prior(visitor, opened):
    explanation = visitor.ask("inside").json()
    plane, bin = explanation["plane"], round(explanation["hz"] / explanation["binHz"])
    assert plane["followsPrior"]
    for source, confidences in zip(plane["sources"], explanation["confidences"], strict=True):
        expected = complex(*source["expected"])
        assert confidences[bin] == pytest.approx(min(1, abs(expected) / source["magnitude"]), abs=1e-3)
        assert source["turn"] == pytest.approx(np.angle(expected / complex(*plane["mixture"]), deg=True))
    visitor.change(filter="binary")
    assert not visitor.ask("inside").json()["plane"]["followsPrior"]
