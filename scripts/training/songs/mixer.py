"""Training songs, mixed from the bank as they are needed."""

import math
from collections import defaultdict
from pathlib import Path
from typing import NamedTuple

import numba
import numpy as np

from scripts.training.bank import UNIT, Bank, Clip
from scripts.training.songs.effects import RATE, log_uniform
from sepcore.models.song.stems import FOUR_STEMS

BACKINGS = {"band": 0.56, "album_backing": 0.09, "rock": 0.10, "instrumentals": 0.02, "soundtracks": 0.23}
VOICES = {
    "sung_speech": 0.22,
    "choirs": 0.08,
    "revoiced": 0.12,
    "album_vocals": 0.15,
    "singers": 0.12,
    "solfege": 0.15,
    "chant": 0.14,
    "syllables": 0.02,
}
LEVELS_DB = {"vocals": -0.5, "drums": -2, "bass": -2, "other": -1, "backing": 1}
NO_SINGER_SHARE, SOLOIST_SHARE = 0.12, 0.12


class Song(NamedTuple):
    stems: np.ndarray  # (FOUR_STEMS, samples) at RATE. Their sum is the mixture: the mean of left and right
    side: np.ndarray  # (samples,): half of left minus right. Zero for a mono song
    labelled: bool  # if not, only the sum of drums, bass and other is true


@numba.njit(fastmath=True, cache=True)
def _play(clip: np.ndarray, position: float, speed: float, filters: np.ndarray, out: np.ndarray) -> None:
    """Resample by cubic interpolation, then run two biquads."""
    (b0, b1, b2, a1, a2), (c0, c1, c2, d1, d2) = filters[0], filters[1]
    s1 = s2 = t1 = t2 = 0.0
    for sample in range(len(out)):
        place = position + sample * speed
        index, x = int(place), 1e-6
        if 1 <= index < len(clip) - 2:
            p, q, r, s, f = clip[index - 1], clip[index], clip[index + 1], clip[index + 2], place - index
            x += q + 0.5 * f * (r - p + f * (2 * p - 5 * q + 4 * r - s + f * (3 * (q - r) + s - p)))
        y = b0 * x + s1
        s1, s2 = b1 * x + s2 - a1 * y, b2 * x - a2 * y
        z = c0 * y + t1
        t1, t2 = c1 * y + t2 - d1 * z, c2 * y - d2 * z
        out[sample] = z


def _bell(hertz: float, decibels: float, quality: float) -> list[float]:
    angle, root = 2 * math.pi * hertz / RATE, 10 ** (decibels / 40)
    width, middle = math.sin(angle) / (2 * quality), -2 * math.cos(angle)
    terms = (1 + width * root, middle, 1 - width * root, middle, 1 - width / root)
    return [term / (1 + width / root) for term in terms]


