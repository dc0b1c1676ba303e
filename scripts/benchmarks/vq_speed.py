"""The VQ searches and level fitting beside their baselines, on the opening example."""

from pathlib import Path

import numpy as np

from scripts.benchmarks._exhaustive import all_costs
from scripts.benchmarks.common import best_time, peak_bytes, peak_vector_operations, table
from sepcore import load_source, mix
from sepcore._numerics.simd import LANES
from sepcore.models.vq.books import published_book
from sepcore.models.vq.conditions import fit_conditions
from sepcore.models.vq.search import search
from sepcore.sources.examples import utterances
from sepcore.sources.source import Domain, to_domain
from sepcore.stft import MODEL_BINS, MODEL_RATE, model_transform

VOICES = ("allison", "nsh")
SIZE = 500
NAIVE_FRAMES = 4  # naive search does the same work in every frame, so a few are timed


def main(corpora: Path) -> None:
    sources = [load_source(name) for name in VOICES]
    mixture = mix([utterances(name)[0] for name in VOICES]).mixture[0]
    band = np.abs(model_transform(MODEL_RATE, overlap=2).forward(mixture))

    def times(domain: Domain) -> tuple[float, float]:
        books = [published_book(source.codebook(domain, SIZE), MODEL_BINS) for source in sources]
        frames = to_domain(band, domain)
        sample = frames[:: -(-len(frames) // NAIVE_FRAMES)]
        fast = best_time(lambda: search(frames, books, domain), 9)
        naive = best_time(lambda: [all_costs(frame, books, domain) for frame in sample], 2)
        return naive / len(sample) * len(frames), fast

    (naive_linear, linear), (naive_max, maximum) = times("linear"), times("log")
    fitting = best_time(lambda: fit_conditions(band, sources), 9)
    table(
        [f"Work, {len(band)} frames", "Baseline", "Baseline, ms", "Ours, ms", "Ratio"],
        [
            [
                "Linear-VQ search",
                "NumPy float32",
                1e3 * naive_linear,
                1e3 * linear,
                f"{naive_linear / linear:.0f}× faster",
            ],
            [
                "Max-VQ search",
                "NumPy float32",
                1e3 * naive_max,
                1e3 * maximum,
                f"{naive_max / maximum:.0f}× faster",
            ],
            [
                "Level, noise and band fitting",
                "Linear-VQ search",
                1e3 * linear,
                1e3 * fitting,
                f"{fitting / linear:.1f}× its time",
            ],
        ],
    )

    pairs = SIZE * SIZE
    products = (pairs + 2 * SIZE * len(band)) * MODEL_BINS / LANES
    linear_limit = (products + 2 * pairs * len(band) / LANES) / peak_vector_operations()
    # For each pair, side and 16 frames: a 64-byte look-up for every 6 bins, from the first-level cache.
    max_limit = pairs * 2 * len(band) / LANES * MODEL_BINS / 6 * 64 / peak_bytes(32_768)
    table(
        ["Kernel", "Bound by", "Least possible, ms", "Share of that limit"],
        [
            ["Linear-VQ search", "vector arithmetic", 1e3 * linear_limit, f"{linear_limit / linear:.0%}"],
            ["Max-VQ search", "first-level cache reads", 1e3 * max_limit, f"{max_limit / maximum:.0%}"],
        ],
    )
