"""Made-up backing tracks: an arrangement, played on instruments chosen at random."""

import subprocess
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from numpy.random import Generator

from scripts.training.songs import effects
from scripts.training.songs.arrangements import (
    Arrangement,
    Note,
    Part,
    arrange,
    bass_line,
    grooves,
    rhythm_guitar,
    solo,
)
from scripts.training.songs.instruments import play_drums, play_font, play_strings

FONTS = ("sf2/FluidR3_GM.sf2", "sf3/MuseScore_General_Full.sf3")
DRUM_FONTS = ("sf2/Black_Pearl_4_LV2.sf2", "sf2/Red_Zeppelin_4_LV2.sf2")
STROKES = ("hydrogen/data/drumkits/BJA_Pacific", "hydrogen/data/drumkits/Audiophob", "sonic-pi/samples")
BASSES = (
    "growlybass/sustain",
    "swagbass/notes",
    *(f"pastabass/samples/{name}" for name in ("spaghetti", "fetuccine", "tagliatelle", "linguine")),
)
GUITARS = ("emilyguitar/notes", "shinyguitar/Samples/electric")
ACOUSTIC_GUITAR = "shinyguitar/Samples/acoustic"
KITS = (0, 0, 8, 16, 24, 25, 32, 40)
CHORD_PROGRAMS = (
    0,
    0,
    0,
    1,
    2,
    4,
    5,
    7,
    16,
    17,
    18,
    19,
    21,
    24,
    25,
    25,
    26,
    27,
    29,
    30,
    48,
    49,
    50,
    61,
    62,
    89,
)
SOLO_PROGRAMS = (0, 11, 16, 18, 22, 26, 27, 29, 30, 40, 42, 48, 56, 57, 61, 65, 66, 71, 73, 80, 81, 105)
CHOIR_PROGRAMS = (52, 53, 54, 85, 91)  # neither vocals nor clearly not
TAKES = 2  # of each arrangement

Track = tuple[str, str, np.ndarray]  # song, role, audio


class Band:
    def __init__(self, data: Path, random: Generator) -> None:
        self.root, self.samples, self.random = data / "packages/root", data / "samples", random
        self.strokes = [
            path for name in STROKES for path in sorted((self.root / "usr/share" / name).iterdir())
        ]
        self.waiting: dict[str, list[tuple[str, list[Part]]]] = {font: [] for font in FONTS + DRUM_FONTS}

    def record(self, arrangements: int) -> Iterator[Track]:
        styles = grooves(self.root)
        weights = np.array([weight for *_, weight in styles])
        for index in self.random.choice(len(styles), arrangements, replace=False, p=weights / weights.sum()):
            try:
                song = arrange(self.root, *styles[index][:2], self.random)
            except subprocess.CalledProcessError:
                continue  # a few styles need MMA's plug-ins
            for _ in range(TAKES):
                name = f"band-{self.random.integers(2**40)}"
                for role, audio in self._take(name, song):
                    yield name, role, effects.produce(audio, role, self.random)
        for font, jobs in self.waiting.items():
            clips = play_font(
                self.root / "usr/share/sounds" / font,
                [parts for _, parts in jobs],
                general_midi=font in FONTS,
            )
            for (name, parts), audio in zip(jobs, clips, strict=True):
                if audio.std() > 1e-5:
                    if parts[0].role == "other" and self.random.random() < 0.12:
                        audio = effects.amplify(
                            audio, self.random, drive=effects.log_uniform(self.random, 0.3, 8)
                        )
                    yield name, parts[0].role, effects.produce(audio, parts[0].role, self.random)

    def _take(self, name: str, song: Arrangement) -> Iterator[tuple[str, np.ndarray]]:
        """Yields what is played from recordings, and leaves the rest waiting for its font."""
        random = self.random
        key, pace = int(random.integers(-4, 6)), random.uniform(1, 1.15)

        def perform(notes: list[Note], shift: int = key) -> list[Note]:
            looseness = random.uniform(0, 0.01)
            return [
                note._replace(
                    start=note.start * pace + abs(random.normal(0, looseness)),
                    length=note.length * pace,
                    pitch=note.pitch + shift,
                    velocity=note.velocity + int(random.normal(8, 6)),
                )
                for note in notes
            ]

        def queue(parts: list[Part], fonts: tuple[str, ...] = FONTS) -> None:
            self.waiting[random.choice(fonts)].append((name, parts))

        drums, basses, others = ([p for p in song.parts if p.role == r] for r in ("drums", "bass", "other"))
        if drums:
            notes, choice = perform(drums[0].notes, 0), random.random()
            if choice < 0.35:
                yield "drums", play_drums(self.strokes, notes, random)
            elif choice < 0.65:
                queue([Part("drums", 0, [note for note in notes if note.pitch < 60])], DRUM_FONTS)
            else:
                queue([Part("drums", random.choice(KITS), notes)])

        notes = perform(basses[0].notes if basses and random.random() < 0.6 else bass_line(song, random))
        octaves = round((np.median([note.pitch for note in notes]) - random.uniform(33, 41)) / 12)
        notes = [note._replace(pitch=max(note.pitch - 12 * octaves, 24)) for note in notes]
        if random.random() < 0.65:
            yield "bass", play_strings(self.samples / random.choice(BASSES), notes, random, written_above=12)
        else:
            queue([Part("bass", random.integers(32, 40), notes)])

        chordal = [
            Part(
                "other",
                random.choice(CHORD_PROGRAMS)
                if program in CHOIR_PROGRAMS or random.random() < 0.4
                else program,
                perform(notes),
            )
            for _, program, notes in others
        ]
        if chordal:
            queue([chordal[index] for index in random.permutation(len(chordal))[:3]])
        for _ in range(1 if chordal else 2):
            style = random.choice(["strum", "power", "pick", "chop"], p=[0.45, 0.25, 0.2, 0.1])
            notes = perform(rhythm_guitar(song, style, random))
            if style != "power" and random.random() < 0.25:
                queue([Part("other", random.choice([24, 25, 25, 27, 0]), notes)])
            else:
                yield "other", self._guitar(notes, loud=style == "power")
        if random.random() < 0.2:
            yield "other", self._guitar(perform(solo(song, random)), loud=random.random() < 0.6)
        elif random.random() < 0.25:
            queue([Part("other", random.choice(SOLO_PROGRAMS), perform(solo(song, random)))])

    def _guitar(self, notes: list[Note], *, loud: bool) -> np.ndarray:
        random = self.random
        if not loud and random.random() < 0.35:
            return effects.resonate(play_strings(self.samples / ACOUSTIC_GUITAR, notes, random), random)
        drive = effects.log_uniform(random, 2, 40) if loud else effects.log_uniform(random, 0.15, 5)
        return effects.amplify(
            play_strings(self.samples / random.choice(GUITARS), notes, random), random, drive=drive
        )
