"""Train one network for a given time, on a GPU if there is one.

    python -m scripts.neural.train PACK.zip RUN_FOLDER shared --minutes 30
    python -m scripts.neural.train PACK.zip RUN_FOLDER voices --minutes 15

"shared" learns every task at a steady rate. The three networks that ship each start from it, if it is in
the folder. Their learning rate follows the clock, so any machine ends with it at zero; --steps follows the
step count instead, for a run that the seed alone decides. Running a command again resumes from RUN_FOLDER.
"""

import argparse
import time
from pathlib import Path

import torch
from torch import Tensor

from scripts.neural.bank import Bank, Clip, build_bank
from scripts.neural.mixer import Batch, Mixer
from scripts.neural.network import Network
from scripts.neural.optimiser import Optimiser
from scripts.neural.recipes import ORDERS, TRAINING_TASKS, VALIDATION_TASKS, draw_recipes
from sepcore.models.neural.network import SLOTS

PEAK_RATE = 1.6e-3
WARM_UP_STEPS = 30
# (mixtures, frames) of successive steps. Short ones give variety; long ones teach it to keep a voice.
SHAPES = ((16, 128), (10, 256), (16, 128), (5, 512))
REPORTS = 12  # each with a checkpoint
NAMED_SHARE = 0.12  # how often a bundled voice stands in for a stranger


def error_db(network: Network, batch: Batch, orders: Tensor, *, floor: float) -> Tensor:
    """Each mixture's mean error under the best order that its roles allow: permutation-invariant training.

    0 dB is one source's power. `floor`, a share of the mixture's, stops easy mixtures from taking over.
    """
    with torch.autocast(batch.power.device.type, torch.bfloat16):
        masks = network.cell_masks(batch.power, batch.roles).flatten(2)
    kept = (masks * masks * batch.power.flatten(1)[:, None]).sum(dim=-1, keepdim=True)
    errors = kept - 2 * masks @ batch.overlap.flatten(2).mT + batch.energy[:, None]  # (batch, slot, source)
    errors = errors.clamp(min=0) + floor * batch.energy.sum(dim=1)[:, None, None]
    decibels = 10 * torch.log10(errors / batch.power.shape[1] + 1e-6)
    asked = (batch.roles > 0).float()
    decibels = decibels * (asked / asked.sum(dim=1, keepdim=True))[..., None]
    totals = decibels[:, torch.arange(SLOTS), orders].sum(dim=-1)
    return totals.masked_fill(~batch.orders, torch.inf).amin(dim=1)


@torch.no_grad()
def validate(network: Network, batches: dict[str, Batch], orders: Tensor) -> str:
    medians = {name: -error_db(network, batch, orders, floor=0).median() for name, batch in batches.items()}
    return ", ".join(f"{name} {median:.2f}" for name, median in medians.items())


def load_bank(pack: Path, split: str, run: Path) -> Bank:
    """Built once a run, and kept in its folder."""
    path = run / f"{split}.pt"
    if not path.exists():
        frames, clips = build_bank(pack, split)
        save(path, {"frames": frames, "clips": list(map(tuple, clips))})
    saved = torch.load(path, mmap=True)
    return Bank(saved["frames"], [Clip(*clip) for clip in saved["clips"]])


def save(path: Path, contents: dict) -> None:
    torch.save(contents, path.with_suffix(".part"))
    path.with_suffix(".part").replace(path)


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("pack", type=Path, help="from scripts.neural.pack")
    parser.add_argument("run", type=Path)
    parser.add_argument("network", choices=TRAINING_TASKS)
    length = parser.add_mutually_exclusive_group(required=True)
    length.add_argument("--minutes", type=float, help="of the whole run")
    length.add_argument("--steps", type=int, help="of the whole run")
    parser.add_argument(
        "--batch-scale", type=int, default=1, help="multiplies the mixtures in a step, for a GPU"
    )
    parser.add_argument("--seed", type=int, default=0)
    return parser.parse_args()


def main() -> None:
    arguments = parse_arguments()
    arguments.run.mkdir(parents=True, exist_ok=True)
    banks = [load_bank(arguments.pack, split, arguments.run) for split in ("train", "validation")]
    device = "cuda" if torch.cuda.is_available() else "cpu"
    if device == "cuda":
        torch.set_default_device(device)
    torch.set_flush_denormal(True)
    torch.backends.cudnn.benchmark = True
    torch.set_float32_matmul_precision("medium")
    orders = torch.tensor(ORDERS)
    bank, held_out = (each._replace(frames=each.frames.to(device)) for each in banks)

    torch.manual_seed(0)
    validation = {
        name: Mixer(held_out, draw_recipes(held_out, {task: 1}, 500, seed=0, named_share=0), 96, 256).plain()
        for name, task in VALIDATION_TASKS.items()
    }
    torch.manual_seed(arguments.seed)
    network, steps, seconds = Network(), 0, 0.0
    if (checkpoint := arguments.run / f"{arguments.network}.pt").exists():
        # The optimiser's averages are not kept: they refill during the warm-up.
        saved = torch.load(checkpoint, map_location=device)
        network.load_state_dict(saved["network"])
        steps, seconds = saved["steps"], saved["seconds"]
    elif (shared := arguments.run / "shared.pt").exists():
        network.load_state_dict(torch.load(shared, map_location=device)["network"])
    seed = arguments.seed + steps  # a resumed run must not see the same mixtures again
    torch.manual_seed(seed)
    recipes = draw_recipes(
        bank, TRAINING_TASKS[arguments.network], 100_000, seed=seed, named_share=NAMED_SHARE
    )
    mixers = [Mixer(bank, recipes, size * arguments.batch_scale, frames) for size, frames in SHAPES]
    turn_share = 0.33 if arguments.network == "strangers" else 0.15
    optimiser = Optimiser(network)

    def progress() -> float:
        return steps / arguments.steps if arguments.steps else seconds / 60 / arguments.minutes

    origin, reported, losses = time.monotonic() - seconds, int(REPORTS * progress()), []
    while progress() < 1:
        network.zero_grad()
        batch = mixers[steps % len(mixers)].augmented(turn_share=turn_share)
        loss = error_db(network, batch, orders, floor=0.008).mean()
        loss.backward()
        decay = 1 if arguments.network == "shared" else 1 - progress()
        optimiser.step(PEAK_RATE * min((optimiser.steps + 1) / WARM_UP_STEPS, decay))
        losses.append(loss.detach())  # reading it now would make the CPU wait for the GPU
        steps, seconds = steps + 1, time.monotonic() - origin
        if int(REPORTS * progress()) > reported:
            if not (loss := torch.stack(losses).mean()).isfinite():
                raise SystemExit(f"The loss is {loss} at step {steps}; the last checkpoint is kept.")
            save(checkpoint, {"network": network.state_dict(), "steps": steps, "seconds": seconds})
            scores = validate(network, validation, orders)
            print(f"{progress():.0%}, step {steps}, loss {loss:.2f}; validation SNR: {scores}", flush=True)
            reported, losses = int(REPORTS * progress()), []


if __name__ == "__main__":
    main()
