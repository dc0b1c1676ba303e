"""The bundled mixtures and test utterances. No bundled model was trained on any of them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from sepcore.audio import read_audio
from sepcore.errors import SepcoreError, check_type
from sepcore.paths import ASSETS
from sepcore.sources.mixing import Mix, mix

# Mixture parts at this level, in dB re full scale, play without clipping.
LISTENING_DB = -26

VOICE_CREDITS = {
    "allison": "Allison Smith (CC BY-SA 3.0)",
    "june": "June Wallack (CC BY-SA 3.0)",
    "ivr": "a voice provided by Maxim Topal (CC BY 3.0)",
    "carlo": "Carlo Flora (CC BY 3.0)",
    "nsh": "Nickolay V. Shmyrev (BSD-like licence)",
}
NOISE_CREDIT = "Noise: Scratch 1.4, © MIT (CC BY-SA 3.0)."


@dataclass(frozen=True, kw_only=True)
class Example:
    """A mixture with its true sources.

    Attributes:
        sources: The bundled trained sources that fit its stems, in order; empty if there are none.
        clips: Each stem's file under assets/, without the extension.
        balanced: Whether the stems are brought to one level. Otherwise they keep their recorded balance.
        turns: For a conversation, each clip's stem and the pause before it in seconds; below 0, they overlap.
    """

    name: str
    title: str
    summary: str
    sources: tuple[str, ...]
    stem_names: tuple[str, ...]
    credit: str
    clips: tuple[str, ...]
    balanced: bool = True
    turns: tuple[tuple[int, float], ...] = ()


def _speakers(name: str, title: str, summary: str, **utterance_of: int) -> Example:
    voices = tuple(utterance_of)
    return Example(
        name=name,
        title=title,
        summary=summary,
        sources=voices,
        stem_names=voices,
        credit=f"Voices: {'; '.join(VOICE_CREDITS[voice] for voice in voices)}.",
        clips=tuple(f"voices/{voice}/{number:02}" for voice, number in utterance_of.items()),
    )


def _conversation(name: str, title: str, summary: str, *turns: tuple[str, int, float]) -> Example:
    """Describe a conversation. Each turn is a voice, its utterance and the pause before it."""
    voices = tuple(dict.fromkeys(voice for voice, _, _ in turns))
    return replace(
        _speakers(name, title, summary, **dict.fromkeys(voices, 1)),
        sources=("speech",) * len(voices),
        clips=tuple(f"voices/{voice}/{number:02}" for voice, number, _ in turns),
        turns=tuple((voices.index(voice), pause) for voice, _, pause in turns),
    )


def _song(name: str, title: str, summary: str, credit: str, stems: tuple[str, ...]) -> Example:
    clips = tuple(f"{name}/{stem}" for stem in stems)
    return Example(
        name=name,
        title=title,
        summary=summary,
        sources=(),
        stem_names=stems,
        credit=credit,
        clips=clips,
        balanced=False,
    )


# The utterances were picked for their similar lengths, not for their scores.
EXAMPLES: dict[str, Example] = {
    example.name: example
    for example in (
        _speakers("woman-man", "A woman and a man", "Two voices far apart in pitch.", allison=3, nsh=5),
        _speakers(
            "two-women", "Two women", "Two voices at the same pitch: the hard case.", allison=6, june=2
        ),
        _speakers("two-men", "Two men", "One speaks Italian, the other Russian.", carlo=4, nsh=1),
        _speakers("three-voices", "Three voices", "A woman and two men at once.", allison=10, carlo=5, nsh=4),
        _conversation(
            "conversation",
            "A conversation (assembled)",
            "Assembled, not a real conversation: a woman and two men take turns, and sometimes cut in.",
            ("allison", 1, 0),
            ("carlo", 1, -0.7),
            ("nsh", 1, -0.6),
            ("allison", 2, 0.3),
            ("carlo", 2, 0.2),
            ("nsh", 2, -0.8),
            ("allison", 3, 0.2),
            ("carlo", 4, -0.9),
            ("nsh", 3, 0.3),
            ("allison", 4, -0.6),
            ("carlo", 5, 0.2),
            ("nsh", 4, -0.5),
        ),
        Example(
            name="speech-noise",
            title="Speech in noise",
            summary="A woman beside running water, both equally loud.",
            sources=("speech", "noise"),
            stem_names=("speech", "noise"),
            credit=f"Voice: {VOICE_CREDITS['june']}. {NOISE_CREDIT}",
            clips=("voices/june/04", "speech-noise/noise"),
        ),
        _song(
            "guitar",
            "Guitar and backing",
            "Ten seconds of a real song, from its own two tracks.",
            "“Feelings” by Carlos Viola Iborra (MIT licence).",
            ("guitar", "backing"),
        ),
        _song(
            "four-stems",
            "Four stems (assembled)",
            "Assembled, not a real band: recorded singing over sampled bass, drums, piano and strings.",
            "Singing: Scratch 1.4, © MIT (CC BY-SA 3.0). Instruments: FluidR3 by Frank Wen (MIT licence).",
            ("bass", "drums", "other", "vocals"),
        ),
    )
}


def load_example(name: str) -> tuple[Mix, int]:
    """Load an example from `sepcore list`, and return it as a `Mix` with its rate in Hz.

    Each balanced stem, or else the mixture, is 26 dB below full scale.

    Examples:
        >>> song, rate = sepcore.load_example("four-stems")
        >>> len(song.references)
        4
    """
    check_type("name", name, str, "a string")
    if name not in EXAMPLES:
        raise SepcoreError(f"Unknown example {name!r}: choose from {', '.join(EXAMPLES)}.")
    example = EXAMPLES[name]
    stems, rates = zip(*(read_audio(ASSETS / f"{clip}.flac") for clip in example.clips), strict=True)
    if example.turns:
        return _assemble_turns(stems, example.turns, rates[0]), rates[0]
    if example.balanced:
        return mix([stem[0] for stem in stems], level_db=LISTENING_DB), rates[0]
    references = np.stack(stems)
    references *= np.float32(10 ** (LISTENING_DB / 20)) / references.sum(axis=0).std()
    return Mix(references.sum(axis=0), references), rates[0]


def _assemble_turns(clips: Sequence[np.ndarray], turns: Sequence[tuple[int, float]], rate: int) -> Mix:
    """Lay the clips out as a conversation. Between its turns, a stem is digital silence."""
    ends = np.cumsum(
        [clip.shape[1] + round(pause * rate) for clip, (_, pause) in zip(clips, turns, strict=True)]
    )
    references = np.zeros((1 + max(turns)[0], 1, ends.max()), np.float32)
    for clip, (stem, _), end in zip(clips, turns, ends, strict=True):
        references[stem, :, end - clip.shape[1] : end] += (clip - clip.mean()) / clip.std()
    references *= np.float32(10 ** (LISTENING_DB / 20)) / references.std(axis=2, keepdims=True)
    return Mix(references.sum(axis=0), references)


def utterances(voice: str) -> list[np.ndarray]:
    """Read a bundled voice's ten test utterances, as float32 (samples,) at 16 kHz, of 3 to 4 s each."""
    if voice not in VOICE_CREDITS:
        raise SepcoreError(f"Unknown voice {voice!r}: choose from {', '.join(VOICE_CREDITS)}.")
    return [read_audio(path)[0][0] for path in sorted((ASSETS / "voices" / voice).glob("*.flac"))]
