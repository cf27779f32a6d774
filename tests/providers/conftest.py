import aiohttp
import pytest

from tests.support.provider_server import ProviderServer


def pytest_itemcollected(item):
    # From google-genai's async client.
    item.add_marker(pytest.mark.filterwarnings("ignore:Inheritance class AiohttpClientSession"))


class _StartedOnAwait:
    def __init__(self, start):
        self._start = start

    def __await__(self):
        return self._start().__await__()


@pytest.fixture(autouse=True)
def _no_dropped_coroutines(monkeypatch):
    """LangChain calls `json()` on a failed response without awaiting it, and Gemini's is aiohttp's.

    Filtering the warning is not enough. If the coroutine is collected while a named tuple is being built,
    Python cannot import `warnings` there, and reports that as an error in whichever test is running.
    """
    read = aiohttp.ClientResponse.json
    monkeypatch.setattr(
        aiohttp.ClientResponse, "json", lambda *args, **kwargs: _StartedOnAwait(lambda: read(*args, **kwargs))
    )


@pytest.fixture(scope="session")
def _running():
    with ProviderServer() as server:
        yield server


@pytest.fixture
def server(_running):
    _running.reset()
    return _running
