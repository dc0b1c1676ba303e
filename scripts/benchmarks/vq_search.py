"""How often the search for three and four sources finds what exhaustive search does."""

from pathlib import Path

import numpy as np

from scripts.benchmarks._exhaustive import all_costs
from scripts.benchmarks.common import table
from sepcore import load_source, mix
from sepcore.models.vq.codebooks import published_codebook
from sepcore.models.vq.search import search
from sepcore.models.vq.shortlist import SearchCodebook
from sepcore.sources.examples import utterances
from sepcore.sources.source import DOMAINS, Domain, to_domain
from sepcore.stft import MODEL_BINS, MODEL_RATE, model_transform

VOICES = ("allison", "nsh", "carlo", "june")


def _row(domain: Domain, count: int, size: int) -> list[object]:
    full = [published_codebook(load_source(name).codebook(domain, 50), MODEL_BINS) for name in VOICES[:count]]
    codebooks = [
        SearchCodebook(codebook.codewords[:size], codebook.variances, codebook.prior_costs[:size])
        for codebook in full
    ]
    mixture = mix([utterances(name)[0] for name in VOICES[:count]]).mixture[0]
    frames = to_domain(np.abs(model_transform(MODEL_RATE, overlap=2).forward(mixture)), domain)
    found = search(frames, codebooks, domain).best
    ranks = []
    for frame, indices in zip(frames, found, strict=True):
        costs = all_costs(frame, codebooks, domain)
        ranks.append(1 + int((costs < costs[tuple(indices)]).sum()))
    exact = 100 * np.mean(np.equal(ranks, 1))
    return [domain, count, size, size**count, f"{exact:.0f} %", int(np.quantile(ranks, 0.95))]


def main(corpora: Path) -> None:
    table(
        ["Domain", "Sources", "K", "Combinations", "Frames with the best", "95th percentile of rank"],
        (_row(domain, count, size) for domain in DOMAINS for count, size in ((3, 30), (4, 12))),
    )
