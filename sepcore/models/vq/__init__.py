"""The factorial vector-quantiser models."""

from sepcore.models.vq.model import LINEAR_VQ, MAX_VQ, VqFit

__all__ = ["LINEAR_VQ", "MAX_VQ", "VqFit"]
