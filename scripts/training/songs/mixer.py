"""Which of the bank's tracks make up each training song, and how they are mixed."""

import math
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from scripts.training.bank import Bank, Clip
from scripts.training.songs.effects import log_uniform
from scripts.training.songs.render import TRACK, Plans, Songs, render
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
MONO = (0, 0, 0, 0, 0)

Part = tuple[Clip, float, float]  # a clip, its shift in semitones, and the moment at which it begins


class Mixer:
    """Mixer(BANK / "train", seed).draw(songs, samples) gives new songs of up to 7 s each time."""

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

    def draw(self, songs: int, samples: int, *, stereo: bool = False, singer: bool | None = None) -> Songs:
        return render(self.bank, self.plan([stereo] * songs, singer=singer), samples)

    def plan(self, stereo: list[bool], *, singer: bool | None = None) -> Plans:
        """Plan a song for each of `stereo`. Most have a singer, unless `singer` decides that."""
        tracks, labelled = [], []
        for song, is_stereo in enumerate(stereo):
            parts = self._parts(singer)
            tracks += [(song, *track) for track in self._tracks(parts, is_stereo)]
            labelled.append(all(clip.role != "backing" for clip, _, _ in parts))
        return Plans(np.array(tracks, TRACK), np.array(labelled))

    def _parts(self, singer: bool | None) -> list[Part]:
        random = self.random
        shelf = self._choose(self.backings)
        backing = self.songs[self._any(shelf, "backing" if self.shelves[shelf, "backing"] else "drums").group]
        shift = round(random.normal(0, 2.0 if shelf == "band" else 2.8)) if random.random() < 0.9 else 0
        shift, detune, moment = (
            int(np.clip(shift, -6, 4)),
            random.normal(0, random.choice([0.05, 0.1, 0.3])),
            random.random(),
        )
        parts = [(clip, shift + detune, moment) for clip in backing if random.random() < 0.9]
        if shelf == "band":  # borrow real players
            for other_shelf, role, chance in (("rock", "other", 0.2), ("album_backing", "drums", 0.08)):
                if random.random() < chance:
                    parts = [part for part in parts if part[0].role != role or random.random() < 0.4]
                    parts.append(
                        (self._any(other_shelf, role), random.integers(-3, 5) + detune, random.random())
                    )
        elif shelf in ("rock", "album_backing") and random.random() < 0.5:
            parts.append((self._any("band", "other"), shift + detune, random.random()))
        if shelf == "album_backing" and all(clip.role != "bass" for clip in backing):
            parts.append((self._any("band", "bass"), shift + detune, random.random()))
        if self.shelves["soloists", "other"] and random.random() < SOLOIST_SHARE:
            parts.insert(
                0, (self._any("soloists", "other"), random.integers(-3, 4) + detune, random.random())
            )
        if random.random() < 0.1:  # a sparse song
            parts = [part for part in parts if part[0].role == "other"][: random.integers(0, 3)]
        if not parts or (random.random() > NO_SINGER_SHARE if singer is None else singer):
            key = sum(
                (np.roll(clip.features, shift) for clip in backing if clip.role != "drums"), np.zeros(12)
            )
            parts += [(clip, pitch + detune, moment) for clip, pitch, moment in self._singers(key)]
        return parts

    def _tracks(self, parts: list[Part], stereo: bool) -> Iterator[tuple]:
        """Yield the fields of TRACK, but for the song."""
        random, roles = self.random, [clip.role for clip, _, _ in parts]
        levels = {role: random.normal(level, 3.2) for role, level in LEVELS_DB.items()}
        for number, (clip, pitch, moment) in enumerate(parts):
            supporting = clip.role == "vocals" and roles.index("vocals") != number
            decibels = levels[clip.role] + (random.uniform(-12, -2) if supporting else 0)
            if clip.role == "other":
                decibels += random.normal(0, 3) - 10 * math.log10(roles.count("other"))
            low, high = (40, 2000) if clip.role == "bass" else (100, 9000)
            bells = [
                (log_uniform(random, low, high), random.normal(0, 5), log_uniform(random, 0.4, 2)),
                (log_uniform(random, 2000, 9000), random.normal(1.5, 4.5), 0.3),
            ]
            stem = FOUR_STEMS.index("other" if clip.role == "backing" else clip.role)
            spread = self._spread("other" if supporting else clip.role) if stereo else MONO
            yield stem, clip.place, 2 ** (pitch / 12), moment, decibels, bells, spread

    def _choose(self, shares: dict[str, float]) -> str:
        weights = np.cumsum(list(shares.values()))
        return list(shares)[np.searchsorted(weights, self.random.random() * weights[-1])]

    def _any(self, shelf: str, role: str) -> Clip:
        clips = self.shelves[shelf, role]
        return clips[self.random.integers(len(clips))]

    def _singers(self, key: np.ndarray) -> list[Part]:
        """A lead, and maybe another, in the backing's key so that harmonics collide as in a real song."""
        random = self.random

        def in_key(clip: Clip) -> Part:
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

    def _spread(self, role: str) -> tuple[float, ...]:
        """Pan it, and widen it by a late copy, as a stereo reverb or a pair of microphones does."""
        random = self.random
        centred = (
            random.random() < {"vocals": 0.85, "bass": 0.9, "drums": 0.7, "other": 0.3, "backing": 0.7}[role]
        )
        pan = random.normal(0, 0.03) if centred else np.clip(random.normal(0, 0.6), -1, 1)
        width_db = random.normal(
            {"vocals": -14, "bass": -30, "drums": -18, "other": -10, "backing": -13}[role], 8
        )
        combed = role in ("drums", "backing") or random.random() < 0.3  # wide cymbals over a centred kick
        width = 10 ** (min(width_db + 5 * combed, 0) / 20)
        return pan, width, random.integers(150, 2500), 0.95 * combed, random.integers(2, 12)
