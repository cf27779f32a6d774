"""Price the blocks of a message that are a provider's own: its tools' calls and results, and the like."""

import json
from collections.abc import Callable, Iterator, Mapping
from typing import Any

from threadview.thread.entry import to_json
from threadview.tokens.tools import ToolPrices
from threadview.tokens.units import NOTHING, Count

_DEFINE_TOOLS = ("tool_search_output", "additional_tools")
_SEALED = ("encrypted_content", "encrypted_index", "encrypted_stdout")
SEALED_CHARACTER = Count(1 / 5, 1 / 3.5)
"""Tokens for each character of encrypted text, which is billed as the text that it hides."""


def count_blocks(
    opaque: str, count: Callable[[str], Count], tools: ToolPrices, deferred: Mapping[str, Count]
) -> Count:
    """`opaque` is `Entry.opaque`. A block that is not known is counted as its JSON."""
    if not any(word in opaque for word in ("tool_reference", *_DEFINE_TOOLS, *_SEALED)):
        return count(opaque)
    try:
        blocks = json.loads(opaque)
        total = sum((_take(fields, tools, deferred) for fields in _objects(blocks)), NOTHING)
        return total + count(to_json(blocks))
    except (AttributeError, RecursionError, TypeError, ValueError):
        return count(opaque)


def _objects(value: Any) -> Iterator[dict[str, Any]]:
    """Every object in some JSON, each before what it holds."""
    if isinstance(value, dict):
        yield value
        value = list(value.values())
    if isinstance(value, list):
        for inner in value:
            yield from _objects(inner)


def _take(fields: dict[str, Any], tools: ToolPrices, deferred: Mapping[str, Count]) -> Count:
    """Remove from `fields` what is not billed as its JSON, and return what it is billed."""
    kind = fields.get("type")
    if kind == "tool_reference":  # Anthropic writes the tool's definition in its place.
        return deferred.get(fields.get("tool_name") or fields.get("name") or "", NOTHING)
    if kind in _DEFINE_TOOLS:
        return tools.listed(fields.pop("tools", None) or ())
    return SEALED_CHARACTER * sum(len(fields.pop(key, None) or "") for key in _SEALED)
