"""From a set-up to the audio that the lab works on."""

import io
from collections.abc import Callable, Hashable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field, replace
from functools import cache
from pathlib import PurePath

import numpy as np

from sepcore.audio import Details, Recording, resample
from sepcore.audio.signals import Aligned, align_stems
from sepcore.sources.bundled import SOURCES
from sepcore.sources.examples import EXAMPLES, LISTENING_DB, VOICE_CREDITS, load_example, utterances
from sepcore.sources.mixing import mix, white_noise
from sepcore.stft import MODEL_RATE
from sepcore.ui.server.storage import File
from sepcore.ui.state.holdings import SONG_STEMS, Upload
from sepcore.ui.state.kinds import KINDS
from sepcore.ui.state.state import Setup, digest

EXCERPT_SECONDS = 10
_EXCERPT_VALUES = 1_000_000  # samples × channels: denser audio gets a shorter excerpt, of a second at least

Files = Callable[[str], File]

_utterances = cache(utterances)
_example = cache(load_example)


@dataclass(frozen=True, eq=False)
class Mixture:
    """An excerpt, (channels, samples), with any stems, (sources, channels, samples).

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


def mixable(setup: Setup) -> list[str]:
    """The sources that have test audio to mix."""
    bundled = [info.name for info in SOURCES.values() if info.kind == "voice"]
    return [*(voice.id for voice in setup.voices if voice.kept), *bundled]


def nameable(setup: Setup) -> list[str]:
    """The sources that can be named as being in a recording."""
    bundled = sorted(SOURCES, key=lambda name: SOURCES[name].kind)
    bundled = [name for name in bundled if SOURCES[name].kind != "song"]
    return [*(voice.id for voice in setup.voices), *bundled]


def source_names(setup: Setup) -> list[str]:
    """The trained sources that belong to the mixture: bundled names, or ids of the visitor's voices.

    People who are counted are not among them.
    """
    if setup.counts_people:
        return [setup.background] if setup.background and setup.own_audio else []
    if setup.is_song:
        return list(SONG_STEMS[setup.stems])
    if setup.origin == "example":
        return list(EXAMPLES[setup.example].sources)
    if setup.origin == "mix" or setup.kind == "known":
        return setup.chosen
    return list(KINDS[setup.kind].sources) if setup.kind else []


def title_of(setup: Setup, name: str) -> str:
    if voice := setup.voice(name):
        return voice.name
    return SOURCES[name].title if name in SOURCES else name.capitalize()


def reference_names(setup: Setup) -> list[str]:
    if setup.own_audio:
        return stem_names(setup.references)
    if setup.hide_truth:
        return []
    names = EXAMPLES[setup.example].stem_names if setup.origin == "example" else setup.chosen
    return [voice.name if (voice := setup.voice(name)) else name for name in names]


def given_estimates(setup: Setup) -> tuple[Upload, ...]:
    return setup.estimates if setup.own_audio and setup.kind == "stems" else ()


def stem_names(uploads: Sequence[Upload]) -> list[str]:
    return [PurePath(upload.name).stem for upload in uploads]


def subject(setup: Setup) -> str:
    if setup.file:
        return setup.file.name
    if setup.origin == "example":
        return EXAMPLES[setup.example].title
    return " + ".join(title_of(setup, name) for name in setup.chosen)


def credit(setup: Setup) -> str:
    if setup.origin == "example":
        return EXAMPLES[setup.example].credit
    credits = [VOICE_CREDITS[name] for name in dict.fromkeys(setup.chosen) if name in VOICE_CREDITS]
    return f"Voices: {'; '.join(credits)}." if credits and setup.origin == "mix" else ""


def private_files(setup: Setup) -> dict[str, str]:
    """The visitor's files that this set-up reads: each one's name, by its id."""
    voices = [voice for name in source_names(setup) if (voice := setup.voice(name))]
    uploads = [*voices, *([setup.file, *setup.references, *given_estimates(setup)] if setup.file else [])]
    kept = {voice.kept: voice.name for voice in voices if voice.kept and setup.origin == "mix"}
    return {upload.id: upload.name for upload in uploads} | kept


def mixture_key(setup: Setup) -> Hashable:
    """Equal for two set-ups when `make_mixture` gives the same for both."""
    if setup.file:
        return setup.file, setup.start, setup.references, given_estimates(setup), setup.snr_db
    if setup.origin == "example":
        return (
            setup.example,
            setup.snr_db,
            setup.level_db,
            setup.start if setup.counts_people else 0,
            setup.hide_truth,
        )
    voices = tuple(setup.voice(name) or name for name in setup.chosen)
    return voices, setup.take, setup.ratio_db, setup.snr_db, setup.level_db, setup.hide_truth


def sound_key(setup: Setup) -> str:
    """Equal for two set-ups whose mixtures sound the same, whatever is known of their sources."""
    return digest(mixture_key(setup.but(references=(), estimates=(), hide_truth=False)))


def make_mixture(setup: Setup, files: Files) -> Mixture:
    mixture = _excerpt(setup, files) if setup.file or setup.counts_people else _made(setup, files)
    if not setup.snr_db:
        return mixture
    noise = white_noise(mixture.audio, setup.snr_db)
    return replace(mixture, audio=mixture.audio + noise, noise=noise)


def _made(setup: Setup, files: Files) -> Mixture:
    if setup.origin == "example":
        made, rate = _example(setup.example)
    else:
        clips = [_clip(setup, place, files) for place in range(len(setup.chosen))]
        made, rate = mix(clips, ratio_db=setup.ratio_db, level_db=LISTENING_DB), MODEL_RATE
    gain = np.float32(10 ** (setup.level_db / 20))
    references = None if setup.hide_truth else made.references * gain
    return Mixture(made.mixture * gain, rate, made.mixture.shape[1] / rate, references=references)


def _clip(setup: Setup, place: int, files: Files) -> np.ndarray:
    name = setup.chosen[place]
    if (voice := setup.voice(name)) and voice.kept:
        with files(voice.kept).recording() as kept:
            return resample(kept[:1, : EXCERPT_SECONDS * kept.rate][0], kept.rate, MODEL_RATE)
    clips = _utterances(name)
    # Staggered, so that a voice mixed with itself says something else.
    return clips[(setup.take - 1 + 3 * place) % len(clips)]


def _as_recording(audio: np.ndarray, rate: int) -> Recording:
    return Recording(io.BytesIO(audio.T.tobytes()), rate, (len(audio), audio.shape[1]))


@contextmanager
def recording_of(setup: Setup, files: Files) -> Iterator[Recording]:
    """All of the mixture, without any noise that the page adds."""
    if setup.file:
        with files(setup.file.id).recording() as recording:
            yield recording
    else:
        made = _made(setup, files)
        yield _as_recording(made.audio, made.rate)


@contextmanager
def whole_recording(setup: Setup, files: Files) -> Iterator[tuple[Recording, dict[str, list[Aligned]]]]:
    """All of the mixture, and its "references" and "estimates"."""
    if not setup.file:
        made = _made(setup, files)
        recording, names = _as_recording(made.audio, made.rate), reference_names(setup)
        given = [] if made.references is None else list(made.references)
        truths = align_stems(given, names, recording, made.rate, kind="references")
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
