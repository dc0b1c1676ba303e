"""`sepcore train`."""

from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from sepcore.cli.inputs import TrackOption, audio_files
from sepcore.cli.output import printable, progress_bar, report
from sepcore.errors import SepcoreError


def train(
    audio: Annotated[
        list[Path], Argument(metavar="AUDIO_OR_FOLDER...", help="Recordings of one source alone.")
    ],
    out: Annotated[Path, Option(metavar="FILE.npz", help="The file to write.")],
    sizes: Annotated[
        list[int] | None,
        Option("--size", metavar="K", help="Codewords; may be repeated. By default fitted to the data."),
    ] = None,
    seed: Annotated[int, Option(min=0, max=2**32 - 1, metavar="N", help="Of k-means.")] = 0,
    track: TrackOption = None,
    overwrite: Annotated[bool, Option("--overwrite", help="Replace the file if it exists.")] = False,
) -> None:
    """Learn a source from 30 s or more of it."""
    from sepcore.audio import resample
    from sepcore.sources import training
    from sepcore.sources.file import check_writable, save_source
    from sepcore.stft import MODEL_RATE

    if out.suffix.lower() != ".npz":
        raise SepcoreError(f"A trained source is an .npz file, so --out cannot be {out.name!r}.")
    check_writable(out, overwrite=overwrite)
    clipped = []

    def clips() -> Iterator[Any]:
        for clip, rate in training.read_pieces(audio_files(audio), track=track, say=report):
            clipped.append(training.is_clipped(clip))
            clip = resample(clip, rate, MODEL_RATE)  # rebinding frees the original while the generator waits
            yield clip

    with progress_bar("Training") as progress:
        source = training.train(clips(), MODEL_RATE, name=out.stem, sizes=sizes, seed=seed, progress=progress)
    save_source(source, out, overwrite=overwrite)
    for note in training.advice_for(source.seconds, clipped=sum(clipped) > 0.1 * len(clipped)):
        report(note)
    print(f"{printable(out)}: {source.sizes[-1]} codewords from {source.seconds:.0f} s of sound")
