"""The recipes for the three networks that make masks for speech. They differ only in their tasks."""

from collections.abc import Callable
from pathlib import Path

import torch
from torch import Tensor
from torch.nn import functional

from scripts.training.bank import Bank
from scripts.training.recipe import Recipe
from scripts.training.speech import turns
from scripts.training.speech.mixer import Batch, Mixer
from scripts.training.speech.network import Network
from scripts.training.speech.tasks import CONVERSATIONS, ORDERS, TRAINING_TASKS, VALIDATION_TASKS, draw_casts
from sepcore.networks.speech import BINS, FOLDER, ROLES, SLOTS

# (mixtures, frames). Short ones give variety; conversations must be long enough to hear each voice alone.
SHORT, LONG = (18, 128), (6, 384)
NAMED_SHARE = 0.03  # how often a bundled voice stands in for a stranger
HINTED_SHARE = 0.7
OVERLAP_WEIGHT = 3.0
CASTS, VALIDATION_MIXTURES = 60_000, 80

Masker = Callable[[Tensor, Tensor, Tensor], tuple[Tensor, Tensor | None]]


def errors(masker: Masker, batch: Batch, floor: float) -> tuple[Tensor, Tensor]:
    """Each mixture's mean error in dB under the best order that it allows, and its overlap detector's loss.

    0 dB is the mean source's power. `floor`, a share of the mixture's, stops easy mixtures from taking over.
    """
    with torch.autocast("cpu", torch.bfloat16):
        masks, overlap_logits = masker(batch.power, batch.roles, batch.hints)
    masks, asked = masks.flatten(2), (batch.roles > 0).float()
    kept = (masks * masks * batch.power.flatten(1)[:, None]).sum(dim=-1, keepdim=True)
    error = kept - 2 * masks @ batch.overlap.flatten(2).mT + batch.energy[:, None]  # (batch, slot, source)
    whole = batch.energy.sum(dim=1)[:, None, None] + 1e-3
    stems = asked.sum(dim=1)[:, None, None]
    decibels = 10 * torch.log10((error.clamp(min=0) / whole + floor) * stems) * asked[..., None] / stems
    totals = decibels[:, torch.arange(SLOTS), torch.tensor(ORDERS)].sum(dim=-1)
    best = totals.masked_fill(~batch.orders, torch.inf).amin(dim=1)
    if overlap_logits is None:
        return best, torch.zeros_like(best)

    both = turns.loudness(batch.overlap[:, :2].sum(dim=-1)).amin(dim=1) > turns.AUDIBLE
    missed = functional.binary_cross_entropy_with_logits(overlap_logits, both.float(), reduction="none").mean(
        dim=1
    )
    # Hints would give the answer away.
    judged = asked[:, 1] * (batch.hints.sum(dim=(1, 2)) == 0)
    return best, missed * judged


class MaskRecipe(Recipe):
    inputs = {"power": {1: "frames"}, "roles": {}}
    outputs = {"masks": {2: "frames"}}
    peak_rate = 1.3e-3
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
        tasks = TRAINING_TASKS[self.path.stem]
        self.short, self.long = (
            Mixer(bank, draw_casts(bank, own, CASTS, seed=seed, named_share=NAMED_SHARE), *shape, seed=seed)
            for own, shape in ((tasks, SHORT), (CONVERSATIONS if self.converses else tasks, LONG))
        )

    def loss(self, step: int) -> Tensor:
        if step % 2:
            batch = self.long.augmented(in_turns=self.converses, hinted_share=HINTED_SHARE)
        else:
            batch = self.short.augmented()
        decibels, missed = errors(self.network.cell_masks, batch, floor=0.004)
        return (decibels + OVERLAP_WEIGHT * missed).mean()

    def validate(self) -> dict[str, float]:
        """Return the mean SNR of each set, in dB."""
        masker = self.network.cell_masks
        return {
            name: -float(errors(masker, batch, 1e-6)[0].mean()) for name, batch in self.validation.items()
        }


class StrangersRecipe(MaskRecipe):
    path = FOLDER / "strangers.onnx"
    inputs = MaskRecipe.inputs | {"hints": {1: "frames"}}
    outputs = MaskRecipe.outputs | {"overlap": {1: "frames"}}
    validated_on = ("woman+man", "one sex")
    converses = True


class VoicesRecipe(MaskRecipe):
    path = FOLDER / "voices.onnx"
    validated_on = ("named",)


class BackgroundRecipe(MaskRecipe):
    path = FOLDER / "background.onnx"
    validated_on = ("background",)
