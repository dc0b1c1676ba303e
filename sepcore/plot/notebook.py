"""Players and pictures as HTML, which Jupyter shows."""

import base64
import html
import io
from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np
import soundfile
from matplotlib.figure import Figure
from numpy.typing import ArrayLike

from sepcore.audio import check_audio
from sepcore.errors import check_type
from sepcore.plot import pictures
from sepcore.plot.results import Separation

_SECONDS = 30  # the sound is stored in the notebook, which must stay small enough to open
_PEAK = 0.9


@dataclass(frozen=True)
class Players:
    """The audio players from `listen`, which Jupyter shows."""

    html: str = field(repr=False)

    def _repr_html_(self) -> str:
        return self.html


def listen(sounds: Mapping[str, ArrayLike], rate: int) -> Players:
    """Show a player in Jupyter for the first 30 s of each named sound, (samples,) or (channels, samples).

    All get one gain, so that their levels can be compared. It only ever turns them down, to prevent clipping.

    Examples:
        >>> players = sepcore.plot.listen({"mixture": mixed.mixture, "woman": mixed.references[0]}, rate)
    """
    check_type("sounds", sounds, Mapping, "a dict of names and sounds")
    return Players(_players(list(sounds.items()), rate))


def separation_html(result: Separation) -> str:
    """Render the first 30 s of a result as spectrograms and players."""
    shown = result.stems[..., : _SECONDS * result.rate]
    # Jupyter would show a figure of pyplot's a second time.
    figure = Figure((9, 1.8 * (len(result.names) + 1)), dpi=80, layout="constrained")
    for ax in pictures.stems_until(
        result, shown.shape[-1], list(figure.subplots(len(result.names) + 1, sharex=True))
    ):
        ax.label_outer()
    picture = io.BytesIO()
    figure.savefig(picture, format="png")

    caption = f"Model {result.settings.model}, filter {result.settings.filter}."
    if result.reads_true_sources:
        caption += " A ceiling, not a method: it reads the true sources."
    if shown.shape != result.stems.shape:
        caption += f" The first {_SECONDS} s of {result.stems.shape[-1] / result.rate:.0f} s."
    sounds = [("Mixture", shown.sum(axis=0)), *zip(result.names, shown, strict=True)]
    return (
        f"<p>{html.escape(caption)}</p>"
        f'<img alt="Spectrograms of the mixture and the stems" src="{_data_url("image/png", picture)}">'
        f"{_players(sounds, result.rate)}"
    )


def _players(sounds: list[tuple[str, ArrayLike]], rate: int) -> str:
    clips = [check_audio(sound, rate, repr(name))[:, : _SECONDS * rate] for name, sound in sounds]
    gain = _PEAK / max([_PEAK, *(np.abs(clip).max() for clip in clips)])
    rows = []
    for (name, _), clip in zip(sounds, clips, strict=True):
        file = io.BytesIO()
        soundfile.write(file, (gain * clip).T, rate, "PCM_16", format="WAV")
        player = f'<audio controls src="{_data_url("audio/wav", file)}"></audio>'
        rows.append(f"<tr><th>{html.escape(str(name))}</th><td>{player}</td></tr>")
    return f"<table>{''.join(rows)}</table>"


def _data_url(media_type: str, file: io.BytesIO) -> str:
    return f"data:{media_type};base64,{base64.b64encode(file.getvalue()).decode()}"
