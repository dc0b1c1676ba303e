"""A scene is what the lab separates live: the microphone, sounds that the lab plays into it, or both."""

from dataclasses import dataclass

YOU = "you"
"""This source stands for the visitor's voice: `speech`, or one that they have trained."""


@dataclass(frozen=True, kw_only=True)
class Scene:
    """A scene with no `sources` has those that the visitor names.

    Attributes:
        played: The bundled voices, or "noise", that are the last of its sources.
        kind: What is in a take of it, if no trained voice is.
    """

    title: str
    hint: str
    sources: tuple[str, ...] = ()
    played: tuple[str, ...] = ()
    microphone: bool = True
    kind: str = "known"

    @property
    def parts(self) -> int:
        """Return how many signals are added up."""
        return self.microphone + len(self.played)


_MIXED_IN = "The lab mixes it into your microphone. So it knows the true sources, and scores each stem."
_RECORDED = "Recordings play as if they were live."

SCENES = {
    "over-noise": Scene(
        title="You, over running water",
        hint=_MIXED_IN,
        sources=(YOU, "noise"),
        played=("noise",),
        kind="speech-noise",
    ),
    "over-man": Scene(title="You, over a man's voice", hint=_MIXED_IN, sources=(YOU, "nsh"), played=("nsh",)),
    "over-woman": Scene(
        title="You, over a woman's voice", hint=_MIXED_IN, sources=(YOU, "allison"), played=("allison",)
    ),
    "room": Scene(
        title="You, in your room's own noise",
        hint="Run a tap or a fan as you speak.",
        sources=(YOU, "noise"),
        kind="speech-noise",
    ),
    "woman-man": Scene(
        title="A woman and a man in the room",
        hint="Both talk at once, into one microphone.",
        sources=("female", "male"),
        kind="woman-man",
    ),
    "known": Scene(
        title="Trained voices in the room",
        hint="Train them under Your voices, with the same microphone and in the same room.",
    ),
    "two-voices": Scene(
        title="No microphone: two voices",
        hint=_RECORDED,
        sources=("allison", "nsh"),
        played=("allison", "nsh"),
        microphone=False,
    ),
    "voice-in-noise": Scene(
        title="No microphone: a voice in noise",
        hint=_RECORDED,
        sources=("speech", "noise"),
        played=("june", "noise"),
        microphone=False,
    ),
}
FIRST_SCENE = next(iter(SCENES))
