"""Models say how loud each source is in each bin."""

from sepcore.models.registry import MODELS, best_model, get_model

__all__ = ["MODELS", "best_model", "get_model"]
