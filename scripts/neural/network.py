"""The network: a trunk that reads whole frames, then a few convolutions that all frequencies share.

Both run at half the frame rate. The trunk's attention has no position code, so it can match a voice across
any gap. Dense layers and a coarse top band keep it cheap enough to train on one CPU core.
"""

import torch
from torch import Tensor, nn
from torch.nn import functional

from sepcore.models.neural.network import BINS, ROLES, SLOTS

FINE_BINS = 192  # up to 3 kHz, where harmonics tell voices apart
POOL = 5  # bins in each cell above that
CELLS = FINE_BINS + (BINS - FINE_BINS) // POOL
BANDS, BAND_CELLS = 32, 8
WIDTH, HIDDEN, BAND_WIDTH = 192, 256, 32
HEADS, HEAD_WIDTH = 3, 32
LAYERS = 7


def pool(power: Tensor) -> Tensor:
    """(batch, frames, BINS) to (batch, frames, CELLS)."""
    coarse = power[..., FINE_BINS:].reshape(*power.shape[:2], -1, POOL).sum(dim=-1)
    return torch.cat([power[..., :FINE_BINS], coarse], dim=-1)


class Layer(nn.Module):
    def __init__(self, *, attends: bool) -> None:
        super().__init__()
        self.conv = nn.Conv2d(WIDTH, WIDTH, (1, 7), padding=(0, 3), groups=WIDTH)
        with torch.no_grad():
            self.conv.weight.mul_(0.5)[..., 3] += 1  # starts near the identity
        self.norm = nn.LayerNorm(WIDTH)
        self.gate = nn.Linear(WIDTH, HIDDEN)
        self.value = nn.Linear(WIDTH, HIDDEN, bias=False)
        self.out = nn.Linear(HIDDEN, WIDTH, bias=False)
        self.attends = attends
        if attends:
            self.ask = nn.Sequential(nn.LayerNorm(WIDTH), nn.Linear(WIDTH, 3 * HEADS * HEAD_WIDTH))
            self.answer = nn.Linear(HEADS * HEAD_WIDTH, WIDTH)

    def forward(self, x: Tensor, scale: Tensor) -> Tensor:
        batch, steps, _ = x.shape
        local = self.norm(self.conv(x[:, None].permute(0, 3, 1, 2)).permute(0, 2, 3, 1).reshape(x.shape))
        x = x + self.out(self.gate(local).relu() * self.value(local) * scale)
        if self.attends:
            parts = self.ask(x).reshape(batch, steps, 3, HEADS, HEAD_WIDTH).permute(2, 0, 3, 1, 4)
            context = functional.scaled_dot_product_attention(*parts.unbind())
            x = x + self.answer(context.transpose(1, 2).reshape(batch, steps, -1))
        return x


class Refiner(nn.Module):
    """Corrects the trunk's logits from detail around each band that the trunk is too narrow to carry."""

    def __init__(self) -> None:
        super().__init__()
        self.encode = nn.Linear(6 * BAND_CELLS, BAND_WIDTH)
        self.band_codes = nn.Parameter(torch.zeros(BANDS * BAND_WIDTH))
        self.context = nn.Linear(WIDTH, BAND_WIDTH)
        # 3 × 3 kernels, kept as matrices for the optimiser.
        self.kernels = nn.ModuleList(nn.Linear(9 * BAND_WIDTH, BAND_WIDTH) for _ in range(3))
        self.decode = nn.Linear(BAND_WIDTH, 4 * BAND_CELLS)

    def forward(self, level: Tensor, logits: Tensor, trunk: Tensor) -> Tensor:
        """`level`, `logits` and the result are (batch, steps, 2 frames, 1 or 2, BANDS, BAND_CELLS)."""
        batch, steps, _ = trunk.shape
        seen = torch.cat([level, torch.tanh(logits / 2)], dim=3).permute(0, 1, 4, 2, 3, 5)
        codes = self.band_codes.view(BANDS, -1) + self.context(trunk)[:, :, None]
        x = (self.encode(seen.reshape(batch, steps, BANDS, -1)) + codes).permute(0, 3, 1, 2)
        for kernel, gap in zip(self.kernels, (1, 2, 1), strict=True):
            weight = kernel.weight.view(BAND_WIDTH, 3, 3, BAND_WIDTH).permute(0, 3, 1, 2)
            x = x + functional.conv2d(x, weight, kernel.bias, padding=(gap, 1), dilation=(gap, 1)).relu()
        change = self.decode(x.permute(0, 2, 3, 1)).reshape(batch, steps, BANDS, 2, 2, BAND_CELLS)
        return change.permute(0, 1, 3, 4, 2, 5)


class Network(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.encode = nn.Linear(2 * CELLS, WIDTH)
        # The roles asked for shift each layer's input and scale its hidden units.
        self.role_shifts = nn.Parameter(0.1 * torch.randn(SLOTS * len(ROLES), LAYERS * WIDTH))
        self.role_scales = nn.Parameter(torch.zeros(SLOTS * len(ROLES), LAYERS * HIDDEN))
        self.layers = nn.ModuleList(Layer(attends=number % 2 == 1) for number in range(LAYERS))
        self.norm = nn.LayerNorm(WIDTH)
        self.decode = nn.Linear(WIDTH, 4 * CELLS)
        self.slope = nn.Linear(WIDTH, 2 * BANDS)  # how far a band's logits follow its level
        self.refiner = Refiner()
        with torch.no_grad():
            for layer in (self.decode, self.slope, self.refiner.context, self.refiner.decode):
                layer.weight *= 0.1

    def cell_masks(self, power: Tensor, roles: Tensor) -> Tensor:
        """Power (batch, an even number of frames, CELLS), at any level, to (batch, SLOTS, frames, CELLS)."""
        batch, frames, _ = power.shape
        relative = power / (power.mean(dim=(1, 2), keepdim=True) + 1e-20)
        level = (2 * torch.exp(0.15 * torch.log(relative + 1e-7)) - 1).reshape(
            batch, -1, 2, 1, BANDS, BAND_CELLS
        )
        asked = (roles[..., None] == torch.arange(len(ROLES), device=roles.device)).flatten(1).float()
        shifts = (asked @ self.role_shifts).reshape(batch, LAYERS, 1, WIDTH).unbind(1)
        scales = (1 + asked @ self.role_scales).reshape(batch, LAYERS, 1, HIDDEN).unbind(1)

        x = self.encode(level.flatten(2))
        for layer, shift, scale in zip(self.layers, shifts, scales, strict=True):
            x = layer(x + shift, scale)
        x = self.norm(x)
        logits = self.decode(x).reshape(batch, -1, 2, 2, BANDS, BAND_CELLS)
        logits = logits + self.slope(x).reshape(batch, -1, 1, 2, BANDS, 1) * level
        logits = logits + self.refiner(level, logits, x)

        # The last slot takes its share, the second a share of the rest, and the first what is left.
        used = (roles[:, None, 1:, None] > 0).float()
        second, third = (logits.reshape(batch, frames, 2, CELLS).sigmoid() * used).unbind(2)
        rest = 1 - third
        second = second * rest
        return torch.stack([rest - second, second, third], dim=1)

    def forward(self, power: Tensor, roles: Tensor) -> Tensor:
        """As `cell_masks`, with BINS in place of CELLS. `roles` is (batch, SLOTS), indices into ROLES."""
        cell_of_bin = torch.cat([torch.arange(FINE_BINS), FINE_BINS + torch.arange(BINS - FINE_BINS) // POOL])
        return self.cell_masks(pool(power), roles)[..., cell_of_bin]
