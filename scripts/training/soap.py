"""SOAP (Vyas and others, 2024): Adam, in the axes along which a matrix's gradients are uncorrelated.

Matrices of one shape step together, as a stack. One by one, they would keep a GPU waiting for Python.
"""

import math
from collections import defaultdict
from collections.abc import Iterable

import torch
from torch import Tensor

MEAN_DECAY, SQUARE_DECAY, COVARIANCE_DECAY = 0.93, 0.99, 0.98
STEPS_BETWEEN_AXES = 80
ROWS, COLUMNS = 1, 2  # the sides of a stack


class Soap(torch.optim.Optimizer):
    """A side of a matrix that is longer than `widest` keeps its own axes."""

    def __init__(self, matrices: Iterable[Tensor], rate: float, weight_decay: float, widest: int) -> None:
        stacks = defaultdict(list)
        for matrix in matrices:
            stacks[matrix.shape].append(matrix)
        super().__init__([{"params": stack} for stack in stacks.values()], {"lr": rate, "steps": 0})
        self.weight_decay = weight_decay
        for stack in stacks.values():
            zeros = torch.zeros_like(torch.stack(stack))
            axes = {
                side: torch.diag_embed(zeros.new_ones(len(stack), zeros.shape[side]))
                for side in (ROWS, COLUMNS)
                if zeros.shape[side] <= widest
            }
            covariances = {side: torch.zeros_like(each) for side, each in axes.items()}
            self.state[stack[0]] = dict(mean=zeros, square=zeros.clone(), axes=axes, covariances=covariances)

    @torch.no_grad()
    def step(self) -> None:
        for group in self.param_groups:
            group["steps"] += 1
            matrices, rate, steps = group["params"], group["lr"], group["steps"]
            gradients, state = torch.stack([each.grad for each in matrices]), self.state[matrices[0]]
            for side, covariance in state["covariances"].items():
                along = gradients.movedim(side, ROWS)
                covariance.baddbmm_(along, along.mT, beta=COVARIANCE_DECAY)
                if steps % STEPS_BETWEEN_AXES == 1:
                    state["axes"][side], order = _nearer_eigenvectors(covariance, state["axes"][side])
                    state["square"] = state["square"].take_along_dim(order.movedim(COLUMNS, side), side)

            axes = state["axes"]
            state["mean"].lerp_(gradients, 1 - MEAN_DECAY)
            state["square"].lerp_(_rotated(gradients, axes).square(), 1 - SQUARE_DECAY)
            change = _rotated(state["mean"], axes) / (state["square"].sqrt() + 1e-8)
            change = _rotated(change, {side: each.mT for side, each in axes.items()})
            unbiased = math.sqrt(1 - SQUARE_DECAY**steps) / (1 - MEAN_DECAY**steps)
            torch._foreach_mul_(matrices, 1 - rate * self.weight_decay)
            torch._foreach_add_(matrices, change.unbind(), alpha=-rate * unbiased)


def _rotated(stack: Tensor, axes: dict[int, Tensor]) -> Tensor:
    if ROWS in axes:
        stack = axes[ROWS].mT @ stack
    return stack @ axes[COLUMNS] if COLUMNS in axes else stack


def _nearer_eigenvectors(covariance: Tensor, axes: Tensor) -> tuple[Tensor, Tensor]:
    """One round of power iteration. The new axes fall in variance; the second result is their old order."""
    stretched = covariance @ axes
    order = (axes * stretched).sum(dim=ROWS, keepdim=True).argsort(dim=COLUMNS, descending=True)
    return torch.linalg.qr(stretched.take_along_dim(order, COLUMNS)).Q, order
