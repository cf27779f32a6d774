"""Read a dict and an SDK's own object alike, importing no SDK."""

from collections.abc import Collection, Mapping, Sequence
from typing import Any

JsonObject = dict[str, Any]
"""An object of a provider's JSON. Its values are whatever the caller or the provider put there."""
Fields = Mapping[str, Any]
"""The same, where it is only read: the fields of a body, a message, a block or a usage."""
RawMessages = Sequence[Any]
"""Messages as the caller holds them: dicts, or the objects of an SDK or of LangChain."""

_SAMPLED = ("content", "parts", "output", "text", "call_id", "tool_use_id", "id")
_DEEPEST_SAMPLE = 8


def is_langchain(message: object) -> bool:
    return not isinstance(message, dict) and hasattr(message, "additional_kwargs")


def fields_of(value: Any) -> Fields:
    """The fields of a message, a block or a usage, as they would be sent. Anything else has none."""
    if isinstance(value, dict):
        return value
    if is_langchain(value):
        fields: Fields = vars(value)
        return fields
    if hasattr(value, "model_dump") and not isinstance(value, type):
        # The OpenAI and Anthropic SDKs name the fields, such as parsed output, that they never send.
        unsent = getattr(value, "__api_exclude__", None)
        return dict(value.model_dump(exclude_none=True, exclude=unsent, warnings=False))
    return value if isinstance(value, Mapping) else getattr(value, "__dict__", {})


def field(value: object, name: str) -> Any:
    """One field as it is held, without converting the objects inside it."""
    return value.get(name) if isinstance(value, (dict, Mapping)) else getattr(value, name, None)


def without(fields: Fields, keys: Collection[str]) -> JsonObject:
    return {key: value for key, value in fields.items() if key not in keys}


def blocks_of(message: object) -> Sequence[Any]:
    """The message's content if that is a list of blocks, and otherwise nothing."""
    content = field(message, "content")
    return content if isinstance(content, list | tuple) else ()


def first_text(message: object) -> str:
    """Some text near the start of a message of any format, found cheaply. It helps to tell threads apart."""
    value = message
    for _ in range(_DEEPEST_SAMPLE):
        if isinstance(value, str) or value is None:
            break
        value = _first_sampled(value)
    return value if isinstance(value, str) else ""


def _first_sampled(holder: object) -> object:
    if isinstance(holder, list | tuple):
        return holder[0] if holder else None
    for key in _SAMPLED:
        if found := field(holder, key):
            return found
    return None
