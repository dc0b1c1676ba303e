"""The options of the filters that model phase. This file must import no NumPy."""

from dataclasses import dataclass
from typing import Annotated

from sepcore.options.option import Option, Range


@dataclass(frozen=True, kw_only=True)
class PhaseOptions:
    kappa: Annotated[
        float | None,
        Option(
            "κ",
            "How firmly each phase is held to its favoured value; 0 is the continuous mask.",
            # Beyond 100 the mixture's covariance is singular wherever the phases align.
            Range(0, 100),
            useful=Range(0, 20, 0.1),
            metavar="K",
        ),
    ] = None
    tau: Annotated[
        float | None,
        Option(
            "τ",
            "How firmly the favoured phases follow steady sinusoids.",
            Range(0, 100),
            useful=Range(0, 10, 0.05),
            metavar="T",
        ),
    ] = None
    iterations: Annotated[
        int | None,
        Option("EM iterations", "Rounds of EM.", Range(0, 1000), useful=Range(0, 300, 5), metavar="N"),
    ] = None
    auto_phase: Annotated[
        bool,
        Option(
            "Choose κ automatically",
            "Choose kappa from the mixture and the powers, even for the published method.",
            yields_to="kappa",
        ),
    ] = False
    update_powers: Annotated[bool, Option("Re-estimate the powers", "Let EM re-estimate the powers.")] = False
    monotone: Annotated[
        bool,
        Option("Monotone phase step", "Use the phase step that never lowers the objective, and record it."),
    ] = False
