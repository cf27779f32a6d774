"""Choosing a model by name."""

import os
from collections.abc import Mapping
from typing import Any, NamedTuple

from langchain_core.language_models import BaseChatModel

from threadview.agents.failures import missing_extra, summary_of
from threadview.errors import InvalidInput, ThreadviewError

DEFAULT_MODEL = "local:1.7b"
_OLLAMA_WINDOW = 8_192


class _Provider(NamedTuple):
    extra: str
    credentials: tuple[str, ...] = ()
    """Any of these variables will do. The first is the usual one."""


_PROVIDERS = {
    "anthropic": _Provider("anthropic", ("ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN")),
    "google_genai": _Provider("gemini", ("GOOGLE_API_KEY", "GEMINI_API_KEY", "GOOGLE_GENAI_USE_VERTEXAI")),
    "local": _Provider("local"),
    "ollama": _Provider("ollama"),
    "openai": _Provider("openai", ("OPENAI_API_KEY",)),
}
_ALIASES = {"gemini": "google_genai", "openai-responses": "openai"}
_SETTINGS = {
    # Behind OPENAI_BASE_URL, a streamed reply has no token counts unless they are asked for.
    "openai": {"stream_usage": True},
    "openai-responses": {"use_responses_api": True},
}


def load_model(name: str | None = None) -> BaseChatModel:
    """The chat model for `provider:name`, `local:1.7b` (the default), `local:135m` or a GGUF file's path."""
    provider, model = split_name(name or DEFAULT_MODEL)
    provider, settings = _ALIASES.get(provider, provider), _SETTINGS.get(provider, {})
    known = _PROVIDERS.get(provider)
    if known and known.credentials and not any(map(os.environ.get, known.credentials)):
        raise ThreadviewError(
            f"{name} needs a key. Set {known.credentials[0]} in the environment or in .env."
        )
    try:
        if provider == "local":
            from threadview.agents.local.server import embedded_model

            return embedded_model(model)
        if provider == "ollama":
            return _ollama(model)
        return _hosted(provider, model, settings)
    except ImportError as error:
        if known:
            raise missing_extra(f"The model {name or DEFAULT_MODEL}", known.extra) from error
        raise ThreadviewError(summary_of(error)) from error


def split_name(name: str) -> tuple[str, str]:
    """The provider and the model that `name` stands for."""
    provider, _, model = name.strip().partition(":")
    # One letter is a Windows drive.
    if name.lower().endswith(".gguf") and (not model or len(provider) == 1):
        return "local", name
    if not (provider and model):
        raise InvalidInput(
            f"{name!r} does not name a model. Write provider:name, such as openai:gpt-4.1-mini, "
            f"ollama:llama3.2 or {DEFAULT_MODEL}, or the path of a .gguf file."
        )
    return provider.lower(), model


def _hosted(provider: str, name: str, settings: dict[str, Any]) -> BaseChatModel:
    from langchain.chat_models import init_chat_model

    try:
        model: BaseChatModel = init_chat_model(name, model_provider=provider, **settings)
    except ImportError:
        raise
    except Exception as error:  # Each provider's package has its own errors for missing settings.
        if "Unsupported provider" in str(error):
            raise InvalidInput(
                f"There is no provider called {provider!r}. Use {', '.join(sorted(_PROVIDERS | _ALIASES))}, "
                "or another that LangChain's init_chat_model knows."
            ) from error
        raise ThreadviewError(
            f"Cannot set up {provider}:{name}: {summary_of(error)}. "
            "Give its key and settings in the environment or in .env."
        ) from error
    return model


def _ollama(name: str) -> BaseChatModel:
    """Ollama cuts an overlong prompt without saying so, so its window is set here, not left to the server."""
    import httpx
    import ollama
    from langchain_ollama import ChatOllama

    try:
        with ollama.Client(timeout=30) as client:
            shown = client.show(name)
    except (ConnectionError, httpx.TransportError) as error:
        raise ThreadviewError(
            "Ollama does not answer. Start it with `ollama serve`, or set OLLAMA_HOST to where it runs."
        ) from error
    except ollama.ResponseError as error:
        fix = f"Run: ollama pull {name}" if error.status_code == 404 else "Check the name and OLLAMA_HOST."
        raise ThreadviewError(f"Ollama cannot serve {name}: {summary_of(error)}. {fix}") from error
    return ChatOllama(model=name, num_ctx=_ollama_window(shown.parameters or "", shown.modelinfo or {}))


def _ollama_window(parameters: str, info: Mapping[str, Any]) -> int:
    """The model's own `num_ctx`, else the user's setting, else ours; but no more than the model can take."""
    own = [line.split()[-1] for line in parameters.splitlines() if line.startswith("num_ctx ")]
    asked = own[0] if own else os.environ.get("OLLAMA_CONTEXT_LENGTH", "")
    window = (int(asked) if asked.isdecimal() else 0) or _OLLAMA_WINDOW
    longest: int = info.get(f"{info.get('general.architecture')}.context_length", window)
    return min(window, longest)
