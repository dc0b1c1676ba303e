from . import plot as plot
from . import reference as reference
from ._numerics.warmup import warm_up as warm_up
from .audio import read_audio as read_audio
from .audio import write_audio as write_audio
from .errors import SepcoreError as SepcoreError
from .evaluation.blind.estimator import can_tell_apart as can_tell_apart
from .evaluation.blind.estimator import estimate_sdr as estimate_sdr
from .evaluation.matching import match_stems as match_stems
from .metrics import Scores as Scores
from .metrics import evaluate as evaluate
from .options import Range as Range
from .pipeline import separate as separate
from .plugins.loading import load_plugins as load_plugins
from .plugins.registering import register_filter as register_filter
from .plugins.registering import register_model as register_model
from .separation import Separation as Separation
from .settings import Settings as Settings
from .sources.bundled import load_source as load_source
from .sources.examples import load_example as load_example
from .sources.file import read_source as read_source
from .sources.file import save_source as save_source
from .sources.mixing import Mix as Mix
from .sources.mixing import mix as mix
from .sources.source import Source as Source
from .sources.training import train as train

__version__: str
