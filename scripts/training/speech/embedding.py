"""The recipe for the speaker embedding and the speech detector, which are one network.

Every speaker in a batch has two turns, in different conditions, and each turn must pick out the other. Those
with enough audio must also be named, with an additive margin. Several speakers follow one another through
one room, microphone and noise, so that only the voice tells them apart. A speaker at another speed counts as
another speaker. A batch is drawn from a few groups of like voices, since unlike ones teach little.
"""

import math
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import librosa
import numpy as np
import torch
from numpy.typing import ArrayLike
from scipy.cluster.vq import kmeans2
from torch import Tensor, nn
from torch.nn import functional

from scripts.training.bank import Bank, Clip
from scripts.training.playback import play
from scripts.training.recipe import Recipe, mixed_precision
from scripts.training.speech.conditions import (
    ROOM_SAMPLES,
    Microphones,
    Rooms,
    chance,
    convolve,
    noise_power,
    spectra,
    uniform,
)
from scripts.training.speech.corpus import BACKGROUNDS, STRANGERS
from scripts.training.speech.embedder import (
    BANDS,
    EMBEDDING,
    HIGHEST_HZ,
    LOWEST_HZ,
    STRIDE,
    Embedder,
    mel_weights,
)
from scripts.training.speech.network import pool
from sepcore.networks.speech import BINS, FOLDER
from sepcore.stft import MODEL_RATE

HOP = 512
TURN, SPANS = 48, (48, 16)  # in frames of 32 ms
ROWS, TURNS_A_ROW = 40, 4
SPEEDS = (0.88, 1, 1.13)
GROUPS_A_BATCH, SPEAKERS_A_GROUP = 4, 470
MARGIN, SCALE = 0.2, 26.0
PAIR_MARGIN, PAIR_SCALE = 0.1, 15.0
NAMED_SECONDS = 20  # a speaker with less is drawn too seldom for a class's centre to keep up
LEAST_SPOKEN = 8  # frames
ROOM_SHARE, TELEPHONE_SHARE = 0.35, 0.2
TRIALS = 800  # turns in each validation set


class Talk(NamedTuple):
    """Mel power (rows, frames, BANDS), whether each frame is speech, and each turn's speaker."""

    power: Tensor
    speech: Tensor
    speakers: Tensor


