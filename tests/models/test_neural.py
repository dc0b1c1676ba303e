import itertools
import os
from dataclasses import replace

import numpy as np
import pytest
from scipy.signal import fftconvolve

from sepcore import SepcoreError, separate, train
from sepcore.audio import resample
from sepcore.diarisation.features import read_power
from sepcore.metrics import evaluate
from sepcore.models.neural import guided, tracking
from sepcore.models.neural.roles import allowed_orders, roles_of
from sepcore.networks import sessions
from sepcore.networks import speech as speech_networks
from sepcore.paths import ASSETS, PRETRAINED
from sepcore.pipeline import plan, prepare
from sepcore.settings import Settings
from sepcore.sources.bundled import load_source
from sepcore.sources.examples import load_example, utterances
from sepcore.sources.mixing import mix
from sepcore.stft import model_transform

RATE = 16_000


def talkers(*voices):
    return mix([utterances(voice)[2 * place] for place, voice in enumerate(voices)], level_db=-26).references[
        :, 0
    ]


def sdr(references, sources, **settings):
    stems = separate(references.sum(axis=0), RATE, sources, **settings).stems
    return np.array([each.sdr for each in evaluate(references, stems)])


@pytest.fixture(scope="module")
def pair():
    return talkers("allison", "nsh")


@pytest.fixture(scope="module")
def stems(pair):
    return separate(pair.sum(axis=0), RATE, ["female", "male"]).stems


def difference_db(found, expected):
    return 10 * np.log10(np.sum((found - expected) ** 2) / np.sum(expected**2) + 1e-30)


def test_it_is_the_default_for_bundled_speech_and_beats_the_codebooks(pair):
    assert separate(pair[0, :2000], RATE, ["allison", "nsh"]).settings.model == "neural"
    assert sdr(pair, ["allison", "nsh"]).mean() > sdr(pair, ["allison", "nsh"], model="linear-vq").mean() + 1


@pytest.mark.parametrize("voices", list(itertools.combinations(speech_networks.VOICES, 2)), ids="+".join)
def test_named_voices_come_in_the_order_given(voices):
    assert sdr(talkers(*voices), voices).min() > 2


def test_reversing_the_sources_reverses_the_stems(pair, stems):
    assert difference_db(separate(pair.sum(axis=0), RATE, ["male", "female"]).stems, stems[::-1]) < -50


@pytest.mark.parametrize(
    "sources", [("female", "male"), ("allison", "speech"), ("female", "nsh")], ids="+".join
)
def test_general_sources_find_their_voices(pair, sources):
    assert sdr(pair, sources).min() > 6


def test_two_strangers_are_separated_in_some_order(pair):
    assert max(sdr(order, ["speech", "speech"]).min() for order in (pair, pair[::-1])) > 6


@pytest.mark.parametrize("voice", speech_networks.VOICES)
def test_a_lone_voice_is_not_split_between_two_strangers(voice):
    spectrum = model_transform(RATE, window="hann").forward(np.concatenate(utterances(voice)[:2]))
    power = np.abs(spectrum[:, : speech_networks.BINS]) ** 2
    masks = speech_networks.predict_masks(power, ("speech", "speech"))
    assert (masks**2 * power).sum(axis=(1, 2)).min() < 0.003 * power.sum()


def test_three_named_voices_gain_on_the_mixture():
    voices = ["nsh", "allison", "carlo"]
    assert sdr(talkers(*voices), voices).min() > 0  # the mixture scores −3 dB


@pytest.mark.parametrize("sources", [("noise", "speech"), ("music", "female")], ids="+".join)
def test_speech_is_lifted_out_of_noise(sources):
    references = load_example("speech-noise")[0].references[::-1, 0]
    assert sdr(references, sources).min() > 6


def test_the_denoisers_masks_are_sharpened_and_still_add_up(monkeypatch):
    first = np.array([[-1e-7, 0.2, 0.5, 1 + 1e-7]], np.float32)
    monkeypatch.setattr(speech_networks, "_run", lambda *_: [np.stack([first, 1 - first])])
    speech, rest = speech_networks.predict_masks(np.ones(first.shape), ("speech", "background"))
    np.testing.assert_allclose(speech, [[0, 1 / (1 + 4**1.3), 0.5, 1]], atol=1e-6)
    np.testing.assert_allclose(speech + rest, 1, atol=1e-6)


