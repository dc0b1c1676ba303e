import tracemalloc

import numpy as np
import pytest
from sklearn.cluster import kmeans_plusplus
from threadpoolctl import threadpool_info, threadpool_limits

from sepcore import SepcoreError, evaluate, mix, separate, train
from sepcore._numerics import parallel
from sepcore.audio import resample
from sepcore.sources.examples import utterances
from sepcore.sources.kmeans import learn_codebook, lloyd
from sepcore.sources.training import _mean_powers, advice_for, hold_out, is_clipped
from sepcore.stft import model_transform, power

RATE = 16000


def speech(voice, first=0, last=9):
    return np.concatenate(utterances(voice)[first:last])


@pytest.mark.parametrize("domain", ["linear", "log"])
def test_a_codebook_holds_the_clusters_priors_variances_and_transitions(domain):
    rng = np.random.default_rng(0)
    centres = np.float32([[1, 9, 4], [8, 2, 4]])
    states = np.tile([0, 0, 0, 1], 500)
    frames = centres[states] + rng.normal(0, [0.05, 0.1, 0.2], (2000, 3)).astype(np.float32)
    magnitudes = frames if domain == "linear" else np.exp(frames)
    codebook = learn_codebook([magnitudes[:1000], magnitudes[1000:]], domain, 2)
    order = codebook.codewords[:, 0].argsort()
    np.testing.assert_allclose(codebook.codewords[order], centres, atol=0.03)
    np.testing.assert_allclose(codebook.priors[order], [0.75, 0.25])
    np.testing.assert_allclose(np.sqrt(codebook.variances), [0.05, 0.1, 0.2], rtol=0.1)
    # No step is counted from the end of one run to the start of the next.
    np.testing.assert_array_equal(codebook.transitions[np.ix_(order, order)], [[1000, 500], [498, 0]])


def test_k_means_in_batches_equals_scikit_learns():
    from sklearn.cluster import KMeans

    frames = np.random.default_rng(0).standard_normal((300, 4), np.float32)
    expected = KMeans(6, init=frames[:6], n_init=1, max_iter=25, tol=0).fit(frames).cluster_centers_
    np.testing.assert_allclose(lloyd(np.split(frames, [7, 100]), frames[:6]), expected, atol=1e-5)


@pytest.mark.parametrize("samples", [1, 509 * 256, 509 * 256 + 1, 300_000])
def test_powers_taken_in_stretches_equal_the_whole_transforms(samples):
    audio = np.random.default_rng(0).standard_normal((2, samples), np.float32)
    expected = power(model_transform(RATE).forward(audio)).mean(axis=0)
    np.testing.assert_allclose(_mean_powers(audio), expected, rtol=1e-5)


def test_memory_is_level_at_ten_times_the_length():
    clip = speech("june")

    def peak(clips):
        tracemalloc.start()
        try:
            train([clip] * clips, RATE, name="a", sizes=[2])
            return tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    train(clip, RATE, name="imports", sizes=[2])
    assert peak(40) < 1.2 * peak(4)


def test_training_is_seeded():
    first, again, other = (train(speech("june", 0, 3), RATE, name="a", seed=seed) for seed in (1, 1, 2))
    np.testing.assert_array_equal(first.codebook("log").codewords, again.codebook("log").codewords)
    assert not np.array_equal(first.codebook("log").codewords, other.codebook("log").codewords)


def test_the_number_of_threads_does_not_change_what_is_learnt(monkeypatch):
    # A steady tone's frames are so alike that rounding decides which codeword is nearest.
    clips = [speech("june", 0, 3), np.sin(0.3 * np.arange(20 * RATE)) * np.linspace(1, 1.01, 20 * RATE)]
    sources = []
    for threads in (1, 2):
        monkeypatch.setattr(parallel, "WORKERS", threads)
        with threadpool_limits(threads):
            sources.append(train(clips, RATE, name="a", sizes=[100]))
    for key, codebook in sources[0].codebooks.items():
        np.testing.assert_array_equal(codebook.codewords, sources[1].codebooks[key].codewords)
        np.testing.assert_array_equal(codebook.transitions, sources[1].codebooks[key].transitions)
    np.testing.assert_array_equal(sources[0].dictionary, sources[1].dictionary)


