"""These functions read or mix the audio that a set-up describes."""

import io
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field, replace
from functools import cache

import numpy as np

from sepcore.audio import Details, Recording, resample
from sepcore.audio.signals import AlignedSignal, align_stems
from sepcore.sources.examples import LISTENING_DB, load_example, utterances
from sepcore.sources.mixing import mix, white_noise
from sepcore.stft import MODEL_RATE
from sepcore.ui.runtime.store import File
from sepcore.ui.state.holdings import Upload
from sepcore.ui.state.inputs import given_estimates, reference_names
from sepcore.ui.state.state import Setup

EXCERPT_SECONDS = 10
_EXCERPT_VALUES = 1_000_000  # samples × channels: denser audio gets a shorter excerpt, of a second at least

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


def make_mixture(setup: Setup, files: Files) -> Mixture:
    mixture = _excerpt(setup, files) if setup.file or setup.counts_people else _mixed(setup, files)
    if not setup.snr_db:
        return mixture
    noise = white_noise(mixture.audio, setup.snr_db)
    return replace(mixture, audio=mixture.audio + noise, noise=noise)


def _mixed(setup: Setup, files: Files) -> Mixture:
    if setup.origin == "example":
        mixed, rate = _example(setup.example)
    else:
        clips = [_clip(setup, index, files) for index in range(len(setup.chosen))]
        mixed, rate = mix(clips, ratio_db=setup.ratio_db, level_db=LISTENING_DB), MODEL_RATE
    gain = np.float32(10 ** (setup.level_db / 20))
    references = None if setup.hide_truth else mixed.references * gain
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
def whole_recording(setup: Setup, files: Files) -> Iterator[tuple[Recording, dict[str, list[AlignedSignal]]]]:
    """Open the whole recording, with its "references" and "estimates"."""
    if not setup.file:
        mixed = _mixed(setup, files)
        recording, names = _as_recording(mixed.audio, mixed.rate), reference_names(setup)
        given = [] if mixed.references is None else list(mixed.references)
        truths = align_stems(given, names, recording, mixed.rate, kind="references")
        yield recording, {"references": truths}
        return
    with ExitStack() as stack:

        def opened(upload: Upload) -> Recording:
            return stack.enter_context(files(upload.id).recording())

        recording = opened(setup.file)
        stems = {}
        for kind, uploads in (("references", setup.references), ("estimates", given_estimates(setup))):
            labels = [repr(upload.name) for upload in uploads]
            stems[kind] = align_stems(
                list(map(opened, uploads)), labels, recording, recording.rate, kind=kind
            )
        yield recording, stems


def _excerpt(setup: Setup, files: Files) -> Mixture:
    with whole_recording(setup, files) as (recording, stems):
        rate, (channels, samples) = recording.rate, recording.shape
        length = min(EXCERPT_SECONDS, max(1, _EXCERPT_VALUES // (channels * rate))) * rate
        first = max(0, min(round(setup.start * rate), samples - length))
        span = np.s_[:, first : first + length]
        parts = {kind: np.stack([stem[span] for stem in each]) for kind, each in stems.items() if each}
        # A time code says where the file starts, which an excerpt does not.
        tags = {name: text for name, text in recording.details.tags.items() if name != "time_reference"}
        details = replace(recording.details, tags=tags)
        return Mixture(recording[span], rate, recording.seconds, first / rate, details=details, **parts)
