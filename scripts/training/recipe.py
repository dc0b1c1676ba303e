"""What the training loop and the export need to know about one network."""

from collections.abc import Callable
from pathlib import Path
from typing import ClassVar

import torch
from torch import Tensor, nn

GPU_BATCH_SCALE = 32  # a smaller batch would leave a large GPU waiting for Python
_HAS_BFLOAT16 = bool(torch.cpu.get_capabilities().get("avx512_bf16"))


def _on_gpu() -> bool:
    return torch.get_default_device().type == "cuda"


def batch_scale() -> int:
    return GPU_BATCH_SCALE if _on_gpu() else 1


def compiled_on_gpu(function: Callable[..., Tensor]) -> Callable[..., Tensor]:
    """On a processor, compiled networks are slower. Compiled code may not heed the default device."""
    return torch.compile(function, dynamic=False) if _on_gpu() else function


def mixed_precision(device: torch.device) -> torch.autocast:
    """Compute in bfloat16 on a GPU, or a processor that has it. Any other would emulate it, very slowly."""
    return torch.autocast(device.type, torch.bfloat16, enabled=device.type == "cuda" or _HAS_BFLOAT16)


class Recipe(nn.Module):
    """A network, with its data and its loss. Parameters outside `network` serve training only.

    Attributes:
        path: The ONNX file that a run starts from, and that an export replaces.
        inputs, outputs: The names in that file, each with its axes of free length.
        peak_rate: The highest learning rate, for a long run.
        weight_decay, widest_preconditioned: For SOAP, which whitens no wider side of a matrix.
        uses_gpu: Whether it can draw its batches on a GPU, when that is the default device.
    """

    path: ClassVar[Path]
    inputs: ClassVar[dict[str, dict[int, str]]]
    outputs: ClassVar[dict[str, dict[int, str]]]
    peak_rate: ClassVar[float]
    weight_decay: ClassVar[float] = 0.04
    widest_preconditioned: ClassVar[int] = 400
    uses_gpu: ClassVar[bool] = False
    network: nn.Module

    def example_inputs(self, length: int) -> tuple[Tensor, ...]:
        """Return random values for `inputs`."""
        raise NotImplementedError

    def prepare(self, banks: Path, seed: int) -> None:
        """Open the data. It is called once the weights are loaded, and before `loss` or `validate`."""
        raise NotImplementedError

    def loss(self, number: int) -> Tensor:
        """Draw a fresh batch, and return its loss. `number` counts the run's batches."""
        raise NotImplementedError

    def validate(self) -> dict[str, float]:
        """Score the network on the same held-out audio each time."""
        raise NotImplementedError
