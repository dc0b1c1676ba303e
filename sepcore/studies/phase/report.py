"""The phase study's figures, and the paper's claims as numbers."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from sepcore.errors import SepcoreError
from sepcore.metrics.tables import Row, bootstrap
from sepcore.studies.common import COLOURS, saved_figure, select, write_lines
from sepcore.studies.phase.protocol import BASELINES, PROPOSED, WIENER

_MEASURES = ("sdr", "sir", "sar")
_SONGS_TO_RESAMPLE = 10  # fewer give too coarse an interval, so stems are resampled instead


def _distinct(rows: Sequence[Row], key: str) -> list[Any]:
    return list(dict.fromkeys(row[key] for row in rows))


def _interval(measure: str, rows: Sequence[Row], baseline: Sequence[Row] = ()) -> tuple[float, float, float]:
    """Return the mean of the scores, less any paired ones, and its interval; NaN if none is defined."""
    values = np.array([row[measure] for row in rows], float)
    if baseline:
        values -= np.array([row[measure] for row in baseline], float)
    kept = ~np.isnan(values)
    if not kept.any():
        return np.nan, np.nan, np.nan
    songs = [row["song"] for row, keep in zip(rows, kept, strict=True) if keep]
    return bootstrap(values[kept], np.mean, groups=songs if len(set(songs)) >= _SONGS_TO_RESAMPLE else None)


def _grid_means(rows: Sequence[Row], measure: str) -> dict[tuple[float, float], float]:
    """Return the mean score at each (κ, τ)."""
    scores: dict[tuple[float, float], list[float]] = {}
    for row in select(rows, experiment="map"):
        if row[measure] is not None:
            scores.setdefault((row["kappa"], row["tau"]), []).append(row[measure])
    if not scores:
        raise SepcoreError(f"No learning song has a defined {measure.upper()}: are their stems silent?")
    return {point: float(np.mean(values)) for point, values in scores.items()}


def best_point(rows: Sequence[Row], measure: str = "sdr") -> tuple[float, float]:
    means = _grid_means(rows, measure)
    return max(means, key=means.__getitem__)


def write_summary(path: Path, rows: Sequence[Row]) -> None:
    learning, test = select(rows, experiment="map"), select(rows, experiment="comparison")
    lines = [
        "Every method reads the true sources' powers. Means over stems, with 95 % bootstrap intervals;",
        f"differences are paired. With under {_SONGS_TO_RESAMPLE} songs, stems are resampled, not songs.",
    ]

    def start(title: str, songs: Sequence[Row], measures: Sequence[str]) -> None:
        header = " | ".join(measure.upper() for measure in measures)
        count = len(_distinct(songs, "song"))
        lines.extend(["", f"| {title} ({count}) | {header} |", "|---" * (len(measures) + 1) + "|"])

    def add(label: str, measures: Sequence[str], first: Sequence[Row], second: Sequence[Row] = ()) -> None:
        cells = ("{:.2f} [{:.2f}, {:.2f}]".format(*_interval(each, first, second)) for each in measures)
        lines.append(f"| {label} | {' | '.join(cells)} |")

    def at(point: tuple[float, float]) -> list[Row]:
        return select(learning, kappa=point[0], tau=point[1])

    start("Learning songs", learning, _MEASURES)
    for measure in _MEASURES:
        point = best_point(rows, measure)
        label = "Best {}: κ = {:g}, τ = {:g}, minus Wiener".format(measure.upper(), *point)
        add(label, _MEASURES, at(point), at((0, 0)))
    add("Best SIR minus best SAR", _MEASURES, at(best_point(rows, "sir")), at(best_point(rows, "sar")))

    measures = [name for name in (*_MEASURES, "ops", "tps", "ips", "aps") if name in test[0]]
    methods = {name: select(test, method=name) for name in _distinct(test, "method")}
    start("Test songs", test, measures)
    add(WIENER, measures, methods[WIENER])
    for name in list(methods)[1:]:
        add(f"{name}, minus Wiener", measures, methods[name], methods[WIENER])
    for name in BASELINES:
        add(f"{PROPOSED}, minus {name}", measures, methods[PROPOSED], methods[name])
    write_lines(path, lines)


def write_figures(out: Path, rows: Sequence[Row]) -> None:
    for name, draw in {"maps": _maps, "comparison": _comparison, "power-error": _power_error}.items():
        with saved_figure(out / f"phase-{name}.png") as figure:
            draw(figure, rows)


def _maps(figure: Any, rows: Sequence[Row]) -> None:
    figure.suptitle(
        "Published Bayesian anisotropic filter on true powers: mean gain over Wiener, learning songs"
    )
    kappas, taus = (_distinct(select(rows, experiment="map"), key) for key in ("kappa", "tau"))
    for axes, measure in zip(figure.subplots(1, 3), _MEASURES, strict=True):
        means, best = _grid_means(rows, measure), best_point(rows, measure)
        gains = np.array([[means[kappa, tau] for kappa in kappas] for tau in taus]) - means[0, 0]
        limit = max(abs(gains).max(), 0.1)
        axes.imshow(gains, cmap="RdBu", vmin=-limit, vmax=limit, origin="lower", aspect="auto")
        for (row, column), gain in np.ndenumerate(gains):
            outline = {"fill": False, "edgecolor": COLOURS[4], "linewidth": 2}
            axes.text(
                column,
                row,
                f"{gain:z.1f}",
                ha="center",
                va="center",
                fontsize=9,
                color="white" if abs(gain) > 0.6 * limit else "black",
                bbox=outline if (kappas[column], taus[row]) == best else None,
            )
        axes.set_xticks(range(len(kappas)), [f"{kappa:g}" for kappa in kappas])
        axes.set_yticks(range(len(taus)), [f"{tau:g}" for tau in taus])
        axes.set(title=f"{measure.upper()} (dB); best is boxed", xlabel="κ", ylabel="τ")


def _comparison(figure: Any, rows: Sequence[Row]) -> None:
    figure.suptitle("Mean gain over Wiener on true powers, test songs, with 95 % intervals")
    test = select(rows, experiment="comparison")
    names = _distinct(test, "method")[1:]
    colours = [COLOURS[4] if name.endswith("published") else COLOURS[0] for name in names]
    for axes, measure in zip(figure.subplots(1, 3, sharey=True), _MEASURES, strict=True):
        wiener = select(test, method=WIENER)
        means, lows, highs = np.transpose(
            [_interval(measure, select(test, method=name), wiener) for name in names]
        )
        axes.barh(names, means, color=colours)
        axes.hlines(names, lows, highs, color="black")
        axes.axvline(0, color="grey", linewidth=1)
        axes.set(xlabel=f"{measure.upper()} gain (dB)", ylim=(len(names) - 0.4, -0.6))
        axes.spines[["top", "right"]].set_visible(False)


def _power_error(figure: Any, rows: Sequence[Row]) -> None:
    figure.suptitle("Mean gain over Wiener as the true powers are corrupted, test songs, with 95 % intervals")
    test = select(rows, experiment="error")
    errors = _distinct(test, "power_error_db")
    axes = figure.subplots()
    for name, colour, marker in zip(_distinct(test, "method")[1:], COLOURS, "os^*x", strict=False):
        pairs = (
            [select(test, method=each, power_error_db=error) for each in (name, WIENER)] for error in errors
        )
        means, lows, highs = np.transpose([_interval("sdr", *pair) for pair in pairs])
        axes.plot(errors, means, color=colour, marker=marker, label=name)
        axes.fill_between(errors, lows, highs, color=colour, alpha=0.12, linewidth=0)
    axes.axhline(0, color="grey", linewidth=1)
    axes.set(xlabel="Random error in each bin's power (dB, standard deviation)", ylabel="SDR gain (dB)")
    axes.spines[["top", "right"]].set_visible(False)
    figure.legend(loc="outside right center", frameon=False)
