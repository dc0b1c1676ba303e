"""The training loop that every network shares."""

import ctypes
import math
import platform
from dataclasses import asdict, dataclass
from pathlib import Path
from time import perf_counter, process_time

import torch
from pytorch_optimizer import SOAP
from torch import Tensor, nn

from scripts.training import weights
from scripts.training.recipe import Recipe

WARM_UP_STEPS = 100
DECAY_SHARE = 0.8  # the rate falls to zero over this much of a run
REPORTS = 10  # each with a checkpoint
LARGEST_GRADIENT = 5.0


@dataclass
class Progress:
    """`earlier_minutes` are those that the starting weights had; the rest count this run."""

    earlier_minutes: float = 0
    minutes: float = 0
    steps: int = 0

    @property
    def total_minutes(self) -> float:
        return self.earlier_minutes + self.minutes


def read_checkpoint(recipe: Recipe, checkpoint: Path) -> Progress:
    saved = torch.load(checkpoint, "cpu")
    recipe.network.load_state_dict(saved["network"])
    return Progress(**saved["progress"])


def train(
    recipe: Recipe,
    banks: Path,
    checkpoint: Path,
    minutes: float,
    rate: float,
    start: Path | None,
    *,
    batches: int = 1,
    gpu: bool = False,
) -> None:
    """Train for `minutes` of one core's time, or of a GPU's, while the learning rate falls from `rate` to 0.

    The run resumes from `checkpoint` if that exists. Otherwise it begins from the ONNX file `start`, or from
    random weights. Each step follows the mean gradient of `batches` batches.
    """
    _tune_process()
    device, clock = (torch.device("cuda"), perf_counter) if gpu else (torch.device("cpu"), process_time)
    resumes = checkpoint.exists()
    if resumes:
        progress = read_checkpoint(recipe, checkpoint)
    else:
        progress = Progress(weights.load(recipe, start) if start else 0)
    seed = round(60 * progress.total_minutes)  # a later run must not draw the same mixtures again
    with device:
        recipe.to(device).prepare(banks, seed)
        _report(recipe, progress, [])
    optimisers = _optimisers(recipe, rate)
    if resumes:
        saved = torch.load(checkpoint, "cpu")
        recipe.load_state_dict(saved["recipe"])
        for optimiser, state in zip(optimisers, saved["optimisers"], strict=True):
            optimiser.load_state_dict(state)
    torch.manual_seed(seed)

    losses: list[float] = []
    while (done := progress.minutes / minutes) < 1:
        began = clock()
        loss = _backpropagate(recipe, range(progress.steps * batches, (progress.steps + 1) * batches), device)
        gradient = nn.utils.clip_grad_norm_(recipe.parameters(), LARGEST_GRADIENT)
        progress.steps += 1
        share = min(progress.steps / WARM_UP_STEPS, 1, (1 - done) / DECAY_SHARE)
        for optimiser in optimisers:
            optimiser.param_groups[0]["lr"] = share * optimiser.defaults["lr"]
            optimiser.step()
        losses.append(loss.item())  # only now, as it waits for a GPU
        if not math.isfinite(losses[-1] + gradient.item()):
            raise SystemExit(f"Step {progress.steps} gave a loss of {loss}; the last checkpoint is kept.")
        progress.minutes += (clock() - began) / 60
        if int(REPORTS * progress.minutes / minutes) > int(REPORTS * done):
            _write_checkpoint(recipe, optimisers, progress, checkpoint)
            with device:
                _report(recipe, progress, losses)
            losses = []


def _backpropagate(recipe: Recipe, numbers: range, device: torch.device) -> Tensor:
    """Return the mean loss of these batches, and leave its gradient on the weights."""
    recipe.zero_grad()
    losses = []
    for number in numbers:
        with device:
            loss = recipe.loss(number) / len(numbers)
        loss.backward()
        losses.append(loss.detach())
    return torch.stack(losses).sum()


def _tune_process() -> None:
    torch.set_flush_denormal(True)
    torch.set_float32_matmul_precision("medium")
    torch.backends.cudnn.benchmark = True
    if platform.libc_ver()[0] == "glibc":
        # By default each large tensor gets fresh pages, whose faults take a third of the mixing's time.
        trim_threshold, mmap_max = -1, -4
        ctypes.CDLL(None).mallopt(trim_threshold, 2**31 - 1)
        ctypes.CDLL(None).mallopt(mmap_max, 0)


def _optimisers(recipe: Recipe, rate: float) -> list[torch.optim.Optimizer]:
    """SOAP for the linear layers' weights, and Adam at twice the rate for the rest."""
    matrices = [layer.weight for layer in recipe.modules() if isinstance(layer, nn.Linear)]
    others = [each for each in recipe.parameters() if all(each is not matrix for matrix in matrices)]
    return [
        SOAP(
            matrices,
            rate,
            betas=(0.93, 0.99),
            shampoo_beta=0.98,
            weight_decay=recipe.weight_decay,
            precondition_frequency=80,
            max_precondition_dim=recipe.widest_preconditioned,
        ),
        torch.optim.Adam(others, 2 * rate, betas=(0.9, 0.99), fused=True),
    ]


def _write_checkpoint(
    recipe: Recipe, optimisers: list[torch.optim.Optimizer], progress: Progress, checkpoint: Path
) -> None:
    state = {
        "network": recipe.network.state_dict(),
        "recipe": recipe.state_dict(),
        "optimisers": [optimiser.state_dict() for optimiser in optimisers],
        "progress": asdict(progress),
    }
    torch.save(state, part := checkpoint.with_suffix(".part"))
    part.replace(checkpoint)


@torch.no_grad()
def _report(recipe: Recipe, progress: Progress, losses: list[float]) -> None:
    loss = f", loss {sum(losses) / len(losses):.2f}" if losses else ""
    scores = ", ".join(f"{name} {score:.2f}" for name, score in recipe.validate().items())
    print(f"{progress.total_minutes:.0f} min, step {progress.steps}{loss}: {scores}", flush=True)
