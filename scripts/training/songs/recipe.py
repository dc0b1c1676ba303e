"""The recipe for the network that splits songs."""

from pathlib import Path

import torch
from torch import Tensor

from scripts.training.recipe import Recipe, batch_scale, compiled_on_gpu, mixed_precision
from scripts.training.songs import batches
from scripts.training.songs.batches import Batch
from scripts.training.songs.mixer import Mixer
from scripts.training.songs.network import Network
from sepcore.models.song.network import CELLS, PATH
from sepcore.models.song.stems import FOUR_STEMS

SHAPES = ((14, 56), (14, 56), (7, 128))  # (songs, frames) of successive batches
STEM_WEIGHTS = (0.55, 0.15, 0.15, 0.15)
FLOOR = 0.004  # of the mixture's energy: keeps easy and absent stems from taking over
SILENCE_FLOOR, SILENCE_WEIGHT = 1e-6, 0.1  # but a silent stem should end far below that
CUE_DROPOUT = 0.15  # so that it copes without a cue, and what each adds can be measured
LOUD_CELLS_EXPONENT = -0.25  # lets the quiet cells count too
VALIDATION_BATCHES = 24
VALIDATION_BACKINGS = {"band": 0.4, "album_backing": 0.15, "rock": 0.25, "instrumentals": 0.2}


class SongRecipe(Recipe):
    path = PATH
    inputs = {name: {0: "songs", 1: "frames"} for name in ("middle", "side")}
    outputs = {"shares": {0: "songs", 2: "frames"}}
    peak_rate = 8e-4
    uses_gpu = True

    def __init__(self) -> None:
        super().__init__()
        self.network = Network()

    def example_inputs(self, length: int) -> tuple[Tensor, ...]:
        return tuple(torch.rand(2, length // 8, length, CELLS) ** 4)

    def prepare(self, banks: Path, seed: int) -> None:
        mixer = Mixer(banks / "songs/validation", 0, backings=VALIDATION_BACKINGS)
        mixer.voices = {"singers": 1}  # the album's singer is heard in training
        self.held_out = [_held_out(mixer, singer=True) for _ in range(VALIDATION_BATCHES)]
        mixer.backings = {"soundtracks": 1}
        self.instrumentals = [_held_out(mixer, singer=False) for _ in range(VALIDATION_BATCHES // 3 + 1)]
        shapes = [(songs * batch_scale(), frames) for songs, frames in SHAPES]
        self.batches = batches.fresh(Mixer(banks / "songs/train", seed), shapes, seed)
        self.batch_loss = compiled_on_gpu(self._batch_loss)

    def loss(self, number: int) -> Tensor:
        return self.batch_loss(next(self.batches))

    def _batch_loss(self, batch: Batch) -> Tensor:
        with mixed_precision(batch.middle.device):
            shares = self.network(
                batch.middle,
                batch.side,
                torch.rand(2, len(batch.middle), device=batch.middle.device) > CUE_DROPOUT,
            )
        weights = (batch.middle / batch.middle.mean(dim=(1, 2), keepdim=True) + 0.01) ** LOUD_CELLS_EXPONENT
        error, energy = batches.errors(shares, batch, weights)
        error = error / (energy.sum(dim=1, keepdim=True) + 1e-6)
        decibels = 10 * torch.log10(error + FLOOR)
        decibels += SILENCE_WEIGHT * (energy == 0) * 10 * torch.log10(error + SILENCE_FLOOR)
        return (decibels * _known_stems(batch) * error.new_tensor(STEM_WEIGHTS)).sum(dim=1).mean()

    def validate(self) -> dict[str, float]:
        """Return each stem's mean SNR where it is known and sounds, and the vocals' level with no singer."""
        error, energy = self._errors(self.held_out)
        share = energy / energy.sum(dim=1, keepdim=True)
        counts = (share > 0.02) & (share < 0.9) & torch.cat(list(map(_known_stems, self.held_out)))
        snr = torch.where(counts, 10 * torch.log10(energy / error), torch.nan).nanmean(dim=0)
        error, energy = self._errors(self.instrumentals)
        leak = 10 * torch.log10((error[:, 0] / energy.sum(dim=1)).mean())
        return dict(zip(FOUR_STEMS, snr.tolist(), strict=True)) | {"no singer": float(leak)}

    def _errors(self, held_out: list[Batch]) -> tuple[Tensor, Tensor]:
        results = []
        for batch in held_out:
            with mixed_precision(batch.middle.device):
                shares = self.network(batch.middle, batch.side)
            results.append(batches.errors(shares, batch, torch.ones_like(batch.middle)))
        error, energy = map(torch.cat, zip(*results, strict=True))
        return error, energy


def _held_out(mixer: Mixer, *, singer: bool) -> Batch:
    return batches.analyse(mixer.draw(6, batches.samples_for(128), singer=singer))


def _known_stems(batch: Batch) -> Tensor:
    """Only the vocals are known in a song whose backing came as one track."""
    return batch.labelled[:, None] | (torch.arange(len(FOUR_STEMS), device=batch.labelled.device) == 0)
