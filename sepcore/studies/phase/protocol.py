"""The experiments on one song. Each gives a row for each method and stem."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import product

from sepcore.filters.phase_model import PhaseFit
from sepcore.metrics import evaluate
from sepcore.metrics.tables import Row
from sepcore.models.given import ORACLE
from sepcore.pipeline.stages import analyse, corrupt, render
from sepcore.settings import Settings
from sepcore.studies.phase.corpus import Song, read_excerpt

KAPPAS = (0, 0.5, 1, 2, 5, 10, 20)
TAUS = (0, 0.1, 0.5, 1, 5)
ERRORS_DB = (0, 2, 4, 6, 9, 12)

WIENER = "Wiener"
PROPOSED = "Bayesian anisotropic, published"
BASELINES = {
    "Consistent Wiener, published": Settings(filter="consistent", published=True),
    "Anisotropic Wiener, published": Settings(filter="anisotropic-wiener", published=True),
}
OURS = {
    "Consistent Wiener": Settings(filter="consistent"),
    "Anisotropic Wiener": Settings(filter="anisotropic-wiener"),
    "Bayesian anisotropic": Settings(filter="anisotropic"),
    "Bayesian anisotropic, then consistent": Settings(filter="anisotropic", consistent=True),
}
_PUBLISHED = Settings(filter="anisotropic", published=True)


def compared_methods(kappa: float, tau: float) -> dict[str, Settings]:
    """Return the paper's four filters, with the κ and τ that were learnt, and then sepcore's forms."""
    return {
        WIENER: Settings(filter="continuous"),
        **BASELINES,
        PROPOSED: replace(_PUBLISHED, kappa=kappa, tau=tau),
        **OURS,
    }


def map_parameters(song: Song, kappas: Sequence[float], taus: Sequence[float]) -> list[Row]:
    grid = [(PROPOSED, replace(_PUBLISHED, kappa=kappa, tau=tau)) for kappa, tau in product(kappas, taus)]
    return _score(song, "map", grid)


def compare(song: Song, methods: Mapping[str, Settings], peass: bool) -> list[Row]:
    return _score(song, "comparison", list(methods.items()), peass=peass)


def corrupted(song: Song, error_db: float, seed: int) -> list[Row]:
    methods = {
        WIENER: Settings(filter="continuous"),
        **OURS,
        "Bayesian anisotropic, κ = 5": Settings(filter="anisotropic", kappa=5),
    }
    return _score(song, "error", list(methods.items()), error_db=error_db, seed=seed)


def _score(
    song: Song,
    experiment: str,
    methods: Sequence[tuple[str, Settings]],
    *,
    error_db: float = 0,
    seed: int = 0,
    peass: bool = False,
) -> list[Row]:
    references, rate = read_excerpt(song)
    analysis = analyse(references.sum(axis=0), rate, ORACLE, Settings(), stems=references)
    if error_db:
        analysis = analysis.with_powers(corrupt(analysis.estimate.powers, error_db, seed=seed))
    measures = ("sdr", "sir", "sar", *(("ops", "tps", "ips", "aps") if peass else ()))
    rows = []
    for method, settings in methods:
        rendering = render(analysis, settings)
        fit = rendering.filtered[0].details
        kappa, tau = (fit.kappa, fit.tau) if isinstance(fit, PhaseFit) else (None, None)
        shared = {"experiment": experiment, "song": song.name, "method": method, "kappa": kappa, "tau": tau}
        scores = evaluate(references, rendering.stems, rate=rate, align=False, peass=peass)
        rows += [
            shared
            | {"power_error_db": error_db, "stem": stem}
            | {name: getattr(score, name) for name in measures}
            for stem, score in zip(song.stems, scores, strict=True)
        ]
    return rows
