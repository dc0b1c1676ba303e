"""Real calls and meetings, and what real talk has in it: tables of docs/conversations.md."""

from collections.abc import Sequence
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy.signal import oaconvolve

from scripts.benchmarks._conversations import Staged, Talker, groups, talkers
from scripts.benchmarks._surroundings import REPLY_SECONDS, Surroundings, converse, recorded, response
from scripts.benchmarks.common import table
from scripts.benchmarks.conversations import (
    COUNT_HEADINGS,
    by_step,
    count_cells,
    counted,
    error_rate,
    judge,
    mean_sdr,
    time_right,
)
from scripts.corpora import corpus_files
from scripts.recordings import RATE, read
from sepcore import read_audio, read_turns, separate
from sepcore.audio import resample
from sepcore.diarisation.turns import Turn

TUNED_ON = ("call1", "call2", "call3", "meeting1", "meeting2", "meeting3", "meeting4")
BLEED = 0.1  # an amplitude, 20 dB down
INTERLUDE_SECONDS = 15


class Recording(NamedTuple):
    """At 16 kHz. A call has one person in each channel."""

    name: str
    channels: np.ndarray
    turns: Sequence[Turn]

    @property
    def people(self) -> int:
        return len({turn.person for turn in self.turns})


def recordings(corpora: Path, folder: str) -> list[Recording]:
    return [
        Recording(path.stem, resample(*read_audio(path), RATE), read_turns(path.with_suffix(".rttm")))
        for path in corpus_files(corpora, f"{folder}/*.flac")
    ]


def real_row(own: Sequence[Recording]) -> list[object]:
    rights, sdrs, errors, found = [], [], [], []
    for each in own:
        mixture = each.channels.sum(axis=0)
        result = separate(mixture, RATE, people=each.people)
        found.append(counted(mixture))
        rights.append(time_right(by_step(each.turns, len(mixture)), result.stems)[0])
        errors.append([error_rate(each.turns, one.turns, len(mixture) / RATE) for one in (result, found[-1])])
        if len(each.channels) == 2:
            sdrs.append(max(mean_sdr(each.channels, result.stems[::order]) for order in (1, -1)))
    return [
        f"{np.mean(rights):.0%} ({min(rights):.0%})",
        f"{np.median(sdrs):.1f} ({min(sdrs):.1f})" if sdrs else "",
        *(f"{error:.1%}" for error in np.mean(errors, axis=0)),
        *count_cells([each.people for each in own], found),
    ]


def real(calls: Sequence[Recording], meetings: Sequence[Recording]) -> None:
    rows = []
    for kind, all_of_them in (("Calls", calls), ("Meetings", meetings)):
        for tuned, label in ((False, "held out"), (True, "used in tuning")):
            own = [each for each in all_of_them if (each.name in TUNED_ON) == tuned]
            rows.append([f"{kind}, {label} ({len(own)})", *real_row(own)])
    table(["Real", "Time right (worst)", "Median SDR (worst)", "DER", "DER, `auto`", *COUNT_HEADINGS], rows)


def lifelike(pool: Sequence[Talker], surroundings: Surroundings) -> None:
    rows = []
    for people in range(1, 5):
        sdrs, replies, found = [], [], []
        for seed, group in enumerate(islice(groups(pool, people, one_sex=None), 10)):
            staged = recorded(converse(group, 60, seed=seed), surroundings, seed=seed)
            found.append(counted(staged.references.sum(axis=0)))
            if people in (2, 3):
                stems = separate(staged.references.sum(axis=0), RATE, people=people).stems
                sdrs.append(judge(staged, stems)[1])
                replies += placed_replies(staged, stems)
        separated = [f"{np.median(sdrs):.1f}", f"{sum(replies)} of {len(replies)}"] if sdrs else ["", ""]
        rows.append([people, *separated, *count_cells([people] * len(found), found)])
    table(["People", "Median SDR", "Short replies right", *COUNT_HEADINGS], rows)


def placed_replies(staged: Staged, stems: np.ndarray) -> list[bool]:
    """Whether each short reply has more of itself in its own person's stem than in any other."""
    order = time_right(by_step(staged.turns, stems.shape[1]), stems)[1]
    placed = []
    for start, end, person in staged.turns:
        if end - start <= REPLY_SECONDS[1]:
            span = slice(round(start * RATE), round(end * RATE))
            placed.append(
                (stems[:, span] @ staged.references[int(person), span]).argmax() == order[int(person)]
            )
    return placed