@pytest.mark.parametrize("gain", [1e-5, 3e4])
def test_level_does_not_matter(pair, stems, gain):
    assert (
        difference_db(separate(gain * pair.sum(axis=0), RATE, ["female", "male"]).stems / gain, stems) < -60
    )


@pytest.mark.parametrize("pan", [-1, 0])
def test_opposite_or_one_sided_stereo_separates_as_mono_does(pair, stems, pan):
    stereo = np.outer([1, pan], pair.sum(axis=0))
    assert difference_db(separate(stereo, RATE, ["female", "male"]).stems[:, 0], stems) < -60


@pytest.mark.parametrize("rate", [8_000, 44_100])
def test_other_rates_separate_as_well(pair, rate):
    references = resample(pair, RATE, rate)
    found = separate(references.sum(axis=0), rate, ["female", "male"]).stems
    assert evaluate(references, found)[0].sdr > sdr(pair, ["female", "male"])[0] - 1


@pytest.mark.parametrize("frames", [1, 4, 5, tracking.WINDOW + 1])
@pytest.mark.parametrize("level", [0, 1])
def test_masks_are_shares_even_of_silence(frames, level):
    power = level * np.random.default_rng(0).random((frames, 257), np.float32)
    masks = tracking.track(power, ["speech", "background", "speech"])
    assert masks.shape == (3, frames, 257)
    assert masks.min() >= -1e-6
    np.testing.assert_allclose(masks.sum(axis=0), 1, atol=1e-5)


def test_a_voice_keeps_its_stem_whatever_order_the_network_picks(monkeypatch):
    """The stand-in network is perfect, one voice being the low bins, but shuffles its outputs."""
    random = np.random.default_rng(0)

    def shuffled(power, roles):
        low = np.broadcast_to(np.arange(power.shape[1]) < 100, power.shape)
        return np.stack([low, ~low]).astype(np.float32)[random.permutation(2)]

    monkeypatch.setattr(tracking, "predict_masks", shuffled)
    tones = np.sin(np.outer([0.1, 2], np.arange(22 * 16000))).astype(np.float32)
    # Each block is longer than a window: silence, one voice, the other voice, and so on.
    blocks = np.float32([(0, 0), (1, 0), (0, 0), (0, 1), (1, 1), (0, 0), (1, 0), (0, 1)]) @ tones
    job = prepare(plan(Settings(), ["male", "male"]), blocks.reshape(1, -1), 16000)
    low_masks = [
        tracking.track(read_power(block[None], 16000, 0, 1300), ["speech"] * 2, job.prepared.enrolments)[
            0, :, 0
        ]
        for block in blocks
    ]
    assert np.ptp(low_masks) == 0


