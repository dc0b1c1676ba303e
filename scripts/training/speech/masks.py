"""The recipes for the two networks that make masks for speech. They share one design."""

from pathlib import Path

import torch
from torch import Tensor
from torch.nn import functional

from scripts.training.bank import Bank
from scripts.training.recipe import Recipe, batch_scale, compiled_on_gpu, mixed_precision
from scripts.training.speech import tasks, turns
from scripts.training.speech.mixer import Batch, Mixer
from scripts.training.speech.network import Network
from scripts.training.speech.tasks import ORDERS, VALIDATION_TASKS, Task, draw_casts
from sepcore.networks.speech import BINS, FOLDER, ROLES, SLOTS

# (mixtures, frames). Short ones give variety; conversations must be long enough to hear each voice alone.
SHORT, MEDIUM, LONG = (18, 128), (9, 256), (6, 384)
NAMED_SHARE = 0.03  # how often a bundled voice stands in for a stranger
HINTED_SHARE = 0.7
ABSENT_SHARE = 0.07  # without it, a network that is asked for two voices splits a lone one
OVERLAP_WEIGHT = 3.0
CASTS, VALIDATION_MIXTURES = 60_000, 160

QUIET_CELLS_WEIGHT, QUIET_CELLS_EXPONENT = 0.3, 0.4


def errors(masks: Tensor, batch: Batch, floor: float) -> Tensor:
    """Return each mixture's mean error in dB, under the best order that it allows.

    0 dB is the mean source's power. `floor`, a share of the mixture's, stops easy mixtures from taking over.
    """
    masks, asked = masks.flatten(2), (batch.roles > 0).float()
    kept = (masks * masks * batch.power.flatten(1)[:, None]).sum(dim=-1, keepdim=True)
    error = kept - 2 * masks @ batch.overlap.flatten(2).mT + batch.energy[:, None]  # (batch, slot, source)
    whole = batch.energy.sum(dim=1)[:, None, None] + 1e-3
    stems = asked.sum(dim=1)[:, None, None]
    decibels = 10 * torch.log10((error.clamp(min=0) / whole + floor) * stems) * asked[..., None] / stems
    totals = decibels[:, torch.arange(SLOTS), torch.tensor(ORDERS)].sum(dim=-1)
    return totals.masked_fill(~batch.orders, torch.inf).amin(dim=1)


def quiet_cell_errors(masks: Tensor, batch: Batch) -> Tensor:
    """Return the first mask's error in dB on compressed powers, where noise left in a pause counts too."""
    best = (batch.overlap[:, 0] / (batch.power + 1e-12)).clamp(0, 1)
    weights = (batch.power + 1e-12) ** QUIET_CELLS_EXPONENT
    error = (weights * (masks[:, 0] - best) ** 2).sum(dim=(1, 2)) / weights.sum(dim=(1, 2))
    return 10 * torch.log10(error + 0.004)


def overlap_errors(logits: Tensor, batch: Batch) -> Tensor:
    """Return each mixture's loss for the detector of overlaps."""
    both = turns.loudness(batch.overlap[:, :2].sum(dim=-1)).amin(dim=1) > turns.AUDIBLE
    missed = functional.binary_cross_entropy_with_logits(logits, both.float(), reduction="none")
    unhinted = batch.hints.sum(dim=(1, 2)) == 0  # hints would give the answer away
    return missed.mean(dim=1) * (batch.roles[:, 1] > 0) * unhinted


