"""These functions word a result: its stems' titles, its caption and its notes."""

from collections import Counter

from sepcore.audio import safe_name
from sepcore.models.vq import VqFit
from sepcore.sources.bundled import SOURCES
from sepcore.ui.lab import scoring, speakers
from sepcore.ui.lab.controls import choice_title
from sepcore.ui.lab.run import Run
from sepcore.ui.state import inputs
from sepcore.ui.state.asked import MASKS
from sepcore.ui.state.effect import is_vq
from sepcore.ui.state.scenes import SCENES, YOU

_IN_THE_CAPTION = (
    "size",
    "decoding",
    "kappa",
    "tau",
    "auto_phase",
    "consistent",
    "published",
    "power_error_db",
)
TURNS_WITHOUT_NOISE = "The turns, and any codebooks, come from the recording without the added noise."


def stem_titles(run: Run) -> list[str]:
    """Return the stems' names for display. Those that repeat are numbered."""
    own = run.setup.own_audio and run.job.model.needs in ("references", "estimates")
    voices = {voice.name for voice in run.setup.voices}
    titles = [name if own or name in voices else inputs.title_of(run.setup, name) for name in run.job.names]
    if run.setup.is_live and SCENES[run.setup.scene].sources[:1] == (YOU,) and run.job.names[0] == "speech":
        titles[0] = "You"
    if run.request.speakers:
        people = speakers.titles(run)
        titles = people + titles[len(people) :]
    counts = Counter(titles)
    return [
        f"{title} {titles[:index].count(title) + 1}" if counts[title] > 1 else title
        for index, title in enumerate(titles)
    ]


def download_names(run: Run) -> list[str]:
    """Return each stem's file name as the player titles it, without an extension."""
    return [f"{number}-{safe_name(title)}" for number, title in enumerate(stem_titles(run), 1)]


def method_title(run: Run, *, whole: bool = False) -> str:
    """Return the caption. That of the `whole` recording omits what holds only for the excerpt."""
    whole = whole and (run.mixture.total > run.mixture.seconds or run.setup.is_live)
    settings, fit = run.job.settings, run.rendering.filtered[0].details
    chosen = run.effect.filter
    parts = [run.job.model.title]
    if isinstance(vq := run.unpainted.estimate.details, VqFit):
        sizes = dict.fromkeys(str(settings.size or source.sizes[-1]) for source in run.job.sources)
        parts += [
            f"{', '.join(sizes)} codewords",
            *([choice_title(vq.decoding)] if settings.decoding else []),
        ]
    parts.append(f"{chosen.title} mask" if chosen.name in MASKS else chosen.title)
    if fit is not None:
        automatic = whole and run.request.values(run.mixture.rate).get("auto_phase")
        kappa = "automatic κ" if automatic else f"κ = {fit.kappa:.3g}"
        parts.append(kappa + (f", τ = {fit.tau:.3g}" if "tau" in chosen.options else ""))
    parts += [
        described(run, key)
        for key in settings.given()
        if key in run.effect.options and key not in _IN_THE_CAPTION
    ]
    extras = {
        "then consistent": settings.consistent,
        "as published": settings.published,
        f"powers {settings.power_error_db:g} dB off": settings.power_error_db,
        "painted": run.regions or (whole and run.setup.strokes),
    }
    return " · ".join([*parts, *(text for text, applies in extras.items() if applies)])


def described(run: Run, key: str) -> str:
    """Return an option's label with its value."""
    option = run.effect.options[key]
    value = run.effect.settings.value_of(option)
    if isinstance(value, bool):
        return option.label if value else f"{option.label}: off"
    return f"{option.label} = {choice_title(value) if isinstance(value, str) else format(value, 'g')}"


def notes(run: Run) -> list[str]:
    setup = run.setup
    # The controls show the model's summary, and a conversation has the job's notes beside its turns.
    notes = [note for note in run.request.notes if note not in run.job.model.summary]
    notes += [] if run.request.speakers else run.job.notes
    if setup.level_db and not setup.own_audio:
        notes.append(f"The model gets this {-setup.level_db:g} dB quieter; playback restores the level.")
    if setup.own_audio and run.job.settings.published and is_vq(run.job.model):
        notes.append("The published method expects sources far louder than any file, so it does badly here.")
    if setup.snr_db and run.job.diarisation:
        notes.append(TURNS_WITHOUT_NOISE)
    if any(stroke.stem not in run.stem_ids for stroke in setup.strokes):
        notes.append("Painting that was done on other stems is left out here, and comes back with them.")
    if not scoring.why_no_scores(run):
        gain = scoring.mean(run, scoring.stem_scores(run))["gain"]
        if isinstance(gain, float) and gain < 0:
            notes.append("This scores below the untouched mixture: these settings do harm here.")
        if setup.own_audio:
            notes += run.match.notes(inputs.reference_names(setup), stem_titles(run))
    known = [SOURCES[source.name] for source in run.job.sources if source.bundled]
    if setup.own_audio and (people := [info.title for info in known if info.kind == "voice"]):
        notes.append(
            f"{' and '.join(people)}: a bundled voice knows one person only, and fails on anyone else."
        )
    return [*notes, inputs.credit(setup)] if not setup.own_audio and inputs.credit(setup) else notes
