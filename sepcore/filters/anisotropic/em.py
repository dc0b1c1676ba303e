"""Fitting the anisotropic model to one channel by expectation-maximisation (EM), or in one causal pass."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np

from sepcore._numerics.parallel import in_parallel
from sepcore._numerics.simd import LANES, aligned
from sepcore.filters.anisotropic import kernels
from sepcore.filters.anisotropic.bin_groups import BinGroups, from_groups
from sepcore.filters.phase_model import BinPrior, Moments, PhaseFit

_FAINT_ITERATIONS = 3


@dataclass(eq=False)
class EmFit(PhaseFit):
    """A fit of the favoured phases to the mixture. It starts with the mixture's phase in every source.

    Attributes:
        causal: Whether the phases come from the one-pass filter, whose frame 0 has no favoured phase.
        magnitudes: The current √v, laid out as in `BinGroups`.
        z: The current favoured phasors, (groups, frames, sources, 2, 16).
    """

    groups: BinGroups = field(repr=False)
    moments: Moments
    causal: bool = False

    def __post_init__(self) -> None:
        super().__post_init__()
        self.magnitudes = self.groups.magnitudes
        self.z = aligned((*self.magnitudes.shape[:-1], 2, LANES))
        self._run(kernels.initialise_phases, self.groups.mixture, self.z)

    @property
    def phasors(self) -> np.ndarray:
        parts = from_groups(self.z, self.groups.bins)
        return parts[:, 0] + 1j * parts[:, 1]

    def prior(self, frame: int, bin: int) -> BinPrior | None:
        if self.causal and frame == 0:
            return None
        group, lane = divmod(bin, LANES)
        level = float(self.groups.levels[group, frame, lane]) * self.groups.scale
        a = self.magnitudes[group, frame, :, lane].astype(float) * level
        z = self.z[group, frame, :, :, lane] @ np.array([1, 1j])
        moments = self.moments
        return BinPrior(a, np.angle(z), moments.lam * a * z, moments.along * a**2, moments.across * a**2)

    def unwrap(self, step: float = 1.0) -> None:
        """Predict each phase from the frame before, in one causal pass, and move it this far, up to 1."""
        self._run(kernels.unwrap_phases, *self._state, *self.moments, float(step))

    def fit_phases(self, iterations: int, over_relaxation: float = 0.0, faint_share: float = 0.0) -> None:
        """Run EM with fixed powers. With `over_relaxation` above 0, its steps are longer than the paper's.

        It stops early in the faintest groups, which together hold at most `faint_share` of any source.
        """
        counts = np.full(len(self.z), iterations)
        if faint_share:
            order = self.groups.energy_shares.max(axis=1).argsort()
            faint = self.groups.energy_shares[order].cumsum(axis=0).max(axis=1) <= faint_share
            counts[order[faint]] = min(iterations, _FAINT_ITERATIONS)
        places = np.random.default_rng(0).permutation(len(counts))  # so that each thread gets some of both

        def fit(start: int, stop: int) -> None:
            for group in places[start:stop].tolist():
                parameters = self.tau, int(counts[group]), self.recipe.margin, float(over_relaxation)
                kernels.fit_phases(*self._state, *self.moments, *parameters, group, group + 1)

        in_parallel(fit, len(counts))

    def fit_phases_and_powers(
        self,
        iterations: int,
        *,
        monotone: bool,
        update_powers: bool = False,
        power_prior_weight: float = 0.0,
        magnitudes: np.ndarray | None = None,
        final_objective: bool = True,
    ) -> np.ndarray:
        """Run EM with any of its options, and return the objective before each iteration.

        Args:
            monotone: Take the phase step that never lowers the objective.
            update_powers: Re-estimate each power in the M-step.
            power_prior_weight: The number of observations that the model's power counts as in that step.
            magnitudes: The result of a power step that the caller took, laid out as in `BinGroups`.
            final_objective: Also return the objective after the last iteration.
        """
        if self.magnitudes is self.groups.magnitudes and (update_powers or magnitudes is not None):
            self.magnitudes = aligned(self.magnitudes.shape)  # other fits share the groups
            self.magnitudes[:] = self.groups.magnitudes
        if magnitudes is None:
            magnitudes = self.groups.magnitudes if update_powers else self.magnitudes
        valid = (np.arange(len(self.z) * LANES) < self.groups.bins).astype(np.float32).reshape(-1, 1, LANES)
        objective = np.zeros((len(self.z), iterations + final_objective))
        self._run(
            kernels.fit_phases_and_powers,
            *self._state,
            magnitudes,
            valid,
            objective,
            *self.moments,
            self.tau,
            iterations,
            self.recipe.margin,
            bool(update_powers),
            float(power_prior_weight),
            bool(monotone),
        )
        return objective.sum(axis=0)

    def power_statistics(self) -> tuple[np.ndarray, np.ndarray]:
        """Compute p/v and q/√v of the power step's cost, ln v + p/v + q/√v, each laid out as `magnitudes`."""
        p, q = aligned(self.magnitudes.shape), aligned(self.magnitudes.shape)
        self._run(kernels.power_statistics, self.groups.mixture, self.magnitudes, self.z, p, q, *self.moments)
        return p, q

    def posterior_means(self) -> np.ndarray:
        """Compute the estimate of each source's STFT, as complex64 (sources, frames, bins)."""
        groups = self.groups
        _, frames, sources, _ = self.magnitudes.shape
        out = np.empty((sources, frames, groups.bins, 2), np.float32)
        arrays = groups.mixture, self.magnitudes, self.z, groups.levels, out
        self._run(kernels.posterior_means, *arrays, groups.scale, *self.moments)
        return out.view(np.complex64)[..., 0]

    @property
    def _state(self) -> tuple[np.ndarray, ...]:
        """The arrays x, a, u and z of `kernels`."""
        return self.groups.mixture, self.magnitudes, self.groups.advances, self.z

    def _run(self, kernel: Callable[..., None], *arguments: Any) -> None:
        in_parallel(partial(kernel, *arguments), len(self.z))
