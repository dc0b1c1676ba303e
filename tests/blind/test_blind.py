from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import sepcore
from sepcore import SepcoreError, can_tell_apart, estimate_sdr
from sepcore.audio import resample
from sepcore.blind import extractor
from sepcore.blind.calibration import PATH, load_calibration
from sepcore.blind.estimator import EstimatedSdr, SdrEstimator, is_default
from sepcore.blind.excerpts import ExcerptCollector, choose_excerpts
from sepcore.blind.kinds import KINDS, content_of
from sepcore.metrics.tracks import Track, as_track
from sepcore.pipeline import plan, prepare
from sepcore.sources.examples import EXAMPLES

NAMES = ["speech", "noise"]


@pytest.fixture(scope="module")
def noisy():
    mixed, rate = sepcore.load_example("speech-noise")
    return mixed, sepcore.separate(mixed.mixture, rate, NAMES).stems, rate


def test_estimates_follow_the_true_scores_on_audio_that_was_not_fitted_on(noisy):
    mixed, _, rate = noisy
    true, found = [], []
    for gain in (0.3, 1, 2):
        references = mixed.references * np.float32([1, gain])[:, None, None]
        estimator = SdrEstimator(references.sum(axis=0), rate, NAMES)
        for model in (None, "nmf"):
            stems = sepcore.separate(references.sum(axis=0), rate, NAMES, model=model).stems
            true += [each.sdr for each in sepcore.evaluate(references, stems)]
            found += [each.sdr for each in estimator.estimate(stems)]
    # One recording says little of the error, which `python -m scripts.blind` measures.
    assert np.abs(np.subtract(found, true)).mean() < 0.75 * np.abs(true - np.median(true)).mean()
    assert np.corrcoef(found, true)[0, 1] > 0.7


def test_level_type_rate_and_polarity_do_not_change_the_estimate(noisy):
    mixed, stems, rate = noisy
    expected = [each.sdr for each in estimate_sdr(mixed.mixture, stems, rate, NAMES)]
    mixture, stems = (resample(each, rate, 44_100) * [[1], [-1]] for each in (mixed.mixture, stems))
    found = estimate_sdr(
        (mixture * 2**14).astype(np.int16), 0.1 * stems + 0.01, 44_100, ["1-Speech", "2-noise"]
    )
    assert [each.sdr for each in found] == pytest.approx(expected, abs=0.7)


def test_a_second_result_needs_no_new_separation(noisy, monkeypatch):
    mixed, stems, rate = noisy
    estimator = SdrEstimator(mixed.mixture, rate, NAMES)
    first = estimator.estimate(stems)
    monkeypatch.setattr(extractor, "separate", lambda *_: pytest.fail("it separated again"))
    assert estimator.estimate(stems) == first


def test_the_defaults_own_stems_need_no_second_separation(noisy, monkeypatch):
    mixed, stems, rate = noisy
    monkeypatch.setattr(extractor, "separate", lambda *_: pytest.fail("it separated again"))
    assert all(each.sdr is not None for each in estimate_sdr(mixed.mixture, stems, rate, NAMES, default=True))

    def job(settings, *sources, **people):
        return prepare(
            plan(settings, *sources, **people), sepcore.load_example("speech-noise")[0].mixture, 16000
        )

    assert is_default(job(sepcore.Settings(), NAMES)) and is_default(job(sepcore.Settings(), people=2))
    for changed in ({"model": "nmf"}, {"filter": "binary"}, {"power_error_db": 6}):
        assert not is_default(job(sepcore.Settings(**changed), NAMES))


def test_an_hour_is_read_in_pieces_and_only_its_sound_is_kept():
    rate, reads = 8000, []

    def inside(start, stop):
        reads.append(stop - start)
        return np.sin(np.arange(start, stop))[None] if start > 3500 * rate else np.zeros((1, stop - start))

    track = Track("The mixture", (1, 3600 * rate), rate, inside)
    excerpts = choose_excerpts(track, rate).read(track)
    assert max(reads) == 3 * rate and len(excerpts) == 24 * 16_000
    assert excerpts.reshape(24, -1).std(axis=1).min() > 0.5


def test_stems_collected_block_by_block_give_the_same_excerpts():
    stems = np.random.default_rng(0).standard_normal((2, 2, 40 * 8000), np.float32)
    excerpts = choose_excerpts(as_track(stems.sum(axis=0), ""), 8000)
    collector = ExcerptCollector(excerpts, 2)
    for block in np.array_split(stems, 7, axis=-1):
        collector.add(block)
    expected = [excerpts.read(as_track(each, "")) for each in stems]
    np.testing.assert_allclose(collector.stems(), expected, atol=1e-5)


def test_a_kind_with_no_measured_accuracy_gets_no_number(noisy):
    mixed, stems, rate = noisy
    estimator = SdrEstimator(mixed.mixture, rate, NAMES, calibration=replace(load_calibration(), accuracy={}))
    assert KINDS["background"] in estimator.estimate(stems)[0].reason


def test_counted_people_are_speech_and_get_a_number_unless_they_take_turns():
    mixed, rate = sepcore.load_example("woman-man")
    result = sepcore.separate(mixed.mixture, rate, people=2)
    found = estimate_sdr(mixed.mixture, result.stems, rate, result.names, default=True)
    assert result.names == ("person1", "person2") and found[0].sdr is not None
    assert found == estimate_sdr(mixed.mixture, result.stems, rate, ["speech"] * 2, default=True)
    first, second = mixed.references[:, 0]
    in_turns = np.stack([np.r_[first, 0 * second], np.r_[0 * first, second]])
    assert "in turns" in estimate_sdr(in_turns.sum(axis=0), in_turns, rate, result.names)[0].reason


