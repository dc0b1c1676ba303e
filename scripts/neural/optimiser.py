"""SOAP: Adam in the eigenbasis of each matrix's gradient covariances."""

import torch
from torch import Tensor, nn

MOMENTUM, SQUARES, COVARIANCE = 0.93, 0.99, 0.95
WEIGHT_DECAY = 0.04
LARGEST_SIDE = 600  # a longer side stays unrotated
STEPS_A_BASIS = 40


class Matrix:
    """One weight matrix's averages, which are kept in its rotated coordinates."""

    def __init__(self, weight: Tensor) -> None:
        self.weight = weight
        self.mean, self.square = torch.zeros_like(weight), torch.zeros_like(weight)
        sides = [side for side in (0, 1) if weight.shape[side] <= LARGEST_SIDE]
        self.covariances = {side: weight.new_zeros(weight.shape[side], weight.shape[side]) for side in sides}
        self.bases: dict[int, Tensor] = {}

    def observe(self) -> None:
        for side, covariance in self.covariances.items():
            gradient = self.weight.grad.movedim(side, 0)
            covariance.addmm_(gradient, gradient.T, beta=COVARIANCE)

    def turn_bases(self) -> None:
        """One power iteration, which carries the averages along."""
        for side, covariance in self.covariances.items():
            if side not in self.bases:
                self.bases[side] = torch.linalg.eigh(covariance.double()).eigenvectors.flip(1).float()
                continue
            old = self.bases[side]
            grown = (covariance.double() @ old.double()).float()
            order = (grown * old).sum(dim=0).argsort(descending=True)
            self.bases[side] = torch.linalg.qr((grown / (grown.abs().max() + 1e-30) + 1e-7 * old)[:, order]).Q
            turn = self.bases[side].T @ old
            self.mean = _along(side, turn, self.mean)
            self.square = _along(side, turn.square(), self.square)

    def descend(self, rate: float, steps: int) -> None:
        gradient = self.weight.grad
        for side, basis in self.bases.items():
            gradient = _along(side, basis.T, gradient)
        self.mean.lerp_(gradient, 1 - MOMENTUM)
        self.square.mul_(SQUARES).addcmul_(gradient, gradient, value=1 - SQUARES)
        update = self.mean / self.square.sqrt().add_(1e-9)
        for side, basis in self.bases.items():
            update = _along(side, basis, update)
        unbiased = (1 - SQUARES**steps) ** 0.5 / (1 - MOMENTUM**steps)
        self.weight.mul_(1 - rate * WEIGHT_DECAY).sub_(update, alpha=rate * unbiased)


def _along(side: int, transform: Tensor, matrix: Tensor) -> Tensor:
    return transform @ matrix if side == 0 else matrix @ transform.T


class Optimiser:
    """SOAP for the linear layers' weights, and Adam at twice the rate for the rest."""

    def __init__(self, network: nn.Module) -> None:
        self.parameters = list(network.parameters())
        weights = [layer.weight for layer in network.modules() if isinstance(layer, nn.Linear)]
        self.matrices = list(map(Matrix, weights))
        others = [
            parameter for parameter in self.parameters if all(parameter is not weight for weight in weights)
        ]
        self.adam = torch.optim.Adam(others, betas=(0.9, SQUARES), fused=True)
        self.steps = 0

    @torch.no_grad()
    def step(self, rate: float) -> None:
        nn.utils.clip_grad_norm_(self.parameters, 5.0)
        self.adam.param_groups[0]["lr"] = 2 * rate
        self.adam.step()
        for matrix in self.matrices:
            if self.steps < 20 or self.steps % 3 == 0:
                matrix.observe()
            if self.steps in (3, 9, 19) or self.steps % STEPS_A_BASIS == 0:
                matrix.turn_bases()
            if self.steps:  # the first gradient only sets the bases
                matrix.descend(rate, self.steps)
        self.steps += 1
