"""Train the network for a given amount of processor time.

    python -m scripts.songs.train BANK CHECKPOINT.pt --minutes 30

The learning rate ends at zero whatever the machine. Running the command again resumes it.
"""

import argparse
import time
from pathlib import Path

import torch
from torch import Tensor

from scripts.neural.optimiser import Optimiser
from scripts.songs import batches
from scripts.songs.batches import Batch
from scripts.songs.mixer import Mixer
from scripts.songs.network import Network

PEAK_RATE, WARM_UP_STEPS = 2e-3, 30
SHAPES = ((14, 56), (14, 56), (7, 128))  # (songs, frames) of successive steps
STEM_WEIGHTS = torch.tensor([0.55, 0.15, 0.15, 0.15])
FLOOR = 0.004  # of the mixture's energy: keeps easy and absent stems from taking over
CUE_DROPOUT = 0.15  # so that it copes without a cue, and what each adds can be measured
LOUD_CELLS_EXPONENT = -0.25  # lets the quiet cells count too
VALIDATION_BACKINGS = {"band": 0.4, "album_backing": 0.15, "rock": 0.25, "instrumentals": 0.2}


def loss_db(network: Network, batch: Batch) -> Tensor:
    with torch.autocast("cpu", torch.bfloat16):
        shares = network(batch.middle, batch.side, torch.rand(2, len(batch.middle)) > CUE_DROPOUT)
    weights = (batch.middle / batch.middle.mean(dim=(1, 2), keepdim=True) + 0.01) ** LOUD_CELLS_EXPONENT
    error, energy = batches.errors(shares, batch, weights)
    decibels = 10 * torch.log10(error / (energy.sum(dim=1, keepdim=True) + 1e-6) + FLOOR)
    known = batch.labelled[:, None] | (torch.arange(len(STEM_WEIGHTS)) == 0)
    return (decibels * known * STEM_WEIGHTS).sum(dim=1).mean()


def validation_batches(folder: Path) -> list[Batch]:
    mixer = Mixer(folder, 0, backings=VALIDATION_BACKINGS)
    mixer.voices = {"singers": 1}  # the album's singer is heard in training
    return [
        batches.analyse([mixer.draw(batches.samples_for(128), singer=True) for _ in range(6)])
        for _ in range(12)
    ]


@torch.no_grad()
def validate(network: Network, held_out: list[Batch], cues_kept: Tensor | None = None) -> str:
    """Mean SNR of each stem, where it is known and sounds."""
    scores = []
    for batch in held_out:
        with torch.autocast("cpu", torch.bfloat16):
            shares = network(batch.middle, batch.side, cues_kept)
        error, energy = batches.errors(shares, batch, torch.ones_like(batch.middle))
        share = energy / energy.sum(dim=1, keepdim=True)
        counts = (share > 0.02) & (share < 0.9) & (batch.labelled[:, None] | (torch.arange(4) == 0))
        scores.append(torch.where(counts, 10 * torch.log10(energy / error), torch.nan))
    return " ".join(f"{score:.2f}" for score in torch.cat(scores).nanmean(dim=0))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("bank", type=Path)
    parser.add_argument("checkpoint", type=Path)
    parser.add_argument("--minutes", type=float, required=True, help="of the whole run")
    parser.add_argument("--reports", type=int, default=16, help="each with a checkpoint")
    arguments = parser.parse_args()
    torch.set_flush_denormal(True)
    torch.set_float32_matmul_precision("medium")
    torch.manual_seed(0)
    network, steps, seconds = Network(), 0, 0.0
    if arguments.checkpoint.exists():
        saved = torch.load(arguments.checkpoint)
        network.load_state_dict(saved["network"])
        steps, seconds = saved["steps"], saved["seconds"]
    held_out = validation_batches(arguments.bank / "validation")
    mixer, optimiser = Mixer(arguments.bank / "train", seed=steps), Optimiser(network)

    origin, losses = time.process_time() - seconds, []
    progress = seconds / 60 / arguments.minutes
    while progress < 1:
        network.zero_grad()
        loss = loss_db(network, batches.draw(mixer, *SHAPES[steps % len(SHAPES)]))
        if not loss.isfinite():
            raise SystemExit(f"The loss is {loss} at step {steps}; the last checkpoint is kept.")
        loss.backward()
        optimiser.step(PEAK_RATE * min((optimiser.steps + 1) / WARM_UP_STEPS, 1, 1.25 * (1 - progress)))
        losses.append(loss.item())
        reported, steps, seconds = int(arguments.reports * progress), steps + 1, time.process_time() - origin
        progress = seconds / 60 / arguments.minutes
        if int(arguments.reports * progress) > reported:
            part = arguments.checkpoint.with_suffix(".part")
            torch.save({"network": network.state_dict(), "steps": steps, "seconds": seconds}, part)
            part.replace(arguments.checkpoint)
            mean, losses = sum(losses) / len(losses), []
            print(
                f"{progress:.0%}, step {steps}, loss {mean:.2f}; SNR {validate(network, held_out)}",
                flush=True,
            )
    for name, kept in (("both cues", (1, 1)), ("no repetition", (0, 1)), ("no steadiness", (1, 0))):
        print(f"With {name}: SNR {validate(network, held_out, torch.tensor(kept)[:, None])}")


if __name__ == "__main__":
    main()
