"""The answers to "What is in it?", and what each means for the separation."""

from dataclasses import dataclass


@dataclass(frozen=True)
class MixtureKind:
    """`expect` tells the visitor what quality to expect. With no `model`, the best for `sources` is used."""

    title: str
    expect: str
    sources: tuple[str, ...] = ()
    model: str | None = None


KINDS = {
    "people": MixtureKind(
        "People talking",
        "The lab finds who speaks when in the whole recording, and gives each person a stem.",
    ),
    "woman-man": MixtureKind(
        "A woman and a man",
        "Expect each voice to stand out, with some of the other left, and more in an echoing room.",
        ("female", "male"),
    ),
    "speech-noise": MixtureKind(
        "Speech in noise",
        "Expect much less noise, and speech that sounds a little processed.",
        ("speech", "noise"),
    ),
    "speech-music": MixtureKind(
        "Speech over music",
        "Expect the music to be much quieter, not gone. Singing may count as speech.",
        ("speech", "music"),
    ),
    "song": MixtureKind(
        "A song: voice and backing",
        "Expect a rough split, best where the backing repeats.",
        model="repet",
    ),
    "drums": MixtureKind(
        "A song: notes and drums",
        "Expect sustained notes in one stem, and drums, attacks and consonants in the other.",
        model="hpss",
    ),
    "known": MixtureKind(
        "My trained voices",
        "Train them under Your voices. Expect a fair split if the microphone and the room are the same.",
    ),
    "stems": MixtureKind(
        "I have another tool's stems",
        "They become the powers, for any filter. Expect a small change, and stems that add up.",
        model="estimates",
    ),
}
