"""`sepcore study phase`: Magron & Virtanen's experiments, on any folder of songs in stems."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from sepcore.metrics.perceptual import require_peass
from sepcore.metrics.tables import Row, write_csv
from sepcore.settings import Settings
from sepcore.studies.common import fingerprint, run_tasks
from sepcore.studies.phase import protocol
from sepcore.studies.phase.corpus import Song, bundled_songs, find_songs, read_excerpt
from sepcore.studies.phase.report import best_point, write_figures, write_summary
from sepcore.studies.plugins import Case, add_to_summary, score_plugins

_QUICK_SONGS = 2  # for learning, and again for testing
_QUICK_SECONDS = 2
_QUICK_KAPPAS, _QUICK_TAUS, _QUICK_ERRORS_DB = (0, 1, 5, 20), (0, 0.5, 5), (0, 4, 12)


def run(corpus: Path | None, out: Path, *, quick: bool, jobs: int, seed: int, peass: bool) -> None:
    """Write results.csv, summary.md and three figures to `out`. Every method reads the true powers."""
    if peass:
        require_peass()
    learning, test = bundled_songs() if corpus is None else find_songs(corpus, seed)
    kappas: Sequence[float] = _QUICK_KAPPAS if quick else protocol.KAPPAS
    taus: Sequence[float] = _QUICK_TAUS if quick else protocol.TAUS
    errors_db: Sequence[float] = _QUICK_ERRORS_DB if quick else protocol.ERRORS_DB
    if quick:
        learning, test = (
            [replace(song, seconds=_QUICK_SECONDS) for song in songs[:_QUICK_SONGS]]
            for songs in (learning, test)
        )

    def run_on_songs(
        title: str, work: Callable[..., list[Row]], songs: list[Song], *variants: tuple[Any, ...]
    ) -> list[Row]:
        tasks = {
            repr((song.name, song.seconds, fingerprint(song.files), variant)): (song, *variant)
            for song in songs
            for variant in variants
        }
        return run_tasks(work, tasks, out, context=None, jobs=jobs, title=title)

    rows = run_on_songs("Mapping κ and τ", protocol.map_parameters, learning, (kappas, taus))
    methods = protocol.compared_methods(*best_point(rows))
    # PEASS takes minutes a method, so each is then a task of its own.
    groups = [{name: settings} for name, settings in methods.items()] if peass else [methods]
    rows += run_on_songs("Comparing filters", protocol.compare, test, *((group, peass) for group in groups))
    rows += run_on_songs(
        "Corrupting the powers", protocol.corrupted, test, *((error, seed) for error in errors_db)
    )
    cases = (Case(song.name, *read_excerpt(song), song.stems) for song in test)
    plugin_rows = score_plugins(cases, Settings(model="oracle", filter="continuous"))
    write_csv(out / "results.csv", rows + plugin_rows)
    write_summary(out / "summary.md", rows)
    add_to_summary(out / "summary.md", plugin_rows)
    write_figures(out, rows)
