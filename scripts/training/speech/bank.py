"""Building the speech bank: the corpus, the rooms, and what is derived from the corpus."""

import io
from collections.abc import Iterator
from pathlib import Path

import av
import numpy as np
import soxr
from numpy.random import Generator
from scipy import ndimage, signal

from scripts.corpora import corpus_files
from scripts.recordings import RATE
from scripts.training.bank import Bank, Sound, add_to_bank
from scripts.training.songs import bank as songs
from scripts.training.speech import corpus, noises
from scripts.training.speech.conditions import ROOM_SAMPLES
from sepcore.stft import Transform, power

CODED_SHARE, WHISPERED_SHARE = 0.15, 0.02  # of the speech's clips, which are added again in that form
LAYERED_SHARE, INTERVALS = 0.5, (-7, -5, -4, -3, -0.1, 0.1, 3, 4, 5, 7)  # of the singing; in semitones
# Container, codec, sample rate, and the range of bits a second.
CODECS = (
    ("ogg", "libopus", 8000, (6_000, 16_000)),
    ("ogg", "libopus", 16_000, (8_000, 24_000)),
    ("wav", "pcm_mulaw", 8000, (64_000, 64_000)),
    ("wav", "g726", 8000, (16_000, 32_000)),
    ("mp3", "libmp3lame", 16_000, (16_000, 32_000)),
    ("adts", "aac", 16_000, (16_000, 32_000)),
)


def rooms(corpora: Path, split: str) -> Iterator[Sound]:
    """The Aachen responses, from just before the direct sound."""
    for path in corpus_files(corpora, "large/rooms/aachen/*.mat"):
        room = "_".join([word for word in path.stem.split("_") if word != "BT"][1:3])
        if split == ("validation" if room in corpus.VALIDATION_ROOMS else "train"):
            response = corpus.room_response(path)
            size = np.abs(response)
            start = max(0, np.argmax(size > size.max() / 4) - 16)
            yield Sound(room, "room", 20 * response[start : start + ROOM_SAMPLES] / size.max())


def singing(corpora: Path, split: str) -> Iterator[Sound]:
    folders = ("pjs", "vowels") if split == "train" else ("nit-song070",)
    for folder in folders:
        for path in corpus_files(corpora, f"large/singing/{folder}/**/*.wav"):
            yield corpus.as_sound(folder, "singing", corpus.joined([path], 0))


def song_vocals(corpora: Path, split: str) -> Iterator[Sound]:
    """Singers as a record has them, with echoes and effects, which must not pass for noise."""
    random = np.random.default_rng(0)
    for shelf in (songs.album_vocals, songs.solfege, songs.chant, songs.sung_speech, songs.choirs):
        for _, _, piece in shelf(corpora, split, random):
            yield corpus.as_sound(shelf.__name__, "singing", soxr.resample(piece, songs.RATE, RATE))


def coded(bank: Bank, random: Generator) -> Iterator[Sound]:
    """Speech that has been through a telephone's or a messenger's codec."""
    for clip in bank.clips:
        if clip.role in corpus.STRANGERS and random.random() < CODED_SHARE:
            container, codec, rate, (lowest, highest) = CODECS[random.integers(len(CODECS))]
            audio = soxr.resample(bank.audio(clip), RATE, rate) * 10 ** random.uniform(-2, -1.2)
            bit_rate = 8000 * round(random.uniform(lowest, highest) / 8000)
            decoded = _through_codec(audio.astype(np.float32), rate, container, codec, bit_rate)
            yield corpus.as_sound(clip.group, clip.role, decoded)


def whispers(bank: Bank, random: Generator) -> Iterator[Sound]:
    """Speech whose harmonics are replaced by noise under the same formants."""
    transform = Transform(512, 128)
    hertz = np.fft.rfftfreq(transform.n_fft, 1 / RATE)
    for clip in bank.clips:
        if clip.role in corpus.STRANGERS and clip.shelf != "coded" and random.random() < WHISPERED_SHARE:
            envelope = ndimage.gaussian_filter1d(power(transform.forward(bank.audio(clip))), 4, axis=1)
            high_pass = hertz**2 / (hertz**2 + random.uniform(400, 1200) ** 2)
            noise = transform.forward(random.standard_normal(clip.length, np.float32))
            yield corpus.as_sound(
                clip.group, "whisper", transform.inverse(noise * envelope**0.42 * high_pass, clip.length)
            )


def layered_singers(bank: Bank, random: Generator) -> Iterator[Sound]:
    """Singing with copies of itself at other pitches, some overdriven or thin, as backing vocals are."""
    for clip in bank.clips:
        if clip.role == "singing" and clip.group != "choirs" and random.random() < LAYERED_SHARE:
            audio = bank.audio(clip)
            for semitones in random.choice(INTERVALS, random.integers(3)):
                copy = soxr.resample(bank.audio(clip), RATE * 2 ** (semitones / 12), RATE)
                audio = audio + np.resize(copy, clip.length) * np.float32(random.uniform(0.4, 1))
            if random.random() < 0.4:
                audio = np.tanh(audio * np.float32(random.uniform(0.5, 3)))
            if random.random() < 0.5:
                high_pass = signal.butter(2, random.uniform(250, 1500), "high", fs=RATE, output="sos")
                audio = signal.sosfilt(high_pass, audio)
            yield corpus.as_sound("layered", "singing", audio)


RECORDED = [*corpus.SHELVES, rooms, singing, song_vocals, noises.clatter]
DERIVED = [coded, whispers, noises.made_up_noises, layered_singers]


def build(corpora: Path, folder: Path, split: str) -> None:
    for shelf in RECORDED:
        add_to_bank(folder, shelf.__name__, shelf(corpora, split))
    recorded = Bank(folder)
    for number, derive in enumerate(DERIVED):
        add_to_bank(
            folder, derive.__name__, derive(recorded, np.random.default_rng([number, split == "train"]))
        )


def _through_codec(audio: np.ndarray, rate: int, container: str, codec: str, bit_rate: int) -> np.ndarray:
    """Encode and decode audio at `rate`, and return it at RATE."""
    data = io.BytesIO()
    with av.open(data, "w", format=container) as out:
        stream = out.add_stream(codec, rate=rate, layout="mono")
        stream.bit_rate = bit_rate
        frame = av.AudioFrame.from_ndarray(audio[None], format="fltp", layout="mono")
        frame.sample_rate = rate
        out.mux(stream.encode(frame) + stream.encode(None))
    resampler = av.AudioResampler("fltp", "mono", RATE)
    with av.open(io.BytesIO(data.getvalue())) as coded_file:
        frames = [out for frame in coded_file.decode(audio=0) for out in resampler.resample(frame)]
    return np.concatenate([frame.to_ndarray()[0] for frame in frames])
