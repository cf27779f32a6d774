"""Find out which model a name or a LangChain object stands for, importing no provider's package."""

import re
from collections.abc import Iterable
from typing import Any, NamedTuple

from threadview import private_names
from threadview.errors import InvalidInput
from threadview.formats.objects import Fields
from threadview.providers.families import ollama_cloud_window
from threadview.tokens.schemas import Options, options_of

OLLAMA_WINDOW = 4096
"""The least that Ollama gives a model when `num_ctx` is not set."""

_PROVIDERS = {
    "AzureChatOpenAI": "azure_openai",
    "ChatMistralAI": "mistralai",
    "ChatDeepSeek": "deepseek",
    "BaseChatOpenAI": "openai",
    "ChatAnthropicBedrock": "bedrock",
    "ChatAnthropic": "anthropic",
    "ChatAnthropicVertex": "anthropic",
    "ChatGoogleGenerativeAI": "google_genai",
    "ChatVertexAI": "google_vertexai",
    "ChatBedrock": "bedrock",
    "ChatBedrockConverse": "bedrock_converse",
    "ChatOllama": "ollama",
}
_BARE_NAMES = re.compile(
    r"(?P<openai>(chat)?gpt-(?!oss)|o\d(-|$))|(?P<anthropic>claude)|(?P<google_genai>(models/)?gemini)"
    r"|(?P<bedrock>(\w+\.)?(anthropic|amazon|meta|mistral)\.)"
)
_OLLAMA_CLOUD = re.compile(r"https://(www\.)?ollama\.com(/|$)")
# Bindings and retries, fallbacks, configurable fields, and structured output.
_WRAPPED = ("bound", "runnable", "default", "first")
_REPLY = ("num_predict", "max_tokens", "max_completion_tokens", "max_output_tokens")


class Model(NamedTuple):
    name: str = "general"
    window: int | None = None
    reply: int | None = None
    """The longest reply that it is set to write."""
    options: Options = Options()
    """The tools and settings that it sends with every request."""
    truncates: bool = False
    """Whether its server cuts a prompt that is too long, instead of refusing it."""
    one_system_message: bool = False
    """Whether its client refuses a second one, as ChatAnthropic does unless its profile says otherwise."""


def identify(model: object) -> Model:
    """The facts about a name, or about a chat model with whatever is bound to it."""
    if model is None:
        return Model()
    if isinstance(model, str):
        return _describe(model, "", {})
    bound: Fields = {}
    # Through `vars`, because a configurable model builds a whole client to answer for any attribute.
    while (inner := _unwrap(fields := getattr(model, "__dict__", {}))) is not None:
        model, bound = inner, {**(fields.get("kwargs") or {}), **bound}
    if configurable := private_names.configurable_model(fields):
        settings = {**configurable.settings, **_queued(configurable.calls, bound)}
        return _describe(settings.get("model") or "", settings.get("model_provider") or "", settings)
    if not hasattr(model, "invoke"):
        raise InvalidInput(
            f'`model` is a {type(model).__name__}. Pass a name such as "openai:gpt-4.1-mini", '
            "a LangChain chat model, or None."
        )
    return _chat_model(model, fields, bound)


def _queued(calls: Iterable[Any], bound: Fields) -> Fields:
    """`bound`, with the tools and the schema that a configurable model will bind once it is built."""
    for method, arguments, keywords in calls:
        first = "tools" if method == "bind_tools" else "response_format"
        bound = {**dict(zip([first], arguments, strict=False)), **keywords, **bound}
    return bound


def _chat_model(model: object, fields: Fields, bound: Fields) -> Model:
    classes = (cls.__name__ for cls in type(model).__mro__)
    provider = next((_PROVIDERS[name] for name in classes if name in _PROVIDERS), "")
    settings = {**fields, **(fields.get("model_kwargs") or {}), **bound}
    if provider.endswith("openai") and private_names.uses_responses_api(model, bound):
        provider += "-responses"
    names = (settings.get(key) for key in ("model", "model_name", "model_id", "deployment_name"))
    return _describe(next((name for name in names if name and isinstance(name, str)), ""), provider, settings)


def _unwrap(fields: Fields) -> object:
    """The runnable inside a wrapper with these fields, or `None` if this is no wrapper."""
    candidates = (*map(fields.get, _WRAPPED), private_names.parallel_steps(fields).get("raw"))
    return next((inner for inner in candidates if inner is not None and hasattr(inner, "invoke")), None)


def _provider_and_name(name: str, provider: str, settings: Fields) -> tuple[str, str]:
    if not provider and (bare := _BARE_NAMES.match(name.lower())):
        provider = bare.lastgroup or ""
    elif not provider and ":" in name:
        provider, _, name = name.partition(":")
        provider = provider.lower()
    if provider == "google_genai" and (settings.get("vertexai") or settings.get(private_names.USES_VERTEX)):
        provider = "google_vertexai"
    if provider.endswith("openai") and settings.get("use_responses_api"):
        provider += "-responses"
    return provider, name


def _describe(name: str, provider: str, settings: Fields) -> Model:
    """`provider` may be empty, and is then taken from `name`."""
    provider, name = _provider_and_name(name.strip(), provider, settings)
    profile = settings.get("profile") or {}
    window = _positive(profile.get("max_input_tokens"))
    truncates = provider == "ollama" and not _is_ollama_cloud(name, settings)
    if truncates:
        if settings.get("options"):  # Options given with the call replace the model's own.
            settings = {**settings, "num_ctx": None, **settings["options"]}
        window = _positive(settings.get("num_ctx")) or OLLAMA_WINDOW
    elif provider == "ollama":
        window = window or ollama_cloud_window(name)
    refuses_late_system = "profile" in settings and not profile.get("mid_conversation_system_messages")
    return Model(
        name=f"{provider}:{name}" if provider else name or "general",
        window=window,
        reply=_reply_limit(settings),
        options=_options(settings),
        truncates=truncates,
        one_system_message=provider == "anthropic" and refuses_late_system,
    )


def _reply_limit(settings: Fields) -> int | None:
    for key in _REPLY:
        if limit := _positive(settings.get(key)):
            return limit
    return None


def _options(settings: Fields) -> Options:
    schema = settings.get("response_format") or (settings.get("output_config") or {}).get("format")
    return options_of(settings.get("tools"), schema, settings.get("tool_choice"), settings.get("thinking"))


def _is_ollama_cloud(name: str, settings: Fields) -> bool:
    """Ollama's cloud runs a model with its whole window, and refuses a longer prompt."""
    is_its_host = bool(_OLLAMA_CLOUD.match(str(settings.get("base_url"))))
    return is_its_host or name.lower().endswith((":cloud", "-cloud"))


def _positive(value: object) -> int | None:
    return value if isinstance(value, int) and value > 0 else None
