import numpy as np
import pytest

from sepcore.audio import open_recording, resample, write_audio
from sepcore.metrics import evaluate
from sepcore.metrics.delays import cross_correlations
from sepcore.metrics.tracks import as_tracks
from sepcore.sources.examples import load_example


@pytest.fixture(scope="module")
def voices():
    mixed, rate = load_example("woman-man")
    references = mixed.references[:, 0, : 2 * rate]
    return references, references + 0.05 * references[::-1] + 0.1 * references.sum(axis=0) ** 2, rate


def late(signal, delay):
    return np.r_[np.zeros(delay, signal.dtype), signal] if delay >= 0 else signal[-delay:]


def test_correlations_in_blocks_equal_the_plain_sums():
    signals = np.random.default_rng(0).standard_normal((5, 1001))
    tracks = as_tracks(signals, "signals")
    expected = [[np.correlate(np.pad(stem, 20), known) for known in signals[:2]] for stem in signals[2:]]
    np.testing.assert_allclose(cross_correlations(tracks[:2], tracks[2:], 20), expected, atol=1e-9)


@pytest.mark.parametrize("delay", [1, 1105, 2257, -576])
@pytest.mark.parametrize("cut", [False, True])
def test_a_delayed_stem_scores_as_it_did_and_its_delay_is_reported(voices, delay, cut):
    references, stems, rate = voices
    shifted = -late(stems[0], delay)[: stems.shape[1] if cut else None] + 0.2
    held = slice(max(0, -delay), -delay if cut and delay > 0 else None)
    before = evaluate(references[:, held], stems[:, held], rate=rate, stoi=True)
    after = evaluate(references, [shifted - 0.2, stems[1]], rate=rate, stoi=True)
    assert [each.delay for each in before + after] == [0, 0, delay, 0]
    assert (after[0].sdr, after[0].gain) == pytest.approx((before[0].sdr, before[0].gain), abs=1e-3)
    assert after[0].stoi == pytest.approx(before[0].stoi, abs=1e-4)
    assert evaluate(references, [shifted, stems[1]])[0].delay == delay
    assert evaluate(references, [shifted, stems[1]], align=False)[0].sdr < before[0].sdr - 6


def test_a_late_mixture_is_still_the_baseline_in_stereo(voices):
    references, stems, _ = voices
    shifted = [late(each, 1105) * [[1], [-1]] for each in (*stems, references.sum(axis=0))]
    gains = [each.gain for each in evaluate(references, shifted[:2], mixture=shifted[2])]
    assert gains == pytest.approx([each.gain for each in evaluate(references, stems)], abs=0.01)


def test_a_delay_at_another_rate_is_undone_to_the_sample(voices, tmp_path):
    references, stems, rate = voices
    write_audio(tmp_path / "late.wav", late(resample(stems[0], rate, 44_100), 1104), 44_100)
    with open_recording(tmp_path / "late.wav") as recording:
        scores = evaluate(references, [recording, stems[1]], rate=rate)[0]
    assert (scores.delay, scores.sdr) == (1104, pytest.approx(evaluate(references, stems)[0].sdr, abs=0.2))


@pytest.mark.parametrize("seed", range(6))
def test_poor_periodic_or_unrelated_stems_are_not_moved(seed):
    random = np.random.default_rng(seed)
    tone = np.sin(np.arange(8000) * random.uniform(0.02, 1))
    loop, noise = np.resize(random.standard_normal(700), 8000), random.standard_normal(8000)
    stems = [tone + 3 * noise, loop + tone + noise, random.standard_normal(8000)]
    references = [tone, loop, random.standard_normal(8000)]
    assert [each.delay for each in evaluate(references, stems)] == [0, 0, 0]
