"""The options of the VQ models. This file must import no NumPy."""

from dataclasses import dataclass
from typing import Annotated

from sepcore.options.option import Option, Range

MAX_CODEBOOK_SIZE = 1000

DECODINGS = {
    "best-pair": "The likeliest codewords in each frame, as published.",
    "posterior-mean": "All combinations of codewords, weighted by how likely they are.",
    "hmm": "The posterior mean, with learnt transitions from frame to frame.",
}


@dataclass(frozen=True, kw_only=True)
class VqOptions:
    size: Annotated[
        int | None,
        Option(
            "Codebook size",
            "Codewords per source, for the VQ models. By default, each source's largest codebook.",
            Range(2, MAX_CODEBOOK_SIZE),
            metavar="CODEBOOK_SIZE",
        ),
    ] = None
    decoding: Annotated[
        str | None, Option("Decoding", "How the VQ models choose among codewords.", choices=DECODINGS)
    ] = None
    input_gain_db: Annotated[
        float,
        Option(
            "Input gain (dB)",
            "Gain on what a published VQ model reads; it expects sources of unit variance.",
            Range(-120, 120),
            metavar="DB",
        ),
    ] = 0.0
