"""`sepcore evaluate`."""

from contextlib import ExitStack
from pathlib import Path
from typing import Annotated

from typer import Option

from sepcore.cli.output import JsonOption, print_json, print_scores, scores_json


def evaluate(
    references: Annotated[
        list[Path], Option("--reference", metavar="FILE", help="A true source; once a source.")
    ],
    estimates: Annotated[
        list[Path], Option("--estimate", metavar="FILE", help="Its estimate, in the same order.")
    ],
    noise: Annotated[Path | None, Option(metavar="FILE", help="Noise that was added, for SNR.")] = None,
    stoi: Annotated[
        bool, Option(help="Predict intelligibility, which means something for speech only.")
    ] = True,
    peass: Annotated[
        bool, Option("--peass", help="Add OPS, TPS, IPS and APS; slow, and needs that extra.")
    ] = False,
    as_json: JsonOption = False,
) -> None:
    """Score estimates against the true sources."""
    from sepcore import metrics
    from sepcore.audio import Recording, open_recording
    from sepcore.cli import notes

    with ExitStack() as stack:

        def opened(path: Path) -> Recording:
            return stack.enter_context(open_recording(path))

        results = metrics.evaluate(
            [opened(path) for path in references],
            [opened(path) for path in estimates],
            noise=opened(noise) if noise else None,
            stoi=stoi,
            peass=peass,
        )
    notes.swapped_order(results)
    if as_json:
        rows = zip(references, estimates, results, strict=True)
        print_json(
            [{"reference": str(r), "estimate": str(e), **scores_json(scores)} for r, e, scores in rows]
        )
    else:
        print_scores([path.name for path in estimates], results)
