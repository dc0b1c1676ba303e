import pytest

from sepcore.filters import FILTERS
from sepcore.models import MODELS


@pytest.fixture(autouse=True)
def _forget_plugins():
    """A plug-in that a test registers is gone for the next."""
    yield
    for registry in (MODELS, FILTERS):
        for name in [name for name, entry in registry.items() if entry.plugin]:
            del registry[name]
