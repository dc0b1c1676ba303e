"""What real talk has and assembled talk lacks: short replies, breaths, rooms, noise and telephones."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path

import numpy as np
from numpy.random import Generator
from scipy import signal
from scipy.ndimage import uniform_filter1d

from scripts.benchmarks._conversations import Staged, Talker
from scripts.corpora import corpus_files
from scripts.recordings import RATE, STEP, music_clips, read
from scripts.training.speech.corpus import VALIDATION_ROOMS, room_response
from sepcore.diarisation.turns import Turn

REPLY_SECONDS = 0.25, 0.7


@dataclass(frozen=True, eq=False)
class Surroundings:
    """Noises, music, and for each room the measured responses of its places, at 16 kHz."""

    noises: list[np.ndarray]
    music: list[np.ndarray]
    rooms: list[list[np.ndarray]]

    @classmethod
    def load(cls, corpora: Path, split: str) -> "Surroundings":
        noises = corpus_files(corpora, "noise/*/5-*" if split == "test" else "large/noise/berlin/*")
        return cls(
            [read(path) for path in noises],
            [audio for _, audio in music_clips(corpora / "packages/root", split)],
            [
                list(map(response, corpus_files(corpora, f"large/rooms/aachen/*{room}*")))
                for room in VALIDATION_ROOMS
            ],
        )


def response(path: Path) -> np.ndarray:
    return room_response(path)[: RATE // 2].astype(np.float32)


def converse(group: Sequence[Talker], seconds: float, *, seed: int) -> Staged:
    """Turns of up to 8 s with gaps and a few overlaps. Listeners put in short replies, and speakers breathe.

    Some people speak far more than others, and levels differ by up to 10 dB.
    """
    random = np.random.default_rng(seed)
    references = np.zeros((len(group), round(seconds * RATE)), np.float32)
    speakers = [_Speaker(talker, random) for talker in group]
    talkativeness, turns = random.uniform(0.3, 1, len(group)), []

    def say(who: int, start: float, words: np.ndarray) -> float:
        if (end := start + len(words) / RATE) < seconds:
            references[who, round(start * RATE) :][: len(words)] += words
            turns.append(Turn(start, end, str(who)))
        return end

    start, who, number = 0.6, 0, 0
    while start < seconds:
        if random.random() < 0.4:
            breath = speakers[who].breath()[: round(start * RATE)]
            references[who, round(start * RATE) - len(breath) : round(start * RATE)] += breath
        end = say(who, start, speakers[who].words(0.8 + talkativeness[who] * random.uniform(0, 7.2)))
        number += 1
        listeners = [other for other in range(len(group)) if other != who]
        following = number if number < len(group) else random.choice(listeners or [who])
        if listeners and end - start > 3 and random.random() < 0.4:
            say(following, random.uniform(start + 0.7, end - 1.7), speakers[following].reply())
        elif listeners and random.random() < 0.3:  # a reply in a pause, after which the speaker goes on
            end = say(following, end + random.uniform(0, 0.4), speakers[following].reply())
            following, number = who, number - 1
        start = end + (random.uniform(-0.5, 1.2) if following != who else random.uniform(0.1, 1.2))
        who = following
    return Staged(references, sorted(turns))


def recorded(staged: Staged, surroundings: Surroundings, *, seed: int) -> Staged:
    """Put people in one room, or each on a telephone line with its own noise."""
    random = np.random.default_rng(seed)
    references, samples = staged.references.copy(), staged.references.shape[1]

    def noise() -> np.ndarray:
        clip = surroundings.noises[random.integers(len(surroundings.noises))]
        clip = np.resize(np.roll(clip, random.integers(len(clip))), samples)
        return clip / clip.std() * 0.05 * 10 ** (random.uniform(-45, -17) / 20)

    if seed % 2:
        for own in references:
            band = random.uniform(100, 300), random.uniform(3200, 3800)
            own[:] = signal.sosfilt(signal.butter(6, band, "bandpass", fs=RATE, output="sos"), own + noise())
    else:
        room = surroundings.rooms[random.integers(len(surroundings.rooms))]
        for own in references:
            place = room[random.integers(len(room))]
            place = place[max(0, np.abs(place).argmax() - 16) :]
            own[:] = signal.oaconvolve(own, place / np.linalg.norm(place))[:samples]
        references += noise() / len(references)
    return Staged(references, staged.turns)


class _Speaker:
    """Hands out a talker's audio, cut at its quietest moments. It loops if it runs out."""

    def __init__(self, talker: Talker, random: Generator) -> None:
        steps = talker.audio[: len(talker.audio) // STEP * STEP].reshape(-1, STEP)
        self.steps = steps * np.float32(0.05 * 10 ** (random.uniform(-5, 5) / 20) / steps.std())
        self.loudness = uniform_filter1d(np.square(self.steps).mean(axis=1), 5)
        self.place, self.random = int(random.integers(len(steps))), random
        dips, _ = signal.find_peaks(-np.log(self.loudness + 1e-12), prominence=4)
        self.replies = [
            slice(start, stop)
            for start, stop in pairwise(dips)
            if REPLY_SECONDS[0] <= (stop - start) / 100 <= REPLY_SECONDS[1]
            and self.loudness[start:stop].mean() > 0.4 * self.loudness.mean()
        ]
        self.words(1)

    def words(self, seconds: float) -> np.ndarray:
        ends = self.place + round(100 * seconds) + np.arange(-30, 30)
        start, self.place = self.place, ends[self.loudness.take(ends, mode="wrap").argmin()]
        return self.steps.take(np.arange(start, self.place), axis=0, mode="wrap").ravel()

    def reply(self) -> np.ndarray:
        if not self.replies:
            return self.words(0.6)
        return self.steps[self.replies[self.random.integers(len(self.replies))]].ravel() * np.float32(0.7)

    def breath(self) -> np.ndarray:
        """Return a made-up breath, 25 dB below the speech."""
        band = signal.butter(2, (self.random.uniform(600, 1400), 3500), "bandpass", fs=RATE, output="sos")
        noise = signal.sosfilt(band, self.random.standard_normal(RATE * 2 // 5)) * np.hanning(RATE * 2 // 5)
        return noise / noise.std() * 0.056 * self.steps.std()
