"""The limits of a trained source. This file must import no NumPy, as the options read it."""

MAX_CODEBOOK_SIZE = 1000
MAX_ATOMS = 1000
