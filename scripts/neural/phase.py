"""Train the network that gives masks a phase, on the masks of the networks in pretrained/.

python -m scripts.neural.phase RUN_FOLDER --minutes 6 --corpora CORPORA --packages ROOT --songs BANK
"""

import argparse
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import soxr
import torch
from scipy.signal import oaconvolve
from torch import Tensor, nn

from scripts.neural import corpus, loop
from scripts.neural.bank import STRANGERS, room_response
from sepcore.models.neural.network import BINS, predict_masks
from sepcore.models.neural.phase import FEATURES, Contest, low_bins
from sepcore.stft import MODEL_RATE, model_transform, power

WIDTH, LAYERS = 112, 3
SECONDS = 3
MIXTURES = {"train": 1800, "validation": 60}  # of speech; there are a third as many songs
BACKINGS = {"band": 0.6, "rock": 0.25, "instrumentals": 0.15}
BINS_A_CONTEST = 1500
BATCH = 4096
LARGEST_ERROR = 4.0  # in the network's unit; more is a mask's blunder, which no phase can mend
PEAK_RATE = 3e-3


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


Example = tuple[np.ndarray, np.ndarray, np.ndarray, float]  # mixture, share, true source, hertz a bin


def speech_examples(given: argparse.Namespace, split: str, random: np.random.Generator) -> Iterator[Example]:
    sounds = defaultdict(list)
    for sound in corpus.sounds(given.corpora, given.packages, split, seconds=20):
        sounds[sound.kind].append(sound.audio)
    transform = model_transform(MODEL_RATE, window="hann")

    def cut(kind: str, in_a_room: bool) -> np.ndarray:
        audio = sounds[kind][random.integers(len(sounds[kind]))]
        audio = audio.take(random.integers(len(audio)) + np.arange((SECONDS + 1) * MODEL_RATE), mode="wrap")
        audio = soxr.resample(audio, MODEL_RATE * random.uniform(0.88, 1.12), MODEL_RATE, "MQ")
        audio = (oaconvolve(audio, room_response(random)) if in_a_room else audio)[: SECONDS * MODEL_RATE]
        return audio * np.float32(10 ** random.uniform(-0.15, 0.15) / (audio.std() + 1e-6))

    for _ in range(MIXTURES[split]):
        kinds = (
            random.choice(STRANGERS, p=(0.45, 0.45, 0.1)),
            random.choice(["female", "male", "noise", "music"], p=(0.28, 0.28, 0.32, 0.12)),
        )
        in_a_room = random.random() < 0.15
        sources = transform.forward(np.stack([cut(kind, in_a_room) for kind in kinds]))[..., :BINS]
        mixture = sources.sum(axis=0)
        shares = predict_masks(
            power(mixture), ("speech", "speech" if kinds[1] in STRANGERS else "background")
        )
        if kinds[1] in STRANGERS and np.argmin(power(shares[0] * mixture - sources).sum(axis=(1, 2))):
            sources = sources[::-1]
        yield mixture, shares[0], sources[0], MODEL_RATE / transform.n_fft


def song_examples(given: argparse.Namespace, split: str, random: np.random.Generator) -> Iterator[Example]:
    from scripts.songs.effects import RATE
    from scripts.songs.mixer import Mixer
    from sepcore.models.song.network import predict_shares, song_transform

    mixer, transform = Mixer(given.songs / split, seed=1, backings=BACKINGS), song_transform(RATE)
    for _ in range(MIXTURES[split] // 3):
        song = mixer.draw(2 * SECONDS * RATE)
        sources = transform.forward(song.stems)
        shares = predict_shares(sources.sum(axis=0)[None])
        for stem in (0, random.integers(1, 4)) if song.labelled else (0,):
            yield sources.sum(axis=0), shares[stem], sources[stem], RATE / transform.n_fft


def gather(given: argparse.Namespace, split: str) -> tuple[Tensor, Tensor, Tensor]:
    """Patches, the change that each needs, and weights under which every mixture's decibels count alike."""
    path, random = given.run / f"phase-{split}.pt", np.random.default_rng(0)
    if not path.exists():
        parts = []
        for examples in (speech_examples, song_examples):
            for *spectra, hertz_a_bin in examples(given, split, random):
                mixture, share, source = (each[:, : low_bins(hertz_a_bin)] for each in spectra)
                contest = Contest(mixture, share, hertz_a_bin)
                if len(bins := contest.doubtful_bins()) <= BINS_A_CONTEST:
                    continue
                odds = contest.doubt.flat[bins].astype(float)
                chosen = np.unique(
                    random.choice(bins, BINS_A_CONTEST, p=odds / odds.sum()), return_counts=True
                )
                patches, unit = contest.patches(chosen[0])
                error = source - contest.heard
                weights = chosen[1] * min(3, odds.sum() / power(error).sum())
                needed = (error.flat[chosen[0]] / unit).view(np.float32).reshape(-1, 2)
                parts.append([torch.from_numpy(each).bfloat16() for each in (patches, needed, weights)])
        torch.save([torch.cat(each) for each in zip(*parts, strict=True)], path)
    return torch.load(path)


def main() -> None:
    parser = loop.parser_for(__doc__)
    for folder in ("corpora", "packages", "songs"):
        parser.add_argument(f"--{folder}", type=Path, required=True)
    given = parser.parse_args()
    training, validation = gather(given, "train"), gather(given, "validation")
    network = Phase()

    def errors(patches: Tensor, needed: Tensor) -> tuple[Tensor, Tensor]:
        with torch.autocast("cpu", torch.bfloat16):
            change, variance = network(patches)
        return (change - needed.float().clamp(-LARGEST_ERROR, LARGEST_ERROR)).square().sum(dim=1), variance

    def loss_at(_: int) -> Tensor:
        rows = torch.multinomial(
            weights[(near := torch.randint(len(weights), (4 * BATCH,)))], BATCH, replacement=True
        )
        error, variance = errors(training[0][near[rows]], training[1][near[rows]])
        return error.mean() + 0.05 * (variance.log() + error.detach() / variance).mean()

    def validate() -> str:
        patches, needed, counts = validation
        before = needed.float().clamp(-LARGEST_ERROR, LARGEST_ERROR).square().sum(dim=1) @ counts.float()
        after = errors(patches, needed)[0] @ counts.float()
        return f"error lowered by {10 * torch.log10(before / after):.2f} dB"

    weights = training[2].float()
    loop.fit(network, loss_at, validate, given.run / "phase.pt", given, peak_rate=PEAK_RATE)


if __name__ == "__main__":
    main()
