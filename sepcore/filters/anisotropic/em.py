"""The state of an anisotropic model of one channel, and the steps that move it."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np

from sepcore._numerics.compiled import in_parallel
from sepcore._numerics.simd import LANES, aligned
from sepcore.filters.anisotropic import kernels
from sepcore.filters.anisotropic.model import Moments, PhaseRecipe
from sepcore.filters.anisotropic.strips import Strips, join


@dataclass(eq=False)
class PhaseFit:
    """The `details` of the anisotropic filters. It starts with the mixture's phase in every source.

    Attributes:
        recipe: The values that were used, with κ as it was chosen.
        causal: Whether the phases come from the one-pass filter, whose frame 0 has no favoured phase.
        objective: (iterations + 1,), the log-posterior before EM and after each iteration, up to a
            constant; None unless the monotone step was used.
    """

    strips: Strips = field(repr=False)
    recipe: PhaseRecipe
    moments: Moments
    causal: bool = False
    objective: np.ndarray | None = None

    def __post_init__(self) -> None:
        self.amplitudes = self.strips.amplitudes
        self.z = aligned((*self.amplitudes.shape[:-1], 2, LANES))
        self._run(kernels.start_phases, self.strips.mixture, self.z)

    @property
    def kappa(self) -> float:
        return self.recipe.kappa

    @property
    def tau(self) -> float:
        return self.recipe.tau

    @property
    def phasors(self) -> np.ndarray:
        """Each source's favoured phase, as complex64 (sources, frames, bins) of modulus 1."""
        parts = join(self.z, self.strips.bins)
        return parts[:, 0] + 1j * parts[:, 1]

    def prior(self, frame: int, bin: int) -> tuple[np.ndarray, np.ndarray]:
        """Each source's √v, in the channel's scale, and favoured phasor in one bin."""
        strip, lane = divmod(bin, LANES)
        level = float(self.strips.levels[strip, frame, lane]) * self.strips.scale
        real, imaginary = self.z[strip, frame, :, :, lane].astype(float).T
        return self.amplitudes[strip, frame, :, lane].astype(float) * level, real + 1j * imaginary

    def unwrap(self, share: float = 1.0) -> None:
        """Move the phases this share of the way to those of one causal pass."""
        self._run(kernels.unwrap_phases, *self._state, *self.moments, float(share))

    def fit_phases(self, iterations: int, inertia: float = 1.0) -> None:
        """Run EM with fixed powers. An `inertia` of 1 is the published step; less takes longer ones."""
        numbers = self.tau, iterations, self.recipe.margin, float(inertia)
        self._run(kernels.fit_phases, *self._state, *self.moments, *numbers)

    def fit_all(
        self,
        iterations: int,
        *,
        monotone: bool,
        free_powers: bool = False,
        trust: float = 0.0,
        amplitudes: np.ndarray | None = None,
        final_score: bool = True,
    ) -> np.ndarray:
        """Run EM, and return the objective before each iteration and, with `final_score`, after the last.

        The power step is free, or moves to `amplitudes` (laid out as in `Strips`), or is left out.
        `trust` ties free powers to the model's, with the weight of that many observations.
        """
        if self.amplitudes is self.strips.amplitudes and (free_powers or amplitudes is not None):
            self.amplitudes = aligned(self.amplitudes.shape)
            self.amplitudes[:] = self.strips.amplitudes
        if amplitudes is None:
            amplitudes = self.strips.amplitudes if free_powers else self.amplitudes
        counted = (np.arange(len(self.z) * LANES) < self.strips.bins).astype(np.float32).reshape(-1, 1, LANES)
        objective = np.zeros((len(self.z), iterations + final_score))
        self._run(
            kernels.fit_all,
            *self._state,
            amplitudes,
            counted,
            objective,
            *self.moments,
            self.tau,
            iterations,
            self.recipe.margin,
            bool(free_powers),
            float(trust),
            bool(monotone),
        )
        return objective.sum(axis=0)

    def power_statistics(self) -> tuple[np.ndarray, np.ndarray]:
        """p/v and q/√v of the power step, each laid out as `amplitudes`."""
        p, q = aligned(self.amplitudes.shape), aligned(self.amplitudes.shape)
        self._run(kernels.power_statistics, self.strips.mixture, self.amplitudes, self.z, p, q, *self.moments)
        return p, q

    def spectra(self) -> np.ndarray:
        """The posterior mean of each source: complex64 (sources, frames, bins)."""
        strips = self.strips
        _, frames, sources, _ = self.amplitudes.shape
        out = np.empty((sources, frames, strips.bins, 2), np.float32)
        arrays = strips.mixture, self.amplitudes, self.z, strips.levels, out
        self._run(kernels.posterior_means, *arrays, strips.scale, *self.moments)
        return out.view(np.complex64)[..., 0]

    @property
    def _state(self) -> tuple[np.ndarray, ...]:
        return self.strips.mixture, self.amplitudes, self.strips.turns, self.z

    def _run(self, kernel: Callable[..., None], *arguments: Any) -> None:
        in_parallel(partial(kernel, *arguments), len(self.z))
