"""Conversations put together from single speakers' recordings, with their true turns."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import count
from pathlib import Path

import numpy as np
from scipy.ndimage import uniform_filter1d

from scripts.corpora import corpus_files
from scripts.recordings import RATE, STEP
from scripts.training.speech import corpus
from sepcore.diarisation.turns import Turn

SECONDS_A_SPEAKER = 120


@dataclass(frozen=True, eq=False)
class Talker:
    corpus: str
    kind: str
    audio: np.ndarray


@dataclass(frozen=True, eq=False)
class Staged:
    """`references` is (people, samples). A turn's person is its row's number, as text."""

    references: np.ndarray
    turns: list[Turn]


def talkers(corpora: Path, split: str) -> list[Talker]:
    """The speakers of "validation" or "test". Only the test split has `studio`."""
    found = [
        Talker(
            "LibriSpeech" if "libri" in each.corpus else "speechocean",
            each.role,
            corpus.joined(each.files, SECONDS_A_SPEAKER),
        )
        for each in corpus.listed_speakers(corpora, split)
    ]
    for number, name in enumerate(("sf1", "sf2", "sm1", "sm2") if split == "test" else ()):
        # All four read the same sentences, so each takes other ones.
        files = corpus_files(corpora, f"studio/{name}/*/*.opus")[number::4]
        found.append(
            Talker("studio", "female" if "f" in name else "male", corpus.joined(files, 2 * SECONDS_A_SPEAKER))
        )
    return found


def groups(
    pool: Sequence[Talker], people: int, *, one_sex: bool | None, seed: int = 0
) -> Iterator[list[Talker]]:
    """Endless draws of different speakers: of one kind, of several, or with None of any."""
    random = np.random.default_rng(seed)
    while True:
        group = [pool[index] for index in random.choice(len(pool), people, replace=False)]
        if one_sex in (None, len({talker.kind for talker in group}) == 1):
            yield group


def stage(group: Sequence[Talker], seconds: float, *, seed: int) -> Staged:
    """Turns of 0.5 to 10 s that start and end in pauses, with about 10 % overlap, in faint hiss.

    Levels differ by up to 6 dB. A speaker's audio loops if it runs out.
    """
    random = np.random.default_rng(seed)
    references = np.zeros((len(group), round(seconds * RATE)), np.float32)
    gains = [0.05 * 10 ** (random.uniform(-3, 3) / 20) / talker.audio.std() for talker in group]
    loudness = [
        uniform_filter1d(
            np.square(talker.audio[: len(talker.audio) // STEP * STEP]).reshape(-1, STEP).mean(axis=1), 7
        )
        for talker in group
    ]

    def pause_near(who: int, earliest: int, latest: int) -> int:
        return earliest + int(loudness[who].take(np.arange(earliest, latest), mode="wrap").argmin())

    places = [
        pause_near(who, start, start + 300)
        for who, start in enumerate(random.integers(9000, size=len(group)))
    ]
    turns: list[Turn] = []
    who = 0
    end = previous = 0  # in steps
    for number in count():
        who = number if number < len(group) else (who + random.integers(1, max(2, len(group)))) % len(group)
        wanted = round(100 * random.uniform(0.5, 1.5 if random.random() < 0.25 else 10))
        length = (
            pause_near(who, places[who] + max(50, wanted - 40), places[who] + min(1000, wanted + 40))
            - places[who]
        )
        overlap = min(round(100 * random.uniform(-0.5, 1.7)), previous // 2, length // 2)
        start = end - (overlap if len(group) > 1 else -abs(overlap))
        if (start + length) * STEP > references.shape[1]:
            break
        words = group[who].audio[: len(loudness[who]) * STEP]
        span = np.arange(places[who] * STEP, (places[who] + length) * STEP)
        references[who, start * STEP : (start + length) * STEP] += gains[who] * words.take(span, mode="wrap")
        turns.append(Turn(start / 100, (start + length) / 100, str(who)))
        places[who] += length
        end, previous = start + length, length
    return Staged(references + 1e-4 * random.standard_normal(references.shape, np.float32), turns)