def test_strangers_keep_their_stems_across_turns_blocks_and_a_long_pause():
    woman, man = utterances("allison"), utterances("nsh")
    turns = [(number % 2, (woman, man)[number % 2][number // 2]) for number in range(12)]
    starts = [4 * RATE * number + (20 * RATE if number >= 5 else 0) for number in range(12)]
    mixture = np.zeros(starts[-1] + 4 * RATE, np.float32)
    for start, (_, clip) in zip(starts, turns, strict=True):
        mixture[start : start + len(clip)] = 0.05 * clip / clip.std()
    found = separate(mixture, RATE, ["speech", "speech"]).stems
    louder = [found[:, start : start + 4 * RATE].std(axis=1).argmax() for start in starts]
    assert len({stem == who for stem, (who, _) in zip(louder, turns, strict=True)}) == 1


@pytest.mark.parametrize(
    ("names", "roles", "orders"),
    [
        ("male female", "male female", 1),
        ("female female", "speech speech", 2),
        ("june june", "speech speech", 2),
        ("male june", "speech june", 1),
        ("music male", "background speech", 1),
        ("female speech", "female speech", 2),
        ("female male female", "female male female", 2),
        ("speech noise speech", "speech background speech", 2),
    ],
)
def test_roles(names, roles, orders):
    assert roles_of([load_source(name) for name in names.split()]) == roles.split()
    assert len(allowed_orders(roles.split())) == orders


@pytest.mark.parametrize(
    ("sources", "cause"),
    [(["noise", "music"], "not speech"), (["allison", "june", "carlo", "nsh"], "at most 3")],
)
def test_what_it_cannot_do_is_refused_or_left_to_the_codebooks(pair, sources, cause):
    with pytest.raises(SepcoreError, match=cause):
        separate(pair[0], RATE, sources, model="neural")
    assert separate(pair[0, :2000], RATE, sources).settings.model == "linear-vq"


def as_a_users(name, called="mine"):
    return replace(load_source(name), name=called, bundled=False)


@pytest.fixture(scope="module")
def trained():
    return [train(utterances(voice)[4:], RATE, name=voice) for voice in speech_networks.VOICES]


@pytest.fixture(scope="module")
def briefly_trained(trained):
    return [source for source in trained if source.name in ("allison", "nsh")]


def test_trained_voices_guide_the_network_past_linear_vq(pair, briefly_trained):
    assert separate(pair[0, :2000], RATE, briefly_trained).settings.model == "neural"
    classical = sdr(pair, briefly_trained, model="linear-vq")
    assert (sdr(pair, briefly_trained) > classical + 0.5).all()
    assert (sdr(pair[::-1], briefly_trained[::-1]) > classical[::-1] + 0.5).all()


def test_trained_instruments_lose_nothing_to_the_network():
    song, rate = load_example("guitar")
    early, late = np.array_split(resample(song.references[:, 0], rate, RATE), [6 * RATE], axis=1)
    sources = [train(clip, RATE, name="instrument") for clip in early]
    assert sdr(late, sources).mean() > sdr(late, sources, model="linear-vq").mean() - 0.3


def test_a_trained_voice_that_speaks_alone_stays_in_its_stem(trained):
    leads_db = []
    for speaker, silent in itertools.permutations(trained, 2):
        own, other = separate(np.concatenate(utterances(speaker.name)[:2]), RATE, [speaker, silent]).stems
        leads_db.append(10 * np.log10(own.var() / other.var()))
    assert min(leads_db) > 0
    assert np.median(leads_db) > 30


@pytest.mark.parametrize("echo", [0, 0.05])
def test_most_trained_voices_keep_a_turn_each_even_in_a_room_that_they_were_not_trained_in(trained, echo):
    tail = np.exp(-np.arange(RATE // 2) / 1200) * np.random.default_rng(0).standard_normal(RATE // 2)
    lower_sdrs = []
    for sources in itertools.combinations(trained, 2):
        first, second = (fftconvolve(utterances(each.name)[0], np.r_[1, echo * tail]) for each in sources)
        references = np.stack([np.pad(first, (0, len(second))), np.pad(second, (len(first), 0))])
        lower_sdrs.append(sdr(references, sources).min())
    assert np.mean(np.greater(lower_sdrs, 15)) >= 0.8
    assert np.median(lower_sdrs) > 40


def test_a_walk_through_a_codebook_tells_a_voice_from_a_background():
    for name in (*speech_networks.VOICES, "female", "male", "speech", "noise", "music"):
        source = load_source(name)
        assert guided.sound_of(source).is_voice != source.is_background, name


@pytest.mark.parametrize(("level", "rate"), [(0, RATE), (1, 8_000), (1e-6, 44_100)])
def test_guided_stems_add_up_even_in_silence(pair, briefly_trained, level, rate):
    mixture = level * resample(np.pad(pair.sum(axis=0)[:RATE], RATE), RATE, rate)
    stems = separate(mixture, rate, briefly_trained).stems
    np.testing.assert_allclose(stems.sum(axis=0), mixture, atol=1e-6 * level)


def test_a_users_source_is_not_taken_for_the_bundled_one_of_its_name(pair):
    assert sdr(pair, [as_a_users("allison", "nsh"), as_a_users("nsh", "allison")]).min() > 6


def test_three_sources_with_a_trained_one_are_left_to_the_codebooks(pair):
    sources = [as_a_users("allison"), "june", "nsh"]
    with pytest.raises(SepcoreError, match="at most two"):
        separate(pair[0], RATE, sources, model="neural")
    assert separate(pair[0, :2000], RATE, sources).settings.model == "linear-vq"


def test_the_weights_load_without_telemetry_and_all_bundled_files_are_small():
    sessions.load(speech_networks.FOLDER / "voices.onnx")
    assert os.environ["ORT_DISABLE_TELEMETRY"] == "1"
    assert sum(path.stat().st_size for folder in (ASSETS, PRETRAINED) for path in folder.rglob("*")) <= 80e6


def test_a_missing_network_is_named(tmp_path):
    with pytest.raises(SepcoreError, match="missing"):
        sessions.load(tmp_path / "voices.onnx")
