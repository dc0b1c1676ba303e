"""Turn-taking for training mixtures, and hints about it with the mistakes that real ones have."""

import torch
from torch import Tensor
from torch.nn import functional

# In frames of 16 ms.
SHORTEST_TURN, LONGEST_TURN = 25, 220
LONGEST_GAP, LONGEST_OVERLAP = 30, 110
NEAR_A_PAUSE = 8
SYLLABLE = 15
AUDIBLE = 0.03  # of the mean power


def taken(sources: Tensor) -> Tensor:
    """Silence the first two of (batch, slots, frames, values) outside turns, which often overlap."""
    batch, _, frames, _ = sources.shape
    count = frames // SHORTEST_TURN
    lengths = SHORTEST_TURN + (LONGEST_TURN - SHORTEST_TURN) * torch.rand(batch, count, 1)
    lengths *= torch.where(torch.rand(batch, 1, 1) < 0.12, 4, 1)  # some monologues
    ends = lengths.cumsum(dim=1) - lengths[:, :1] * torch.rand(batch, 1, 1)
    starts = ends - lengths + LONGEST_GAP - (LONGEST_GAP + LONGEST_OVERLAP) * torch.rand(batch, count, 1)
    time = torch.arange(frames)
    heard = (time >= starts) & (time < ends)
    wanted = torch.stack([heard[:, ::2].any(dim=1), heard[:, 1::2].any(dim=1)], dim=1)
    wanted = torch.where(torch.rand(batch, 1, 1) < 0.5, wanted, wanted.flip(1))
    interjection = (time - frames * torch.rand(batch, 2, 1)).abs() < 12 + 25 * torch.rand(batch, 2, 1)
    wanted |= interjection & (torch.rand(batch, 2, 1) < 0.25)

    # A turn starts and ends where its voice is quietest, or the cut itself would give it away.
    quietness = -torch.linalg.vector_norm(sources[:, :2], dim=-1)
    is_pause = quietness == functional.max_pool1d(quietness, 2 * NEAR_A_PAUSE + 1, 1, NEAR_A_PAUSE)
    sources[:, :2] *= wanted.gather(-1, (is_pause * time).cummax(dim=-1).values)[..., None]
    return sources


def loudness(power: Tensor) -> Tensor:
    """Each voice's power in each frame, (batch, voices, frames), smoothed and relative to the mixture's."""
    return _smooth(power.clamp(min=0), SYLLABLE) / (power.sum(dim=1, keepdim=True).mean(2, True) + 1e-9)


def fallible_hints(power: Tensor) -> Tensor:
    """(batch, frames, 2): 1 where a voice is thought to speak alone."""
    batch, _, frames = power.shape
    own = loudness(power)
    softer, louder = own.aminmax(dim=1)
    overlap_seen = (softer + 1e-4).log() + 1.5 * _wander(batch, frames, 12) > torch.tensor(AUDIBLE).log()
    speech_seen = (louder + 1e-4).log() + _wander(batch, frames, 12) > torch.tensor(AUDIBLE / 3).log()
    # The label changes early or late, sticks through short turns, and is now and then plain wrong.
    lead = _smooth((own[:, 1:].sqrt() - own[:, :1].sqrt()), 25)[:, 0]
    late = (torch.arange(frames) + 7 * _wander(batch, frames, 60)).long().clamp(0, frames - 1)
    second = lead.gather(1, late) + 0.3 * _wander(batch, frames, 40) > 0
    shown = speech_seen & ~overlap_seen & (_wander(batch, frames, 30) < 1.2)
    return torch.stack([shown & ~second, shown & second], dim=-1).float()


def _smooth(values: Tensor, frames: int) -> Tensor:
    return functional.avg_pool1d(values, frames, 1, frames // 2)


def _wander(batch: int, frames: int, pace: int) -> Tensor:
    """Noise of about unit variance that changes over `pace` frames."""
    return (
        1.2 * functional.interpolate(torch.randn(batch, 1, frames // pace + 2), frames, mode="linear")[:, 0]
    )
