from .loading import load_plugins as load_plugins
from .registering import register_filter as register_filter
from .registering import register_model as register_model
