"""The training loop that every speech network shares."""

import argparse
import time
from collections.abc import Callable
from pathlib import Path

import torch
from torch import Tensor, nn

from scripts.neural.optimiser import Optimiser

WARM_UP_STEPS = 30
REPORTS = 10  # each with a checkpoint


def parser_for(description: str | None) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("run", type=Path, help="the folder that scripts.neural.bank wrote")
    parser.add_argument("--minutes", type=float, required=True, help="of processor time, for the whole run")
    parser.add_argument("--start", type=Path, help="a checkpoint to take the first weights from")
    return parser


def fit(
    network: nn.Module,
    loss_at: Callable[[int], Tensor],
    validate: Callable[[], str],
    checkpoint: Path,
    arguments: argparse.Namespace,
    *,
    peak_rate: float,
) -> None:
    """Resume from `checkpoint` if it exists. The rate follows the clock, and so ends at zero."""
    torch.set_flush_denormal(True)
    torch.set_float32_matmul_precision("medium")
    steps, seconds = 0, 0.0
    if checkpoint.exists():
        # The optimiser's averages are not kept: they refill during the warm-up.
        saved = torch.load(checkpoint)
        network.load_state_dict(saved["network"])
        steps, seconds = saved["steps"], saved["seconds"]
    elif arguments.start:
        network.load_state_dict(torch.load(arguments.start)["network"], strict=False)
    with torch.no_grad():
        print(f"Before: {validate()}", flush=True)
    torch.manual_seed(steps + 1)  # a resumed run must not see the same mixtures again
    optimiser, losses = Optimiser(network), []
    while (progress := seconds / 60 / arguments.minutes) < 1:
        began = time.process_time()
        network.zero_grad()
        loss = loss_at(steps)
        if not loss.isfinite():
            raise SystemExit(f"The loss is {loss} at step {steps}; the last checkpoint is kept.")
        loss.backward()
        optimiser.step(peak_rate * min((optimiser.steps + 1) / WARM_UP_STEPS, 1, 1.25 * (1 - progress)))
        losses.append(loss.item())
        steps += 1
        seconds += time.process_time() - began
        if int(REPORTS * seconds / 60 / arguments.minutes) > int(REPORTS * progress):
            part = checkpoint.with_suffix(".part")
            torch.save({"network": network.state_dict(), "steps": steps, "seconds": seconds}, part)
            part.replace(checkpoint)
            with torch.no_grad():
                print(
                    f"{progress:.0%}, step {steps}, loss {sum(losses) / len(losses):.2f}: {validate()}",
                    flush=True,
                )
            losses = []
