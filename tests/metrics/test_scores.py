import sys
import tracemalloc
from contextlib import ExitStack

import numpy as np
import pytest

from sepcore.audio import open_recording, resample, write_audio
from sepcore.errors import SepcoreError
from sepcore.metrics import MEASURES, evaluate
from sepcore.sources.examples import load_example

RATIOS = ("sdr", "sir", "sar", "snr", "si_sdr")


def block(seed, sources=3, channels=1, samples=20_001):
    """Correlated references with offsets, noise, and estimates with some of each and artefacts."""
    random = np.random.default_rng(seed)
    parts = random.standard_normal((sources + 1, channels, samples))
    parts += 0.3 * parts[0] + random.standard_normal((sources + 1, channels, 1))
    weights = np.eye(sources, sources + 1) + 0.2 * random.standard_normal((sources, sources + 1))
    estimates = np.tensordot(weights, parts, 1) + 0.1 * random.standard_normal(parts[1:].shape)
    return parts[:-1], parts[-1], estimates


def by_the_paper(references, noise, estimate, source):
    """Equations 5 to 8 as printed, channel by channel."""
    parts = []
    for channel, degraded in enumerate(estimate - estimate.mean(axis=-1, keepdims=True)):
        basis = np.column_stack([*references[:, channel], noise[channel]])
        basis -= basis.mean(axis=0)
        scaled = basis * (np.linalg.pinv(basis) @ degraded)
        target, error = scaled[:, source], scaled[:, -1]
        parts.append((target, scaled.sum(axis=1) - target - error, error, degraded - scaled.sum(axis=1)))
    target, interference, error, artefacts = np.swapaxes(parts, 0, 1)
    pairs = [
        (target, interference + error + artefacts),
        (target, interference),
        (target + interference + error, artefacts),
        (target + interference, error),
    ]
    return [10 * np.log10(np.sum(above**2) / np.sum(below**2)) for above, below in pairs]


@pytest.mark.parametrize(("seed", "sources", "channels"), [(0, 2, 1), (1, 3, 2), (2, 4, 6)])
def test_scores_equal_the_papers_formulas(seed, sources, channels):
    references, noise, estimates = block(seed, sources, channels)
    mixture = references.sum(axis=0) + noise
    for source, scores in enumerate(evaluate(references, estimates, noise=noise)):
        expected = by_the_paper(references, noise, estimates[source], source)
        assert [scores.sdr, scores.sir, scores.sar, scores.snr] == pytest.approx(expected, abs=1e-6)
        assert scores.gain == pytest.approx(expected[0] - by_the_paper(references, noise, mixture, source)[0])


@pytest.mark.filterwarnings("ignore::FutureWarning")
@pytest.mark.parametrize("orthogonal", [True, False])
def test_scores_equal_mir_eval_with_a_filter_of_one_tap(orthogonal):
    from mir_eval.separation import _bss_decomp_mtifilt, _bss_source_crit

    references, _, estimates = (part[..., 0, :] - part.mean(axis=-1) for part in block(3))
    if orthogonal:
        references = np.linalg.qr(references.T)[0].T
    for source, scores in enumerate(evaluate(references, estimates)):
        sdr, sir, sar = _bss_source_crit(*_bss_decomp_mtifilt(references, estimates[source], source, 1))
        assert (scores.si_sdr, scores.sar) == pytest.approx((sdr, sar), abs=1e-6)
        # BSS Eval projects on the target alone. The paper's joint fit agrees for orthogonal sources only.
        assert ((scores.sdr, scores.sir) == pytest.approx((sdr, sir), abs=1e-6)) == orthogonal


def test_gains_and_offsets_change_no_ratio():
    references, noise, estimates = block(4)
    gains = np.array([1e-7, 1, -1e4])[:, None, None]
    plain = evaluate(references, estimates, noise=noise)
    changed = evaluate(references * gains, (estimates + 3) * gains[::-1], noise=noise)
    for before, after in zip(plain, changed, strict=True):
        assert [getattr(after, name) for name in RATIOS] == pytest.approx(
            [getattr(before, n) for n in RATIOS]
        )


