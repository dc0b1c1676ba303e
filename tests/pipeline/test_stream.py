"""`sepcore.Stream` against its contract, and against separating the whole file."""

import tracemalloc

import numpy as np
import pytest

import sepcore
from sepcore import SepcoreError, Stream, evaluate, load_example, separate
from sepcore.audio import resample
from tests.ui.helpers import RATE, speech, two_talkers

VOICES = ["allison", "nsh"]
SMALL = {"model": "linear-vq", "size": 50}


def streamed(stream, audio, cuts=20):
    pieces = [stream.feed(piece) for piece in np.array_split(audio, cuts, axis=-1)]
    return np.concatenate([*pieces, stream.finish()], axis=-1)


def sdr(references, stems):
    return np.mean([scores.sdr for scores in evaluate(references, stems)])


@pytest.mark.parametrize(
    ("rate", "channels", "settings"),
    [
        (16_000, (), SMALL | {"filter": "binary"}),
        (44_100, (2,), SMALL | {"filter": "anisotropic"}),
        (8000, (1,), {"model": "max-vq", "size": 50, "published": True}),
        (48_000, (), {"model": "neural"}),
    ],
)
def test_pieces_of_any_size_give_the_same_stems_on_time_and_they_add_up(rate, channels, settings):
    random = np.random.default_rng(rate)
    audio = resample(two_talkers(0.9), RATE, rate)
    audio = audio[: channels[0]] + audio[1] if channels else audio.sum(axis=0)
    stream, pieces, fed = Stream(rate, VOICES, **settings), [], 0
    for piece in np.split(audio, np.sort([0, 1, 1, 2, *random.integers(audio.shape[-1], size=30)]), axis=-1):
        pieces.append(stream.feed(piece))
        fed += piece.shape[-1]
        assert 0 <= fed - sum(each.shape[-1] for each in pieces) <= stream.delay * rate
    stems = np.concatenate([*pieces, stream.finish()], axis=-1)
    assert stems.shape == (2, *audio.shape)
    assert stream.delay <= (0.2 if settings["model"] == "neural" else 0.1)
    np.testing.assert_allclose(stems.sum(axis=0), audio, atol=1e-6)
    np.testing.assert_array_equal(stems, streamed(Stream(rate, VOICES, **settings), audio, 1))


@pytest.mark.parametrize(
    ("example", "sources", "settings"),
    [
        ("speech-noise", ["speech", "noise"], {}),
        ("woman-man", ["female", "male"], {}),
        ("woman-man", VOICES, {"model": "linear-vq"}),
        ("woman-man", VOICES, {"model": "max-vq", "size": 50}),
    ],
)
def test_a_stream_loses_little_against_the_whole_file_after_its_first_second(example, sources, settings):
    mixed, rate = load_example(example)
    whole = separate(mixed.mixture, rate, sources, **settings).stems
    live = streamed(Stream(rate, sources, **settings), mixed.mixture)
    # Either can blunder for a moment, so this compares their errors in a typical quarter of a second.
    starts = range(rate, whole.shape[-1], rate // 4)
    errors = [
        np.add.reduceat(np.square(each - mixed.references).sum(axis=(0, 1)), starts) for each in (live, whole)
    ]
    assert np.median(10 * np.log10(errors[0] / errors[1])) < 1


@pytest.mark.parametrize("trained", [False, True])
def test_a_voice_stays_in_its_stem_through_turns_and_silence(trained):
    voices = [speech(name, 22) for name in VOICES]
    sources = [sepcore.train([each[6 * RATE :]], RATE, name="own") for each in voices] if trained else None
    turns = [1, None, 0, 1]
    audio = np.concatenate(
        [
            np.zeros(3 * RATE) if who is None else voices[who][at * RATE :][:RATE]
            for at, who in enumerate(turns)
        ]
    )
    sources = sources or ["female", "male"]
    stems = streamed(Stream(RATE, sources), audio)
    for who, turn in zip(turns, np.split(stems, [RATE, 4 * RATE, 5 * RATE], axis=1), strict=True):
        if who is None:
            assert np.abs(turn[:, RATE:-RATE]).max() == 0
        else:
            assert turn[who].var() > 3 * turn[1 - who].var()


def test_steps_and_changes_of_method_leave_no_click():
    seconds = np.arange(2 * RATE) / RATE
    tones = 0.05 * (np.sin(2 * np.pi * 120 * seconds) + np.sin(2 * np.pi * 310 * seconds))
    stream, pieces = Stream(RATE, VOICES, **SMALL), []
    methods = [{"filter": "binary"}, {"model": "neural", "size": None}, SMALL, {"filter": "anisotropic"}]
    for piece, settings in zip(np.split(tones, 4), methods, strict=True):
        stream.change(**settings)
        pieces.append(stream.feed(piece))
    stems = np.concatenate(pieces, axis=1)[:, RATE // 5 :]
    assert np.abs(np.diff(stems)).max() < 1.5 * np.abs(np.diff(tones)).max()
    assert stream.delay < 0.1  # the last change kept the model
    with pytest.raises(SepcoreError, match="cannot be separated live"):
        stream.change(model="song")


def test_a_plug_in_runs_live():
    @sepcore.register_model(stems=("low", "high"))
    def crossover(spectrum, rate):
        low = np.linspace(0, rate / 2, spectrum.shape[1]) < 1000
        return np.abs(spectrum) ** 2 * np.stack([low, ~low])[:, None]

    tones = np.sin(2 * np.pi * np.outer([200, 3000], np.arange(RATE) / RATE))
    stream = Stream(RATE, model="crossover")
    assert stream.names == ("low", "high")
    assert sdr(tones, streamed(stream, tones.sum(axis=0))) > 25


def test_memory_stays_level():
    stream, audio, sizes = Stream(8000, VOICES, **SMALL), two_talkers(8).sum(axis=0)[::2], []
    tracemalloc.start()
    for _ in range(4):
        stream.feed(audio)
        sizes.append(tracemalloc.get_traced_memory()[0])
    tracemalloc.stop()
    assert sizes[3] - sizes[1] < audio.nbytes


@pytest.mark.parametrize(
    ("sources", "settings", "reason"),
    [
        (["speech", "speech"], {}, "who speaks when"),
        (["female", "female"], {}, "Train their voices"),
        (["vocals", "backing"], {}, "many seconds"),
        ([], {"model": "oracle"}, "finished files"),
        ([], {"people": 2}, "`people`, which needs the whole recording"),
    ],
)
def test_what_needs_the_whole_recording_is_refused_with_the_reason(sources, settings, reason):
    with pytest.raises(SepcoreError, match=reason):
        Stream(RATE, sources, **settings)


def test_a_bad_piece_is_refused_and_the_stream_goes_on():
    stream = Stream(RATE, VOICES, **SMALL)
    assert stream.feed(np.zeros(100)).shape == (2, 0)
    for bad in (np.zeros((2, 100)), np.full(10, np.nan), "text"):
        with pytest.raises(SepcoreError):
            stream.feed(bad)
    assert stream.finish().shape == (2, 100)
    assert stream.finish().shape == Stream(RATE, VOICES, **SMALL).finish().shape == (2, 0)
    with pytest.raises(SepcoreError, match="has finished"):
        stream.feed(np.zeros(1))
