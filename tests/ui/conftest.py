import pytest

from scripts.serving import Visitor
from tests.ui.helpers import lab_client


@pytest.fixture(scope="session")
def client(tmp_path_factory):
    """One lab for all, so that results on the examples are worked out once."""
    with lab_client(tmp_path_factory.mktemp("lab")) as client:
        yield client


@pytest.fixture
def visitor(client):
    return Visitor(client)
