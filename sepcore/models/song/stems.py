"""The sets of stems that a song can be split into."""

from collections.abc import Sequence

import numpy as np

from sepcore.sources.source import Source

TWO_STEMS = ("vocals", "backing")
FOUR_STEMS = ("vocals", "drums", "bass", "other")


def objection(sources: Sequence[Source]) -> str | None:
    """Stems add up to the song, so each instrument must be in exactly one."""
    names = [source.name for source in sources]
    if strays := [source.name for source in sources if not source.of_song]:
        fault = f"{strays[0]!r} is not a stem of a song"
    elif repeated := [name for name in names if names.count(name) > 1]:
        fault = f"{repeated[0]!r} is named twice"
    elif set(names) in ({*TWO_STEMS}, {*FOUR_STEMS}):
        return None
    elif "backing" in names and (inside := [name for name in names if name not in TWO_STEMS]):
        fault = f"The backing already holds {inside[0]!r}"
    else:
        fault = f"With only {' and '.join(names) or 'these'}, part of the song would have no stem"
    return f"{fault}. Name vocals and backing, or all of vocals, drums, bass and other."


def grouped(four: np.ndarray, sources: Sequence[Source]) -> np.ndarray:
    """From (FOUR_STEMS, ...) to (sources, ...), for whatever adds up: shares, spectra or signals."""
    parts = dict(zip(FOUR_STEMS, four, strict=True))
    return np.stack([parts[each.name] if each.name in parts else four[1:].sum(axis=0) for each in sources])
