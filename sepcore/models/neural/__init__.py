"""The `neural` model: small networks, which are told what each stem should hold."""

from sepcore.models.neural.model import NEURAL

__all__ = ["NEURAL"]
