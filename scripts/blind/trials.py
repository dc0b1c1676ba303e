"""Random mixtures of each kind, and the separators to try on them."""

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
STAND_IN = "stand-in"

_VARIATIONS: list[dict[str, Any]] = [
    {"filter": "binary"},
    {"filter": "binary"},
    {"filter": "continuous"},
    {"filter": "continuous"},
    {"filter": "anisotropic", "kappa": 10},
    {"filter": "continuous", "power_error_db": 8},
]
_TRAINED_SPEAKERS = 8  # training one takes as long as several trials


@dataclass(frozen=True, eq=False)
class Trial:
    """True sources (sources, samples), what the user would call them, and the audio that they came from."""

    references: np.ndarray
    rate: int
    sources: tuple[Source | str, ...]
    origin: str

    @property
    def mixture(self) -> np.ndarray:
        return self.references.sum(axis=0)


@dataclass(frozen=True, eq=False)
class Result:
    method: str
    stems: np.ndarray
    sources: tuple[Source | str, ...]


def voices(material: Material, random: Random) -> Trial:
    in_turns = random.random() < 0.35
    count = random.choice([2, 3, 4], p=[0.7, 0.2, 0.1] if in_turns else [0.92, 0.08, 0])
    speakers = _people(material.speakers, count, random)
    sexes = tuple({"F": "female", "M": "male"}[each.sex] for each in speakers)
    by_sex = len(set(sexes)) == len(sexes) and random.random() < 0.5
    signals = _talking(speakers, random, in_turns=in_turns)
    return _trial(
        signals,
        random.normal(0, 2.5, len(signals)),
        sexes if by_sex else ("speech",) * len(sexes),
        speakers,
        random,
    )


def background(material: Material, random: Random) -> Trial:
    speakers = _people(material.speakers, 2 if random.random() < 0.12 else 1, random)
    signals = _talking(speakers, random, in_turns=len(speakers) > 1 and random.random() < 0.5)
    if is_music := random.random() < 0.35:
        song = material.songs[random.integers(len(material.songs))]
        behind = resample(song.parts()[1:].sum(axis=0), SONG_RATE, MODEL_RATE)
    else:
        behind = material.noise(random)
    behind = np.resize(np.roll(behind, random.integers(len(behind))), len(signals[0]))
    levels = [*random.normal(0, 1, len(speakers)), -random.triangular(-8, 2, 22)]
    names = (*("speech",) * len(speakers), "music" if is_music else "noise")
    return _trial([*signals, behind], levels, names, speakers, random)


def trained(material: Material, random: Random) -> Trial:
    few = material.speakers[:: len(material.speakers) // _TRAINED_SPEAKERS][:_TRAINED_SPEAKERS]
    speakers = _people(few, 1 if random.random() < 0.25 else 2, random)
    signals = _talking(speakers, random, in_turns=len(speakers) > 1 and random.random() < 0.15)
    sources: list[Source | str] = [each.source() for each in speakers]
    if len(speakers) == 1:
        signals.append(np.resize(material.noise(random), len(signals[0])))
        sources.append("noise")
    return _trial(signals, random.normal(0, 2.5, 2), tuple(sources), speakers, random)


def remix(material: Material, random: Random) -> Trial:
    """Part of a song at another pitch and balance, with some parts, and any that it lacks, from others."""
    songs = [material.songs[number] for number in random.integers(len(material.songs), size=12)]
    samples, parts = round(random.uniform(5, 8) * SONG_RATE), []
    start = random.integers(songs[0].parts().shape[1] - samples)
    for place in range(len(FOUR_STEMS)):
        offered = (
            song.parts()[place, start : start + samples] for song in songs[int(random.random() < 0.3) :]
        )
        part = next((each for each in offered if each.std() > 1e-3), np.zeros(samples, np.float32))
        parts.append(_at_level(part, random.normal(0, 3.5)))
    bent = resample(np.stack(parts), SONG_RATE, 100 * round(random.uniform(0.85, 1.15) * SONG_RATE / 100))
    return Trial(bent, SONG_RATE, FOUR_STEMS, songs[0].name)


def whole_songs(material: Material) -> Iterator[Trial]:
    return (Trial(song.parts(), SONG_RATE, FOUR_STEMS, song.name) for song in material.songs)


MAKERS: dict[str, Callable[[Material, Random], Trial]] = {
    "voices": voices,
    "background": background,
    "trained": trained,
    "song": remix,
}


def results(trial: Trial, random: Random, *, testing: bool) -> Iterator[Result]:
    """The default's result, and a few of the other models' and filters'."""

    def run(method: str, sources: tuple[Source | str, ...] = trial.sources, **settings: Any) -> Result:
        found = sepcore.separate(trial.mixture, trial.rate, sources, **settings)
        return Result(method, found.stems, sources or found.names)

    yield (default := run(DEFAULT))
    is_short = trial.references.shape[1] < 8 * trial.rate
    if trial.sources == FOUR_STEMS:
        yield run(DEFAULT, TWO_STEMS)
        for model in ("repet", "hpss") if testing else [str(random.choice(["repet", "hpss"]))]:
            yield run(model, (), model=model)
    elif is_short or random.random() < 0.2:
        # The slower ones are drawn less often.
        model = (
            str(random.choice(["linear-vq", "nmf", "max-vq"], p=[0.6, 0.27, 0.13]))
            if is_short
            else "linear-vq"
        )
        yield run(model, model=model, filter="binary" if random.random() < 0.3 else "continuous")
    if random.random() < (0.7 if is_short or trial.sources == FOUR_STEMS else 0.3):
        yield run("other settings", **_VARIATIONS[random.integers(len(_VARIATIONS))])
    if testing and random.random() < 0.4:
        # Reads the true sources, to stand in for a tool that makes less of our errors.
        truths = sepcore.match_stems(trial.references, default.stems, align=False).truths(trial.references)
        yield Result(
            STAND_IN, default.stems + random.uniform(0.1, 0.6) * (truths - default.stems), trial.sources
        )


def _people(speakers: list[Speaker], count: int, random: Random) -> list[Speaker]:
    return list(dict.fromkeys(speakers[number] for number in random.permutation(len(speakers))))[:count]


def _talking(speakers: list[Speaker], random: Random, *, in_turns: bool) -> list[np.ndarray]:
    """All at once, mostly for a few seconds, or in turns that overlap a little."""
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
    return (signal * (0.05 * 10 ** (decibels / 20) / (signal.std() or 1))).astype(np.float32)
