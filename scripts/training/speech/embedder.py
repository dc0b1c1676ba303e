"""The network that detects speech, and gives each step of 64 ms a speaker embedding.

It is a small residual network over time and mel bands.
"""

import librosa
import torch
from torch import Tensor, nn

from scripts.training.speech.network import FINE_BINS, POOL, GridConv, TrunkLayer, pool
from sepcore.stft import MODEL_FFT, MODEL_RATE

BANDS, LOWEST_HZ, HIGHEST_HZ = 112, 50, 7600
STRIDE = 2  # frames that are read for each that is answered
FIRST_WIDTH = 32
STAGES = ((32, 1), (64, 2), (96, 1))  # each halves the bands, and has this width and this many blocks
WIDTH, HIDDEN, WIDEST, EMBEDDING = 160, 256, 512, 128


def mel_weights() -> Tensor:
    """(CELLS, BANDS)."""
    by_bin = librosa.filters.mel(
        sr=MODEL_RATE, n_fft=MODEL_FFT, n_mels=BANDS, fmin=LOWEST_HZ, fmax=HIGHEST_HZ, htk=True, norm=None
    )
    weights = pool(torch.from_numpy(by_bin[None, :, :-1]))[0].T
    weights[FINE_BINS:] /= POOL
    return weights.contiguous()


class Block(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.first, self.second = GridConv(widths=(width, width)), GridConv(widths=(width, width))
        with torch.no_grad():
            self.second.weight *= 0.3  # starts near the identity

    def forward(self, grid: Tensor) -> Tensor:
        return (grid + self.second(self.first(grid).relu())).relu()


class Embedder(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.register_buffer("mel", mel_weights(), persistent=False)
        self.first = GridConv(widths=(2, FIRST_WIDTH), size=4, stride=(STRIDE, 2))
        self.band_codes = nn.Parameter(torch.zeros(BANDS // 2 * FIRST_WIDTH))
        self.stages, width = nn.Sequential(nn.ReLU()), FIRST_WIDTH
        for wider, blocks in STAGES:
            self.stages.extend([GridConv(widths=(width, wider), stride=(1, 2)), nn.ReLU()])
            self.stages.extend(Block(wider) for _ in range(blocks))
            width = wider
        self.encode = nn.Linear(width * BANDS // 2 ** (1 + len(STAGES)), WIDTH)
        self.layer, self.norm = TrunkLayer(WIDTH, HIDDEN, reach=2), nn.LayerNorm(WIDTH)
        self.describe = nn.Sequential(nn.Linear(WIDTH, WIDEST), nn.ReLU(), nn.Linear(WIDEST, EMBEDDING))
        self.speech = nn.Linear(WIDTH, 1)
        with torch.no_grad():
            for conv in (each for each in self.modules() if isinstance(each, GridConv)):
                conv.weight *= 2  # or the signal fades, as no norm follows

    def from_bands(self, bands: Tensor) -> tuple[Tensor, Tensor]:
        """Return each step's embedding and logit of speech, from mel power (batch, STRIDE × steps, BANDS)."""
        relative = bands / (bands.mean(dim=(1, 2), keepdim=True) + 1e-20)
        level = torch.log(relative + 1e-5)
        # The spectrum's shape, which no gain changes, beside its loud parts.
        features = [(level - level.mean(dim=2, keepdim=True)) / 2, torch.exp(0.2 * level) * 2 - 1]
        grid = self.first(torch.stack(features, dim=3))
        grid = self.stages(grid + self.band_codes.view(-1, FIRST_WIDTH).to(grid.dtype))
        hidden = self.norm(self.layer(self.encode(grid.flatten(2))))
        return self.describe(hidden).float(), self.speech(hidden)[..., 0].float()

    def forward(self, power: Tensor) -> tuple[Tensor, Tensor]:
        embeddings, logits = self.from_bands(pool(power) @ self.mel)
        return embeddings, logits.sigmoid()
