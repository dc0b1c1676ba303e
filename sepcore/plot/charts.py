"""Charts of scores."""

from collections.abc import Mapping, Sequence

import numpy as np
from matplotlib import pyplot
from matplotlib.axes import Axes

from sepcore.errors import SepcoreError, check_type, each_of
from sepcore.metrics import MEASURES, Scores

_IN_DECIBELS = ("sdr", "sir", "sar", "snr", "si_sdr", "gain")


def scores(
    results: Mapping[str, Sequence[Scores]] | Sequence[Scores],
    measure: str = "sdr",
    *,
    ax: Axes | None = None,
) -> Axes:
    """Draw a bar for each method's mean score, and a dot for each of its stems.

    Args:
        results: What `evaluate` gave for each method, by the method's name. One list draws a bar a stem.
        measure: A field of `Scores`. Scores that are undefined are left out.

    Examples:
        >>> untouched = sepcore.evaluate(mixed.references, [mixed.mixture, mixed.mixture])
        >>> sepcore.plot.scores({"do nothing": untouched}).get_xlabel()
        'SDR (dB)'
    """
    if measure not in MEASURES:
        raise SepcoreError(f"Unknown measure {measure!r}: choose from {', '.join(MEASURES)}.")
    if not isinstance(results, Mapping):
        results = {f"Stem {number}": [each] for number, each in enumerate(each_of("results", results), 1)}
    for stems in results.values():
        for each in each_of("Each method's results", stems):
            check_type("Each of results", each, Scores, "Scores, as `evaluate` gives")
    check_type("ax", ax, Axes | None, "matplotlib axes")
    ax = ax or pyplot.figure(figsize=(7, 1 + 0.4 * len(results)), layout="constrained").subplots()
    labels = []
    for row, (method, stems) in enumerate(results.items()):
        values = [value for each in stems if (value := getattr(each, measure)) is not None]
        if values:
            ax.barh(row, np.mean(values), 0.6, color="#56B4E9")
            ax.plot(values, [row] * len(values), "k.")
        labels.append(f"{method}: {np.mean(values):z.2f}" if values else f"{method}: undefined")
    ax.set_yticks(range(len(labels)), labels, parse_math=False)
    ax.set_ylim(len(labels) - 0.4, -0.6)
    ax.axvline(0, color="black", linewidth=0.6)
    ax.set_xlabel(measure.upper().replace("_", "-") + (" (dB)" if measure in _IN_DECIBELS else ""))
    return ax
