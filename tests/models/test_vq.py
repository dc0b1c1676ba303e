"""The VQ models on the bundled test utterances, in the conditions that real recordings bring."""

import numpy as np
import pytest
import scipy.signal
from threadpoolctl import threadpool_limits

from scripts.benchmarks._exhaustive import all_costs
from sepcore import Settings, evaluate, load_example, load_source, mix, separate, train
from sepcore.audio import resample
from sepcore.models.vq.codebooks import published_codebook
from sepcore.models.vq.conditions import fit_conditions
from sepcore.models.vq.inspect import explain_frame
from sepcore.pipeline import plan, prepare
from sepcore.sources.examples import EXAMPLES, utterances
from sepcore.stft import Transform, model_transform

VOICES = ["allison", "nsh"]
RATE = 16000


def mixed(number=0, **options):
    return mix([utterances(name)[number] for name in VOICES], **options)


def sdr(mixture, references, rate=RATE, sources=VOICES, **settings):
    stems = separate(mixture, rate, sources, **{"model": "linear-vq", **settings}).stems
    return np.mean([scores.sdr for scores in evaluate(references, stems)])


@pytest.fixture(
    scope="module", params=[{"model": "linear-vq"}, {"model": "max-vq", "size": 200}], ids=["linear", "max"]
)
def model(request):
    clean = mixed()
    score = sdr(clean.mixture, clean.references, **request.param)
    assert score > 4
    return request.param, score


@pytest.mark.parametrize(("name", "domain"), [("linear-vq", "linear"), ("max-vq", "log")])
def test_published_is_the_papers_method_step_by_step(name, domain):
    mixture = mixed().mixture[0, 8000:16000]
    transform = Transform(1024, 512, "hamming")
    spectrum = transform.forward(mixture)
    frames = np.abs(spectrum) if domain == "linear" else np.log(np.abs(spectrum) + 1e-3)
    codebooks = [published_codebook(load_source(voice).codebook(domain, 50), 513) for voice in VOICES]
    best = np.transpose(
        [np.unravel_index(all_costs(f, codebooks, domain).argmin(), (50, 50)) for f in frames]
    )
    codewords = np.stack(
        [codebook.codewords[indices] for codebook, indices in zip(codebooks, best, strict=True)]
    )
    powers = codewords**2 if domain == "linear" else np.exp(2 * codewords)
    expected = transform.inverse(powers / powers.sum(axis=0) * spectrum, len(mixture))
    stems = separate(mixture, RATE, VOICES, model=name, size=50, published=True).stems
    np.testing.assert_allclose(stems, expected, atol=1e-4)


@pytest.mark.parametrize("level_db", [-100, -40, 30])
def test_level_changes_nothing(model, level_db):
    settings, clean = model
    scaled = mixed(level_db=level_db)
    assert sdr(scaled.mixture, scaled.references, **settings) == pytest.approx(clean, abs=0.05)


def test_published_needs_the_papers_level():
    loud, quiet = mixed(), mixed(level_db=-40)
    at_level = sdr(loud.mixture, loud.references, published=True)
    assert sdr(quiet.mixture, quiet.references, published=True) < at_level - 3
    restored = sdr(quiet.mixture, quiet.references, published=True, input_gain_db=40)
    assert restored == pytest.approx(at_level, abs=0.05)


@pytest.mark.parametrize("ratio_db", [-9, 0, 9])
def test_the_ratio_between_sources_is_found(ratio_db):
    sources = list(map(load_source, VOICES))
    bands = (np.abs(model_transform(RATE).forward(mixed(n, ratio_db=ratio_db).mixture[0])) for n in range(5))
    gains = np.array([fit_conditions(band, sources).gains for band in bands])
    assert np.median(20 * np.log10(gains[:, 0] / gains[:, 1])) == pytest.approx(ratio_db, abs=4)


def test_hiss_hum_and_offset_cost_little(model):
    settings, clean = model
    noisy, plain = mixed(snr_db=20), mixed()
    hum = 0.15 * np.sin(2 * np.pi * 100 * np.arange(plain.mixture.size, dtype=np.float32) / RATE)
    assert sdr(noisy.mixture, noisy.references, **settings) > clean - 1.5
    assert sdr(plain.mixture + hum, plain.references, **settings) > clean - 1.5
    assert sdr(plain.mixture + 3, plain.references, **settings) == pytest.approx(clean, abs=0.05)


