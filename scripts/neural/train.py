"""Train one of the networks that make masks.

    python -m scripts.neural.train RUN_FOLDER shared --minutes 40
    python -m scripts.neural.train RUN_FOLDER strangers --minutes 60 --start RUN_FOLDER/shared.pt

"shared" learns every task, as a start for the three that ship. Running a command again resumes it.
"""

from collections.abc import Callable

import torch
from torch import Tensor
from torch.nn import functional

from scripts.neural import loop, turns
from scripts.neural.bank import load_bank
from scripts.neural.mixer import Batch, Mixer
from scripts.neural.network import Network
from scripts.neural.recipes import CONVERSATIONS, ORDERS, TRAINING_TASKS, VALIDATION_TASKS, draw_recipes
from sepcore.models.neural.network import SLOTS

# (mixtures, frames). Short ones give variety; conversations must be long enough to hear each voice alone.
SHORT, LONG = (18, 128), (6, 384)
NAMED_SHARE = 0.03  # how often a bundled voice stands in for a stranger
HINTED_SHARE = 0.7
OVERLAP_WEIGHT = 3.0

Masker = Callable[[Tensor, Tensor, Tensor], tuple[Tensor, Tensor]]


def errors(masker: Masker, batch: Batch, floor: float) -> tuple[Tensor, Tensor]:
    """Each mixture's mean error in dB under the best order that it allows, and its overlap detector's loss.

    0 dB is the mean source's power. `floor`, a share of the mixture's, stops easy mixtures from taking over.
    """
    with torch.autocast("cpu", torch.bfloat16):
        masks, crowd = masker(batch.power, batch.roles, batch.hints)
    masks, asked = masks.flatten(2), (batch.roles > 0).float()
    kept = (masks * masks * batch.power.flatten(1)[:, None]).sum(dim=-1, keepdim=True)
    error = kept - 2 * masks @ batch.overlap.flatten(2).mT + batch.energy[:, None]  # (batch, slot, source)
    whole = batch.energy.sum(dim=1)[:, None, None] + 1e-3
    stems = asked.sum(dim=1)[:, None, None]
    decibels = 10 * torch.log10((error.clamp(min=0) / whole + floor) * stems) * asked[..., None] / stems
    totals = decibels[:, torch.arange(SLOTS), torch.tensor(ORDERS)].sum(dim=-1)

    both = turns.loudness(batch.overlap[:, :2].sum(dim=-1)).amin(dim=1) > turns.AUDIBLE
    missed = functional.binary_cross_entropy_with_logits(crowd, both.float(), reduction="none").mean(dim=1)
    # Hints would give the answer away.
    judged = asked[:, 1] * (batch.hints.sum(dim=(1, 2)) == 0)
    return totals.masked_fill(~batch.orders, torch.inf).amin(dim=1), missed * judged


def main() -> None:
    parser = loop.parser_for(__doc__)
    parser.add_argument("network", choices=TRAINING_TASKS)
    parser.add_argument("--rate", type=float, default=1.3e-3, help="the peak learning rate")
    arguments = parser.parse_args()
    tasks = TRAINING_TASKS[arguments.network]
    converses = arguments.network in ("shared", "strangers")
    bank, held_out = (load_bank(arguments.run, split) for split in ("train", "validation"))

    torch.manual_seed(0)
    validation = {
        name: Mixer(held_out, draw_recipes(held_out, {task: 1}, 500, seed=0, named_share=0), 80, 256).plain()
        for name, task in VALIDATION_TASKS.items()
        if task in tasks
    }
    if converses:
        recipes = draw_recipes(held_out, {VALIDATION_TASKS["one sex"]: 1}, 500, seed=0, named_share=0)
        validation["hinted turns"] = Mixer(held_out, recipes, 40, 512).plain(in_turns=True)
    short, long = (
        Mixer(bank, draw_recipes(bank, own, 60_000, seed=0, named_share=NAMED_SHARE), *shape)
        for own, shape in ((tasks, SHORT), (CONVERSATIONS if converses else tasks, LONG))
    )
    network = Network()

    def loss_at(step: int) -> Tensor:
        batch = (
            long.augmented(in_turns=converses, hinted_share=HINTED_SHARE) if step % 2 else short.augmented()
        )
        decibels, missed = errors(network.cell_masks, batch, floor=0.004)
        return (decibels + OVERLAP_WEIGHT * missed).mean()

    def validate() -> str:
        scores = {
            name: -errors(network.cell_masks, each, 1e-6)[0].mean() for name, each in validation.items()
        }
        return "SNR " + ", ".join(f"{name} {score:.2f}" for name, score in scores.items())

    loop.fit(
        network,
        loss_at,
        validate,
        arguments.run / f"{arguments.network}.pt",
        arguments,
        peak_rate=arguments.rate,
    )


if __name__ == "__main__":
    main()
