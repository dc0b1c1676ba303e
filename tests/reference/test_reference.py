"""The fast methods against `sepcore.reference`. The anisotropic filters' turn is in tests/filters."""

import ast
import inspect

import numpy as np
import pytest

import sepcore
from sepcore import Settings, reference
from sepcore.pipeline import plan
from sepcore.reference import anisotropic, consistent, em_variants, masks, prior, sinusoids, vq
from tests.filters.test_anisotropic import TRANSFORM, chirps, distance, doubles, run

VOICES = ["allison", "nsh"]


@pytest.mark.parametrize(("name", "domain"), [("linear-vq", "linear"), ("max-vq", "log")])
@pytest.mark.parametrize("mask", ["binary", "continuous"])
def test_published_vq_gives_the_references_stems(name, domain, mask):
    mixture = 10 * sepcore.load_example("woman-man")[0].mixture[0, 8000:14000]
    found = sepcore.separate(mixture, 16000, VOICES, model=name, filter=mask, size=50, published=True)
    spectrum = found.transform.forward(mixture.astype(float))
    codebooks = [sepcore.load_source(voice).codebook(domain, 50) for voice in VOICES]
    powers, chosen = getattr(reference, name.replace("-", "_"))(spectrum, codebooks)
    assert len(np.unique(chosen)) > 5
    expected = found.transform.inverse(getattr(reference, f"{mask}_mask")(powers) * spectrum, len(mixture))
    assert distance(found.stems, expected) < 1e-4


@pytest.mark.parametrize("sources", [2, 3])
def test_the_consistent_filter_gives_the_references_spectra(sources):
    _, channel = chirps(sources)
    x, v = doubles(channel)
    expected = reference.consistent_wiener(x, v, TRANSFORM)
    assert distance(run(channel, "continuous", consistent=True, published=True).spectra, expected) < 5e-3
    assert distance(reference.continuous_mask(v) * x, expected) > 0.05


@pytest.mark.parametrize("margin", [0, 1])
def test_the_short_em_is_the_general_one_without_options(margin):
    x, v = doubles(chirps()[1])
    turns = reference.phase_turns(v, TRANSFORM)
    short = reference.anisotropic_em(x, v, turns, 3, 0.7, 5, margin)
    np.testing.assert_allclose(short, em_variants.run_em(x, v, turns, 3, 0.7, 5, margin=margin)[:2])


@pytest.mark.parametrize("module", [anisotropic, consistent, em_variants, masks, prior, sinusoids, vq])
def test_each_function_fits_on_a_screen(module):
    functions = [
        each for each in ast.parse(inspect.getsource(module)).body if isinstance(each, ast.FunctionDef)
    ]
    assert max(each.end_lineno - each.lineno for each in functions) < 35


def test_a_requests_listings_are_the_code_of_its_methods():
    def listed(**settings):
        listings = reference.source_of(plan(Settings(**settings), VOICES))
        return [ast.parse(each.code).body[0].name for each in listings]

    assert listed(model="max-vq", filter="anisotropic", consistent=True) == [
        "max_vq",
        "anisotropic_em",
        "consistent_wiener",
    ]
    assert listed(model="neural", filter="consistent", consistent=True) == ["consistent_wiener"]

    (listing,) = reference.source_of(plan(Settings(), estimates=["a", "b"]))
    assert listing.code.startswith("def anisotropic_with_prior")

    @sepcore.register_filter
    def mine(mixture, powers): ...

    assert listed(model="linear-vq", filter="mine") == ["linear_vq", "mine"]
