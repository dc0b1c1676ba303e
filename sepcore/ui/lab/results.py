"""A run as the player shows it: tracks, pictures, scores and a caption."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np

from sepcore.audio import downmix, safe_name
from sepcore.lazy import cached_property
from sepcore.metrics.matching import plain_name
from sepcore.models.vq import VqFit
from sepcore.options import Option
from sepcore.pipeline.stages import without_offset
from sepcore.sources.bundled import SOURCES
from sepcore.stft import Transform, model_transform
from sepcore.ui.lab import mixtures, people, pictures, scoring
from sepcore.ui.lab.controls import choice_title
from sepcore.ui.lab.lab import Run
from sepcore.ui.server.packets import playable
from sepcore.ui.state.asked import MASKS
from sepcore.ui.state.state import digest

VIEWS = {"estimate": "Estimate", "mask": "Mask", "truth": "True source", "error": "Error"}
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

_MIXTURE = -1
_PLAYBACK_PEAK = 0.6  # of the mixture, which leaves room for a stem that peaks higher
_MOST_GAIN = 10


@dataclass
class Shown:
    """`result` is for the browser, and names its `files` by key. `used` is what the filter chose."""

    result: dict[str, Any]
    files: dict[str, bytes] = field(default_factory=dict)
    used: dict[str, Any] = field(default_factory=dict)


def stem_titles(run: Run) -> list[str]:
    """The stems' names for display; those that repeat are numbered."""
    own = run.setup.own_audio and run.job.model.needs in ("references", "estimates")
    voices = {voice.name for voice in run.setup.voices}
    titles = [name if own or name in voices else mixtures.title_of(run.setup, name) for name in run.job.names]
    if run.request.speakers:
        speakers = people.titles(run)
        titles = speakers + titles[len(speakers) :]
    counts = Counter(titles)
    return [
        f"{title} {titles[:place].count(title) + 1}" if counts[title] > 1 else title
        for place, title in enumerate(titles)
    ]


def _parts(run: Run, titles: list[str]) -> list[str]:
    """What a remix knows each stem by, so that the level of one model's vocals holds for another's voice."""
    if run.request.speakers:  # who may be renamed
        count = len(people.names(run))
        titles = [f"person {place}" for place in range(count)] + titles[count:]
    plain = list(map(plain_name, titles))
    return plain if len(set(plain)) == len(plain) else titles


def download_names(run: Run) -> list[str]:
    """Named as the player's rows are, without an extension."""
    return [f"{number}-{safe_name(title)}" for number, title in enumerate(stem_titles(run), 1)]


def whole_key(run: Run) -> str:
    """Equal for two runs that give the same stems of a whole file, which gets no paint or noise."""
    given = {"references": run.setup.references, "estimates": run.setup.estimates}.get(run.job.model.needs)
    return digest((run.recording_key, run.sources_key, given, run.job.settings))


def can_sweep(option: Option) -> bool:
    return option.slider is not None and option.key != "size"  # which has a sweep of its own


def method_title(run: Run, *, whole: bool = False) -> str:
    """For the `whole` file, it leaves out what holds for the excerpt only."""
    settings, fit = run.job.settings, run.rendering.filtered[0].details
    chosen = run.effect.filter
    parts = [run.job.model.title]
    if isinstance(vq := run.unpainted.estimate.details, VqFit):
        sizes = dict.fromkeys(str(settings.size or source.sizes[-1]) for source in run.job.sources)
        parts += [f"K = {', '.join(sizes)}", *([choice_title(vq.decoding)] if settings.decoding else [])]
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
        "painted": run.strokes and not whole,
    }
    return " · ".join([*parts, *(text for text, applies in extras.items() if applies)])


def described(run: Run, key: str) -> str:
    """An option that acts, with its value."""
    option = run.effect.options[key]
    value = run.effect.settings.value_of(option)
    if isinstance(value, bool):
        return option.label if value else f"{option.label}: off"
    return f"{option.label} = {choice_title(value) if isinstance(value, str) else format(value, 'g')}"


