"""The formats that threadview speaks, and the questions that are put to all of them."""

import re
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from threadview.errors import UnreadableBody
from threadview.formats.anthropic import Anthropic
from threadview.formats.decoder import MESSAGES
from threadview.formats.format import Body, BodyFormat
from threadview.formats.gemini import Gemini
from threadview.formats.objects import fields_of, is_langchain
from threadview.formats.openai_chat import OpenAIChat
from threadview.formats.openai_responses import OpenAIResponses
from threadview.formats.usage import Usage, tells_cache

FORMATS: dict[str, BodyFormat] = {
    format.name: format for format in (OpenAIChat(), OpenAIResponses(), Gemini(), Anthropic())
}
"""Anthropic is last because it takes any usage with `input_tokens`, which others spell too."""

_ALL = (MESSAGES, *FORMATS.values())
_OVERFLOW = re.compile(
    "|".join(phrase for format in _ALL for phrase in format.overflow_phrases), re.IGNORECASE
)
_TOO_LARGE = 413
_BY_MODEL = {"claude-": "anthropic", "gpt-": "openai"}
_NAMES = ", ".join(f'"{name}"' for name in FORMATS)


def format_named(name: str) -> BodyFormat:
    if not isinstance(name, str) or name not in FORMATS:
        raise UnreadableBody(f"`format` is {name!r}. Pass one of {_NAMES}.")
    return FORMATS[name]


def format_of(body: Body, name: str | None = None) -> BodyFormat:
    """The format called `name`, or else the one that `body` is beyond doubt."""
    if not isinstance(body, Mapping):
        raise UnreadableBody(
            f"The body is a {type(body).__name__}. Pass the request as a dict, such as "
            '{"model": ..., "messages": [...]}. A list of messages goes to `view`.'
        )
    tools = body.get("tools") or ()
    if not isinstance(tools, Iterable) or isinstance(tools, Iterator):  # Counting would use an iterator up.
        raise UnreadableBody(f'The body\'s "tools" is a {type(tools).__name__}. Pass a list of tools.')
    if name is not None:
        return format_named(name)
    found = [format for format in FORMATS.values() if format.recognises(body)]
    if len(found) == 1:
        return found[0]
    for prefix, guess in _BY_MODEL.items():
        if "messages" in body and str(body.get("model")).startswith(prefix):
            return FORMATS[guess]
    fields = ", ".join(map(str, list(body)[:8]))[:120] or "no fields"
    raise UnreadableBody(f"Cannot tell the format of a body with {fields}. Pass `format`: one of {_NAMES}.")


def read_usage(given: object) -> Usage | None:
    """The bill in any provider's usage or whole reply, as a dict or as an SDK's or LangChain's object."""
    if isinstance(given, Usage):
        return given
    fields = fields_of(given)
    if is_langchain(given):
        # Only Anthropic's own usage says that it ran tools, and what the last pass alone cost.
        own = fields_of(fields_of(fields.get("response_metadata")).get("usage"))
        has_passes = own.get("iterations") or own.get("server_tool_use")
        return _read_any(own if has_passes else {}) or _read_any(fields_of(fields.get("usage_metadata")))
    inner = (format.usage_in(fields) for format in (FORMATS["openai-responses"], *FORMATS.values()))
    return _read_any(fields) or _read_any(next(filter(None, inner), {}))


def _read_any(usage: Mapping[str, Any]) -> Usage | None:
    found = next(filter(None, (format.read_usage(usage) for format in _ALL)), None) if usage else None
    return found and found._replace(tells_cache=tells_cache(usage))


def is_overflow(error: object, status: int | None = None) -> bool:
    """Whether a smaller request would cure `error`: an exception, or the text of a reply with `status`.

    Every format's wording is tried, because a gateway passes on the errors of whoever is behind it.
    """
    code = getattr(error, "code", "")  # OpenAI's client leaves the code out of the message.
    wrapped = getattr(getattr(error, "__cause__", None), "code", None)  # LangChain wraps Google's errors.
    if _TOO_LARGE in (status, code, wrapped, getattr(error, "status_code", None)):
        return True
    if any(kind.__name__ == "ContextOverflowError" for kind in type(error).__mro__):  # LangChain's.
        return True
    return bool(_OVERFLOW.search(f"{error} {code}"))


def held_history(settings: Body) -> str | None:
    """The field of a body, or of a model's settings, by which any provider adds history of its own."""
    return next(filter(None, (format.held_history(settings) for format in FORMATS.values())), None)
