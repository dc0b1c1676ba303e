"""Writing a recording's stems to a folder."""

from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path

from sepcore.audio import Recording, WavWriter
from sepcore.audio.signals import Aligned
from sepcore.pipeline import Plan, Progress, stem_blocks


def write_stems(
    mixture: Recording,
    folder: Path,
    request: Plan,
    *,
    stems: Sequence[Aligned] = (),
    progress: Progress | None = None,
) -> list[Path]:
    """Write a recording's stems into `folder`, each whole or not at all."""
    paths = [folder / name for name in request.file_names()]
    with ExitStack() as stack:
        writers = [stack.enter_context(WavWriter(path, mixture.rate, *mixture.shape)) for path in paths]
        for block in stem_blocks(mixture, mixture.rate, request, stems=stems, progress=progress):
            for writer, stem in zip(writers, block, strict=True):
                writer.write(stem)
    return paths
