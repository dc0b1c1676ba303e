"""Painting overrules the model: all of a painted region's power goes to one source."""

from collections.abc import Sequence

import numpy as np
from PIL import Image, ImageDraw

from sepcore.pipeline.stages import Analysis
from sepcore.ui.lab.pictures import ROWS, Grid
from sepcore.ui.state.holdings import Stroke

_COLUMNS = 1000
_LEFT_TO_OTHERS = np.float32(1e-6)  # not zero, which the phase filters would have to floor


def grid_of(analysis: Analysis) -> Grid:
    return Grid(analysis.transform, analysis.rate, analysis.mixture.shape[-1])


def paint(analysis: Analysis, strokes: Sequence[Stroke]) -> Analysis:
    """Return the analysis with these strokes applied. Later strokes cover earlier ones."""
    powers = analysis.estimate.powers
    strokes = [stroke for stroke in strokes if stroke.source < len(powers)]
    if not strokes:
        return analysis
    canvas = Image.new("L", (_COLUMNS, ROWS))
    pen = ImageDraw.Draw(canvas)
    for stroke in strokes:
        wide, tall = stroke.radius
        for x, y in stroke.points:
            box = (x - wide) * _COLUMNS, (y - tall) * ROWS, (x + wide) * _COLUMNS, (y + tall) * ROWS
            pen.ellipse(box, fill=stroke.source + 1)
    grid = grid_of(analysis)
    columns = (grid.frame_x * _COLUMNS).astype(int).clip(0, _COLUMNS - 1)
    rows = (grid.y_of(grid.bin_hz) * ROWS).astype(int).clip(0, ROWS - 1)
    owners = np.asarray(canvas).T[np.ix_(columns, rows)]
    total = powers.sum(axis=0)
    painted = np.where(owners > 0, total * _LEFT_TO_OTHERS, powers)
    for source, source_powers in enumerate(painted):
        np.copyto(source_powers, total, where=owners == source + 1)
    return analysis.with_powers(painted)
