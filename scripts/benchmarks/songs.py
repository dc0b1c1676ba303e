"""The models that need no training, on real songs, between the untouched mixture and the true powers."""

from pathlib import Path

import numpy as np

from scripts.benchmarks.common import best_time, table
from sepcore.audio import read_audio
from sepcore.metrics import evaluate
from sepcore.models import get_model
from sepcore.pipeline import separate

# The tracks that each of a model's stems should hold.
GROUPS = {
    "hpss": (("bass", "other", "vocals"), ("drums",)),
    "repet": (("vocals",), ("bass", "drums", "other")),
}


def main(corpora: Path) -> None:
    songs = sorted(folder for folder in (corpora / "dsd100").iterdir() if folder.is_dir())
    rows = []
    for model, groups in GROUPS.items():
        sdr, speed = map(np.array, zip(*(_measure(song, model, groups) for song in songs), strict=True))
        for stem, name in enumerate(get_model(model).stem_names):
            floor, found, phased, ceiling = sdr[..., stem].T
            gains = found - floor
            spread = f"{gains.mean():+.2f} ({gains.min():+.1f} to {gains.max():+.1f})"
            means = (floor.mean(), found.mean(), spread, phased.mean(), ceiling.mean())
            rows.append([model, name, *means, f"{speed.mean():.0f}×"])
    print(f"Mean SDR in dB over {len(songs)} songs; speed in times real time, with the continuous mask.\n")
    header = [
        "Model",
        "Stem",
        "Untouched",
        "Continuous mask",
        "Gain (range)",
        "Anisotropic",
        "True powers",
        "Speed",
    ]
    table(header, rows)


def _measure(
    song: Path, model: str, groups: tuple[tuple[str, ...], ...]
) -> tuple[list[list[float | None]], float]:
    tracks = {name: read_audio(song / f"{name}.flac") for group in groups for name in group}
    rate = tracks["drums"][1]
    references = np.stack([sum(tracks[name][0] for name in group) for group in groups])
    mixture = references.sum(axis=0)
    attempts = (
        [mixture] * len(groups),
        separate(mixture, rate, model=model).stems,
        separate(mixture, rate, model=model, filter="anisotropic").stems,
        separate(mixture, rate, model="oracle", references=references).stems,
    )
    seconds = best_time(lambda: separate(mixture, rate, model=model), 2)
    sdr = [[scores.sdr for scores in evaluate(references, stems)] for stems in attempts]
    return sdr, mixture.shape[1] / rate / seconds
