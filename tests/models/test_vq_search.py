"""The fast searches and decoders against their naive formulas."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from itertools import product

import numpy as np
import pytest

from scripts.benchmarks._exhaustive import all_costs
from sepcore import load_example, load_source
from sepcore.models.vq import decoding, linear_search, max_search
from sepcore.models.vq.codebooks import Conditions, published_codebook
from sepcore.models.vq.search import search
from sepcore.models.vq.shortlist import SearchCodebook, Shortlist
from sepcore.sources.source import DOMAINS, to_domain
from sepcore.stft import model_transform


def random_codebook(rng, size, bins):
    # Coarse values, so that codewords often tie in a bin.
    codewords = rng.integers(0, 8, (size, bins)).astype(np.float32) / 2
    return SearchCodebook(
        codewords, rng.uniform(0.2, 2, bins).astype(np.float32), rng.uniform(0, 5, size).astype(np.float32)
    )


def assert_listed_costs_are_true(found, frames, codebooks, domain):
    for frame, indices, costs in zip(frames, found.indices, found.costs, strict=True):
        filled = np.isfinite(costs)
        expected = all_costs(frame, codebooks, domain)[tuple(indices[filled].T)]
        np.testing.assert_allclose(costs[filled], expected, rtol=1e-4, atol=2e-3)
        assert len(set(map(tuple, indices[filled]))) == filled.sum()


@pytest.mark.parametrize("domain", DOMAINS)
@pytest.mark.parametrize("tied_variances", [False, True])
@pytest.mark.parametrize("seed", range(10))
def test_pair_search_lists_the_cheapest_pairs(domain, tied_variances, seed):
    rng = np.random.default_rng(seed)
    bins, n_best = int(rng.integers(1, 150)), int(rng.integers(1, 30))
    codebooks = [random_codebook(rng, int(rng.integers(1, 70)), bins) for _ in range(2)]
    if tied_variances:
        codebooks[1].variances[:] = codebooks[0].variances
    frames = rng.uniform(0, 5, (int(rng.integers(1, 40)), bins)).astype(np.float32)
    found = search(frames, codebooks, domain, n_best=n_best)
    assert_listed_costs_are_true(found, frames, codebooks, domain)
    for frame, costs in zip(frames, found.costs, strict=True):
        expected = np.sort(all_costs(frame, codebooks, domain), axis=None)[:n_best]
        np.testing.assert_allclose(costs[: len(expected)], expected, rtol=1e-4, atol=2e-3)
        assert np.isinf(costs[len(expected) :]).all()


@pytest.mark.parametrize("domain", DOMAINS)
@pytest.mark.parametrize("n_best", [1, 7, 128])
def test_pairs_that_all_cost_the_same_still_fill_the_list(domain, n_best):
    codebook = SearchCodebook(
        np.ones((90, 20), np.float32), np.ones(20, np.float32), np.zeros(90, np.float32)
    )
    frames = np.zeros((3, 20), np.float32)
    found = search(frames, [codebook, codebook], domain, n_best=n_best)
    assert np.isfinite(found.costs).all()
    assert_listed_costs_are_true(found, frames, [codebook, codebook], domain)


@pytest.mark.parametrize("tied_variances", [False, True])
@pytest.mark.parametrize("seed", range(4))
def test_max_search_is_exact_beside_a_fixed_codeword(tied_variances, seed):
    rng = np.random.default_rng(seed)
    codebooks = [random_codebook(rng, size, 50) for size in (80, 40, 3)]
    codebooks[2].codewords[:] -= 0.25  # no ties with the pair
    for codebook in codebooks[1:] if tied_variances else ():
        codebook.variances[:] = codebooks[0].variances
    frames, chosen = rng.uniform(0, 5, (6, 50)).astype(np.float32), rng.integers(0, 3, 6)
    found = max_search.search_pair(frames, codebooks[0], codebooks[1], [(codebooks[2], chosen)], n_best=9)
    for frame, fixed, costs in zip(frames, chosen, found.costs, strict=True):
        expected = np.sort(all_costs(frame, codebooks, "log")[..., fixed], axis=None)[:9]
        np.testing.assert_allclose(costs, expected, rtol=1e-4, atol=2e-3)


def test_scaled_terms_give_the_cost_of_searching_scaled_codebooks():
    rng = np.random.default_rng(0)
    codebooks, frames = (
        [random_codebook(rng, 21, 40) for _ in range(2)],
        rng.uniform(0, 5, (19, 40)).astype(np.float32),
    )
    scaled = [
        replace(codebook, codewords=codebook.codewords * gain)
        for codebook, gain in zip(codebooks, (0.5, 1.5), strict=True)
    ]
    expected = sum(all_costs(frame, scaled, "linear").min() for frame in frames)
    assert linear_search.cost_terms(frames, linear_search.pair_tables(*codebooks)).total_cost(
        0.5, 1.5
    ) == pytest.approx(expected, rel=1e-4)


def test_mean_magnitudes_weigh_the_listed_codewords():
    rng = np.random.default_rng(0)
    magnitudes, shortlist = [rng.random((size, 7), np.float32) for size in (3, 4)], every_pair(5, (3, 4))
    weights = rng.dirichlet(np.ones(12), 5).astype(np.float32)
    expected = [
        np.einsum("tp,tpf->tf", weights, own[shortlist.indices[..., n]]) for n, own in enumerate(magnitudes)
    ]
    np.testing.assert_allclose(decoding.mean_magnitudes(shortlist, weights, magnitudes), expected, rtol=1e-4)


def real_problem(domain, voices, size, count):
    mixed, rate = load_example("woman-man" if len(voices) == 2 else "three-voices")
    band = np.abs(model_transform(rate).forward(20 * mixed.mixture[0]))
    codebooks = [
        published_codebook(load_source(name).codebook(domain, max(size, 50)), 513) for name in voices
    ]
    codebooks = [
        SearchCodebook(codebook.codewords[:size], codebook.variances, codebook.prior_costs[:size])
        for codebook in codebooks
    ]
    return to_domain(band[20 : 20 + 8 * count : 8], domain), codebooks


@pytest.mark.parametrize("domain", DOMAINS)
def test_real_speech_gets_the_pair_of_naive_search(domain):
    frames, codebooks = real_problem(domain, ["allison", "nsh"], 100, 12)
    expected = [
        np.unravel_index(all_costs(f.astype(float), codebooks, domain).argmin(), (100, 100)) for f in frames
    ]
    np.testing.assert_array_equal(search(frames, codebooks, domain).best, expected)


@pytest.mark.parametrize("domain", DOMAINS)
@pytest.mark.parametrize(("count", "size"), [(3, 10), (4, 6)])
def test_more_sources_nearly_always_match_exhaustive_search(domain, count, size):
    frames, codebooks = real_problem(domain, ["allison", "nsh", "carlo", "june"][:count], size, 20)
    found = search(frames, codebooks, domain, n_best=8)
    assert_listed_costs_are_true(found, frames, codebooks, domain)
    least = [all_costs(frame, codebooks, domain).min() for frame in frames]
    assert np.isclose(found.costs[:, 0], least, rtol=1e-4).mean() >= 0.85


@pytest.mark.parametrize("domain", DOMAINS)
def test_concurrent_callers_get_their_own_results(domain):
    rng = np.random.default_rng(0)
    codebooks = [random_codebook(rng, 150, 60) for _ in range(2)]
    problems = list(rng.uniform(0, 5, (8, 200, 60)).astype(np.float32))
    alone = [search(frames, codebooks, domain).best for frames in problems]
    with ThreadPoolExecutor(8) as pool:
        together = list(pool.map(lambda frames: search(frames, codebooks, domain).best, problems))
    np.testing.assert_array_equal(together, alone)


def every_pair(frames, sizes):
    indices = np.array(list(product(*map(range, sizes))), np.int32)
    return Shortlist(np.tile(indices, (frames, 1, 1)), np.zeros((frames, len(indices)), np.float32))


def test_posterior_follows_its_formula():
    rng = np.random.default_rng(0)
    band, *magnitudes = (rng.uniform(0, 9, (rows, 37)).astype(np.float32) for rows in (5, 3, 4))
    priors = [rng.dirichlet(np.ones(size)).astype(np.float32) for size in (3, 4)]
    noise, response = rng.uniform(0, 1, (2, 37)).astype(np.float32)
    conditions = Conditions(np.float32([0.6, 0.8]), noise, response, np.arange(37))
    weights = decoding.frame_posterior(
        band, every_pair(5, (3, 4)), decoding.power_table(magnitudes, conditions), priors, conditions
    )

    powers = (magnitudes[0][:, None] ** 2 + magnitudes[1] ** 2).reshape(12, 37) * response**2 + 0.7 * noise
    errors = (((powers + 0.01) ** 0.25 - (band[:, None] ** 2 + 0.01) ** 0.25) ** 2).sum(axis=-1)
    expected = (
        np.exp(-5 * errors / (errors.min(axis=1, keepdims=True) + 0.1)) * np.outer(*priors).ravel() ** 0.5
    )
    np.testing.assert_allclose(weights, expected / expected.sum(axis=1, keepdims=True), rtol=1e-3)


def test_smoothing_is_exact_when_one_source_has_no_memory():
    rng = np.random.default_rng(0)
    weights = rng.dirichlet(np.ones(6), 4).astype(np.float32)
    ratios = rng.uniform(0.1, 3, (3, 3)).astype(np.float32)
    smoothed = decoding.hmm_posterior(
        every_pair(4, (3, 2)),
        weights,
        [(each, each.T.copy()) for each in (ratios, np.ones((2, 2), np.float32))],
    )

    expected = np.zeros((4, 6))
    for path in map(np.array, product(range(6), repeat=4)):
        expected[range(4), path] += (
            weights[range(4), path].prod() * ratios[path[:-1] // 2, path[1:] // 2].prod()
        )
    np.testing.assert_allclose(smoothed, expected / expected.sum(axis=1, keepdims=True), rtol=1e-4)
