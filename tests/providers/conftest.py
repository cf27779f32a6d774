import pytest

from tests.support.provider_server import ProviderServer


def pytest_itemcollected(item):
    # Both come from google-genai's async client.
    for message in ("Inheritance class AiohttpClientSession", "coroutine 'ClientResponse.json'"):
        item.add_marker(pytest.mark.filterwarnings(f"ignore:{message}"))


@pytest.fixture(scope="session")
def _running():
    with ProviderServer() as server:
        yield server


@pytest.fixture
def server(_running):
    _running.reset()
    return _running