def _notes(run: Run) -> list[str]:
    setup = run.setup
    notes = [] if run.request.speakers else list(run.job.notes)  # a conversation has them beside its turns
    if setup.level_db and not setup.own_audio:
        notes.append(f"The model hears this {-setup.level_db:g} dB quieter; playback makes that up.")
    if setup.own_audio and run.job.settings.published and "size" in run.job.model.options:
        notes.append("The published method expects sources far louder than any file, so it does badly here.")
    if setup.snr_db and run.job.diarisation:
        notes.append(TURNS_WITHOUT_NOISE)
    if len(run.strokes) < len(setup.strokes):
        notes.append("Painting that was done on other stems is left out here, and comes back with them.")
    if not scoring.why_no_scores(run):
        gain = scoring.mean(scoring.stem_scores(run))["gain"]
        if isinstance(gain, float) and gain < 0:
            notes.append("This scores below the untouched mixture: these settings do harm here.")
        if advice := scoring.match(run).advice(mixtures.reference_names(setup), stem_titles(run)):
            notes += [advice] if setup.own_audio else []
    known = [SOURCES[source.name] for source in run.job.sources if source.bundled]
    if setup.own_audio and (people := [info.title for info in known if info.kind == "voice"]):
        notes.append(
            f"{' and '.join(people)}: a bundled voice knows one person only, and fails on anyone else."
        )
    return [*notes, mixtures.credit(setup)] if not setup.own_audio and mixtures.credit(setup) else notes


def playback_gain(run: Run, peak: float) -> float:
    turned_down = 0 if run.setup.own_audio else run.setup.level_db
    return min(_MOST_GAIN * 10 ** (-turned_down / 20), _PLAYBACK_PEAK / max(peak, 1e-20))


class Display:
    """Makes the sounds and pictures of one run, each only once."""

    def __init__(self, run: Run, transform: Transform, *, keeps_offset: bool = False) -> None:
        self.run, self.mixture, self.keeps_offset = run, run.mixture, keeps_offset
        self.grid = pictures.Grid(transform, run.mixture.rate, run.mixture.audio.shape[1])
        self.files: dict[str, bytes] = {}

    @classmethod
    def of_result(cls, run: Run) -> "Display":
        return cls(run, run.analysis.transform, keeps_offset=run.analysis.keeps_offset)

    def spectrum(self, audio: np.ndarray) -> np.ndarray:
        return self.grid.transform.forward(audio if self.keeps_offset else without_offset(audio))

    @cached_property
    def pooled_mixture(self) -> np.ndarray:
        key = "pooled", self.run.mixture_key, self.grid, self.keeps_offset
        return self.run.cached(key, lambda: self.grid.pool(self.spectrum(self.mixture.audio)))

    @cached_property
    def peak(self) -> float:
        return float(self.pooled_mixture.max())

    @cached_property
    def gain(self) -> float:
        """One gain for every track of a mixture, so that their levels stay true to each other."""
        return playback_gain(self.run, self.sound("mixture", self.run.mixture_key, self.mixture.audio)[1])

    def for_two_ears(self, audio: np.ndarray) -> np.ndarray:
        return downmix(audio, self.mixture.details.speakers)

    def sound(self, role: str, key: object, audio: np.ndarray) -> tuple[str, float]:
        """Its file's name, and its peak."""
        sound = f"{digest((role, key))}.wav"
        self.files[sound], peak = self.run.cached(
            sound, lambda: playable(self.for_two_ears(audio), self.mixture.rate)
        )
        return sound, peak

    def track(self, role: str, source: int, name: str, key: object, audio: np.ndarray) -> dict[str, Any]:
        sound, peak = self.sound(role, key, audio)
        return {"role": role, "source": source, "name": name, "sound": sound, "gain": peak * self.gain}

    def picture(self, key: object, make: Callable[[], bytes]) -> str:
        name = f"{digest((key, self.grid, self.keeps_offset))}.bmp"
        self.files[name] = self.run.cached(name, make)
        return name

    def pooled(self, view: str, source: int) -> np.ndarray:
        """The power that a view shows for one stem, (frames, ROWS)."""
        if view in ("estimate", "mask"):
            return self.grid.pool([each.spectra[source] for each in self.run.rendering.filtered])
        truth = scoring.truths(self.run)[source]
        return self.grid.pool(
            self.spectrum(truth if view == "truth" else self.run.rendering.stems[source] - truth)
        )

    def of_stem(self, view: str, source: int) -> bytes:
        if view == "mask":
            return pictures.share_bitmap(self.pooled(view, source), self.pooled_mixture)
        return pictures.level_bitmap(self.pooled(view, source), self.peak)

    def mixture_alone(self) -> dict[str, Any]:
        """The result before anything is separated."""
        run, mixture = self.run, self.mixture
        track = self.track("mixture", _MIXTURE, "Mixture", run.mixture_key, mixture.audio)
        track["picture"] = self.picture(
            run.mixture_key, lambda: pictures.level_bitmap(self.pooled_mixture, self.peak)
        )
        return {
            "key": run.mixture_key,
            "mixture": mixtures.sound_key(run.setup),
            "file": run.setup.file and run.setup.file.id,
            "subject": mixtures.subject(run.setup),
            "title": "Not separated yet",
            "start": mixture.start,
            "seconds": mixture.seconds,
            "total": mixture.total,
            "span": self.grid.span,
            "frequencies": self.grid.frequency_marks(),
            "legends": [pictures.LEVEL_LEGEND],
            "view": "estimate",
            "tracks": [track],
            "noScores": "Nothing is separated yet.",
        } | {name: [] for name in ("names", "files", "views", "notes", "sliders")}


