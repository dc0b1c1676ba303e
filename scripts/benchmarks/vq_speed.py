"""The VQ searches beside the best plain NumPy and the processor's limits, on the opening example."""

from functools import partial
from pathlib import Path

import numpy as np

from scripts.benchmarks import _plain_numpy
from scripts.benchmarks._limits import bytes_a_ms, cpu_ms, vector_operations_a_ms
from scripts.benchmarks.common import table
from sepcore import Settings, load_source, mix
from sepcore._numerics.simd import LANES
from sepcore.models import get_model
from sepcore.models.base import Prepared
from sepcore.models.vq.codebooks import published_codebook
from sepcore.models.vq.max_search import counted_search
from sepcore.models.vq.search import search
from sepcore.pipeline.stages import analyse
from sepcore.sources.examples import utterances
from sepcore.sources.source import Domain, to_domain
from sepcore.stft import MODEL_BINS, MODEL_RATE, model_transform

VOICES = ("allison", "nsh")
SIZE = 500
PLAIN = {"linear": _plain_numpy.linear_search, "log": _plain_numpy.max_search}


def main(corpora: Path) -> None:
    sources = [load_source(name) for name in VOICES]
    mixture = mix([utterances(name)[0] for name in VOICES]).mixture
    band = np.abs(model_transform(MODEL_RATE, overlap=2).forward(mixture[0]))
    codebooks = {
        domain: [published_codebook(source.codebook(domain, SIZE), MODEL_BINS) for source in sources]
        for domain in ("linear", "log")
    }

    def row(title: str, domain: Domain, bound: str, least: float) -> list[object]:
        frames = to_domain(band, domain)
        plain, ours = (
            partial(PLAIN[domain], frames, *codebooks[domain]),
            partial(search, frames, codebooks[domain], domain),
        )
        assert (plain() == ours().best).mean() > 0.98, "the baseline must find our pairs, but for near ties"
        slow, fast = cpu_ms(plain, 9 if domain == "linear" else 1), cpu_ms(ours, 9)
        return [title, slow, fast, f"{slow / fast:.1f}×", bound, f"{least / fast:.0%}"]

    pairs, frames = SIZE * SIZE, len(band)
    operations = ((pairs + 2 * SIZE * frames) * MODEL_BINS + 2 * pairs * frames) / LANES
    # The quickest way we know to score every pair: for each side and 16 frames, one look-up for 6 bins.
    every_pair = pairs * 2 * frames / LANES * MODEL_BINS / 6 * 64 / bytes_a_ms(32_768)
    table(
        [f"Work, {frames} frames", "Plain NumPy, ms", "Ours, ms", "Ratio", "Limit", "Share of it"],
        [
            row("Linear-VQ search", "linear", "vector arithmetic", operations / vector_operations_a_ms()),
            row("Max-VQ search", "log", "cache reads to score every pair", every_pair),
        ],
    )

    pruned = partial(counted_search, to_domain(band, "log"), *codebooks["log"], (), 1)
    summed = pruned()[1]
    reads = 2 * summed / LANES * 64 / bytes_a_ms(32_768)  # a level and a cost for each bin and 16 pairs
    print(
        f"The max-VQ search sums {summed / (pairs * frames * MODEL_BINS):.0%} of all pairs' bins; "
        f"the reads for those alone would take {reads / cpu_ms(pruned, 3):.0%} of its time.\n"
    )

    def whole(name: str) -> float:
        return cpu_ms(
            lambda: analyse(mixture, MODEL_RATE, get_model(name), Settings(), Prepared(tuple(sources)))
        )

    table(
        ["Model with its defaults, from audio to powers", "ms"],
        ([name, whole(name)] for name in ("linear-vq", "max-vq")),
    )
