"""From a set-up to the audio that the lab works on."""

from collections.abc import Callable, Hashable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from functools import cache
from pathlib import PurePath

import numpy as np

from sepcore.audio import Recording, resample
from sepcore.audio.signals import Aligned, align_stems
from sepcore.sources.bundled import SOURCES
from sepcore.sources.examples import EXAMPLES, LISTENING_DB, VOICE_CREDITS, load_example, utterances
from sepcore.sources.mixing import mix
from sepcore.stft import MODEL_RATE
from sepcore.ui.server.storage import File
from sepcore.ui.state.contents import CONTENTS
from sepcore.ui.state.setups import Setup, Upload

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
    """

    audio: np.ndarray
    rate: int
    total: float
    start: float = 0
    references: np.ndarray | None = None
    estimates: np.ndarray | None = None
    noise: np.ndarray | None = None

    @property
    def seconds(self) -> float:
        return self.audio.shape[1] / self.rate


def source_names(setup: Setup) -> list[str]:
    """The trained sources that belong to the mixture: bundled names, or ids of the visitor's voices."""
    if setup.origin == "example":
        return list(EXAMPLES[setup.example].sources)
    if setup.origin == "mix" or setup.content == "known":
        return setup.chosen
    return list(CONTENTS[setup.content].sources) if setup.content else []


def title_of(setup: Setup, name: str) -> str:
    if voice := setup.voice(name):
        return voice.name
    return SOURCES[name].title if name in SOURCES else name.capitalize()


def reference_names(setup: Setup) -> list[str]:
    if setup.own_audio:
        return stem_names(setup.references)
    names = EXAMPLES[setup.example].stem_names if setup.origin == "example" else setup.chosen
    return [voice.name if (voice := setup.voice(name)) else name for name in names]


def given_estimates(setup: Setup) -> tuple[Upload, ...]:
    return setup.estimates if setup.own_audio and setup.content == "stems" else ()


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


def private_files(setup: Setup) -> list[str]:
    """The ids of the visitor's files that this set-up reads."""
    voices = [voice for name in source_names(setup) if (voice := setup.voice(name))]
    ids = [voice.id for voice in voices]
    if setup.origin == "mix":
        ids += [voice.kept for voice in voices if voice.kept]
    if setup.file:
        ids += [upload.id for upload in (setup.file, *setup.references, *given_estimates(setup))]
    return ids


def mixture_key(setup: Setup) -> Hashable:
    """Equal for two set-ups when `make_mixture` gives the same for both."""
    if setup.file:
        return setup.file, setup.start, setup.references, given_estimates(setup), setup.snr_db
    if setup.origin == "example":
        return setup.example, setup.snr_db, setup.level_db
    voices = tuple(setup.voice(name) or name for name in setup.chosen)
    return voices, setup.take, setup.ratio_db, setup.snr_db, setup.level_db


def make_mixture(setup: Setup, files: Files) -> Mixture:
    mixture = _excerpt(setup, files) if setup.file else _made(setup, files)
    if not setup.snr_db:
        return mixture
    noise = np.random.default_rng(0).standard_normal(mixture.audio.shape, np.float32)
    noise *= mixture.audio.std() * np.float32(10 ** (-setup.snr_db / 20))
    return replace(mixture, audio=mixture.audio + noise, noise=noise)


def _made(setup: Setup, files: Files) -> Mixture:
    if setup.origin == "example":
        made, rate = _example(setup.example)
    else:
        clips = [_clip(setup, place, files) for place in range(len(setup.chosen))]
        made, rate = mix(clips, ratio_db=setup.ratio_db, level_db=LISTENING_DB), MODEL_RATE
    gain = np.float32(10 ** (setup.level_db / 20))
    return Mixture(made.mixture * gain, rate, made.mixture.shape[1] / rate, references=made.references * gain)


def _clip(setup: Setup, place: int, files: Files) -> np.ndarray:
    name = setup.chosen[place]
    if (voice := setup.voice(name)) and voice.kept:
        with files(voice.kept).recording() as kept:
            return resample(kept[:1, : EXCERPT_SECONDS * kept.rate][0], kept.rate, MODEL_RATE)
    clips = _utterances(name)
    # Staggered, so that a voice mixed with itself says something else.
    return clips[(setup.take - 1 + 3 * place) % len(clips)]


@contextmanager
def whole_recording(setup: Setup, files: Files) -> Iterator[tuple[Recording, dict[str, list[Aligned]]]]:
    """The visitor's mixture, and its "references" and "estimates"."""
    assert setup.file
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
        return Mixture(recording[span], rate, recording.seconds, first / rate, **parts)
