"""Train the network that hears whether anyone speaks, and describes whose voice it is.

    python -m scripts.neural.voiceprints RUN_FOLDER --minutes 20

It learns to name the training speakers from the mean of its outputs over spans of several lengths. Several
speakers follow one another through one room, channel and noise, so that only the voice tells them apart.
"""

import math
from collections import Counter

import librosa
import torch
from torch import Tensor, nn
from torch.nn import functional

from scripts.neural import loop
from scripts.neural.bank import STRANGERS, Bank, load_bank
from scripts.neural.network import CELLS, FINE_BINS, POOL, pool
from sepcore.stft import MODEL_FFT, MODEL_RATE

BANDS, LOWEST_HZ, HIGHEST_HZ = 112, 50, 7600
WIDTH, HIDDEN, LAYERS, WIDEST, PRINT = 160, 256, 5, 512, 96
# In steps of 32 ms.
CROP, SPANS = 48, (48, 16)
ROWS, CROPS_A_ROW = 40, 4
MARGIN, SHARPNESS = 0.2, 24.0
PEAK_RATE = 3e-3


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


class Voiceprints(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.register_buffer("mel", mel_weights(), persistent=False)
        self.encode = nn.Linear(2 * BANDS, WIDTH)
        self.layers = nn.Sequential(*(Layer() for _ in range(LAYERS)), nn.LayerNorm(WIDTH))
        self.describe = nn.Sequential(nn.Linear(WIDTH, WIDEST), nn.ReLU(), nn.Linear(WIDEST, PRINT))
        self.speech = nn.Linear(WIDTH, 1)

    def from_bands(self, bands: Tensor) -> tuple[Tensor, Tensor]:
        """Prints (batch, steps, PRINT) and the log odds of speech, from power (batch, steps, BANDS)."""
        relative = bands / (bands.mean(dim=(1, 2), keepdim=True) + 1e-20)
        level = torch.log(relative + 1e-5)
        # The spectrum's shape, which no gain changes, beside its loud parts.
        seen = torch.cat(
            [(level - level.mean(dim=2, keepdim=True)) / 2, torch.exp(0.2 * level) * 2 - 1], dim=2
        )
        hidden = self.layers(self.encode(seen))
        return self.describe(hidden).float(), self.speech(hidden)[..., 0].float()

    def forward(self, power: Tensor) -> tuple[Tensor, Tensor]:
        prints, odds = self.from_bands(pool(power) @ self.mel)
        return prints, odds.sigmoid()


class Crops:
    """Every second frame of a bank, as mel magnitudes, from which spans are cut at random."""

    def __init__(self, bank: Bank) -> None:
        mel, pieces = mel_weights(), []
        for rows in bank.frames[::2].split(8192):
            real, imaginary, coarse = (
                rows.float().square().split([FINE_BINS, FINE_BINS, CELLS - FINE_BINS], 1)
            )
            pieces.append((torch.cat([real + imaginary, coarse], dim=1) @ mel).sqrt().half())
        self.magnitudes = torch.cat(pieces)
        self.spans = torch.tensor([(clip.start // 2 + 1, clip.length // 2 - 1) for clip in bank.clips])
        voices = [
            (clip.name, clip.speed) if clip.kind in (*STRANGERS, "words") else None for clip in bank.clips
        ]
        clips_of = Counter(voices)
        numbers = {voice: number for number, voice in enumerate(filter(None, clips_of))}
        self.count = len(numbers)
        self.labels = torch.tensor([numbers.get(voice, -1) for voice in voices])
        # A speaker is drawn by the square root of their audio, so that the briefest are not learnt by heart.
        sizes = torch.tensor([clips_of[voice] for voice in voices])
        self.voice_odds = (self.labels >= 0) * self.spans[:, 1] ** 0.8 / sizes**0.4
        self.noise_odds = torch.tensor([clip.kind in ("noise", "music") for clip in bank.clips]).float()

    def cut(self, clips: Tensor, steps: int) -> Tensor:
        start, length = self.spans[clips].T[..., None]
        index = start + ((torch.rand(start.shape) * length).long() + torch.arange(steps)) % length
        return self.magnitudes[index].float().square()

    def batch(self) -> tuple[Tensor, Tensor, Tensor]:
        """Power (ROWS, steps, BANDS), whether each step is speech, and each crop's speaker or −1."""
        clips = torch.multinomial(self.voice_odds, ROWS * CROPS_A_ROW, replacement=True)
        voices = self.cut(clips, CROP)
        voices /= voices.mean(dim=(1, 2), keepdim=True) + 0.3  # a pause stays quiet
        spoken = _chance(0.93, len(clips)) * _chance(0.96, ROWS).repeat_interleave(CROPS_A_ROW, 0)
        loud = (voices * spoken).mean(dim=2).view(ROWS, 1, -1) > 0.01
        speech = functional.max_pool1d(loud.float(), 5, 1, 2)[:, 0]
        voices *= spoken * _power(_uniform(-6, 6, len(clips)) + 1.5 * _colour(len(clips)))
        talk = voices.view(ROWS, -1, BANDS)
        talk = talk + _echoes(talk) * _power(
            _uniform(-14, 2, ROWS) + 2 * torch.randn(ROWS, 1, BANDS)
        ) * _chance(0.4, ROWS)

        noise = self.cut(torch.multinomial(self.noise_odds, ROWS, replacement=True), talk.shape[1])
        noise *= _power(_uniform(-45, -5, ROWS) + 3 * _colour(ROWS)) / (
            noise.mean(dim=(1, 2), keepdim=True) + 1e-3
        )
        heard = (talk + noise * _chance(0.8, ROWS)) * _power(2.5 * _colour(ROWS)) * _band_limits()
        return (
            heard + _power(_uniform(-70, -35, ROWS)),
            speech,
            torch.where(spoken[:, 0, 0] > 0, self.labels[clips], -1),
        )


_HERTZ = torch.from_numpy(
    librosa.mel_frequencies(BANDS + 2, fmin=LOWEST_HZ, fmax=HIGHEST_HZ, htk=True)[1:-1]
).float()
_ORDERS = torch.arange(1, 13)[:, None]
_RIPPLES = torch.cos(torch.pi * _ORDERS * torch.linspace(0, 1, BANDS)) / _ORDERS**0.8


def _uniform(low: float, high: float, count: int) -> Tensor:
    return low + (high - low) * torch.rand(count, 1, 1)


def _chance(probability: float, count: int) -> Tensor:
    return (_uniform(0, 1, count) < probability).float()


def _power(decibels: Tensor) -> Tensor:
    return 10 ** (decibels / 10)


def _colour(count: int) -> Tensor:
    return torch.randn(count, 1, len(_RIPPLES)) @ _RIPPLES


def _echoes(talk: Tensor) -> Tensor:
    """A room's decaying tail, of the same power as the talk."""
    delay = torch.arange(talk.shape[1])[:, None] - torch.arange(talk.shape[1])
    kept = _power(-60 * 0.032 / _uniform(0.2, 0.9, len(talk)))
    tail = torch.where((delay > 0) & (delay < 24), (1 - kept) * kept ** (delay - 1).clamp(0, 24), 0)
    return (tail @ talk) * (0.2 + 1.6 * torch.rand(talk.shape))


def _band_limits() -> Tensor:
    telephone = _chance(0.15, ROWS) > 0
    top = torch.where(telephone, _uniform(3300, 4000, ROWS), _uniform(5000, 16000, ROWS))
    bottom = _uniform(20, 330, ROWS) * torch.where(telephone, 1, _chance(0.15, ROWS))
    return torch.sigmoid((top - _HERTZ) / 30) / (1 + (bottom / _HERTZ) ** 6)


def equal_error_rate(
    network: Voiceprints, crops: Crops, clips: Tensor, kinds: Tensor, bands: Tensor
) -> float:
    """Between single crops of speakers of one sex, or of children."""
    prints = functional.normalize(network.from_bands(bands)[0].mean(dim=1), dim=1)
    likeness, labels = prints @ prints.T, crops.labels[clips]
    tried = (kinds[:, None] == kinds).triu(1)
    same = (labels[:, None] == labels)[tried][likeness[tried].argsort()].float()
    return float(
        torch.maximum(same.cumsum(0) / same.sum(), 1 - (1 - same).cumsum(0) / (1 - same).sum()).min()
    )


def main() -> None:
    arguments = loop.parser_for(__doc__).parse_args()
    torch.manual_seed(0)
    bank = load_bank(arguments.run, "validation")
    crops, held_out = Crops(load_bank(arguments.run, "train")), Crops(bank)
    clips = torch.multinomial(held_out.voice_odds**0.3, 600, replacement=True)
    kinds = torch.tensor([STRANGERS.index(bank.clips[clip].kind) for clip in clips])
    bands = held_out.cut(clips, CROP)
    network = Voiceprints()
    network.speakers = nn.Parameter(0.1 * torch.randn(crops.count, PRINT))

    def loss_at(step: int) -> Tensor:
        heard, speech, labels = crops.batch()
        with torch.autocast("cpu", torch.bfloat16):
            prints, odds = network.from_bands(heard)
        loss = 2 * functional.binary_cross_entropy_with_logits(odds, speech)
        centres = functional.normalize(network.speakers, dim=1)
        for span in SPANS:
            means = functional.normalize(prints.view(-1, span, PRINT).mean(dim=1), dim=1)
            own = labels.repeat_interleave(CROP // span).masked_fill(
                speech.view(-1, span).mean(dim=1) < 0.3, -1
            )
            margin = MARGIN * math.sqrt(span / CROP) * min(1, step / 500)
            cosines = (means @ centres.T).scatter_add(
                1, own.clamp(min=0)[:, None], torch.full((len(own), 1), -margin)
            )
            loss = loss + functional.cross_entropy(SHARPNESS * cosines, own, ignore_index=-1) / len(SPANS)
        return loss

    def validate() -> str:
        return f"equal error rate on 1.5 s {equal_error_rate(network, held_out, clips, kinds, bands):.1%}"

    loop.fit(network, loss_at, validate, arguments.run / "voiceprints.pt", arguments, peak_rate=PEAK_RATE)


if __name__ == "__main__":
    main()
