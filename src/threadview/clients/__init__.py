"""`Memory.wrap`: a provider's client whose model calls go through a view."""

from typing import Any

from threadview.clients.gemini import wrap_gemini
from threadview.clients.stainless import wrap_stainless
from threadview.clients.viewer import Viewer, Wrapped
from threadview.errors import InvalidInput

__all__ = ["Viewer", "wrap"]


def wrap(client: Any, viewer: Viewer) -> Any:
    if isinstance(client, Wrapped):
        raise InvalidInput("This client is already wrapped. Wrap the original one.")
    # By name, so that no provider's package has to be installed, or imported.
    classes = {f"{kind.__module__.partition('.')[0]}.{kind.__name__}" for kind in type(client).__mro__}
    if classes & {"openai.SyncAPIClient", "anthropic.SyncAPIClient"}:
        return wrap_stainless(client, viewer, is_async=False)
    if classes & {"openai.AsyncAPIClient", "anthropic.AsyncAPIClient"}:
        return wrap_stainless(client, viewer, is_async=True)
    if "google.Client" in classes and hasattr(client, "aio"):
        return wrap_gemini(client, viewer)
    raise InvalidInput(
        f"Cannot wrap a {type(client).__name__}. Pass a client of the openai, anthropic or google-genai "
        "package, such as `openai.OpenAI()`. For async Gemini, wrap the `genai.Client` and use its `aio`. "
        "For a LangChain model, use `MemoryMiddleware`."
    )
