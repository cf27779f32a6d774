"""Reduce tools and response formats to JSON, however they were given."""

import functools
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

import orjson

from threadview.errors import InvalidInput
from threadview.formats.objects import JsonObject
from threadview.thread.entry import to_json


class Options(NamedTuple):
    """All of a request but its messages, in a form that can key a cache. `None` means not given."""

    tools: tuple[bytes, ...] | None = None
    response_format: bytes | None = None
    forced: bool | None = None
    thinking: bool | None = None


class Same:
    """A cache key that compares by identity, and keeps its object alive so that the id is not reused."""

    def __init__(self, value: Any) -> None:
        self.value = value

    def __hash__(self) -> int:
        return id(self.value)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Same) and other.value is self.value


def options_of(tools: object, response_format: object, tool_choice: object, thinking: object) -> Options:
    if tools is not None and (isinstance(tools, str | Mapping) or not isinstance(tools, Iterable)):
        raise InvalidInput(f"`tools` is a {type(tools).__name__}. Pass a list of tools, even for one.")
    if isinstance(tool_choice, Mapping):
        tool_choice = tool_choice.get("type", "tool")
    if isinstance(thinking, Mapping):
        thinking = thinking.get("type") != "disabled"
    return Options(
        None if tools is None else tuple(map(_as_json, tools)),
        None if response_format is None else _as_json(response_format),
        None if tool_choice is None else tool_choice not in ("auto", "none", False),
        None if thinking is None else bool(thinking),
    )


def _as_json(value: object) -> bytes:
    if isinstance(value, Mapping):
        try:
            return orjson.dumps(value)
        except TypeError:  # Numbers as keys, huge integers and the like.
            return _dump(dict(value))
    fields = {} if isinstance(value, type) else getattr(value, "__dict__", {})
    schema = fields.get("args_schema")
    # Converting takes a millisecond, so it is redone only when something that it reads has changed.
    version = _as_json(schema) if isinstance(schema, Mapping) else Same(schema)
    deferred = bool((fields.get("extras") or {}).get("defer_loading"))
    return _converted(Same(value), deferred, fields.get("name"), fields.get("description"), version)


def _dump(value: JsonObject) -> bytes:
    try:
        return to_json(value).encode(errors="replace")
    except (TypeError, ValueError, RecursionError) as error:
        raise InvalidInput(f"A tool or response format cannot be written as JSON: {error}.") from error


@functools.lru_cache(maxsize=1024)
def _converted(tool: Same, deferred: bool, *_version: object) -> bytes:
    from langchain_core.utils.function_calling import convert_to_openai_tool

    try:
        return _dump(convert_to_openai_tool(tool.value) | ({"defer_loading": True} if deferred else {}))
    except Exception as error:  # It runs the user's annotations and validators, which may raise anything.
        raise InvalidInput(
            f"Cannot read a schema from {tool.value!r:.80}. Give each tool or response format as a dict, "
            "a LangChain tool, a pydantic class or a function with type hints."
        ) from error