def show_mixture(run: Run) -> Shown:
    display = Display(run, model_transform(run.mixture.rate))
    return Shown(display.mixture_alone(), display.files)


def show(run: Run, made_elsewhere: Callable[[], Shown | None] = lambda: None) -> Shown:
    key = "shown", run.key, run.setup.show, run.job.names, repr(run.paint_places), len(run.setup.strokes)
    return run.cached((*key, run.setup.names), lambda: made_elsewhere() or _show(run))


def _show(run: Run) -> Shown:
    display = Display.of_result(run)
    result = display.mixture_alone()
    names, no_scores = stem_titles(run), scoring.why_no_scores(run)
    views = list(VIEWS)[:2] if no_scores else list(VIEWS)
    view = run.setup.show if run.setup.show in views else "estimate"
    truths = None if no_scores else scoring.truths(run)
    for source, name in enumerate(names):
        track = display.track("estimate", source, name, (run.key, source), run.rendering.stems[source])
        track["picture"] = display.picture((run.key, view, source), partial(display.of_stem, view, source))
        result["tracks"].append(track)
        if truths is not None:
            key = run.mixture_key, scoring.match(run).groups[source]
            truth = display.track("truth", source, name, key, truths[source])
            result["tracks"].append(truth | {"picture": track["picture"]})

    fit = run.rendering.filtered[0].details
    objective = getattr(fit, "objective", None)
    bins = run.analysis.spectrum[0].size
    result |= {
        "key": run.key,
        "title": method_title(run),
        "ceiling": run.analysis.true_powers,
        "names": names,
        "parts": _parts(run, names),
        "files": download_names(run),
        "model": run.job.model.name,
        "methods": [
            run.job.model.name,
            run.job.filter.name,
            run.job.settings.consistent,
            run.job.settings.published,
        ],
        "wholeTitle": method_title(run, whole=True),
        "wholeKey": whole_key(run),
        "paintPlaces": run.paint_places,
        "painted": bool(run.strokes),
        "noisy": run.mixture.noise is not None,
        "sliders": [(option.label, key) for key, option in run.effect.options.items() if can_sweep(option)],
        "view": view,
        "views": [(VIEWS[name], name) for name in views],
        "legends": [pictures.LEVEL_LEGEND, *([pictures.SHARE_LEGEND] if view == "mask" else [])],
        "hasTruth": not no_scores,
        "scores": None if no_scores else scoring.score_table(run, names),
        "noScores": no_scores,
        "objective": None if objective is None else ((objective - objective[0]) / bins).tolist(),
        "codebooks": isinstance(run.unpainted.estimate.details, VqFit),
        "talk": people.overview(run) if run.request.speakers else None,
        "notes": _notes(run),
    }
    if fit is None:
        return Shown(result, display.files)
    # With a model's own phases there is no automatic κ to switch.
    prior = {"follows_prior": True, "auto_phase": None} if getattr(fit.recipe, "follows_prior", False) else {}
    return Shown(result, display.files, {"kappa": float(fit.kappa)} | prior)
