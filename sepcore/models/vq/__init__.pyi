from .model import LINEAR_VQ as LINEAR_VQ
from .model import MAX_VQ as MAX_VQ
from .model import VqFit as VqFit
