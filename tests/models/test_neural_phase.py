import numpy as np
import pytest

from sepcore import evaluate, load_example, separate
from sepcore.networks import phase
from sepcore.stft import model_transform, power

RATE = 16_000
TRANSFORM = model_transform(RATE, window="hann")


@pytest.fixture(scope="module")
def pair():
    return load_example("woman-man")[0].references[:, 0]


@pytest.mark.parametrize("count", [1, 2, 3])
def test_values_add_up_and_no_confidence_is_over_one(pair, count):
    mixture = TRANSFORM.forward(np.pad(pair.sum(axis=0)[:RATE], (0, 4000)))
    shares = (
        np.random.default_rng(count)
        .dirichlet([1] * count, mixture.shape)
        .transpose(2, 0, 1)
        .astype(np.float32)
    )
    expected, powers = phase.values_and_powers(mixture, shares, RATE / TRANSFORM.n_fft)
    np.testing.assert_allclose(expected.sum(axis=0), mixture, atol=1e-5)
    assert (power(expected) <= powers * 1.001 + 1e-12).all()
    assert not expected[:, -5:].any()


def test_the_low_band_alone_gives_the_masked_sound_its_phase(pair):
    spectra = TRANSFORM.forward(pair)
    mixture, share = spectra.sum(axis=0), power(spectra[0]) / (power(spectra).sum(axis=0) + 1e-20)
    naive = TRANSFORM.forward(
        TRANSFORM.inverse(share * mixture, len(mixture) * TRANSFORM.hop - TRANSFORM.padding)
    )
    low = phase.low_bins(15.625)
    heard = phase.PhaseNetwork(mixture[:, :low], share[:, :low], 15.625).consistent
    assert power(heard - naive[:, :low])[:, :230].sum() < 1e-6 * power(naive).sum()


def test_a_steady_note_looks_the_same_in_every_frame():
    note = np.cos(2 * np.pi * np.outer([510, 1020], np.arange(RATE)) / RATE).sum(axis=0)
    mixture = TRANSFORM.forward(note.astype(np.float32))[:, :257]
    network = phase.PhaseNetwork(mixture, np.full(mixture.shape, 0.7, np.float32), 15.625)
    patches, _ = network.patches(np.arange(20, 30) * 257 + 65)
    assert patches.shape == (10, phase.FEATURES)
    assert np.ptp(patches, axis=0).max() < 0.01


def test_a_hidden_harmonic_is_regenerated_with_its_glide():
    time = np.arange(RATE) / RATE
    harmonics = np.cos(np.arange(1, 7)[:, None] * 2 * np.pi * (200 * time + 40 * time**2), dtype=np.float32)
    heard, hidden = TRANSFORM.forward(np.stack([harmonics.sum(axis=0) - harmonics[3], harmonics[3]]))[
        ..., :257
    ]
    regenerated = phase.PhaseNetwork(heard, np.ones(heard.shape, np.float32), 15.625).regenerated()[0]
    patch = np.s_[28:35, 58:65]
    match = abs(np.vdot(regenerated[patch], hidden[patch]))
    assert match > 0.99 * np.linalg.norm(regenerated[patch]) * np.linalg.norm(hidden[patch])


def test_the_phase_is_the_default_and_beats_the_mask_which_kappa_zero_is(pair):
    default, mask, none = (
        separate(pair.sum(axis=0), RATE, ["allison", "nsh"], **settings)
        for settings in ({}, {"filter": "continuous"}, {"kappa": 0})
    )
    assert default.settings.filter == "anisotropic"
    np.testing.assert_allclose(none.stems, mask.stems, atol=1e-6)
    with_phase, without = (
        np.mean([each.sdr for each in evaluate(pair, found.stems)]) for found in (default, mask)
    )
    assert with_phase > without + 0.05


def test_the_patches_follow_their_formula():
    random = np.random.default_rng(0)
    mixture = (random.standard_normal((12, 65, 2)) @ [1, 1j]).astype(np.complex64)
    mixture[5, 9] = 0
    network = phase.PhaseNetwork(mixture, random.random(mixture.shape, np.float32), 15.625)
    flat = np.r_[0, 5 * 65 + 9, mixture.size - 1, random.integers(mixture.size, size=40)]
    frames, bins = np.divmod(flat, 65)
    steps = np.mgrid[-3:4, -3:4].reshape(2, -1)
    nearest = np.abs(steps).max(axis=0) <= 1
    around, source, masks, *templates = (
        np.pad(each, 3)[3 + frames[:, None] + steps[0], 3 + bins[:, None] + steps[1]]
        for each in (mixture, network.consistent, network.mask, *network.regenerated())
    )
    phasor, deviation = np.exp(1j * np.angle(mixture.flat[flat])), np.sqrt(network.variance.flat[flat])
    magnitude = np.sqrt((np.abs(around[:, nearest]) ** 2).mean(axis=1))
    side = np.where(network.mask.flat[flat] < 0.5, -1, 1)[:, None]
    turn = (-1j) ** (bins[:, None] * steps[0] % 4) * (-1.0) ** steps[1] / (phasor * magnitude)[:, None]

    def stronger_first(own, rest):
        return np.where(side > 0, [own, rest], [rest, own])

    values, templates = stronger_first(source, around - source) * turn, stronger_first(*templates) * turn
    fitted = templates * (np.vecdot(templates, values) / np.vecdot(templates, templates))[..., None]
    values = np.hstack([*values, *(fitted - values) * (magnitude / deviation)[:, None]])
    values /= (np.abs(values) ** 2 + 0.05) ** 0.25
    means = [
        np.transpose([each.mean(axis=0)[bins], each.mean(axis=1)[frames]])
        for each in (power(network.consistent), power(mixture - network.consistent))
    ]
    levels = np.log(np.hstack(stronger_first(*means)) ** 0.5 / magnitude[:, None] + 0.03).clip(max=3.5) / 1.5
    context = np.log(deviation / magnitude).clip(-5, 2), np.log(bins * 15.625 + 30) - 6.5, bins * 0 - 1.3125
    patches, unit = network.patches(flat)
    expected = np.hstack(
        [values.view(float), side * (2 * masks[:, nearest] - 1), levels, np.transpose(context)]
    )
    np.testing.assert_allclose(patches, expected, atol=2e-5)
    np.testing.assert_allclose(unit, side[:, 0] * phasor * deviation, atol=1e-5)
