"""Each method in plain NumPy, as its paper writes it. The fast code is tested against these functions.

They are for reading and changing, not for speed: they check none of their input. A comment names the
equation or the slide that its line comes from. A mixture is a complex (frames, bins) array, and powers are
(sources, frames, bins).
"""

from sepcore.reference.anisotropic import anisotropic_em, anisotropic_wiener
from sepcore.reference.consistent import consistent_wiener
from sepcore.reference.listings import Listing, source_of
from sepcore.reference.masks import binary_mask, continuous_mask
from sepcore.reference.prior import anisotropic_with_prior
from sepcore.reference.sinusoids import phase_turns
from sepcore.reference.vq import linear_vq, max_vq

__all__ = [
    "Listing",
    "anisotropic_em",
    "anisotropic_wiener",
    "anisotropic_with_prior",
    "binary_mask",
    "consistent_wiener",
    "continuous_mask",
    "linear_vq",
    "max_vq",
    "phase_turns",
    "source_of",
]
