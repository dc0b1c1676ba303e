"""These are the answers to "What is in it?", and the sources or model that each stands for."""

from dataclasses import dataclass


@dataclass(frozen=True)
class MixtureKind:
    """A kind with no `model` gets the best for its `sources`. A song's follow from `Holding.stems`."""

    title: str
    sources: tuple[str, ...] = ()
    model: str | None = None
    hint: str = ""


KINDS = {
    "people": MixtureKind(
        "People talking",
        hint="The lab finds who speaks when in the whole recording, and gives each person a stem.",
    ),
    "woman-man": MixtureKind(
        "A woman and a man", ("female", "male"), hint="Each gets a stem, even where both talk at once."
    ),
    "speech-noise": MixtureKind(
        "Speech in noise", ("speech", "noise"), hint="One stem has the voices, and one has the rest."
    ),
    "speech-music": MixtureKind(
        "Speech over music", ("speech", "music"), hint="One stem has the voices, and one has the music."
    ),
    "song": MixtureKind("A song", hint="For karaoke, mute the vocals under Remix."),
    "known": MixtureKind(
        "My trained voices",
        hint="Train them under Your voices, with the same microphone and in the same room.",
    ),
    "stems": MixtureKind(
        "I have another tool's stems",
        model="estimates",
        hint="They give the powers and the phases, for any filter.",
    ),
}
