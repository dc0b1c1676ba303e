"""The recipe for the network that gives masks a phase. It learns on the masks of the shipped networks."""

import itertools
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn

from scripts.training.bank import Bank
from scripts.training.recipe import Recipe, mixed_precision
from scripts.training.songs.effects import RATE
from scripts.training.songs.mixer import Mixer as SongMixer
from scripts.training.speech.mixer import Mixer
from scripts.training.speech.tasks import ANYONE, BACKGROUND, draw_casts
from sepcore.models.song.network import predict_stem_masks, song_transform
from sepcore.networks.phase import FEATURES, PhaseNetwork, low_bins
from sepcore.networks.speech import BINS, FOLDER, ROLES, predict_masks
from sepcore.stft import MODEL_RATE, model_transform, power

WIDTH, LAYERS = 128, 3
FRAMES, SONG_SECONDS, CASTS = 184, 6, 20_000
TASKS = {(ANYONE, ANYONE): 0.56, (ANYONE, BACKGROUND): 0.44}
BACKINGS = {"band": 0.6, "rock": 0.25, "instrumentals": 0.15}
BINS_AN_EXAMPLE = 1500
POOL, VALIDATION_EXAMPLES = 600, 100  # a batch is drawn from the latest POOL examples, and each step adds one
BATCH = 2048  # more would draw each bin several times, and the network would learn it by heart
LARGEST_ERROR = 4.0  # in the network's unit; more is a mask's blunder, which no phase can mend


class Gated(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.gate, self.value, self.out = (nn.Linear(WIDTH, WIDTH) for _ in range(3))

    def forward(self, x: Tensor) -> Tensor:
        return x + self.out(self.gate(x).relu() * self.value(x))


class Phase(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.layers = nn.Sequential(
            nn.Linear(FEATURES, WIDTH), *(Gated() for _ in range(LAYERS)), nn.Linear(WIDTH, 3)
        )

    def forward(self, patches: Tensor) -> tuple[Tensor, Tensor]:
        """The real and imaginary change to the masked value, and the variance that is left."""
        answer = LARGEST_ERROR * torch.tanh(self.layers(patches).float() / LARGEST_ERROR)
        return answer[:, :2], answer[:, 2].exp()


Example = tuple[np.ndarray, np.ndarray, np.ndarray, float]  # mixture, mask, true source, hertz a bin


def speech_examples(folder: Path, seed: int) -> Iterator[Example]:
    bank, transform = Bank(folder), model_transform(MODEL_RATE, window="hann")
    mixer = Mixer(bank, draw_casts(bank, TASKS, CASTS, seed=seed), 1, FRAMES, seed=seed)
    while True:
        (audio,), (row,) = mixer.sounds(varied=True)
        asked = mixer.casts.roles[row]
        roles = [ROLES[role] for role in asked[asked > 0]]
        sources = transform.forward(audio[asked > 0].numpy())[..., :BINS]
        mixture = sources.sum(axis=0)
        mask = predict_masks(power(mixture), roles, sharpen=False)[0]  # or it would learn to undo that
        nearest = np.argmin(power(mask * mixture - sources).sum(axis=(1, 2))) if roles[1] == "speech" else 0
        yield mixture, mask, sources[nearest], MODEL_RATE / transform.n_fft


def song_examples(folder: Path, seed: int) -> Iterator[Example]:
    mixer, transform = SongMixer(folder, seed, backings=BACKINGS), song_transform(RATE)
    while True:
        (stems,), _, (labelled,) = mixer.draw(1, SONG_SECONDS * RATE)
        sources = transform.forward(stems.numpy())
        masks = predict_stem_masks(sources.sum(axis=0)[None])
        for stem in (0, mixer.random.integers(1, 4)) if labelled else (0,):
            yield sources.sum(axis=0), masks[stem], sources[stem], RATE / transform.n_fft


def patches(banks: Path, split: str, seed: int) -> Iterator[Tensor]:
    """Yield each example's bins: a row is a patch, the change that it needs, and the example's weight.

    Bins are drawn by their variance, and under the weights every example's decibels count alike.
    """
    random = np.random.default_rng(seed)
    speech, songs = (
        speech_examples(banks / "speech" / split, seed),
        song_examples(banks / "songs" / split, seed),
    )
    for *spectra, hertz_a_bin in map(next, itertools.cycle([speech, songs, speech])):
        mixture, mask, source = (each[:, : low_bins(hertz_a_bin)] for each in spectra)
        network = PhaseNetwork(mixture, mask, hertz_a_bin)
        if len(bins := network.uncertain_bins()) > BINS_AN_EXAMPLE:
            variance = network.variance.flat[bins].astype(float)
            chosen = random.choice(bins, BINS_AN_EXAMPLE, p=variance / variance.sum())
            inputs, unit = network.patches(chosen)
            error = source - network.consistent
            needed = (
                (error.flat[chosen] / unit)
                .view(np.float32)
                .reshape(-1, 2)
                .clip(-LARGEST_ERROR, LARGEST_ERROR)
            )
            weight = np.full((len(chosen), 1), min(3, variance.sum() / power(error).sum()), np.float32)
            yield torch.from_numpy(np.hstack([inputs, needed, weight]))


class PhaseRecipe(Recipe):
    path = FOLDER / "phase.onnx"
    inputs = {"patches": {0: "bins"}}
    outputs = {"change": {0: "bins"}, "variance": {0: "bins"}}
    peak_rate = 1e-4

    def __init__(self) -> None:
        super().__init__()
        self.network = Phase()

    def example_inputs(self, length: int) -> tuple[Tensor, ...]:
        return (torch.randn(length, FEATURES) / 2,)

    def prepare(self, banks: Path, seed: int) -> None:
        self.held_out = torch.cat(
            list(itertools.islice(patches(banks, "validation", 0), VALIDATION_EXAMPLES))
        )
        self.fresh = patches(banks, "train", seed)
        self.pool = torch.stack(list(itertools.islice(self.fresh, POOL)))

    def loss(self, number: int) -> Tensor:
        self.pool[number % POOL] = next(self.fresh)
        examples = torch.multinomial(self.pool[:, 0, -1], BATCH, replacement=True)
        error, variance = self._errors(self.pool[examples, torch.randint(BINS_AN_EXAMPLE, (BATCH,))])
        return error.mean() + 0.05 * (variance.log() + error.detach() / variance).mean()

    def validate(self) -> dict[str, float]:
        """Return the dB by which the network lowers the error of the bins that it reads."""
        before, weights = self.held_out[:, FEATURES:-1].square().sum(dim=1), self.held_out[:, -1]
        return {
            "gain": float(10 * torch.log10(before @ weights / (self._errors(self.held_out)[0] @ weights)))
        }

    def _errors(self, rows: Tensor) -> tuple[Tensor, Tensor]:
        with mixed_precision(rows.device):
            change, variance = self.network(rows[:, :FEATURES])
        return (change - rows[:, FEATURES:-1]).square().sum(dim=1), variance
