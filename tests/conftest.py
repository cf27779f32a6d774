import time
from datetime import datetime, timedelta

import pytest
from hypothesis import HealthCheck, settings

from tests.support import postgres

settings.register_profile(
    "quick", derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("quick")


_CLOSE_TO_MIDNIGHT = timedelta(minutes=2)


@pytest.hookimpl(tryfirst=True)
def pytest_runtest_setup():
    """Views date their turns, so two runs that a test compares must fall on one day."""
    today = datetime.now().date()
    while datetime.now().date() == today < (datetime.now() + _CLOSE_TO_MIDNIGHT).date():
        time.sleep(1)


@pytest.fixture(scope="session")
def postgres_server():
    with postgres.server() as url:
        yield url


@pytest.fixture
def postgres_url(postgres_server):
    with postgres.database(postgres_server) as url:
        yield url


def pytest_collection_finish(session):
    """Download the model now, because a running test may connect only to loopback."""
    if session.config.option.collectonly or not any(
        item.get_closest_marker("model") for item in session.items
    ):
        return
    from huggingface_hub import hf_hub_download

    from threadview.agents.local.weights import CHECKPOINTS, prepared

    checkpoint = CHECKPOINTS["135m"]
    prepared(checkpoint)
    hf_hub_download(checkpoint.repository, "tokenizer.json", revision=checkpoint.revision)
