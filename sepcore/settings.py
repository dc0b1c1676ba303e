"""The choices that steer a separation."""

import numbers
from dataclasses import dataclass

from sepcore.errors import SepcoreError

MAX_KAPPA = 100.0  # beyond it the mixture's covariance is singular wherever the phases align
MAX_TAU = 100.0
MAX_ITERATIONS = 1000
MAX_CODEBOOK_SIZE = 1000

DECODINGS = {
    "best-pair": "The likeliest codewords in each frame, as published.",
    "posterior-mean": "All combinations of codewords, weighted by how likely they are.",
    "hmm": "The posterior mean, with learnt transitions from frame to frame.",
}


@dataclass(frozen=True, kw_only=True)
class Settings:
    """`None` asks for the best default, given the sources and the other settings.

    Attributes:
        model: Name of what estimates each source's power.
        filter: Name of what turns the powers into sources.
        size: Codewords a source, for the VQ models.
        decoding: One of `DECODINGS`, for the VQ models.
        kappa: Concentration of each phase around its favoured value.
        tau: Strength with which the favoured phase follows a steady sinusoid.
        iterations: EM iterations of the anisotropic filters.
        auto_phase: Choose κ and τ from the mixture and the powers.
        update_powers: Let EM re-estimate the powers too.
        monotone: Use the phase step that never lowers the objective, and record the objective.
        consistent: Chain consistent Wiener filtering after the filter.
        published: The method exactly as its paper has it.
        input_gain_db: Gain on what a published VQ model reads; it expects sources of unit variance.
        power_error_db: Standard deviation of a seeded random error put on the powers, for experiments.
    """

    model: str | None = None
    filter: str = "continuous"
    size: int | None = None
    decoding: str | None = None
    kappa: float | None = None
    tau: float | None = None
    iterations: int | None = None
    auto_phase: bool = False
    update_powers: bool = False
    monotone: bool = False
    consistent: bool = False
    published: bool = False
    input_gain_db: float = 0.0
    power_error_db: float = 0.0

    def __post_init__(self) -> None:
        check_range("The codebook size", self.size, 2, MAX_CODEBOOK_SIZE, whole=True)
        check_range("kappa", self.kappa, 0, MAX_KAPPA)
        check_range("tau", self.tau, 0, MAX_TAU)
        check_range("The number of iterations", self.iterations, 0, MAX_ITERATIONS, whole=True)
        check_range("The input gain", self.input_gain_db, -120, 120)
        check_range("The power error", self.power_error_db, 0, 40)
        if self.decoding is not None and self.decoding not in DECODINGS:
            raise SepcoreError(f"Unknown decoding {self.decoding!r}: choose from {', '.join(DECODINGS)}.")
        if self.published and self.decoding not in (None, "best-pair"):
            raise SepcoreError(
                f"The published method takes the best pair, so it cannot decode by {self.decoding}."
            )


def check_range(label: str, value: object, low: float, high: float, *, whole: bool = False) -> None:
    """Refuse a value that is neither None nor a number from `low` to `high`."""
    if value is None:
        return
    is_number = isinstance(value, numbers.Integral if whole else numbers.Real)
    if not (is_number and low <= value <= high):  # type: ignore[operator]
        kind = "a whole number" if whole else "a number"
        raise SepcoreError(f"{label} must be {kind} from {low:g} to {high:g}, not {value!r}.")
