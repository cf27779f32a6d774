import pytest

from tests.support.provider_server import ProviderServer


def pytest_itemcollected(item):
    # From google-genai's async client.
    item.add_marker(pytest.mark.filterwarnings("ignore:Inheritance class AiohttpClientSession"))


@pytest.fixture(scope="session")
def _running():
    with ProviderServer() as server:
        yield server


@pytest.fixture
def server(_running):
    _running.reset()
    return _running
