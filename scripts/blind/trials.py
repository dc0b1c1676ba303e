"""Random mixtures of each kind of audio, and the separators to run on them."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.signal import fftconvolve

import sepcore
from scripts.blind.material import SONG_RATE, Material, Speaker
from sepcore import Source
from sepcore.audio import resample
from sepcore.models.song.stems import FOUR_STEMS, TWO_STEMS
from sepcore.stft import MODEL_RATE

Random = np.random.Generator

DEFAULT = "default"

_VARIATIONS: list[dict[str, Any]] = [
    {"filter": "binary"},
    {"filter": "binary"},
    {"filter": "continuous"},
    {"filter": "continuous"},
    {"filter": "anisotropic", "kappa": 10},
    {"filter": "continuous", "power_error_db": 8},
]
_BACKINGS = {"band": 0.55, "album_backing": 0.15, "rock": 0.22, "instrumentals": 0.08}
_LEVEL = 0.05
_TRAINED_SPEAKERS = 8  # training one takes as long as several trials


@dataclass(frozen=True, eq=False)
class Trial:
    """A trial is one mixture, with its true sources and the names that a user would give them.

    Attributes:
        references: (sources, samples) or (sources, channels, samples).
        origin: The speaker or song that it came from.
        clip_at: The level at which the mixture is clipped.
    """

    references: np.ndarray
    rate: int
    sources: tuple[Source | str, ...]
    origin: str
    clip_at: float = np.inf

    @property
    def mixture(self) -> np.ndarray:
        return self.references.sum(axis=0).clip(-self.clip_at, self.clip_at)


@dataclass(frozen=True, eq=False)
class Result:
    method: str
    stems: np.ndarray
    sources: tuple[Source | str, ...]


def voices(material: Material, random: Random) -> Trial:
    speakers = _people(material.speakers, 3 if random.random() < 0.08 else 2, random)
    signals = _speech(speakers, random, in_turns=False)
    return _trial(
        signals, random.normal(0, 2.5, len(signals)), _names(speakers, 0.5, random), speakers, random
    )


def background(material: Material, random: Random) -> Trial:
    speakers = _people(material.speakers, 2 if random.random() < 0.12 else 1, random)
    signals = _speech(speakers, random, in_turns=False)
    name, sound = _background(material, len(signals[0]), random)
    levels = [*random.normal(0, 1, len(speakers)), -random.triangular(-8, 2, 22)]
    return _trial([*signals, sound], levels, (*("speech",) * len(speakers), name), speakers, random)


def trained(material: Material, random: Random) -> Trial:
    few = material.speakers[:: len(material.speakers) // _TRAINED_SPEAKERS][:_TRAINED_SPEAKERS]
    speakers = _people(few, 1 if random.random() < 0.25 else 2, random)
    signals = _speech(speakers, random, in_turns=len(speakers) > 1 and random.random() < 0.15)
    sources: list[Source | str] = [each.source() for each in speakers]
    if len(speakers) == 1:
        signals.append(np.resize(material.noise(random), len(signals[0])))
        sources.append("noise")
    return _trial(signals, random.normal(0, 2.5, 2), tuple(sources), speakers, random)


def song(material: Material, random: Random) -> Trial:
    """Mix a song, mostly from the song network's bank of clips, and mostly from its validation split."""
    from scripts.training.songs.effects import RATE
    from scripts.training.songs.mixer import Mixer

    assert material.bank
    if (choice := random.random()) < 0.25:
        return remix(material, random)
    split, seed = "train" if choice < 0.5 else "validation", int(random.integers(2**32))
    drawn = Mixer(material.bank / split, seed, backings=_BACKINGS).draw(1, round(5.9 * RATE), singer=True)
    stems = drawn.stems[0].numpy() * np.float32(_LEVEL)
    return (
        Trial(stems, RATE, FOUR_STEMS, split)
        if drawn.labelled[0]
        else Trial(two_stems(stems), RATE, TWO_STEMS, split)
    )


def remix(material: Material, random: Random) -> Trial:
    """Change a song's pitch and balance, and take some stems, and any that it lacks, from other songs."""
    songs = [material.songs[number] for number in random.integers(len(material.songs), size=12)]
    samples, parts = round(random.uniform(5, 8) * SONG_RATE), []
    start = random.integers(songs[0].parts().shape[1] - samples)
    for place in range(len(FOUR_STEMS)):
        offered = (
            song.parts()[place, start : start + samples] for song in songs[int(random.random() < 0.3) :]
        )
        part = next((each for each in offered if each.std() > 1e-3), np.zeros(samples, np.float32))
        parts.append(_at_level(part, random.normal(0, 3.5)))
    shifted = resample(np.stack(parts), SONG_RATE, 100 * round(random.uniform(0.85, 1.15) * SONG_RATE / 100))
    return Trial(shifted, SONG_RATE, FOUR_STEMS, songs[0].name)


