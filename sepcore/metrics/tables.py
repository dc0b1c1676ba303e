"""Rows of scores: their intervals, and writing them for a spreadsheet."""

import csv
import re
from collections.abc import Callable, Hashable, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from sepcore.audio import atomic_write

Row = dict[str, Any]

# What a spreadsheet would run as a formula, or turn into a number, a date or a truth value.
_NOT_TAKEN_AS_TEXT = re.compile(r"\s*([=+\-@].*|[.\d][\d\s.,:/%e+-]*|true|false)|[\t\r].*", re.I | re.S)


def write_csv(path: Path, rows: Sequence[Row]) -> None:
    """Write rows as CSV. Text that a spreadsheet would not keep as text, as "=1+1", gets a leading '."""

    def cell(value: Any) -> Any:
        if isinstance(value, float):
            return round(value, 4)
        return f"'{value}" if isinstance(value, str) and _NOT_TAKEN_AS_TEXT.fullmatch(value) else value

    columns = list(dict.fromkeys(key for row in rows for key in row))
    # Without the byte-order mark, Excel reads the file in the system's code page.
    with (
        atomic_write(path) as temporary,
        temporary.open("w", encoding="utf-8-sig", errors="backslashreplace", newline="") as file,
    ):
        writer = csv.DictWriter(file, columns, quoting=csv.QUOTE_NONNUMERIC)
        writer.writeheader()
        writer.writerows({key: cell(value) for key, value in row.items()} for row in rows)


def bootstrap(
    values: Sequence[float] | np.ndarray,
    statistic: Callable[..., Any] = np.median,
    *,
    groups: Sequence[Hashable] | None = None,
    seed: int = 0,
) -> tuple[float, float, float]:
    """Return the statistic and its 95 % percentile interval. Values of one group are resampled together."""
    values = np.asarray(values, float)
    labels = range(len(values)) if groups is None else groups
    numbers = {label: number for number, label in enumerate(dict.fromkeys(labels))}
    membership = np.array([numbers[label] for label in labels])
    random = np.random.default_rng(seed)
    picks = (random.integers(len(numbers), size=len(numbers)) for _ in range(2000))
    draws = [statistic(values.repeat(np.bincount(pick, minlength=len(pick))[membership])) for pick in picks]
    low, high = np.quantile(draws, [0.025, 0.975])
    return float(statistic(values)), float(low), float(high)
