import pytest

from tests.support.provider_server import ProviderServer


@pytest.fixture(scope="module")
def _provider():
    with ProviderServer() as running:
        yield running


@pytest.fixture
def server(_provider):
    _provider.reset()
    return _provider


@pytest.fixture(params=["sqlite", pytest.param("postgres", marks=pytest.mark.service)])
def location(request, tmp_path):
    return (
        str(tmp_path / "states.sqlite")
        if request.param == "sqlite"
        else request.getfixturevalue("postgres_url")
    )
