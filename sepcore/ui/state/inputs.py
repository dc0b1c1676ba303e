"""These functions say what a set-up's mixture is made of, without reading any audio."""

from collections.abc import Sequence
from pathlib import PurePath

from sepcore.models.song.stems import FOUR_STEMS
from sepcore.sources.bundled import SOURCES
from sepcore.sources.examples import EXAMPLES, NOISE_CREDIT, VOICE_CREDITS
from sepcore.ui.state.asked import Method
from sepcore.ui.state.holdings import SONG_STEMS, Upload
from sepcore.ui.state.kinds import KINDS
from sepcore.ui.state.marks import fixed_turns
from sepcore.ui.state.scenes import SCENES, YOU
from sepcore.ui.state.state import Setup, digest

NEEDS_A_RECORDING = (
    "This needs a finished recording. Choose other audio, or stop a take from your microphone."
)


def mixable_sources(setup: Setup) -> list[str]:
    """Return the sources that have test audio to mix."""
    bundled = [info.name for info in SOURCES.values() if info.kind == "voice"]
    return [*(voice.id for voice in setup.voices if voice.kept), *bundled]


def nameable_sources(setup: Setup) -> list[str]:
    """Return the sources that a visitor can say are in a recording."""
    bundled = sorted(SOURCES, key=lambda name: SOURCES[name].kind)
    bundled = [name for name in bundled if SOURCES[name].kind != "song"]
    return [*(voice.id for voice in setup.voices), *bundled]


def source_names(setup: Setup) -> list[str]:
    """Return the mixture's sources, as bundled names or voices' ids, without a conversation's speakers."""
    if setup.counts_people:
        return [setup.background] if setup.background and setup.own_audio else []
    if setup.is_song:
        return list(SONG_STEMS[setup.stems])
    if setup.origin == "example":
        return list(EXAMPLES[setup.example].sources)
    if setup.names_sources:
        return setup.chosen
    if setup.is_live:
        return [setup.you if name == YOU else name for name in SCENES[setup.scene].sources]
    return list(KINDS[setup.kind].sources) if setup.kind else []


def title_of(setup: Setup, name: str) -> str:
    if voice := setup.voice(name):
        return voice.name
    return SOURCES[name].title if name in SOURCES else name.capitalize()


def example_stems(example: str) -> Sequence[str]:
    """Return an example's true sources in the order of the models' stems, so that rows keep their places."""
    names = EXAMPLES[example].stem_names
    return FOUR_STEMS if set(names) == set(FOUR_STEMS) else names


def reference_names(setup: Setup) -> list[str]:
    if setup.own_audio:
        return stem_names(setup.references)
    if setup.hide_truth or setup.is_live:
        return []
    names = example_stems(setup.example) if setup.origin == "example" else setup.chosen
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
    if setup.is_live:
        return SCENES[setup.scene].title
    return " + ".join(title_of(setup, name) for name in setup.chosen)


def credit(setup: Setup) -> str:
    if setup.origin == "example":
        return EXAMPLES[setup.example].credit
    played = {"mix": setup.chosen, "live": SCENES[setup.scene].played}.get(setup.origin, ())
    credits = [VOICE_CREDITS[name] for name in dict.fromkeys(played) if name in VOICE_CREDITS]
    parts = [f"Voices: {'; '.join(credits)}."] * bool(credits) + [NOISE_CREDIT] * ("noise" in played)
    return " ".join(parts)


def private_files(setup: Setup) -> dict[str, str]:
    """Return the name of each of the visitor's files that this set-up reads, by its id."""
    voices = [voice for name in source_names(setup) if (voice := setup.voice(name))]
    uploads = [*voices, *([setup.file, *setup.references, *given_estimates(setup)] if setup.file else [])]
    kept = {voice.kept: voice.name for voice in voices if voice.kept and setup.origin == "mix"}
    return {upload.id: upload.name for upload in uploads} | kept


def sound_key(setup: Setup) -> str:
    """Return a key that is equal for set-ups whose whole recordings sound the same."""
    if setup.file:
        return digest((setup.file.id, setup.snr_db))
    if setup.origin == "example":
        return digest((setup.example, setup.snr_db, setup.level_db))
    if setup.is_live:
        return digest((setup.origin, setup.scene))
    voices = [voice.kept if (voice := setup.voice(name)) else name for name in setup.chosen]
    return digest((voices, setup.take, setup.ratio_db, setup.snr_db, setup.level_db))


def mixture_key(setup: Setup) -> str:
    """Return a key that is equal for set-ups with the same excerpt, references and estimates."""
    given = setup.references, given_estimates(setup), setup.hide_truth
    return digest((sound_key(setup), setup.start, setup.seconds, given))


def basis_key(setup: Setup) -> str:
    """Return a key for all that the scores depend on, but for the method, the added noise and the excerpt."""
    unscored = "remix", "names", "speakers", "voices", "recording"
    ignored = {*Method.model_fields, "snr_db", "start", "seconds", *unscored}
    return digest((setup.model_dump(exclude={*ignored, "marks"}), fixed_turns(setup.marks)))
