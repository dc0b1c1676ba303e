"""`sepcore separate`: its options."""

from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from sepcore.cli.output import REFUSED, JsonOption
from sepcore.settings import DECODINGS, Settings


def separate(
    mixtures: Annotated[list[Path], Argument(metavar="MIXTURE...", help="Audio or video files.")],
    out: Annotated[Path, Option(metavar="DIR", help="Stems go to DIR/<mixture>/<n>-<source>.wav.")],
    sources: Annotated[
        list[str] | None,
        Option("--source", metavar="NAME_OR_FILE", help="Once a source: a bundled name or a trained file."),
    ] = None,
    model: Annotated[
        str | None, Option(metavar="NAME", help="See `sepcore list`. By default the best for these sources.")
    ] = None,
    filter: Annotated[str, Option(metavar="NAME", help="See `sepcore list`.")] = "continuous",
    kappa: Annotated[float | None, Option(metavar="K", help="How firmly each phase is held.")] = None,
    tau: Annotated[
        float | None, Option(metavar="T", help="How firmly phases follow steady sinusoids.")
    ] = None,
    size: Annotated[int | None, Option(metavar="CODEBOOK_SIZE", help="By default the largest.")] = None,
    consistent: Annotated[
        bool, Option("--consistent", help="Then apply consistent Wiener filtering.")
    ] = False,
    published: Annotated[bool, Option("--published", help="The method exactly as its paper has it.")] = False,
    references: Annotated[
        list[Path] | None,
        Option(
            "--reference", metavar="FILE", help="Once a source: the true source, for scores and `oracle`."
        ),
    ] = None,
    estimates: Annotated[
        list[Path] | None,
        Option("--estimate", metavar="FILE", help="Once a source: another tool's stem, used as the powers."),
    ] = None,
    decoding: Annotated[str | None, Option(metavar="|".join(DECODINGS), help="For the VQ models.")] = None,
    iterations: Annotated[int | None, Option(metavar="N", help="Of EM.")] = None,
    auto_phase: Annotated[
        bool, Option("--auto-phase", help="Choose kappa and tau from the mixture.")
    ] = False,
    update_powers: Annotated[bool, Option("--update-powers", help="Let EM re-estimate the powers.")] = False,
    monotone: Annotated[
        bool, Option("--monotone", help="The phase step that never lowers the objective.")
    ] = False,
    input_gain_db: Annotated[
        float, Option(metavar="DB", help="Gain on what a --published VQ model reads.")
    ] = 0,
    power_error_db: Annotated[float, Option(metavar="DB", help="Corrupt the powers, as an experiment.")] = 0,
    as_json: JsonOption = False,
) -> None:
    """Split recordings into stems that add up to them."""
    settings = Settings(
        model=model,
        filter=filter,
        size=size,
        decoding=decoding,
        kappa=kappa,
        tau=tau,
        iterations=iterations,
        auto_phase=auto_phase,
        update_powers=update_powers,
        monotone=monotone,
        consistent=consistent,
        published=published,
        input_gain_db=input_gain_db,
        power_error_db=power_error_db,
    )
    from sepcore.cli.batch import separate_all

    if not separate_all(
        mixtures, out, settings, sources or [], references or [], estimates or [], as_json=as_json
    ):
        raise typer.Exit(REFUSED)
