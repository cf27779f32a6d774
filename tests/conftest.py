from hypothesis import HealthCheck, settings

settings.register_profile(
    "quick", derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("quick")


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