def channels(calls: Sequence[Recording], pool: Sequence[Talker], corpora: Path) -> None:
    """Each set-up gives (people, channels, samples). Stems are scored on the sum of their channels."""
    pairs = islice(groups(pool, 2, one_sex=True), 6)
    talks = [converse(group, 40, seed=seed).references for seed, group in enumerate(pairs)]
    bleeding = np.array([[1, BLEED], [BLEED, 1]], np.float32)[..., None]
    name = "large/rooms/aachen/air_binaural_meeting_{}_0_{}.mat"
    room = np.array([[response(corpora / name.format(ear, seat)) for ear in (0, 1)] for seat in (1, 4)])
    room /= np.linalg.norm(room, axis=2).mean()
    lapels = np.where(
        np.eye(2, dtype=bool)[..., None], np.eye(1, room.shape[2], dtype=np.float32), BLEED * room
    )

    def through(responses: np.ndarray) -> list[np.ndarray]:
        return [oaconvolve(talk[:, None], responses, axes=2)[..., : talk.shape[1]] for talk in talks]

    set_ups = {
        "Real calls, with 20 dB of bleed added": [each.channels[:, None] * bleeding for each in calls],
        "Lapel microphones, 20 dB of bleed through a room": through(lapels),
        "Two microphones in a meeting room": through(room),
    }
    rows = []
    for title, all_images in set_ups.items():
        sdrs = []
        for images in all_images:
            truth = images.sum(axis=1)
            both = separate(images.sum(axis=0), RATE, people=2).stems.sum(axis=1)
            mono = separate(truth.sum(axis=0), RATE, people=2).stems
            sdrs.append([max(mean_sdr(truth, stems[::order]) for order in (1, -1)) for stems in (mono, both)])
        cells = [f"{np.median(each):.1f} ({each.min():.1f})" for each in np.transpose(sdrs)]
        rows.append([f"{title} ({len(sdrs)})", *cells])
    table(["Median SDR (worst)", "Mixed to mono", "Two channels"], rows)


def interludes(call: Recording, sounds: dict[str, list[np.ndarray]]) -> None:
    """Put a sound, as loud as the talk, between two turns of a call."""
    talk, cut = call.channels.sum(axis=0), call.turns[len(call.turns) // 2].end + 0.2
    rows = []
    for title, clips in sounds.items():
        seconds, found = [], []
        for clip in (np.resize(each, INTERLUDE_SECONDS * RATE) for each in clips):
            found.append(each := counted(np.insert(talk, round(cut * RATE), clip / clip.std() * talk.std())))
            inside = (each.times > cut + 0.25) & (each.times < cut + INTERLUDE_SECONDS - 0.25)
            seconds.append(each.active[inside].any(axis=1).mean() * INTERLUDE_SECONDS)
        right = count_cells([call.people] * len(found), found)[0]
        rows.append([f"{title} ({len(clips)})", f"{np.mean(seconds):.1f} ({max(seconds):.1f})", right])
    table(
        [f"{INTERLUDE_SECONDS} s between two turns", "Seconds taken for speech (worst)", "Counts right"], rows
    )


def drift(calls: Sequence[Recording]) -> None:
    talks = [each.channels.sum(axis=0, keepdims=True) for each in calls]
    forms = {
        "Mixed to mono": [counted(talk) for talk in talks],
        "In its two channels": [counted(each.channels) for each in calls],
        "At 8 kHz": [counted(resample(talk, RATE, 8000), 8000) for talk in talks],
        "At 44.1 kHz": [counted(resample(talk, RATE, 44_100), 44_100) for talk in talks],
        "Repeated eight times": [counted(np.tile(talk, 8)) for talk in talks],
    }
    rows = [[title, *(len(each.speakers) for each in found)] for title, found in forms.items()]
    table(["People counted", *(each.name for each in calls)], rows)


def main(corpora: Path) -> None:
    calls, pool = recordings(corpora, "calls"), talkers(corpora, "test")
    surroundings = Surroundings.load(corpora, "test")
    real(calls, recordings(corpora, "meetings"))
    lifelike(pool, surroundings)
    channels(calls, pool, corpora)
    bands = [
        sum(read(song / f"{stem}.flac") for stem in ("drums", "bass", "other"))
        for song in sorted((corpora / "bands").iterdir())
        if song.is_dir()
    ]
    sounds = {"Hold music": surroundings.music, "A band": bands, "Noise": surroundings.noises}
    interludes(calls[-1], sounds)
    drift(calls)
