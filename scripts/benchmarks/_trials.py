"""The test mixtures that compare the models, dry or in a simulated room."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

import numpy as np
from scipy.signal import fftconvolve

from scripts.benchmarks._speakers import speaker_cases, speaker_folders, trained_speakers
from sepcore.audio import find_audio, resample
from sepcore.sources import examples, training
from sepcore.sources.mixing import mix
from sepcore.sources.source import Source

RATE = 16_000
SOUND_SPEED = 343.0
ROOM_METRES = np.array([5.0, 4.0, 2.7])
REFLECTION = 0.86  # of the pressure, at every wall


@dataclass(frozen=True, eq=False)
class Trial:
    """What the user names, and the true signals in that order."""

    sources: Sequence[str | Source]
    signals: Sequence[np.ndarray]
    ratio_db: float = 0

    def references(self) -> np.ndarray:
        """(sources, samples), by default at equal power."""
        return mix(self.signals, ratio_db=self.ratio_db, level_db=examples.LISTENING_DB).references[:, 0]

    def as_strangers(self) -> "Trial":
        return replace(self, sources=("speech",) * len(self.sources))


def clips(folder: Path, prefix: str = "") -> list[np.ndarray]:
    files = [file for file in find_audio([folder]) if file.name.startswith(prefix)]
    return [clip[0] for clip in training.read_clips(files)]


@cache
def strangers(corpora: Path) -> dict[str, list[np.ndarray]]:
    return {sex: clips(corpora / "librispeech" / "test" / sex) for sex in ("female", "male")}


def bundled_voices(voices: Sequence[str], *, at_once: int = 2, each: int = 10) -> list[Trial]:
    """Voices take different utterances, since equal numbers can be one prompt in two languages."""
    return [
        Trial(
            group, [examples.utterances(voice)[(take + 3 * place) % 10] for place, voice in enumerate(group)]
        )
        for group in itertools.combinations(voices, at_once)
        for take in range(each)
    ]


def woman_and_man(corpora: Path) -> list[Trial]:
    women, men = strangers(corpora).values()
    return [
        Trial(("female", "male"), (woman, men[(number + shift) % len(men)]))
        for shift in range(3)
        for number, woman in enumerate(women)
    ]


def one_sex(corpora: Path, *, at_once: int = 2) -> list[Trial]:
    return [
        Trial(
            ("speech",) * at_once,
            [people[(number + place * shift) % len(people)] for place in range(at_once)],
        )
        for shift in (1, 2)
        for people in strangers(corpora).values()
        for number in range(len(people))
    ]


def speech_against(corpora: Path, name: str, backgrounds: Sequence[np.ndarray]) -> list[Trial]:
    people = itertools.cycle(itertools.chain(*zip(*strangers(corpora).values(), strict=True)))
    return [Trial(("speech", name), (next(people)[: len(sound)], sound)) for sound in backgrounds]


def speech_in_noise(corpora: Path) -> list[Trial]:
    return speech_against(corpora, "noise", clips(corpora / "noise", "5-"))


def speech_in_music(corpora: Path) -> list[Trial]:
    """Against the two halves of the guitar example, a song that no model was trained on."""
    song, rate = examples.load_example("guitar")
    return speech_against(corpora, "music", np.array_split(resample(song.mixture, rate, RATE)[0], 2) * 10)


def trained_voices(corpora: Path, *, seconds: float | None = None) -> list[Trial]:
    """Every pair of the `speakers` corpus, each trained as a user would: on all their audio, or its start."""
    if seconds is None:
        sources = trained_speakers(corpora)
    else:
        sources = {}
        for folder in speaker_folders(corpora):
            audio = np.concatenate(clips(folder / "train"))[: round(seconds * RATE)]
            sources[folder.name] = training.train([audio], RATE, name=folder.name)
    return [Trial(*case) for case in speaker_cases(corpora, sources)]


def room_response(talker: np.ndarray, microphone: np.ndarray) -> np.ndarray:
    """Half a second of a box room by the image method. Training used another kind: decaying noise."""
    cells = np.stack(np.meshgrid(*[np.arange(-30, 31)] * 3), axis=-1).reshape(-1, 3)
    images = cells * ROOM_METRES + np.where(cells % 2, ROOM_METRES - talker, talker)
    metres = np.linalg.norm(images - microphone, axis=1)
    delays = np.round((metres - metres.min()) / SOUND_SPEED * RATE).astype(int)
    # A sign change at each wall keeps the late echoes from piling up at 0 Hz.
    return np.bincount(delays, (-REFLECTION) ** np.abs(cells).sum(axis=1) / metres)[: RATE // 2]


@cache
def _responses() -> list[np.ndarray]:
    """Twelve places around a table, 1 m from the microphone."""
    microphone = np.array([2.3, 1.8, 1.1])
    angles = np.arange(12) * np.pi / 6 + 0.1
    offsets = np.stack([0.96 * np.cos(angles), 0.96 * np.sin(angles), np.full(12, 0.28)], axis=1)
    return [room_response(microphone + offset, microphone) for offset in offsets]


def in_a_room(trials: Sequence[Trial]) -> list[Trial]:
    """The truth is each source as the microphone hears it: stems add up to the input, so echoes stay in."""
    return [
        replace(
            trial,
            signals=[
                fftconvolve(signal, _responses()[(number + 5 * place) % 12])[: len(signal)]
                for place, signal in enumerate(trial.signals)
            ],
        )
        for number, trial in enumerate(trials)
    ]


def conversation(
    talkers: Sequence[np.ndarray], seconds: float, *, seed: int
) -> tuple[np.ndarray, list[tuple[int, slice]]]:
    """Two people in turns of 2 to 8 s, with overlaps, a 25 s monologue and a 35 s pause, in faint hiss.

    Returns the references (2, samples) and each turn's talker and span. A talker's audio loops.
    """
    random = np.random.default_rng(seed)
    references = np.zeros((2, round(seconds * RATE)), np.float32)
    turns: list[tuple[int, slice]] = []
    start, spoken = 0, [0, 0]
    for number in itertools.count():
        who = number % 2
        length = round(RATE * (25 if number == 5 else random.uniform(2, 8)))
        if start + length > references.shape[1]:
            break
        words = talkers[who].take(np.arange(spoken[who], spoken[who] + length), mode="wrap")
        references[who, start : start + length] += 0.05 * words / talkers[who].std()
        turns.append((who, slice(start, start + length)))
        spoken[who] += length
        start += length + round(RATE * (35 if number == 10 else random.uniform(-1, 1)))
    return references + 3e-4 * random.standard_normal(references.shape, np.float32), turns