class Talkers:
    """Draws rows of turns from a bank, and puts them in rooms, noise and telephone lines."""

    def __init__(self, bank: Bank, seed: int) -> None:
        self.bank, self.rooms, self.random = bank, Rooms(bank), np.random.default_rng(seed)
        by_speaker = defaultdict(list)
        for clip in bank.clips:
            # A clip whose speaker is not given stands for one, if it has room for two turns.
            if clip.role in STRANGERS and (clip.group or clip.length > 2.5 * TURN * HOP):
                by_speaker[clip.group or clip.start].append(clip)
        self.speakers = list(by_speaker.values())
        # Speakers with little audio are drawn less often, so that they are not learnt by heart.
        self.seconds = np.array([sum(clip.length for clip in clips) for clips in self.speakers]) / MODEL_RATE
        self.weights = self.seconds**0.7 * [1 if clips[0].group else 0.3 for clips in self.speakers]
        self.weights /= self.weights.sum()
        self.groups = np.zeros(len(self.speakers), int)  # of like voices, once a network has sorted them
        self.mel = pool(torch.eye(BINS)[None])[0] @ mel_weights()
        hertz = librosa.mel_frequencies(BANDS + 2, fmin=LOWEST_HZ, fmax=HIGHEST_HZ, htk=True)[1:-1]
        self.microphones = Microphones(torch.from_numpy(hertz).float())
        backgrounds = [clip for clip in bank.clips if clip.role in BACKGROUNDS]
        self.backgrounds = [self.mel_power(torch.from_numpy(bank.audio(clip))) for clip in backgrounds]
        self.background_weights = torch.tensor([clip.length for clip in backgrounds]) ** 0.5

    def mel_power(self, audio: Tensor) -> Tensor:
        """Return (..., frames, BANDS), in which speech of unit power adds up to about 1 a band."""
        parts = torch.view_as_real(spectra(functional.pad(audio, (HOP // 2, HOP // 2)), HOP)).square_()
        return (parts[..., :BINS, 0] + parts[..., :BINS, 1]) @ self.mel / 2000

    def cut(self, clips: Sequence[Clip], speeds: ArrayLike, starts: ArrayLike) -> Tensor:
        """Return a turn of each clip. A start is from 0 to 1, and a clip that is too short loops."""
        places = np.array([clip.place for clip in clips])
        speeds = np.broadcast_to(speeds, len(clips))
        positions = starts * np.maximum(0, places[:, 1] - 4 - speeds * TURN * HOP)
        return play(self.bank, places, positions, speeds, TURN * HOP, loops=True)

    def choose(self, count: int) -> tuple[np.ndarray, np.ndarray]:
        """Return speakers and their speeds. Those of one group share a speed, which keeps them alike."""
        random, each, chosen = self.random, count // GROUPS_A_BATCH, []
        for group in random.choice(self.groups, GROUPS_A_BATCH, p=self.weights):
            weights = self.weights * (self.groups == group)
            chosen.append(random.choice(len(weights), each, p=weights / weights.sum()))
        return np.concatenate(chosen), random.integers(len(SPEEDS), size=GROUPS_A_BATCH).repeat(each)

    def draw(self) -> Talk:
        random, count = self.random, ROWS * TURNS_A_ROW
        order = random.permutation(count)
        speakers, speeds = (each[order // 2] for each in self.choose(count // 2))
        clips = [self.speakers[who][random.integers(len(self.speakers[who]))] for who in speakers]
        # Two turns from one clip lie far apart, or their words would give them away.
        starts, few = random.random(count), [len(self.speakers[who]) < 3 for who in speakers]
        starts[few] = 0.8 * (order[few] % 2) + 0.2 * starts[few]
        turns = self.cut(clips, np.take(SPEEDS, speeds) * random.uniform(0.99, 1.01, count), starts)
        turns = turns.view(count, TURN, HOP)

        # Some turns are short replies, some are pauses, and some rows have no speech at all.
        level = turns.square().mean(dim=2, keepdim=True)
        middle = level.argmax(dim=1, keepdim=True)
        reach = torch.where(chance(0.12, count) > 0, uniform(4, 12, count), TURN)
        gate = ((reach - (torch.arange(TURN)[:, None] - middle).abs()) / 2).clamp(0, 1)
        gate *= chance(0.9, count) * chance(0.94, ROWS).repeat_interleave(TURNS_A_ROW, 0)
        floors = torch.tensor([max(0.01, min(0.2, 8 * noise_power(clip))) for clip in clips])
        loud = (level * gate**2 > floors[:, None, None]).float().view(ROWS, 1, -1)
        speech = functional.max_pool1d(loud, 5, 1, 2)[:, 0]
        turns *= gate * 10 ** (uniform(-6, 6, count) / 20)
        labels = torch.from_numpy(speakers * len(SPEEDS) + speeds)
        return Talk(self.record(turns.view(ROWS, TURNS_A_ROW, -1), loud_noise=True), speech, labels)

    def record(self, turns: Tensor, *, loud_noise: bool = False) -> Tensor:
        """Return the mel power (rows, frames, BANDS) of audio (rows, turns, samples) in random conditions.

        With `loud_noise`, some noise drowns the talk, and some takes a turn, as hold music does.
        """
        rows, count, _ = turns.shape
        for row in np.flatnonzero(self.random.random(rows) < ROOM_SHARE):
            wet = convolve(turns[row], self.rooms.draw(self.random, 1, count)[0])
            turns[row] = wet[:, :-ROOM_SAMPLES]
            turns[row, 1:, :ROOM_SAMPLES] += wet[:-1, -ROOM_SAMPLES:]
        colour_db = self.microphones.colour_db
        talk = self.mel_power(turns.flatten(1)).view(rows, count, TURN, BANDS)
        talk = (talk * 10 ** (1.5 * colour_db(rows, count) / 10)).flatten(1, 2)

        chosen = torch.multinomial(self.background_weights, rows, replacement=True).tolist()
        frames = torch.arange(count * TURN) + torch.randint(10**6, (rows, 1))
        noise = torch.stack(
            [
                self.backgrounds[each][own % len(self.backgrounds[each])]
                for each, own in zip(chosen, frames, strict=True)
            ]
        )
        level_db = uniform(-45, -6, rows)
        if loud_noise:
            is_pause = turns.abs().amax(dim=2).repeat_interleave(TURN, 1)[..., None] == 0
            level_db = torch.where(chance(0.05, rows) > 0, uniform(-6, 6, rows), level_db)
            level_db = torch.where(is_pause * chance(0.6, rows) > 0, uniform(-12, 6, rows), level_db)
        noise *= 10 ** ((level_db + 3 * colour_db(rows)) / 10) * chance(0.75, rows)
        line = 10 ** (2.5 * colour_db(rows) / 10) * self.microphones.band_limits(
            rows, telephone_share=TELEPHONE_SHARE
        )
        return (talk + noise) * line + 10 ** (uniform(-80, -40, rows) / 10)


class Trials(NamedTuple):
    """Turns of 1.5 s as mel power, the pairs of them that are compared, and which pairs have one speaker."""

    power: Tensor
    compared: Tensor
    same: Tensor

    @classmethod
    def draw(cls, talkers: Talkers, shelf: str, *, recorded: bool = False) -> "Trials":
        """Pair people of one sex, or children. Two turns that share any sound are not compared."""
        random = talkers.random
        speakers = [
            own for clips in talkers.speakers if (own := [clip for clip in clips if clip.shelf == shelf])
        ]
        weights = np.array([sum(clip.length for clip in clips) for clips in speakers]) ** 0.3
        who = random.choice(len(speakers), TRIALS, p=weights / weights.sum())
        clips = [speakers[each][random.integers(len(speakers[each]))] for each in who]
        starts = random.random(TRIALS)
        audio = talkers.cut(clips, 1, starts)
        places = np.array(
            [
                clip.start + at * max(0, clip.length - TURN * HOP)
                for clip, at in zip(clips, starts, strict=True)
            ]
        )
        roles = np.array([clip.role for clip in clips])
        compared = np.triu((roles[:, None] == roles) & (abs(places[:, None] - places) >= TURN * HOP))
        power = talkers.record(audio[:, None]) if recorded else talkers.mel_power(audio)
        return cls(power, torch.from_numpy(compared), torch.from_numpy((who[:, None] == who)[compared]))

    def equal_error_rate(self, embeddings: Tensor) -> float:
        """Return the rate in per cent, given the embeddings (turns, steps, EMBEDDING) of `power`."""
        means = functional.normalize(embeddings.mean(dim=1), dim=1)
        same = self.same[(means @ means.T)[self.compared].argsort()].float()
        missed, accepted = same.cumsum(0) / same.sum(), 1 - (1 - same).cumsum(0) / (1 - same).sum()
        return 100 * float(torch.maximum(missed, accepted).min())


def _spoken_means(embeddings: Tensor, talk: Talk, span: int) -> tuple[Tensor, Tensor]:
    """Return the unit mean of each span that holds speech, and the number of its turn."""
    spoken = (talk.speech.view(-1, span).sum(dim=1) >= LEAST_SPOKEN).nonzero()[:, 0]
    means = embeddings.view(-1, span // STRIDE, EMBEDDING).mean(dim=1)[spoken]
    return functional.normalize(means, dim=1), spoken // (TURN // span)


def _pairing_loss(cosines: Tensor, same: Tensor, others: Tensor) -> Tensor:
    """Each row must pick, among the `others`, a column of the `same` speaker."""
    scores = (PAIR_SCALE * (cosines - PAIR_MARGIN * same)).masked_fill(~others, -1e4)
    found = scores.log_softmax(dim=1).masked_fill(~same, -1e4).logsumexp(dim=1)
    return -found[(same & others).any(dim=1)].mean()


class EmbeddingRecipe(Recipe):
    path = FOLDER / "embedding.onnx"
    inputs = {"power": {1: "frames"}}
    outputs = {"embeddings": {1: "steps"}, "speech": {1: "steps"}}
    peak_rate, weight_decay, widest_preconditioned = 7e-4, 0.12, 900

    def __init__(self) -> None:
        super().__init__()
        self.network = Embedder()

    def example_inputs(self, length: int) -> tuple[Tensor, ...]:
        return (torch.rand(1, length, BINS),)

    def prepare(self, banks: Path, seed: int) -> None:
        torch.manual_seed(0)
        held_out = Talkers(Bank(banks / "speech/validation"), 0)
        self.trials = {
            "read": Trials.draw(held_out, "read_speech"),
            "own microphones": Trials.draw(held_out, "common_voice"),
            "any two conditions": Trials.draw(held_out, "read_speech", recorded=True),
        }
        self.detection = [held_out.draw() for _ in range(4)]
        self.talkers = Talkers(Bank(banks / "speech/train"), seed)
        named = np.flatnonzero(self.talkers.seconds >= min(NAMED_SECONDS, self.talkers.seconds.max()))
        classes = torch.full((len(self.talkers.speakers), len(SPEEDS)), -1)
        classes[named] = torch.arange(len(named) * len(SPEEDS)).view(len(named), -1)
        self.classes = classes.flatten()
        speakers = self.talkers.speakers
        # Each class starts at the mean of a few turns, so that a resumed network need not learn it anew.
        self.centres = nn.Parameter(torch.cat([self._voices(speakers[who][:4], SPEEDS) for who in named]))
        voices = torch.cat([self._voices(clips[:1], [1]) for clips in speakers]).numpy()
        group_count = 1 + len(speakers) // SPEAKERS_A_GROUP
        _, self.talkers.groups = kmeans2(voices, group_count, minit="points", seed=seed)

    @torch.no_grad()
    def _voices(self, clips: Sequence[Clip], speeds: Sequence[float]) -> Tensor:
        """Return one speaker's unit embedding at each speed, from a turn in each clip."""
        audio = torch.stack([self.talkers.cut(clips, speed, 0.5) for speed in speeds])
        embeddings, _ = self.network.from_bands(self.talkers.mel_power(audio.flatten(1)))
        return functional.normalize(embeddings.mean(dim=1), dim=1)

    def loss(self, number: int) -> Tensor:
        talk = self.talkers.draw()
        with mixed_precision(talk.power.device):
            embeddings, logits = self.network.from_bands(talk.power)
        loss = 2 * functional.binary_cross_entropy_with_logits(
            logits.repeat_interleave(STRIDE, 1), talk.speech
        )
        whole, whole_turns = _spoken_means(embeddings, talk, TURN)
        for span in SPANS:
            means, turns = _spoken_means(embeddings, talk, span)
            others = turns[:, None] != whole_turns
            same = talk.speakers[turns, None] == talk.speakers[whole_turns]
            loss = loss + (
                _pairing_loss(means @ whole.T, same, others)
                + self._naming_loss(means, self.classes[talk.speakers[turns]], span) / 2
            ) / len(SPANS)
        return loss

    def _naming_loss(self, means: Tensor, classes: Tensor, span: int) -> Tensor:
        means, classes = means[classes >= 0], classes[classes >= 0]
        scores = SCALE * means @ functional.normalize(self.centres, dim=1).T
        scores[torch.arange(len(classes)), classes] -= SCALE * MARGIN * math.sqrt(span / TURN)
        return functional.cross_entropy(scores, classes, reduction="sum") / max(1, len(classes))

    def validate(self) -> dict[str, float]:
        """Return equal error rates, and the share of frames that the detector gets wrong, in per cent."""
        embed = self.network.from_bands
        wrong = [
            (embed(talk.power)[1].repeat_interleave(STRIDE, 1) > 0) != talk.speech for talk in self.detection
        ]
        rates = {
            name: trials.equal_error_rate(embed(trials.power)[0]) for name, trials in self.trials.items()
        }
        return rates | {"speech missed or invented": 100 * float(torch.stack(wrong).float().mean())}