def whole_song(material: Material, number: int) -> Trial:
    return Trial(material.songs[number].parts(), SONG_RATE, FOUR_STEMS, material.songs[number].name)


MAKERS: dict[str, Callable[[Material, Random], Trial]] = {
    "voices": voices,
    "background": background,
    "trained": trained,
    "song": song,
}


def results(trial: Trial, random: Random, *, testing: bool) -> Iterator[Result]:
    """Yield the default's result, and those of a few other models and filters."""

    def run(method: str, sources: tuple[Source | str, ...] = trial.sources, **settings: Any) -> Result:
        found = sepcore.separate(trial.mixture, trial.rate, sources, **settings)
        return Result(method, found.stems, sources or found.names)

    yield (default := run(DEFAULT))
    is_short = trial.references.shape[-1] < 8 * trial.rate
    if is_song := trial.sources in (FOUR_STEMS, TWO_STEMS):
        if trial.sources == FOUR_STEMS:
            # For the fit, the sum is near enough to another separation.
            yield run(DEFAULT, TWO_STEMS) if testing else Result(DEFAULT, two_stems(default.stems), TWO_STEMS)
        for model, stems in (("repet", TWO_STEMS), ("hpss", FOUR_STEMS)):
            if testing or (len(trial.sources) >= len(stems) and random.random() < 0.4):
                yield run(model, (), model=model)
    elif is_short or random.random() < 0.1:
        # The slower ones are drawn less often.
        model = (
            str(random.choice(["linear-vq", "nmf", "max-vq"], p=[0.6, 0.27, 0.13]))
            if is_short
            else "linear-vq"
        )
        yield run(model, model=model, filter="binary" if random.random() < 0.3 else "continuous")
    if random.random() < (0.7 if (testing if is_song else is_short) else 0.2):
        yield run("other settings", **_VARIATIONS[random.integers(len(_VARIATIONS))])


def two_stems(four: np.ndarray) -> np.ndarray:
    return np.stack([four[0], four[1:].sum(axis=0)])


def _people(speakers: list[Speaker], count: int, random: Random) -> list[Speaker]:
    return list(dict.fromkeys(speakers[number] for number in random.permutation(len(speakers))))[:count]


def _names(speakers: list[Speaker], chance_by_sex: float, random: Random) -> tuple[str, ...]:
    sexes = tuple(each.sex for each in speakers)
    by_sex = len(set(sexes)) == len(sexes) and random.random() < chance_by_sex
    return sexes if by_sex else ("speech",) * len(sexes)


def _background(material: Material, samples: int, random: Random) -> tuple[str, np.ndarray]:
    if is_music := random.random() < 0.35:
        song = material.songs[random.integers(len(material.songs))]
        sound = resample(song.parts()[1:].sum(axis=0), SONG_RATE, MODEL_RATE)
    else:
        sound = material.noise(random)
    return "music" if is_music else "noise", np.resize(np.roll(sound, random.integers(len(sound))), samples)


def _speech(speakers: list[Speaker], random: Random, *, in_turns: bool) -> list[np.ndarray]:
    """Return each speaker's signal: all at once, or in turns that overlap a little."""
    if not in_turns:
        seconds = random.uniform(10, 28) if random.random() < 0.08 else random.uniform(3, 7)
        return [speaker.speech(seconds, random) for speaker in speakers]
    seconds = 45 if random.random() < 0.12 else random.uniform(9, 18)
    speech = [speaker.speech(seconds, random) for speaker in speakers]
    signals, start, turn = [np.zeros_like(each) for each in speech], 0, 0
    while start < len(speech[0]):
        span = slice(start, start + round(random.uniform(1.5, 4.5) * MODEL_RATE))
        signals[turn % len(speech)][span] = speech[turn % len(speech)][span]
        start, turn = span.stop + round(random.uniform(-0.7, 0.3) * MODEL_RATE), turn + 1
    return signals


def _trial(
    signals: list[np.ndarray],
    levels: Any,
    sources: tuple[Source | str, ...],
    speakers: list[Speaker],
    random: Random,
) -> Trial:
    if random.random() < 0.25:
        decay = random.uniform(0.2, 0.6)
        signals = [_in_room(signal, decay, random) for signal in signals]
    references = np.stack([_at_level(signal, level) for signal, level in zip(signals, levels, strict=True)])
    return Trial(references, MODEL_RATE, sources, speakers[0].name)


def _in_room(signal: np.ndarray, decay_seconds: float, random: Random) -> np.ndarray:
    fading = np.geomspace(1, 1e-3, round(decay_seconds * MODEL_RATE))
    response = random.standard_normal(len(fading)) * fading
    response *= random.uniform(0.3, 1) / np.linalg.norm(response)
    response[0] = 1
    return fftconvolve(signal, response)[: len(signal)]


def _at_level(signal: np.ndarray, decibels: float) -> np.ndarray:
    return (signal * (_LEVEL * 10 ** (decibels / 20) / (signal.std() or 1))).astype(np.float32)
