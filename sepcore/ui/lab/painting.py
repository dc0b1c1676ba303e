"""Painting overrules the model: all of a painted region's power goes to one source."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from PIL import Image, ImageDraw

from sepcore.pipeline import Job
from sepcore.pipeline.stages import Analysis
from sepcore.ui.lab.pictures import ROWS, Grid
from sepcore.ui.state.checking import Checked
from sepcore.ui.state.holdings import Stroke

_COLUMNS = 1000
_LEFT_TO_OTHERS = np.float32(1e-6)  # not zero, which the phase filters would have to floor


def grid_of(analysis: Analysis) -> Grid:
    return Grid(analysis.transform, analysis.rate, analysis.mixture.shape[-1])


class Region(Checked):
    """A region is a stroke on one block: for the stem at this index, in fractions of the block's picture."""

    source: int
    radius: tuple[float, float]
    points: tuple[tuple[float, float], ...]


def regions_of(
    strokes: Sequence[Stroke], stem_ids: Sequence[str], start: float, seconds: float
) -> list[Region]:
    """Return the parts of the strokes that touch a block. A stroke on a stem that it lacks is left out."""
    regions = []
    for stroke in strokes:
        wide, tall = stroke.radius[0] / seconds, stroke.radius[1]
        points = [((time - start) / seconds, y) for time, y in stroke.points]
        if stroke.stem in stem_ids and (near := tuple(each for each in points if -wide < each[0] < 1 + wide)):
            regions.append(Region(source=stem_ids.index(stroke.stem), radius=(wide, tall), points=near))
    return regions


def paint(analysis: Analysis, regions: Sequence[Region]) -> Analysis:
    """Return the analysis with these regions applied. Later ones cover earlier ones."""
    if not regions:
        return analysis
    powers, grid = analysis.estimate.powers, grid_of(analysis)
    width = max(_COLUMNS, len(grid.frame_x))
    canvas = Image.new("L", (width, ROWS))
    pen = ImageDraw.Draw(canvas)
    for region in regions:
        wide, tall = region.radius
        for x, y in region.points:
            box = (x - wide) * width, (y - tall) * ROWS, (x + wide) * width, (y + tall) * ROWS
            pen.ellipse(box, fill=region.source + 1)
    columns = (grid.frame_x * width).astype(int).clip(0, width - 1)
    rows = (grid.y_of(grid.bin_hz) * ROWS).astype(int).clip(0, ROWS - 1)
    owners = np.asarray(canvas).T[np.ix_(columns, rows)]
    total = powers.sum(axis=0)
    painted = np.where(owners > 0, total * _LEFT_TO_OTHERS, powers)
    for source, source_powers in enumerate(painted):
        np.copyto(source_powers, total, where=owners == source + 1)
    return analysis.with_powers(painted)


@dataclass(frozen=True, eq=False)
class PaintedJob(Job):
    """This job applies a recording's strokes to each block that it separates."""

    strokes: Sequence[Stroke]
    stem_ids: Sequence[str]

    def analyse(self, audio: np.ndarray, start: float = 0, **options: Any) -> Analysis:
        regions = regions_of(self.strokes, self.stem_ids, start, audio.shape[-1] / self.rate)
        return paint(super().analyse(audio, start, **options), regions)
