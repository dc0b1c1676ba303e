"""The recipe for the network that splits songs."""

from pathlib import Path

import torch
from torch import Tensor

from scripts.training.recipe import Recipe, mixed_precision
from scripts.training.songs import batches
from scripts.training.songs.batches import Batch
from scripts.training.songs.mixer import Mixer
from scripts.training.songs.network import Network
from sepcore.models.song.network import CELLS, PATH
from sepcore.models.song.stems import FOUR_STEMS

SHAPES = ((14, 56), (14, 56), (7, 128))  # (songs, frames) of successive steps
STEM_WEIGHTS = torch.tensor([0.55, 0.15, 0.15, 0.15])
FLOOR = 0.004  # of the mixture's energy: keeps easy and absent stems from taking over
CUE_DROPOUT = 0.15  # so that it copes without a cue, and what each adds can be measured
LOUD_CELLS_EXPONENT = -0.25  # lets the quiet cells count too
VALIDATION_BATCHES = 24
VALIDATION_BACKINGS = {"band": 0.4, "album_backing": 0.15, "rock": 0.25, "instrumentals": 0.2}


class SongRecipe(Recipe):
    path = PATH
    inputs = {name: {0: "songs", 1: "frames"} for name in ("middle", "side")}
    outputs = {"shares": {0: "songs", 2: "frames"}}
    peak_rate = 8e-4

    def __init__(self) -> None:
        super().__init__()
        self.network = Network()

    def example_inputs(self, length: int) -> tuple[Tensor, ...]:
        return tuple(torch.rand(2, length // 8, length, CELLS) ** 4)

    def prepare(self, banks: Path, seed: int) -> None:
        mixer = Mixer(banks / "songs/validation", 0, backings=VALIDATION_BACKINGS)
        mixer.voices = {"singers": 1}  # the album's singer is heard in training
        self.held_out = [
            batches.analyse([mixer.draw(batches.samples_for(128), singer=True) for _ in range(6)])
            for _ in range(VALIDATION_BATCHES)
        ]
        self.mixer = Mixer(banks / "songs/train", seed)

    def loss(self, step: int) -> Tensor:
        batch = batches.draw(self.mixer, *SHAPES[step % len(SHAPES)])
        with mixed_precision():
            shares = self.network(batch.middle, batch.side, torch.rand(2, len(batch.middle)) > CUE_DROPOUT)
        weights = (batch.middle / batch.middle.mean(dim=(1, 2), keepdim=True) + 0.01) ** LOUD_CELLS_EXPONENT
        error, energy = batches.errors(shares, batch, weights)
        decibels = 10 * torch.log10(error / (energy.sum(dim=1, keepdim=True) + 1e-6) + FLOOR)
        return (decibels * _known_stems(batch) * STEM_WEIGHTS).sum(dim=1).mean()

    def validate(self) -> dict[str, float]:
        """Return each stem's mean SNR in dB, over the songs in which it is known and sounds."""
        scores = []
        for batch in self.held_out:
            with mixed_precision():
                shares = self.network(batch.middle, batch.side)
            error, energy = batches.errors(shares, batch, torch.ones_like(batch.middle))
            share = energy / energy.sum(dim=1, keepdim=True)
            counts = (share > 0.02) & (share < 0.9) & _known_stems(batch)
            scores.append(torch.where(counts, 10 * torch.log10(energy / error), torch.nan))
        return dict(zip(FOUR_STEMS, torch.cat(scores).nanmean(dim=0).tolist(), strict=True))


def _known_stems(batch: Batch) -> Tensor:
    """Only the vocals are known in a song whose backing came as one track."""
    return batch.labelled[:, None] | (torch.arange(len(FOUR_STEMS)) == 0)
