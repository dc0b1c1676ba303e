"""The network: a trunk that reads whole frames, a grid over pitch beside it, then a grid over bands.

All run at half the frame rate. A grid shares its weights along its axis, so what it learns of one voice
carries over to strangers. The trunk's attention has no position code, so it can match a voice across any gap.
Hints may mark frames where one of the first two slots' voices is thought to speak alone.
"""

import torch
from torch import Tensor, nn
from torch.nn import functional

from sepcore.networks.speech import BINS, ROLES, SLOTS
from sepcore.stft import MODEL_FFT, MODEL_RATE

FINE_BINS = 192  # up to 3 kHz, where harmonics tell voices apart
POOL = 5  # bins in each cell above that
CELLS = FINE_BINS + (BINS - FINE_BINS) // POOL
BANDS, BAND_CELLS = 32, 8
LOWEST_HZ, HIGHEST_HZ = 65, 420
NOTES, PITCHES_A_NOTE = 32, 4
REGIONS_HZ = (250, 650, 1250, 2200)  # a comb listens to each of these on its own
COMBS = PITCHES_A_NOTE * len(REGIONS_HZ)
WIDTH, HIDDEN = 192, 256  # of the trunk
GRID_WIDTH, SUMMARY = 32, 4  # a note's numbers in the grid, and those that it exchanges with the trunk
HEADS, HEAD_WIDTH = 3, 32
VOICE_WIDTH = 64
HINTED_STAGES = (0, 2, 4)
GAPS = (1, 2, 4, 1, 2, 1)  # each stage's dilation in time


def pool(power: Tensor) -> Tensor:
    """(batch, frames, BINS) to (batch, frames, CELLS)."""
    coarse = power[..., FINE_BINS:].reshape(*power.shape[:2], -1, POOL).sum(dim=-1)
    return torch.cat([power[..., :FINE_BINS], coarse], dim=-1)


def harmonic_combs() -> Tensor:
    """(NOTES × COMBS, FINE_BINS): +1 on a pitch's harmonics and −1 between them, within one region."""
    hertz = torch.arange(FINE_BINS) * MODEL_RATE / MODEL_FFT
    pitches = LOWEST_HZ * (HIGHEST_HZ / LOWEST_HZ) ** torch.linspace(0, 1, NOTES * PITCHES_A_NOTE)
    harmonic = hertz / pitches[:, None, None]
    distance = (hertz.sqrt() - torch.tensor(REGIONS_HZ).sqrt()[:, None]) / 6
    return (torch.cos(2 * torch.pi * harmonic) * (harmonic > 0.25) * (-(distance**2)).softmax(0)).flatten(
        0, 1
    )


class TrunkLayer(nn.Module):
    def __init__(self, width: int, hidden: int, *, reach: int, attends: bool = False) -> None:
        super().__init__()
        self.conv = nn.Conv2d(width, width, (1, 2 * reach + 1), padding=(0, reach), groups=width)
        with torch.no_grad():
            self.conv.weight.mul_(0.5)[..., reach] += 1  # starts near the identity
        self.norm = nn.LayerNorm(width)
        self.gate = nn.Linear(width, hidden)
        self.value = nn.Linear(width, hidden, bias=False)
        self.out = nn.Linear(hidden, width, bias=False)
        self.attends = attends
        if attends:
            self.ask = nn.Sequential(nn.LayerNorm(width), nn.Linear(width, 3 * HEADS * HEAD_WIDTH))
            self.answer = nn.Linear(HEADS * HEAD_WIDTH, width)

    def forward(self, x: Tensor, scale: Tensor | float = 1.0) -> Tensor:
        batch, steps, _ = x.shape
        local = self.norm(self.conv(x[:, None].permute(0, 3, 1, 2)).permute(0, 2, 3, 1).reshape(x.shape))
        x = x + self.out(self.gate(local).relu() * self.value(local) * scale)
        if self.attends:
            query, key, value = (
                self.ask(x).reshape(batch, steps, 3, HEADS, -1).permute(2, 0, 3, 1, 4).unbind()
            )
            context = (query * HEAD_WIDTH**-0.5 @ key.transpose(2, 3)).softmax(dim=-1) @ value
            x = x + self.answer(context.transpose(1, 2).reshape(batch, steps, -1))
        return x


class GridConv(nn.Linear):
    """A convolution over (batch, steps, places, width), kept as a matrix for the optimiser.

    `gap` is its dilation in time, and `stride` is in steps and places.
    """

    def __init__(
        self,
        gap: int = 1,
        widths: tuple[int, int] = (GRID_WIDTH, GRID_WIDTH),
        size: int = 3,
        stride: tuple[int, int] = (1, 1),
    ) -> None:
        super().__init__(size**2 * widths[0], widths[1])
        self.reach, self.size, self.stride = (gap, 1), size, stride

    def forward(self, grid: Tensor) -> Tensor:
        kernel = self.weight.view(self.out_features, self.size, self.size, -1).permute(0, 3, 1, 2)
        planes = grid.permute(0, 3, 1, 2)
        planes = functional.conv2d(planes, kernel, self.bias, self.stride, self.reach, dilation=self.reach)
        return planes.permute(0, 2, 3, 1)


