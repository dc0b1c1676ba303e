from .registry import MODELS as MODELS
from .registry import best_model as best_model
from .registry import get_model as get_model