class Mixer:
    """Mixer(BANK / "train", seed).draw(samples) gives a new song of up to 7 s each time."""

    def __init__(self, folder: Path, seed: int, *, backings: dict[str, float] = BACKINGS) -> None:
        self.bank = Bank(folder)
        self.random = np.random.default_rng(seed)
        self.shelves: dict[tuple[str, str], list[Clip]] = defaultdict(list)
        self.songs: dict[str, list[Clip]] = defaultdict(list)
        for clip in self.bank.clips:
            self.shelves[clip.shelf, clip.role].append(clip)
            self.songs[clip.group].append(clip)
        self.backings = backings
        self.voices = {shelf: share for shelf, share in VOICES.items() if self.shelves[shelf, "vocals"]}

    def draw(self, samples: int, *, stereo: bool = False, singer: bool | None = None) -> Song:
        random = self.random
        shelf = self._choose(self.backings)
        backing = self.songs[self._any(shelf, "backing" if self.shelves[shelf, "backing"] else "drums").group]
        shift = round(random.normal(0, 2.0 if shelf == "band" else 2.8)) if random.random() < 0.9 else 0
        shift, detune, moment = (
            int(np.clip(shift, -6, 4)),
            random.normal(0, random.choice([0.05, 0.1, 0.3])),
            random.random(),
        )
        tracks = [(clip, shift + detune, moment) for clip in backing if random.random() < 0.9]
        if shelf == "band":  # borrow real players
            for other_shelf, role, chance in (("rock", "other", 0.2), ("album_backing", "drums", 0.08)):
                if random.random() < chance:
                    tracks = [track for track in tracks if track[0].role != role or random.random() < 0.4]
                    tracks.append(
                        (self._any(other_shelf, role), random.integers(-3, 5) + detune, random.random())
                    )
        elif shelf in ("rock", "album_backing") and random.random() < 0.5:
            tracks.append((self._any("band", "other"), shift + detune, random.random()))
        if shelf == "album_backing" and all(clip.role != "bass" for clip in backing):
            tracks.append((self._any("band", "bass"), shift + detune, random.random()))
        if self.shelves["soloists", "other"] and random.random() < SOLOIST_SHARE:
            tracks.insert(
                0, (self._any("soloists", "other"), random.integers(-3, 4) + detune, random.random())
            )
        if random.random() < 0.1:  # a sparse song
            tracks = [track for track in tracks if track[0].role == "other"][: random.integers(0, 3)]
        if not tracks or (random.random() > NO_SINGER_SHARE if singer is None else singer):
            key = sum(
                (np.roll(clip.features, shift) for clip in backing if clip.role != "drums"), np.zeros(12)
            )
            tracks += [(clip, pitch + detune, moment) for clip, pitch, moment in self._singers(key)]

        stems, side = np.zeros((len(FOUR_STEMS), samples), np.float32), np.zeros(samples, np.float32)
        roles = [clip.role for clip, _, _ in tracks]
        levels = {role: random.normal(level, 3.2) for role, level in LEVELS_DB.items()}
        for number, (clip, pitch, moment) in enumerate(tracks):
            supporting = clip.role == "vocals" and roles.index("vocals") != number
            decibels = levels[clip.role] + (random.uniform(-12, -2) if supporting else 0)
            if clip.role == "other":
                decibels += random.normal(0, 3) - 10 * math.log10(roles.count("other"))
            track = self._track(clip, pitch, moment, samples, decibels)
            stems[FOUR_STEMS.index("other" if clip.role == "backing" else clip.role)] += track
            if stereo:
                self._spread(side, track, "other" if supporting else clip.role)
        return Song(stems, side, "backing" not in roles)

    def _choose(self, shares: dict[str, float]) -> str:
        weights = np.cumsum(list(shares.values()))
        return list(shares)[np.searchsorted(weights, self.random.random() * weights[-1])]

    def _any(self, shelf: str, role: str) -> Clip:
        clips = self.shelves[shelf, role]
        return clips[self.random.integers(len(clips))]

    def _singers(self, key: np.ndarray) -> list[tuple[Clip, float, float]]:
        """A lead, and maybe another, in the backing's key so that harmonics collide as in a real song."""
        random = self.random

        def in_key(clip: Clip) -> tuple[Clip, float, float]:
            shifts = np.arange(-4, 5)
            fit = (
                np.asarray(clip.features)[(np.arange(12) - shifts[:, None]) % 12]
                @ key
                / (np.linalg.norm(key) + 1e-6)
            )
            return clip, shifts[(4 * fit - shifts**2 / 8 + random.gumbel(size=9)).argmax()], random.random()

        lead = clip, pitch, moment = in_key(self._any(self._choose(self.voices), "vocals"))
        choice = random.random()
        if choice < 0.1:
            return [lead, (clip, pitch + random.normal(0, 0.1), moment + random.uniform(0.003, 0.01))]
        return [lead, in_key(self._any(clip.shelf, "vocals"))] if choice < 0.2 else [lead]

    def _track(self, clip: Clip, pitch: float, moment: float, samples: int, decibels: float) -> np.ndarray:
        random, speed = self.random, 2 ** (pitch / 12)
        low, high = (40, 2000) if clip.role == "bass" else (100, 9000)
        filters = np.array(
            [
                _bell(log_uniform(random, low, high), random.normal(0, 5), log_uniform(random, 0.4, 2)),
                _bell(log_uniform(random, 2000, 9000), random.normal(1.5, 4.5), 0.3),
            ]
        )
        filters[0, :3] *= 10 ** (decibels / 20) / UNIT
        track = np.empty(samples, np.float32)
        _play(self.bank.stored(clip), moment * (clip.length - samples * speed), speed, filters, track)
        return track

    def _spread(self, side: np.ndarray, track: np.ndarray, role: str) -> None:
        """Pan it, and widen it by a late copy, as a stereo reverb or a pair of microphones does."""
        random = self.random
        centred = (
            random.random() < {"vocals": 0.85, "bass": 0.9, "drums": 0.7, "other": 0.3, "backing": 0.7}[role]
        )
        side += (
            np.float32(random.normal(0, 0.03) if centred else np.clip(random.normal(0, 0.6), -1, 1)) * track
        )
        width_db = random.normal(
            {"vocals": -14, "bass": -30, "drums": -18, "other": -10, "backing": -13}[role], 8
        )
        late = random.integers(150, 2500)
        if role in ("drums", "backing") or random.random() < 0.3:  # wide cymbals over a centred kick
            track = track - np.float32(0.95) * np.roll(track, random.integers(2, 12))
            width_db += 5
        side[late:] += np.float32(10 ** (min(width_db, 0) / 20)) * track[:-late]
