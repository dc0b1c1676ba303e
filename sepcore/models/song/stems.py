"""The sets of stems that a song can be split into."""

from collections.abc import Sequence

import numpy as np

from sepcore.sources.source import Source

TWO_STEMS = ("vocals", "backing")
FOUR_STEMS = ("vocals", "drums", "bass", "other")


def check_song_sources(sources: Sequence[Source]) -> str | None:
    """Say why these sources are not a whole song, with each instrument in exactly one; None if they are."""
    names = [source.name for source in sources]
    if foreign := [source.name for source in sources if not source.is_song_stem]:
        problem = f"{foreign[0]!r} is not a stem of a song"
    elif repeated := [name for name in names if names.count(name) > 1]:
        problem = f"{repeated[0]!r} is named twice"
    elif set(names) in ({*TWO_STEMS}, {*FOUR_STEMS}):
        return None
    elif "backing" in names and (inside := [name for name in names if name not in TWO_STEMS]):
        problem = f"The backing already holds {inside[0]!r}"
    else:
        problem = f"With only {' and '.join(names) or 'these'}, part of the song would have no stem"
    return f"{problem}. Name vocals and backing, or all of vocals, drums, bass and other."


def group_stems(four: np.ndarray, sources: Sequence[Source]) -> np.ndarray:
    """Sum masks, spectra or signals of shape (FOUR_STEMS, ...) into the named sources, as (sources, ...)."""
    parts = dict(zip(FOUR_STEMS, four, strict=True))
    return np.stack([parts[each.name] if each.name in parts else four[1:].sum(axis=0) for each in sources])