def test_the_first_centres_are_chosen_on_one_thread_too(monkeypatch):
    # Rounding seldom changes them, and only on more audio than a quick test can train on.
    threads = set()

    def watched(*arguments, **options):
        threads.update(each["num_threads"] for each in threadpool_info() if each["user_api"] == "blas")
        return kmeans_plusplus(*arguments, **options)

    monkeypatch.setattr("sklearn.cluster.kmeans_plusplus", watched)
    with threadpool_limits(2):
        train(speech("june", 0, 3), RATE, name="a", sizes=[2])
    assert threads == {1}


def test_half_a_minute_of_each_voice_separates_them():
    sources = [train(speech(voice), RATE, name=voice) for voice in ("allison", "nsh")]
    assert [source.sizes for source in sources] == [[50, 200], [50, 200]]
    mixed = mix([utterances(voice)[9] for voice in ("allison", "nsh")])
    stems = separate(mixed.mixture, RATE, sources).stems
    assert all(scores.gain > 4 for scores in evaluate(mixed.references, stems))


def test_level_rate_polarity_and_pauses_do_not_change_what_is_learnt():
    def spectrum(source):
        codebook = source.codebook("linear")
        return codebook.priors @ codebook.codewords[:, :400] ** 2 + codebook.variances[:400]

    clean = speech("carlo", 0, 3)
    plain = train(clean, RATE, name="a")
    padded = resample(np.pad(0.05 * clean, 20 * RATE), RATE, 44100)
    awkward = train(np.stack([padded, -padded]) + 0.1, 44100, name="a")
    assert awkward.seconds == pytest.approx(plain.seconds, abs=0.6)
    np.testing.assert_allclose(spectrum(awkward).sum(), spectrum(plain).sum(), rtol=0.05)
    assert np.corrcoef(spectrum(awkward), spectrum(plain))[0, 1] > 0.99


def test_a_steady_tone_trains_and_separates():
    time = np.arange(6 * RATE) / RATE
    tones = [np.sin(2 * np.pi * hertz * time) for hertz in (500, 6250)]
    sources = [train(tone, RATE, name="tone") for tone in tones]
    for model in ("linear-vq", "max-vq", "nmf"):
        stems = separate(sum(tones), RATE, sources, model=model).stems
        assert all(scores.sdr > 15 for scores in evaluate(tones, stems)), model


@pytest.mark.parametrize(
    ("audio", "options", "cause"),
    [
        (np.zeros(10 * RATE), {}, "silent"),
        (np.full(10 * RATE, 0.3), {}, "silent"),
        (np.pad(speech("june", 0, 1), 20 * RATE), {}, "too little"),
        (speech("june", 0, 2), {"sizes": [500]}, "too little for 500"),
        (speech("june", 0, 2), {"sizes": [0]}, "from 2 to 1000"),
    ],
)
def test_unusable_audio_is_refused_with_the_cause(audio, options, cause):
    with pytest.raises(SepcoreError, match=cause):
        train(audio, RATE, name="a", **options)


def test_advice_names_short_and_clipped_audio():
    good = speech("june")
    assert not is_clipped(good) and is_clipped(np.clip(good / good.std(), -1.5, 1.5))
    assert advice_for(train(good, RATE, name="a", sizes=[2]).seconds, clipped=False) == []
    short, clipped = advice_for(8, clipped=True)
    assert "only 8 s" in short and "clipped" in clipped


def test_held_out_audio_is_sound_and_is_not_trained_on():
    audio = np.pad(np.random.default_rng(0).standard_normal(8 * RATE), (10 * RATE, 10 * RATE))
    rest, aside = hold_out(audio, RATE)
    assert len(aside) == 3.5 * RATE
    assert len(rest) + len(aside) == len(audio)
    assert aside.all()
    assert not np.isin(aside, rest).any()
