"""These functions read or mix the audio that a set-up describes."""

import io
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from functools import cache
from typing import Any

import numpy as np

from sepcore.audio import Details, Recording, downmix, resample
from sepcore.audio.signals import AlignedSignal, align_stems
from sepcore.sources.examples import EXAMPLES, LISTENING_DB, load_example, utterances
from sepcore.sources.mixing import mix
from sepcore.stft import MODEL_RATE
from sepcore.ui.runtime.store import File, blocks_of
from sepcore.ui.state.holdings import Upload
from sepcore.ui.state.inputs import example_stems, given_estimates, reference_names
from sepcore.ui.state.state import Setup

EXCERPT_SECONDS = 10
_EXCERPT_VALUES = 1_000_000  # samples × channels: denser audio gets a shorter excerpt, of a second at least
_ENVELOPE_POINTS = 600

Files = Callable[[str], File]

_utterances = cache(utterances)
_example = cache(load_example)


@dataclass(frozen=True, eq=False)
class Mixture:
    """A mixture is an excerpt, (channels, samples), with any stems, (sources, channels, samples).

    Attributes:
        start: Seconds into the whole recording.
        total: Seconds in the whole recording.
        details: Its file's loudspeakers and tags.
    """

    audio: np.ndarray
    rate: int
    total: float
    start: float = 0
    references: np.ndarray | None = None
    estimates: np.ndarray | None = None
    noise: np.ndarray | None = None
    details: Details = field(default_factory=Details)

    @property
    def seconds(self) -> float:
        return self.audio.shape[1] / self.rate


@dataclass(frozen=True, eq=False)
class Overview:
    """An overview has a recording's RMS in each stretch, its peak as played, and its standard deviation."""

    envelope: np.ndarray
    peak: float
    deviation: float

    def noise_level(self, setup: Setup) -> float:
        return self.deviation * 10 ** (-setup.snr_db / 20) if setup.snr_db else 0


def make_overview(setup: Setup, files: Files) -> Overview:
    with recording_of(setup, files) as recording:
        channels, samples = recording.shape
        step = -(-samples // _ENVELOPE_POINTS)
        energies, peak, total = [], 0.0, 0.0
        for block in blocks_of(recording, step * max(1, 2**18 // step)):
            squares = np.square(block, dtype=np.float64).mean(axis=0)
            energies.append(np.add.reduceat(squares, range(0, len(squares), step)))
            peak = max(peak, float(np.abs(downmix(block, recording.details.speakers)).max()))
            total += block.sum(dtype=np.float64) / channels
    energy = np.concatenate(energies)
    variance = energy.sum() / samples - (total / samples) ** 2
    return Overview(np.sqrt(energy / step), peak, float(np.sqrt(max(0, variance))))


class _NoisyRecording(Recording):
    """The added noise repeats after an excerpt's length, so that any stretch of it can be had at once."""

    def __init__(self, clean: Recording, level: float) -> None:
        super().__init__(io.BytesIO(), clean.rate, clean.shape, clean.details)
        shape = clean.shape[0], _excerpt_samples(clean)
        self._clean, self._noise = clean, np.random.default_rng(0).standard_normal(shape, np.float32)
        self._noise *= np.float32(level / self._noise.std())

    def noise(self, index: tuple[slice, slice]) -> np.ndarray:
        return self._noise[index[0]].take(np.arange(*index[1].indices(self.shape[1])), axis=1, mode="wrap")

    def __getitem__(self, index: tuple[slice, slice]) -> np.ndarray:
        return self._clean[index] + self.noise(index)


def _mixed(setup: Setup, files: Files) -> Mixture:
    if setup.origin == "example":
        mixed, rate = _example(setup.example)
        order = list(map(EXAMPLES[setup.example].stem_names.index, example_stems(setup.example)))
    elif setup.is_live:
        # The method is tried on this, which loads it and shows any fault before the microphone opens.
        mixed, rate = _example(setup.example)
        return Mixture(mixed.mixture[:, rate : 3 * rate // 2], rate, 0.5)
    else:
        clips = [_clip(setup, index, files) for index in range(len(setup.chosen))]
        mixed, rate = mix(clips, ratio_db=setup.ratio_db, level_db=LISTENING_DB), MODEL_RATE
        order = list(range(len(clips)))
    gain = np.float32(10 ** (setup.level_db / 20))
    references = None if setup.hide_truth else mixed.references[order] * gain
    return Mixture(mixed.mixture * gain, rate, mixed.mixture.shape[1] / rate, references=references)


def _clip(setup: Setup, index: int, files: Files) -> np.ndarray:
    name = setup.chosen[index]
    if (voice := setup.voice(name)) and voice.kept:
        with files(voice.kept).recording() as kept:
            return resample(kept[:1, : EXCERPT_SECONDS * kept.rate][0], kept.rate, MODEL_RATE)
    clips = _utterances(name)
    # Staggered, so that a voice mixed with itself says something else.
    return clips[(setup.take - 1 + 3 * index) % len(clips)]


def _as_recording(audio: np.ndarray, rate: int) -> Recording:
    return Recording(io.BytesIO(audio.T.tobytes()), rate, (len(audio), audio.shape[1]))


@contextmanager
def recording_of(setup: Setup, files: Files) -> Iterator[Recording]:
    """Open the whole recording, without any noise that the page adds."""
    if setup.file:
        with files(setup.file.id).recording() as recording:
            yield recording
    else:
        mixed = _mixed(setup, files)
        yield _as_recording(mixed.audio, mixed.rate)


@contextmanager
def whole_recording(
    setup: Setup, files: Files, overview: Overview
) -> Iterator[tuple[Recording, dict[str, list[AlignedSignal]]]]:
    """Open the whole recording as it is heard, with its "references" and "estimates"."""
    with ExitStack() as stack:

        def opened(uploads: Sequence[Upload]) -> tuple[list[Any], list[str]]:
            recordings = [stack.enter_context(files(upload.id).recording()) for upload in uploads]
            return recordings, [repr(upload.name) for upload in uploads]

        if setup.file:
            [recording], _ = opened([setup.file])
            given = {"references": opened(setup.references), "estimates": opened(given_estimates(setup))}
        else:
            mixed = _mixed(setup, files)
            recording, truths = _as_recording(mixed.audio, mixed.rate), mixed.references
            given = {"references": ([] if truths is None else list(truths), reference_names(setup))}
        stems = {
            kind: align_stems(*each, recording, recording.rate, kind=kind) for kind, each in given.items()
        }
        yield _NoisyRecording(recording, overview.noise_level(setup)) if setup.snr_db else recording, stems


def _excerpt_samples(recording: Recording) -> int:
    (channels, samples), rate = recording.shape, recording.rate
    return min(samples, min(EXCERPT_SECONDS, max(1, _EXCERPT_VALUES // (channels * rate))) * rate)


def make_mixture(setup: Setup, files: Files, overview: Overview) -> Mixture:
    """Cut the excerpt out of the whole recording."""
    with whole_recording(setup, files, overview) as (recording, stems):
        rate, length = recording.rate, _excerpt_samples(recording)
        length = min(length, round(setup.seconds * rate)) if setup.seconds else length
        first = max(0, min(round(setup.start * rate), recording.shape[1] - length))
        span = np.s_[:, first : first + length]
        parts = {kind: np.stack([stem[span] for stem in each]) for kind, each in stems.items() if each}
        parts |= {"noise": recording.noise(span)} if isinstance(recording, _NoisyRecording) else {}
        return Mixture(
            recording[span], rate, recording.seconds, first / rate, details=recording.details, **parts
        )
