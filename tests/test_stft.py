import numpy as np
import pytest

from sepcore.stft import Transform, model_transform, phase_transform


@pytest.mark.parametrize("seed", range(12))
def test_inverse_restores_any_signal(seed):
    rng = np.random.default_rng(seed)
    hop = int(rng.integers(2, 40)) * 2
    transform = Transform(hop * int(rng.choice([2, 4])), hop, rng.choice(["hann", "hamming"]))
    signal = rng.standard_normal((2, int(rng.integers(1, 900))))
    np.testing.assert_allclose(
        transform.inverse(transform.forward(signal), signal.shape[-1]), signal, atol=1e-10
    )


def test_forward_is_the_defining_sum():
    transform = Transform(16, 4, "hamming")
    signal = np.random.default_rng(0).standard_normal(50)
    padded = np.pad(signal, (12, 16))
    basis = np.exp(-2j * np.pi * np.outer(np.arange(16), np.arange(9)) / 16)
    expected = [(np.hamming(17)[:16] * padded[4 * t : 4 * t + 16]) @ basis for t in range(16)]
    np.testing.assert_allclose(transform.forward(signal), expected, atol=1e-12)


def test_an_impulse_peaks_in_the_frame_of_its_time():
    transform, signal = Transform(64, 16), np.zeros(400)
    signal[160] = 1
    spectrum = np.abs(transform.forward(signal))
    assert transform.frame_times(len(spectrum), 8000)[spectrum[:, 0].argmax()] == 160 / 8000


@pytest.mark.parametrize("rate", [8000, 11025, 16000, 22050, 37800, 44100, 48000, 96000, 176400, 192000])
def test_model_bins_have_the_same_frequencies_at_every_rate(rate):
    assert rate / model_transform(rate).n_fft == pytest.approx(15.625, rel=0.003)


def test_the_papers_transforms():
    assert model_transform(16000, overlap=2) == Transform(1024, 512, "hamming")
    assert phase_transform(44100) == Transform(4096, 1024, "hann")
    assert phase_transform(16000) == Transform(1024, 256, "hann")