def test_where_there_is_no_number_there_is_a_reason(noisy):
    mixed, stems, rate = noisy
    tones = np.sin(np.outer([0.2, 0.9], np.arange(3 * rate)))
    cases = {
        "at least 2 s": (mixed.mixture[:, :rate], stems[..., :rate], NAMES),
        "mixture is silent": (0 * mixed.mixture, 0 * stems, NAMES),
        "do not add up": (mixed.mixture, stems[..., ::-1], NAMES),
        "names do not say": (mixed.mixture, stems, ["low", "high"]),
        "unlike any": (tones.sum(axis=0), tones, [replace(sepcore.load_source("male"), bundled=False)] * 2),
    }
    for reason, (mixture, parts, names) in cases.items():
        first = estimate_sdr(mixture, parts, rate, names, default=True)[0]
        assert first.sdr is None and reason in first.reason
    assert "another tool" in estimate_sdr(mixed.mixture, stems, rate, NAMES, outside=True)[0].reason


def test_audio_unlike_the_training_mixtures_gets_no_number(noisy):
    def reasons(mixture, rate, names):
        stems = sepcore.separate(mixture, rate, names).stems
        return {each.reason for each in estimate_sdr(mixture, stems, rate, names, default=True)}

    (speech, noise), rate = noisy[0].references, noisy[2]
    song, song_rate = sepcore.load_example("four-stems")
    parts = song.references[..., : 3 * song_rate]
    is_vocals = np.array([name == "vocals" for name in EXAMPLES["four-stems"].stem_names])
    vocals, backing = parts[is_vocals].sum(axis=0), parts[~is_vocals].sum(axis=0)
    two = ["vocals", "backing"]
    assert reasons(vocals + backing * [[1], [1]], song_rate, two) == {None}
    cases = [
        ("channels differ", vocals + backing * [[1], [0.6]], song_rate, two),
        ("channels differ", np.r_[speech, noise * speech.std() / noise.std()], rate, NAMES),
        ("clipped", (speech + noise).clip(-speech.std(), speech.std()), rate, NAMES),
        ("nearly empty", backing, song_rate, two),
        ("nearly empty", noise, rate, NAMES),
    ]
    for expected, *arguments in cases:
        [reason] = reasons(*arguments)
        assert expected in reason
    as_speech = np.stack([resample(backing, song_rate, rate), noise[:, : 3 * rate]])
    as_speech /= as_speech.std(axis=-1, keepdims=True)
    assert "sound like speech" in estimate_sdr(as_speech.sum(axis=0), as_speech, rate, NAMES)[0].reason


def test_a_request_says_who_is_in_it_and_what_was_not_measured(noisy):
    mixed, stems, rate = noisy

    def first(stems, sources=(), **options):
        request = prepare(plan(sepcore.Settings(), sources, **options), mixed.mixture, rate)
        return SdrEstimator.of_job(mixed.mixture, request).estimate(stems)[0]

    assert first(stems, ["noise"], people=1) == estimate_sdr(mixed.mixture, stems, rate, NAMES)[0]
    assert "only one stem" in first([mixed.mixture], people=1).reason
    assert "turns were given" in first(stems, ["noise"], people=1, turns=[(0, 1, "Ada")]).reason
    assert "another tool" in first(stems, estimates=NAMES).reason
    voice = mixed.references[0]
    assert estimate_sdr(voice, [voice, 0 * voice, 0 * voice], rate, ["speech"] * 3)[2].sdr is None


def test_names_and_sources_give_the_kind():
    own = replace(sepcore.load_source("male"), bundled=False)
    lists = [["allison", "male"], ["speech", "speech", "music"], ["harmonic", "percussive"], [own, "noise"]]
    assert [content_of(each).kind for each in lists] == ["voices", "background", "song", "trained"]
    assert content_of(["noise", "music"]) is content_of(["vocals", "speech"]) is None


def test_only_a_gap_beyond_the_margin_tells_two_apart():
    low, middle, high = (EstimatedSdr(sdr, 2, 4) for sdr in (3, 6.9, 7.1))
    assert can_tell_apart(low, high) and can_tell_apart(high, low)
    assert not can_tell_apart(low, middle) and not can_tell_apart(high, EstimatedSdr(reason="None."))


@pytest.mark.parametrize(
    ("changed", "cause"),
    [
        ({"rate": None}, "sample rate"),
        ({"sources": "speech"}, "`sources`"),
        ({"sources": ["speech"] * 3}, "2 stems but 3"),
        ({"stems": None}, "`stems`"),
        ({"mixture": np.full(40_000, np.nan)}, "The mixture has a sample that is NaN"),
    ],
)
def test_wrong_arguments_are_named(noisy, changed, cause):
    mixed, stems, rate = noisy
    with pytest.raises(SepcoreError, match=cause):
        estimate_sdr(**{"mixture": mixed.mixture, "stems": stems, "rate": rate, "sources": NAMES} | changed)


def test_the_file_is_small_and_the_manual_has_its_figures():
    assert PATH.stat().st_size < 1_000_000
    manual = (Path(__file__).parents[2] / "docs" / "scores.md").read_text(encoding="utf-8").splitlines()
    for kind, accuracy in load_calibration().accuracy.items():
        row = next(line for line in manual if line.startswith(f"| {KINDS[kind].capitalize()} |"))
        assert f"| {accuracy.error:.2f} [" in row and row.endswith("| Yes |")