def test_long_pauses_cost_little(model):
    settings, clean = model
    references = np.pad(mixed().references, [(0, 0), (0, 0), (4 * RATE, 4 * RATE)])
    hiss = 0.003 * np.random.default_rng(0).standard_normal(references.shape[1:], np.float32)
    assert sdr(references.sum(axis=0) + hiss, references, **settings) > clean - 1


def test_telephone_band_still_separates(model):
    band = scipy.signal.butter(8, (300, 3400), "bandpass", fs=RATE, output="sos")
    references = resample(scipy.signal.sosfilt(band, mixed().references).astype(np.float32), RATE, 8000)
    assert sdr(references.sum(axis=0), references, 8000, **model[0]) > 3


@pytest.mark.parametrize(
    ("rate", "pan"), [(22050, [1]), (44100, [1, -1]), (48000, [0, 1]), (96000, [1, 0.5, 0])]
)
def test_any_rate_and_layout_separates_as_well_as_mono(model, rate, pan):
    settings, clean = model
    references = resample(mixed().references * np.float32(pan)[:, None], RATE, rate)
    assert sdr(references.sum(axis=0), references, rate, **settings) == pytest.approx(clean, abs=0.7)


def test_each_decoding_improves_on_the_last():
    def mean(decoding):
        return np.mean(
            [sdr(each.mixture, each.references, decoding=decoding) for each in map(mixed, range(4))]
        )

    assert mean("best-pair") < mean("posterior-mean") < mean("hmm")


@pytest.mark.parametrize(
    ("sources", "settings"),
    [
        (["allison", "allison"], {"published": True}),
        (["allison", "nsh", "allison"], {"published": True, "size": 100}),
        (["speech", "speech"], {"decoding": "best-pair"}),
        (VOICES, {"published": True, "filter": "complex-nmf"}),
    ],
)
def test_the_number_of_threads_does_not_change_the_stems(sources, settings):
    stems = []
    for threads in (1, 2):
        with threadpool_limits(threads):
            stems.append(separate(mixed().mixture, RATE, sources, model="linear-vq", **settings).stems)
    np.testing.assert_allclose(*stems, atol=1e-3 * abs(stems[0]).max())


@pytest.mark.parametrize("model", ["linear-vq", "max-vq"])
def test_of_one_source_named_twice_the_first_has_the_lower_codeword(model):
    sources = ["allison", "nsh", "allison"]
    for names in (sources, sources[::2]):
        codewords = separate(mixed().mixture, RATE, names, model=model, size=50, published=True).codewords
        assert (codewords[0] <= codewords[-1]).all() and (codewords[0] < codewords[-1]).any()


def test_a_steady_source_keeps_its_sound():
    fan = scipy.signal.lfilter([1], [1, -0.9], np.random.default_rng(0).standard_normal(12 * RATE))
    both = mix([utterances("allison")[0], fan[-len(utterances("allison")[0]) :]])
    assert (
        sdr(both.mixture, both.references, sources=["allison", train(fan[: 7 * RATE], RATE, name="fan")]) > 6
    )


def test_three_voices_all_gain():
    three, rate = load_example("three-voices")
    stems = separate(three.mixture, rate, EXAMPLES["three-voices"].sources, model="linear-vq").stems
    assert all(scores.gain > 2 for scores in evaluate(three.references, stems))


@pytest.mark.parametrize(("model", "combine"), [("linear-vq", np.sum), ("max-vq", np.max)])
def test_a_frame_is_explained_by_its_chosen_codewords(model, combine):
    request = plan(Settings(model=model, size=50, decoding="best-pair"), VOICES)
    fit = prepare(request, mixed().mixture, RATE).analyse(mixed().mixture).estimate.details
    band = fit.band
    frame = int(band.sum(axis=1).argmax())
    chosen, *others = explain_frame(fit, frame).candidates
    assert (chosen.weight, chosen.excess_cost) == (1, 0)
    assert all(other.excess_cost > 0 for other in others)
    np.testing.assert_allclose(chosen.combination, combine(chosen.codewords, axis=0))
    assert np.corrcoef(chosen.combination, band[frame])[0, 1] > 0.5