class Stage(nn.Module):
    """One step of the pitch grid and one of the trunk, each hearing the other."""

    def __init__(self, gap: int, *, attends: bool) -> None:
        super().__init__()
        self.wide, self.near = GridConv(gap), nn.Linear(GRID_WIDTH, GRID_WIDTH)
        self.scatter = nn.Linear(WIDTH, NOTES * SUMMARY)
        self.gather = nn.Linear(NOTES * SUMMARY, WIDTH)
        self.layer = TrunkLayer(WIDTH, HIDDEN, reach=3, attends=attends)
        with torch.no_grad():
            self.scatter.weight *= 0.3

    def forward(self, trunk: Tensor, grid: Tensor, scale: Tensor) -> tuple[Tensor, Tensor]:
        hint = self.scatter(trunk).reshape(*grid.shape[:3], SUMMARY)
        hinted = torch.cat([grid[..., :-SUMMARY], hint], dim=-1)
        grid = grid + self.near(self.wide(hinted).relu())
        return self.layer(trunk + self.gather(grid[..., -SUMMARY:].flatten(2)), scale), grid


class Hints(nn.Module):
    """Tells each step its own hint, and how it compares with the frames hinted for each voice."""

    def __init__(self) -> None:
        super().__init__()
        self.describe = nn.Sequential(nn.LayerNorm(WIDTH), nn.Linear(WIDTH, VOICE_WIDTH))
        self.out = nn.Linear(2 * VOICE_WIDTH + 2, WIDTH, bias=False)
        with torch.no_grad():
            self.out.weight[:, :-2] *= 0.2
            self.out.weight[:, -2:] *= 4

    def forward(self, trunk: Tensor, hints: Tensor) -> Tensor:
        """`hints` is (batch, steps, 2). Where there are none at all, the result is zero."""
        described = self.describe(trunk)
        weights = hints / (hints.sum(dim=1, keepdim=True) + 4)
        contrast = 2 * (weights[..., 1:] - weights[..., :1]).transpose(1, 2) @ described
        return self.out(torch.cat([described * contrast, contrast.expand_as(described), hints], dim=-1))


class Refiner(nn.Module):
    """Corrects the logits from detail around each band that the trunk is too narrow to carry."""

    def __init__(self) -> None:
        super().__init__()
        self.encode = nn.Linear(6 * BAND_CELLS, GRID_WIDTH)
        self.band_codes = nn.Parameter(torch.zeros(BANDS * GRID_WIDTH))
        self.context = nn.Linear(WIDTH, GRID_WIDTH)
        self.convs = nn.ModuleList(map(GridConv, (1, 2, 1)))
        self.decode = nn.Linear(GRID_WIDTH, 4 * BAND_CELLS)

    def forward(self, level: Tensor, logits: Tensor, trunk: Tensor) -> Tensor:
        """`level`, `logits` and the result are (batch, steps, 2 frames, 1 or 2, BANDS, BAND_CELLS)."""
        batch, steps, _ = trunk.shape
        seen = torch.cat([level, torch.tanh(logits / 2)], dim=3).permute(0, 1, 4, 2, 3, 5)
        grid = self.encode(seen.reshape(batch, steps, BANDS, -1)) + self.context(trunk)[:, :, None]
        grid = grid + self.band_codes.view(BANDS, -1).to(grid.dtype)
        for conv in self.convs:
            grid = grid + conv(grid).relu()
        change = self.decode(grid).reshape(batch, steps, BANDS, 2, 2, BAND_CELLS)
        return change.permute(0, 1, 3, 4, 2, 5).contiguous()


