"""Songs as the network hears them, with what is needed to score its shares."""

from typing import NamedTuple

import numba
import numpy as np
import torch
from torch import Tensor

from scripts.training.songs.effects import RATE, log_uniform
from scripts.training.songs.mixer import Mixer, Song
from sepcore.models.song.network import BIN_HZ, CELL_EDGES, CELLS
from sepcore.models.song.stems import FOUR_STEMS

N_FFT = round(RATE / BIN_HZ)
HOP = N_FFT // 2
WINDOW = torch.hann_window(N_FFT)
STEREO_SHARE, NARROW_SHARE = 0.3, 0.12


class Batch(NamedTuple):
    middle: Tensor  # power, (songs, frames, CELLS)
    side: Tensor
    best: Tensor  # the shares of least squared error, (songs, FOUR_STEMS, frames, CELLS)
    energy: Tensor  # each stem's power, in the same shape
    labelled: Tensor


def samples_for(frames: int) -> int:
    return (frames + 1) * HOP


@numba.njit(fastmath=True, cache=True)
def _pool(
    spectra: np.ndarray, edges: np.ndarray, powers: np.ndarray, best: np.ndarray, energy: np.ndarray
) -> None:
    """`spectra` holds the stems, and then the side if there is one."""
    stems = len(best)
    for frame in range(spectra.shape[1]):
        mixture = spectra[0, frame] + spectra[1, frame] + spectra[2, frame] + spectra[3, frame]
        for row in range(len(spectra)):
            values = spectra[row, frame]
            for cell in range(len(edges) - 1):
                own = shared = np.float32(0)
                for index in range(edges[cell], edges[cell + 1]):
                    value, whole = values[index], mixture[index]
                    own += value.real * value.real + value.imag * value.imag
                    shared += value.real * whole.real + value.imag * whole.imag
                if row < stems:
                    energy[row, frame, cell], best[row, frame, cell] = own, shared
                    powers[0, frame, cell] += shared
                else:
                    powers[1, frame, cell] = own
        powers[0, frame] = np.maximum(powers[0, frame], np.float32(1e-6))
        for row in range(stems):
            best[row, frame] /= powers[0, frame]


def analyse(songs: list[Song], top_hz: list[float] | None = None) -> Batch:
    frames = len(songs[0].side) // HOP - 1
    powers = np.zeros((2, len(songs), frames, CELLS), np.float32)
    best, energy = np.zeros((2, len(songs), len(FOUR_STEMS), frames, CELLS), np.float32)
    for number, song in enumerate(songs):
        signals = np.vstack([song.stems, song.side]) if song.side.any() else song.stems
        spectra = torch.fft.rfft(torch.from_numpy(signals).unfold(1, N_FFT, HOP) * WINDOW).numpy()
        if top_hz:
            spectra[..., int(top_hz[number] / BIN_HZ) :] = 0
        _pool(spectra, CELL_EDGES, powers[:, number], best[number], energy[number])
    labelled = torch.tensor([song.labelled for song in songs])
    return Batch(*map(torch.from_numpy, (*powers, best, energy)), labelled)


def draw(mixer: Mixer, songs: int, frames: int) -> Batch:
    """Some are stereo, and some lack their highs, as at a low sample rate or bit rate."""
    random = mixer.random
    return analyse(
        [mixer.draw(samples_for(frames), stereo=random.random() < STEREO_SHARE) for _ in range(songs)],
        [log_uniform(random, 3800, 16000) if random.random() < NARROW_SHARE else RATE for _ in range(songs)],
    )


def errors(shares: Tensor, batch: Batch, weights: Tensor) -> tuple[Tensor, Tensor]:
    """Each stem's weighted squared error and energy, (songs, FOUR_STEMS)."""
    power = (batch.middle * weights)[:, None]
    energy = (batch.energy * weights[:, None]).sum(dim=(2, 3))
    unavoidable = (energy - (power * batch.best.square()).sum(dim=(2, 3))).clamp(min=0)
    return (power * (shares - batch.best).square()).sum(dim=(2, 3)) + unavoidable, energy