class MaskRecipe(Recipe):
    inputs = {"power": {1: "frames"}, "roles": {}}
    outputs = {"masks": {2: "frames"}}
    peak_rate = 9e-4
    uses_gpu = True
    lessons: tuple[tuple[dict[Task, float], tuple[int, int]], ...]  # each batch's tasks and shape, in turn
    validated_on: tuple[str, ...]
    converses = False  # whether it learns turns, hints and overlaps

    def __init__(self) -> None:
        super().__init__()
        self.network = Network(hinted=self.converses)

    def example_inputs(self, length: int) -> tuple[Tensor, ...]:
        roles = torch.tensor([[ROLES.index("speech"), ROLES.index("speech"), 0]])
        return (torch.rand(1, length, BINS), roles, torch.rand(1, length, 2).round())[: len(self.inputs)]

    def prepare(self, banks: Path, seed: int) -> None:
        bank, held_out = Bank(banks / "speech/train"), Bank(banks / "speech/validation")
        torch.manual_seed(0)
        self.validation = {}
        for name in self.validated_on:
            casts = draw_casts(held_out, {VALIDATION_TASKS[name]: 1}, 500, seed=0)
            self.validation[name] = Mixer(held_out, casts, VALIDATION_MIXTURES, 256).plain()
            self.validation[f"{name} in real conditions"] = Mixer(
                held_out, casts, VALIDATION_MIXTURES, 256
            ).augmented()
            if name == "one sex":
                self.validation["hinted turns"] = Mixer(held_out, casts, VALIDATION_MIXTURES // 2, 512).plain(
                    in_turns=True
                )
        if self.converses:
            casts = draw_casts(held_out, {VALIDATION_TASKS["woman+man"]: 1}, 500, seed=0)
            self.validation["one absent"] = Mixer(held_out, casts, VALIDATION_MIXTURES, 256).augmented(
                absent_share=1
            )
        self.mixers = []
        for each, (own, (size, frames)) in enumerate(self.lessons, seed * len(self.lessons)):
            casts = draw_casts(bank, own, CASTS, seed=each, named_share=NAMED_SHARE)
            self.mixers.append(Mixer(bank, casts, size * batch_scale(), frames, seed=each))
        self.batch_loss = compiled_on_gpu(self._batch_loss)

    def loss(self, number: int) -> Tensor:
        lesson = number % len(self.lessons)
        own = self.lessons[lesson][0]
        batch = self.mixers[lesson].augmented(
            in_turns=own is tasks.CONVERSATIONS,
            hinted_share=HINTED_SHARE,
            absent_share=ABSENT_SHARE if own is tasks.ALL_AT_ONCE else 0,
        )
        return self.batch_loss(batch, torch.tensor(float(own is tasks.OVER_A_BACKGROUND)))

    def _batch_loss(self, batch: Batch, denoises: Tensor) -> Tensor:
        """`denoises` is 0 or 1. It is a tensor so that both cases are compiled as one."""
        masks, overlap_logits = self._predict(batch)
        loss = errors(masks, batch, floor=0.004)
        loss = torch.lerp(loss, quiet_cell_errors(masks, batch), denoises * QUIET_CELLS_WEIGHT)
        if overlap_logits is not None:
            loss = loss + OVERLAP_WEIGHT * overlap_errors(overlap_logits, batch)
        return loss.mean()

    def validate(self) -> dict[str, float]:
        """Return the mean SNR of each set, in dB."""
        return {
            name: -float(errors(self._predict(batch)[0], batch, 1e-6).mean())
            for name, batch in self.validation.items()
        }

    def _predict(self, batch: Batch) -> tuple[Tensor, Tensor | None]:
        with mixed_precision(batch.power.device):
            return self.network.cell_masks(batch.power, batch.roles, batch.hints)


class SpeechRecipe(MaskRecipe):
    """One network for strangers at once, for conversations, and for speech over a background."""

    path = FOLDER / "speech.onnx"
    inputs = MaskRecipe.inputs | {"hints": {1: "frames"}}
    outputs = MaskRecipe.outputs | {"overlap": {1: "frames"}}
    lessons = (
        (tasks.ALL_AT_ONCE, SHORT),
        (tasks.OVER_A_BACKGROUND, SHORT),
        (tasks.CONVERSATIONS, LONG),
        (tasks.ALL_AT_ONCE, MEDIUM),
        (tasks.OVER_A_BACKGROUND, MEDIUM),
    )
    validated_on = ("woman+man", "one sex", "background")
    converses = True


class VoicesRecipe(MaskRecipe):
    path = FOLDER / "voices.onnx"
    lessons = ((tasks.NAMED_VOICES, SHORT), (tasks.NAMED_VOICES, LONG))
    validated_on = ("named",)
