"""An export's spectrograms are drawn with matplotlib."""

import threading
import warnings
from pathlib import Path

import numpy as np

from sepcore.ui.lab import captions, pictures
from sepcore.ui.lab.display import Display
from sepcore.ui.lab.run import Run

_drawing = threading.Lock()  # matplotlib is not thread-safe


def save_figure(run: Run, view: str, path: Path) -> None:
    """Draw the mixture above each stem's "estimate" or "mask"."""
    from matplotlib.figure import Figure

    display = Display.of_result(run)
    names, mixture = captions.stem_titles(run), display.pooled_mixture
    left, right = run.mixture.start + np.array(display.grid.span) * run.mixture.seconds
    labels, heights = zip(*display.grid.frequency_marks(), strict=True)
    path.parent.mkdir(exist_ok=True)
    with _drawing, warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")  # a name may be in any script
        figure = Figure(figsize=(9, 2.4 + 1.7 * len(names)), layout="constrained")
        ceiling = " (a ceiling: it reads the true sources)" if run.analysis.true_powers else ""
        figure.suptitle(captions.method_title(run) + ceiling, wrap=True)
        for source, axes in enumerate(figure.subplots(len(names) + 1, sharex=True), -1):
            pooled = mixture if source < 0 else display.pooled(view, source)
            if view == "mask" and source >= 0:
                values, colours, scale, unit = pictures.share(pooled, mixture), "viridis", (0, 1), "Share"
            else:
                values, colours = pictures.decibels(pooled, display.peak), "magma"
                scale, unit = (-pictures.RANGE_DB, 0), "dB"
            extent = left, right, 0, 1
            image = axes.imshow(values.T, colours, clim=scale, origin="lower", aspect="auto", extent=extent)
            figure.colorbar(image, label=unit, pad=0.01)
            axes.set_title("Mixture" if source < 0 else names[source], loc="left", parse_math=False)
            axes.set_yticks(heights, labels)
            axes.set_ylabel("kHz")
        axes.set_xlabel("Time (s)")
        figure.savefig(path, dpi=130)