@pytest.mark.parametrize("seed", range(8))
def test_integer_and_float_arrays_score_alike_in_any_combination(seed):
    references, noise, estimates = block(seed, 2, samples=3000)
    floats = np.round(np.array([*references, noise, *estimates, references.sum(axis=0)]) * 8) / 128
    kinds = [
        lambda x: x.astype(np.float32),
        lambda x: (x * 2**15).astype(np.int16),
        lambda x: (x * 2**31).astype(np.int32),
        lambda x: (x * 128 + 128).astype(np.uint8),
    ]
    mixed = [kinds[(seed + place * (1 + seed // 4)) % 4](signal) for place, signal in enumerate(floats)]

    def scores(signals):
        common = signals[:2], [signals[3], signals[4][:, :2500]]
        both = evaluate(*common, noise=signals[2]) + evaluate(*common, mixture=signals[5])
        return [each.as_dict() for each in both]

    assert scores(mixed) == [pytest.approx(each) for each in scores(floats)]


def test_a_given_mixture_is_the_baseline():
    references, noise, _ = block(5, 2)
    mixture = references.sum(axis=0) + 3 * noise
    assert [each.gain for each in evaluate(references, [mixture] * 2, mixture=mixture)] == pytest.approx(
        [0, 0]
    )


def test_short_signals_are_padded_and_mono_stands_for_any_panning():
    references, _, estimates = block(6, 2)
    references[1, :, 9000:] = 0
    expected = evaluate(references, estimates)
    found = evaluate([references[0, 0], references[1, 0, :9000]], estimates * [[1], [-0.5]])
    assert [each.as_dict() for each in found] == [pytest.approx(each.as_dict()) for each in expected]


def test_recordings_score_as_arrays_do_at_any_rate(tmp_path):
    mixed, rate = load_example("woman-man")
    estimates = mixed.references + 0.1 * mixed.mixture**2 + 0.2 * mixed.references[::-1]
    with ExitStack() as stack:
        opened = []
        for audio, own_rate in zip([*mixed.references, *estimates], (rate, rate, rate, 44_100), strict=True):
            write_audio(tmp_path / "a.wav", resample(audio, rate, own_rate), own_rate)
            opened.append(stack.enter_context(open_recording(tmp_path / "a.wav")))
        found = evaluate(opened[:2], opened[2:], stoi=True)
    expected = evaluate(mixed.references, estimates, rate=rate, stoi=True)
    assert found[0] == expected[0]
    assert (found[1].sdr, found[1].stoi) == pytest.approx((expected[1].sdr, expected[1].stoi), abs=0.01)


ONE, OTHER, THIRD = np.random.default_rng(7).standard_normal((3, 9000))
EVERY = {*RATIOS, "gain"}


@pytest.mark.parametrize(
    ("references", "estimate", "undefined", "reason"),
    [
        ([0 * ONE, OTHER], ONE, EVERY, "reference is silent"),
        ([0 * ONE + 0.1, OTHER], ONE, EVERY, "reference is silent"),
        ([ONE, OTHER], 0 * ONE, EVERY, "estimate is silent"),
        ([ONE, OTHER], 0.3 * ONE, EVERY, "equals its reference"),
        ([ONE, OTHER], OTHER, {"sdr", "sir", "sar", "snr", "gain"}, "none of its reference"),
        ([ONE, OTHER], ONE + OTHER, {"sar", "snr"}, "no artefacts"),
        ([ONE], ONE + THIRD, {"sir", "snr", "gain"}, "no other source"),
        ([ONE, 0 * ONE], ONE + THIRD, {"sir", "snr", "gain"}, "other sources"),
        ([ONE, 2 * ONE], ONE + THIRD, {"sdr", "sir", "snr", "gain"}, "copy or a mix"),
        ([ONE[:1], OTHER[:1]], ONE[:1], EVERY, "silent"),
    ],
)
def test_an_undefined_score_has_a_reason(references, estimate, undefined, reason):
    scores = evaluate(references, [estimate] * len(references))[0]
    assert set(scores.undefined) == undefined
    assert any(reason in text for text in scores.undefined.values())
    for name, value in scores.as_dict().items():
        assert name in MEASURES and (value is None if name in undefined else np.isfinite(value))


@pytest.mark.parametrize(
    ("references", "estimates", "options", "cause"),
    [
        ([], [], {}, "not 0 for 0"),
        ([ONE, OTHER], [ONE], {}, "not 1 for 2"),
        (ONE, OTHER, {}, "Reference 1 must be"),
        ([np.ones((99, 2))], [ONE], {}, r"\(99, 2\)"),
        ([np.ones((2, 99))], [np.ones((3, 99))], {}, "2 channels"),
        ([ONE], [ONE * np.nan], {}, "Estimate 1 has a sample that is NaN"),
        ([ONE], [OTHER], {"stoi": True}, "sample rate"),
        (None, [ONE], {}, "`references` must be a list, not None"),
        ([ONE], "stem.wav", {}, "`estimates` must be a list, not str"),
        ([ONE], np.float32(1), {}, "`estimates` must be"),
        ([ONE], ["stem.wav"], {}, "Estimate 1 must be real .* not str"),
        ([ONE], [[ONE, ONE[:5]]], {}, "Estimate 1 .* rows differ"),
        ([ONE], [ONE * 1j], {}, "complex"),
        ([ONE], [ONE], {"noise": [None]}, "The noise must be"),
        ([ONE], [ONE], {"mixture": {}}, "The mixture must be"),
        ([ONE], [ONE], {"rate": "fast"}, "sample rate"),
        ([ONE], [ONE], {"rate": 0}, "sample rate"),
        ([ONE], [ONE], {"match": [0]}, "`match` must be"),
    ],
)
def test_unusable_input_is_refused(references, estimates, options, cause):
    with pytest.raises(SepcoreError, match=cause):
        evaluate(references, estimates, **options)


def test_stoi_equals_pystoi_on_any_channel():
    import pystoi

    mixed, rate = load_example("woman-man")
    expected = [pystoi.stoi(reference[0], mixed.mixture[0], rate) for reference in mixed.references]
    for panning in ([[1]], [[1], [-1]], [[0], [1]]):
        found = evaluate(mixed.references * panning, [mixed.mixture * panning] * 2, rate=rate, stoi=True)
        assert [each.stoi for each in found] == pytest.approx(expected, abs=1e-3)


def test_stoi_across_blocks_and_long_pauses_is_exactly_pystoi_s():
    import pystoi

    mixed, rate = load_example("woman-man")
    voice, other = resample(mixed.references[:, 0], rate, 10_000).astype(float)
    clean = np.r_[np.zeros(40_000), voice, np.zeros(70_000), voice[::-1], voice / 30]
    degraded = clean + np.resize(other, len(clean))
    clean, degraded = clean - clean.mean(), degraded - degraded.mean()
    [scores] = evaluate([clean], [degraded], rate=10_000, stoi=True)
    assert scores.stoi == pytest.approx(pystoi.stoi(clean, degraded, 10_000), abs=1e-6)


def test_memory_does_not_grow_with_length():
    def peak(seconds):
        clean, noise = np.random.default_rng(0).standard_normal((2, seconds * 8000), np.float32)
        degraded = clean + noise
        tracemalloc.start()
        try:
            assert evaluate([clean], [degraded], rate=8000, stoi=True)[0].stoi > 0.3
            return tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    assert peak(120) < 1.2 * peak(12)


@pytest.mark.parametrize(
    ("reference", "reason"),
    [
        (ONE[:100], "half a second"),
        (np.r_[np.diff(ONE[:1600], prepend=0, append=0), np.zeros(16_000)], "half a second"),
        (np.zeros(16_000), "silent"),
    ],
)
def test_stoi_is_undefined_where_it_means_nothing(reference, reason):
    [scores] = evaluate([reference], [reference + np.resize(OTHER, len(reference))], rate=8000, stoi=True)
    assert scores.stoi is None and reason in scores.undefined["stoi"]


def test_peass_without_its_package_is_refused(monkeypatch):
    monkeypatch.setitem(sys.modules, "peass", None)
    with pytest.raises(SepcoreError, match="GPL: pip install python-peass"):
        evaluate([ONE], [OTHER], rate=8000, peass=True)


def test_peass_rates_a_cleaner_stem_higher():
    pytest.importorskip("peass", reason="the optional GPL extra")
    mixed, rate = load_example("woman-man")
    first, second = mixed.references[..., :rate]
    clean, mixture = evaluate([first, second], [first + 0.01 * second, first + second], rate=rate, peass=True)
    assert clean.ops > mixture.ops + 10 and clean.ips > mixture.ips + 10
    assert 0 <= clean.tps <= 100 and 0 <= clean.aps <= 100
