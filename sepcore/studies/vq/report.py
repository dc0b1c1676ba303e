"""The VQ paper's three figures, and its claims as numbers."""

from collections.abc import Sequence
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np

from sepcore.metrics.tables import Row, bootstrap
from sepcore.studies.common import COLOURS, saved_figure, select, write_lines
from sepcore.studies.vq.protocol import MODELS, NOISE_DB

_MEASURES = ("sdr", "sir", "sar")
_SERIES = {
    "Linear-VQ": {"method": "published", "model": MODELS[0]},
    "Max-VQ": {"method": "published", "model": MODELS[1]},
    "Linear-VQ with sepcore's additions": {"method": "sepcore", "model": MODELS[0]},
}
_LINEAR, _MAX = _SERIES["Linear-VQ"], _SERIES["Max-VQ"]


def _values(rows: Sequence[Row], measure: str) -> np.ndarray:
    """Return the scores, with NaN if undefined. Selections that differ in one setting pair row for row."""
    return np.array([row[measure] for row in rows], float)


def _defined(values: np.ndarray) -> np.ndarray:
    return values[~np.isnan(values)]


def write_summary(path: Path, rows: Sequence[Row]) -> None:
    sizes = sorted({row["size"] for row in rows})
    lines = [
        "Medians in dB, with 95 % bootstrap intervals over target utterances. Differences are paired.",
        "Unless a row says otherwise: as published, no noise, continuous mask.",
        "",
        "| Quantity | SDR | SIR | SAR |",
        "|---|---|---|---|",
    ]

    def add(label: str, first: Sequence[Row], second: Sequence[Row] = ()) -> None:
        groups = np.array([repr((row["target"], row["target_utterance"])) for row in first])
        cells = []
        for measure in _MEASURES:
            values = _values(first, measure) - (_values(second, measure) if second else 0)
            kept = ~np.isnan(values)
            interval = bootstrap(values[kept], groups=list(groups[kept])) if kept.any() else None
            cells.append("{:.2f} [{:.2f}, {:.2f}]".format(*interval) if interval else "undefined")
        lines.append(f"| {label} | {' | '.join(cells)} |")

    clean = select(rows, method="published", noise_db=None)
    add("Continuous − binary mask", select(clean, mask="continuous"), select(clean, mask="binary"))
    for size in sizes:
        sized = select(clean, size=size, mask="continuous")
        add(f"Linear − max, K = {size}", select(sized, **_LINEAR), select(sized, **_MAX))
    largest = select(rows, size=sizes[-1], mask="continuous")
    for registers in sorted({row["registers"] for row in rows}):
        paired = select(largest, noise_db=None, registers=registers)
        label = "Linear − max, K = {}, target {}, other {}".format(sizes[-1], *registers.split("-"))
        add(label, select(paired, **_LINEAR), select(paired, **_MAX))
    for noise_db in (None, *NOISE_DB):
        noisy = select(largest, noise_db=noise_db)
        condition = f"K = {sizes[-1]}" + ("" if noise_db is None else f", noise at {noise_db} dB SNR")
        for title, series in _SERIES.items():
            add(f"{title}, {condition}", select(noisy, **series))
        if noise_db is not None:
            add(f"Linear − max, {condition}", select(noisy, **_LINEAR), select(noisy, **_MAX))
    write_lines(path, lines)


def write_figures(out: Path, rows: Sequence[Row]) -> None:
    sizes = sorted({row["size"] for row in rows})
    for name, draw in {"masks": _masks, "models": _models, "noise": _noise}.items():
        with saved_figure(out / f"vq-{name}.png") as figure:
            draw(figure, rows, sizes)
            for axes in figure.axes:
                axes.grid(axis="y", alpha=0.3)
                axes.spines[["top", "right"]].set_visible(False)


def _boxes(axes: Any, samples: Sequence[np.ndarray], shift: float, colour: str, **options: Any) -> None:
    """Draw the median, the quartiles and the whole range, as in the paper."""
    axes.boxplot(
        [_defined(sample) for sample in samples],
        positions=np.arange(len(samples)) + shift,
        whis=(0, 100),
        patch_artist=True,
        manage_ticks=False,
        boxprops={"facecolor": colour},
        medianprops={"color": "black"},
        **options,
    )


def _masks(figure: Any, rows: Sequence[Row], sizes: Sequence[int]) -> None:
    figure.suptitle("Continuous mask minus binary mask, both models as published")
    clean = select(rows, method="published", noise_db=None)
    pairs = [[select(clean, size=size, mask=mask) for mask in ("continuous", "binary")] for size in sizes]
    for axes, measure in zip(figure.subplots(1, 3), _MEASURES, strict=True):
        _boxes(axes, [_values(a, measure) - _values(b, measure) for a, b in pairs], 0, COLOURS[5], widths=0.5)
        axes.axhline(0, color="grey", linewidth=1)
        axes.set_xticks(range(len(sizes)), sizes)
        axes.set(xlabel="Codebook size K", ylabel=f"{measure.upper()} difference (dB)")


def _models(figure: Any, rows: Sequence[Row], sizes: Sequence[int]) -> None:
    figure.set_figheight(6.5)
    figure.suptitle("Median scores with the continuous mask, by pitch of target and interferer")
    clean = select(rows, noise_db=None, mask="continuous")
    groups = sorted({row["registers"] for row in clean})
    grid = figure.subplots(3, len(groups), sharex=True, sharey="row", squeeze=False)
    for (row, measure), (column, group) in product(enumerate(_MEASURES), enumerate(groups)):
        axes = grid[row, column]
        for (title, series), colour, marker in zip(_SERIES.items(), COLOURS, "os*", strict=False):
            chosen = {
                size: found
                for size in sizes
                if (found := select(clean, registers=group, size=size, **series))
            }
            medians = [np.nanmedian(_values(found, measure)) for found in chosen.values()]
            axes.plot(list(chosen), medians, color=colour, marker=marker, label=title)
        grid[0, column].set_title("Target {}, other {}".format(*group.split("-")), fontsize=10)
        grid[-1, column].set_xlabel("Codebook size K")
        grid[row, 0].set_ylabel(f"{measure.upper()} (dB)")
    figure.legend(*grid[0, 0].get_legend_handles_labels(), loc="outside lower center", ncols=3)


def _noise(figure: Any, rows: Sequence[Row], sizes: Sequence[int]) -> None:
    figure.suptitle(f"White noise added, K = {sizes[-1]}, continuous mask")
    largest = select(rows, size=sizes[-1], mask="continuous")
    levels = (None, *NOISE_DB)
    for axes, measure in zip(figure.subplots(1, 4), (*_MEASURES, "snr"), strict=True):
        for number, (title, series) in enumerate(_SERIES.items()):
            samples = [_values(select(largest, noise_db=level, **series), measure) for level in levels]
            _boxes(axes, samples, 0.26 * (number - 1), COLOURS[number], widths=0.22, label=title)
        axes.set_xticks(range(len(levels)), ["none", *NOISE_DB])
        axes.set(xlabel="Input SNR (dB)", ylabel=f"{measure.upper()} (dB)")
    figure.legend(*figure.axes[0].get_legend_handles_labels(), loc="outside lower center", ncols=3)
