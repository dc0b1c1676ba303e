"""The `neural` model: small networks, told what to listen for."""

from sepcore.models.neural.model import NEURAL

__all__ = ["NEURAL"]
