"""The network that detects speech, and gives each step of 32 ms a speaker embedding."""

import librosa
import torch
from torch import Tensor, nn

from scripts.training.speech.network import FINE_BINS, POOL, pool
from sepcore.stft import MODEL_FFT, MODEL_RATE

BANDS, LOWEST_HZ, HIGHEST_HZ = 112, 50, 7600
WIDTH, HIDDEN, LAYERS, WIDEST, EMBEDDING = 160, 256, 5, 512, 96


def mel_weights() -> Tensor:
    """(CELLS, BANDS)."""
    by_bin = librosa.filters.mel(
        sr=MODEL_RATE, n_fft=MODEL_FFT, n_mels=BANDS, fmin=LOWEST_HZ, fmax=HIGHEST_HZ, htk=True, norm=None
    )
    weights = pool(torch.from_numpy(by_bin[None, :, :-1]))[0].T
    weights[FINE_BINS:] /= POOL
    return weights.contiguous()


class Layer(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.conv = nn.Conv2d(WIDTH, WIDTH, (1, 5), padding=(0, 2), groups=WIDTH)
        with torch.no_grad():
            self.conv.weight.mul_(0.5)[..., 2] += 1  # starts near the identity
        self.norm = nn.LayerNorm(WIDTH)
        self.gate, self.value = nn.Linear(WIDTH, HIDDEN), nn.Linear(WIDTH, HIDDEN, bias=False)
        self.out = nn.Linear(HIDDEN, WIDTH, bias=False)

    def forward(self, x: Tensor) -> Tensor:
        local = self.norm(self.conv(x[:, None].permute(0, 3, 1, 2)).permute(0, 2, 3, 1).reshape(x.shape))
        return x + self.out(self.gate(local).relu() * self.value(local))


class Embedder(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.register_buffer("mel", mel_weights(), persistent=False)
        self.encode = nn.Linear(2 * BANDS, WIDTH)
        self.layers = nn.Sequential(*(Layer() for _ in range(LAYERS)), nn.LayerNorm(WIDTH))
        self.describe = nn.Sequential(nn.Linear(WIDTH, WIDEST), nn.ReLU(), nn.Linear(WIDEST, EMBEDDING))
        self.speech = nn.Linear(WIDTH, 1)

    def from_bands(self, bands: Tensor) -> tuple[Tensor, Tensor]:
        """Return each step's embedding and logit of speech, from mel power (batch, steps, BANDS)."""
        relative = bands / (bands.mean(dim=(1, 2), keepdim=True) + 1e-20)
        level = torch.log(relative + 1e-5)
        # The spectrum's shape, which no gain changes, beside its loud parts.
        features = torch.cat(
            [(level - level.mean(dim=2, keepdim=True)) / 2, torch.exp(0.2 * level) * 2 - 1], dim=2
        )
        hidden = self.layers(self.encode(features))
        return self.describe(hidden).float(), self.speech(hidden)[..., 0].float()

    def forward(self, power: Tensor) -> tuple[Tensor, Tensor]:
        embeddings, logits = self.from_bands(pool(power) @ self.mel)
        return embeddings, logits.sigmoid()
