import numpy as np
import pytest

from sepcore.models.song import stereo
from sepcore.stft import power

PANS = np.array([0.0, 0.8, -0.5])


def noise(*shape, seed=0):
    return np.random.default_rng(seed).standard_normal((*shape, 2), np.float32).view(np.complex64)[..., 0]


def scene(widths=(0, 0, 0)):
    """Gaussian stems of known power, so that the masks are as good as masks can be."""
    powers = np.random.default_rng(1).lognormal(0, 1.5, (3, 300, 700)).astype(np.float32)
    mid = np.sqrt(powers) * noise(*powers.shape)
    unrelated = np.sqrt(powers * np.array(widths)[:, None, None]) * noise(*powers.shape, seed=2)
    side = PANS[:, None, None] * mid + unrelated
    return np.stack([mid + side, mid - side], axis=1).astype(np.complex64), powers / powers.sum(axis=0)


def test_pans_and_widths_are_found():
    stems, masks = scene(widths=(0, 0.3, 0))
    pans, widths = stereo.fit_pans_and_widths(stems.sum(axis=0), masks)
    np.testing.assert_allclose(pans[:, 400], PANS, atol=0.05)
    np.testing.assert_allclose(widths[:, 400], stereo._WIDTH_FACTOR * np.array([0, 0.3, 0]), atol=0.1)


def test_it_is_the_two_channel_wiener_filter_and_beats_the_mask():
    stems, masks = scene()
    mixture = stems.sum(axis=0)
    found = stereo.multichannel_wiener(mixture, masks, masks * mixture.mean(axis=0))

    pans, widths = (each[:, 123] for each in stereo.fit_pans_and_widths(mixture[:, ::2], masks[:, ::2]))
    gains, apart = 1 + np.outer(pans, [1, -1]), np.array([[1, -1], [-1, 1]])
    covariances = masks[:, 7, 123, None, None] * (
        gains[:, :, None] * gains[:, None] + widths[:, None, None] * apart
    )
    wiener = covariances @ np.linalg.solve(covariances.sum(axis=0), mixture[:, 7, 123])
    np.testing.assert_allclose(found.expected[..., 7, 123], wiener, rtol=1e-3)

    np.testing.assert_allclose(found.expected.sum(axis=0), mixture, atol=1e-3)
    assert (found.powers >= 0.999 * power(found.expected)).all()
    assert power(found.expected - stems).sum() < 0.5 * power(masks[:, None] * mixture - stems).sum()


@pytest.mark.parametrize("gains", [(1,), (1, 1), (1, 0), (1, -1), (0.3, 1), (0, 0), (1, 1, 1)])
def test_one_signal_is_not_stereo_however_it_is_laid_out(gains):
    assert not stereo.is_stereo(np.float32(gains)[:, None, None] * noise(40, 50))
    assert stereo.is_stereo(noise(2, 40, 50))