class Network(nn.Module):
    """A `hinted` network also reads hints and detects overlaps."""

    def __init__(self, *, hinted: bool) -> None:
        super().__init__()
        self.register_buffer("combs", harmonic_combs(), persistent=False)
        self.encode = nn.Linear(2 * CELLS, WIDTH)
        self.encode_notes = nn.Linear(2 * COMBS, GRID_WIDTH)
        self.note_codes = nn.Parameter(torch.zeros(NOTES * GRID_WIDTH))
        # The roles asked for shift each layer's input and scale its hidden units.
        self.role_shifts = nn.Parameter(0.1 * torch.randn(SLOTS * len(ROLES), len(GAPS) * WIDTH))
        self.role_scales = nn.Parameter(torch.zeros(SLOTS * len(ROLES), len(GAPS) * HIDDEN))
        self.stages = nn.ModuleList(Stage(gap, attends=number % 2 == 1) for number, gap in enumerate(GAPS))
        self.norm = nn.LayerNorm(WIDTH)
        self.decode = nn.Linear(WIDTH, 4 * CELLS)
        self.slope = nn.Linear(WIDTH, 2 * BANDS)  # how far a band's logits follow its level
        self.owners = nn.Linear(WIDTH, 2 * NOTES)  # whose voice a note would be
        self.decode_notes = nn.Linear(GRID_WIDTH, 2 * COMBS)
        self.refiner = Refiner()
        self.hinted = hinted
        if hinted:
            self.hints = nn.ModuleDict({str(stage): Hints() for stage in HINTED_STAGES})
            self.doubt = nn.Linear(WIDTH, 1)  # in a step's hint
            self.overlap = nn.Sequential(nn.Linear(WIDTH, VOICE_WIDTH), nn.ReLU(), nn.Linear(VOICE_WIDTH, 2))
        with torch.no_grad():
            for layer in (
                self.decode,
                self.slope,
                self.decode_notes,
                self.refiner.context,
                self.refiner.decode,
            ):
                layer.weight *= 0.1

    def _notes(self, level: Tensor) -> Tensor:
        """Level (batch, frames, CELLS) to the grid (batch, steps, NOTES, GRID_WIDTH)."""
        heard = (level[..., :FINE_BINS] @ self.combs.T / 4).reshape(len(level), -1, 2, NOTES, COMBS)
        grid = self.encode_notes(heard.transpose(2, 3).flatten(3))
        return grid + self.note_codes.view(NOTES, -1).to(grid.dtype)

    def _harmonics(self, grid: Tensor, trunk: Tensor) -> Tensor:
        """Each note's harmonics as logits for its owner, (batch, steps, 2 frames, 2, CELLS)."""
        batch, steps, _ = trunk.shape
        strengths = (
            self.decode_notes(grid).reshape(batch, steps, NOTES, 2, 1, COMBS).permute(0, 1, 3, 4, 2, 5)
        )
        owned = strengths * self.owners(trunk).reshape(batch, steps, 1, 2, NOTES, 1)
        return functional.pad(owned.flatten(4) @ self.combs, (0, CELLS - FINE_BINS)) / 4

    def cell_masks(self, power: Tensor, roles: Tensor, hints: Tensor | None) -> tuple[Tensor, Tensor | None]:
        """Masks (batch, SLOTS, frames, CELLS), and the log odds that voices overlap, (batch, frames).

        `power` is (batch, an even number of frames, CELLS), at any level, and `hints` (batch, frames, 2).
        """
        batch, frames, _ = power.shape
        relative = power / (power.mean(dim=(1, 2), keepdim=True) + 1e-20)
        level = 2 * torch.exp(0.15 * torch.log(relative + 1e-7)) - 1
        asked = (roles[..., None] == torch.arange(len(ROLES), device=roles.device)).flatten(1).float()
        shifts = (asked @ self.role_shifts).reshape(batch, -1, 1, WIDTH).unbind(1)
        scales = (1 + asked @ self.role_scales).reshape(batch, -1, 1, HIDDEN).unbind(1)

        trunk, grid = self.encode(level.reshape(batch, -1, 2 * CELLS)), self._notes(level)
        if self.hinted:
            hints = hints.reshape(batch, -1, 2, 2).mean(dim=2).to(trunk.dtype)
        for number, (stage, shift, scale) in enumerate(zip(self.stages, shifts, scales, strict=True)):
            if self.hinted and number in HINTED_STAGES:
                trunk = trunk + self.hints[str(number)](trunk, hints)
            trunk, grid = stage(trunk + shift, grid, scale)
        trunk = self.norm(trunk)
        level = level.reshape(batch, -1, 2, 1, BANDS, BAND_CELLS).to(trunk.dtype)
        logits = self.decode(trunk).reshape(batch, -1, 2, 2, CELLS) + self._harmonics(grid, trunk)
        logits = logits.reshape(batch, -1, 2, 2, BANDS, BAND_CELLS)
        logits = logits + self.slope(trunk).reshape(batch, -1, 1, 2, BANDS, 1) * level
        if self.hinted:
            leaning = (hints[..., 1:] - hints[..., :1]) * (2 - self.doubt(trunk))
            logits = logits + functional.pad(leaning, (0, 1))[:, :, None, :, None, None]
        logits = logits + self.refiner(level, logits, trunk)

        # The last slot takes its share, the second a share of the rest, and the first what is left.
        used = (roles[:, None, 1:, None] > 0).float()
        second, third = (logits.reshape(batch, frames, 2, CELLS).float().sigmoid() * used).unbind(2)
        rest = 1 - third
        second = second * rest
        masks = torch.stack([rest - second, second, third], dim=1)
        return masks, self.overlap(trunk).flatten(1).float() if self.hinted else None

    def forward(
        self, power: Tensor, roles: Tensor, hints: Tensor | None = None
    ) -> Tensor | tuple[Tensor, ...]:
        """As `cell_masks`, with BINS in place of CELLS. `roles` is (batch, SLOTS), indices into ROLES."""
        cell_of_bin = torch.cat([torch.arange(FINE_BINS), FINE_BINS + torch.arange(BINS - FINE_BINS) // POOL])
        masks, overlap = self.cell_masks(pool(power), roles, hints)
        return (masks[..., cell_of_bin], overlap.sigmoid()) if self.hinted else masks[..., cell_of_bin]
