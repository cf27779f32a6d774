"""Price the blocks of a message that are a provider's own: its tools' calls and results, and the like."""

import json
from collections.abc import Callable, Iterator, Mapping

from threadview.formats.objects import JsonObject
from threadview.thread.entry import Entry, to_json
from threadview.tokens import citations
from threadview.tokens.tools import ToolPrices
from threadview.tokens.units import NOTHING, Count

# These figures are read from recorded bills.
TOOL_LIST = Count(78, 95)
"""OpenAI's words round the tools that a message defines."""
SUMMARY = Count(80, 120)
"""Anthropic's words round the summary in a compaction block."""
DOCUMENT = Count(9, 20)
SEALED_RESULT = Count(1 / 3, 1 / 2.4)
SEALED_SUMMARY = Count(1 / 10, 1 / 5)
"""Tokens for each character of encrypted text, which is billed as the text that it hides."""

_DEFINE_TOOLS = ("tool_search_output", "additional_tools")
_SEALED = ("encrypted_content", "encrypted_index", "encrypted_stdout")
_SPECIAL = ("tool_reference", "compaction", "document", "search_result", *_DEFINE_TOOLS, *_SEALED)


def count_blocks(
    entry: Entry, count: Callable[[str], Count], tools: ToolPrices, deferred: Mapping[str, Count]
) -> Count:
    """The blocks in `entry.opaque`. One that is not known is counted as its JSON."""
    if not any(word in entry.opaque for word in _SPECIAL):
        return count(entry.opaque)
    try:
        blocks = json.loads(entry.opaque)
        total = sum((_take_out_special(fields, tools, deferred) for fields in _objects(blocks)), NOTHING)
        if any(map(citations.are_enabled, blocks)):
            total += citations.INSTRUCTIONS + citations.marks(entry.text)
        return total + count(to_json(blocks))
    except (AttributeError, RecursionError, TypeError, ValueError):
        return count(entry.opaque)


def _objects(value: object) -> Iterator[JsonObject]:
    """Every object in some JSON, each before what it holds."""
    if isinstance(value, dict):
        yield value
        value = list(value.values())
    if isinstance(value, list):
        for inner in value:
            yield from _objects(inner)


def _take_out_special(fields: JsonObject, tools: ToolPrices, deferred: Mapping[str, Count]) -> Count:
    """Remove from `fields` what is not billed as its JSON, and return what is billed beside the rest."""
    kind = fields.get("type")
    if kind == "tool_reference":  # Anthropic writes the tool's definition in its place.
        return deferred.get(fields.get("tool_name") or fields.get("name") or "", NOTHING)
    if kind in _DEFINE_TOOLS:
        return TOOL_LIST + tools.listed(fields.pop("tools", None) or ())
    sealed = sum(len(fields.pop(key, None) or "") for key in _SEALED)
    if kind == "compaction":
        return SUMMARY if fields.get("content") else SEALED_SUMMARY * sealed
    return DOCUMENT if kind == "document" else SEALED_RESULT * sealed
