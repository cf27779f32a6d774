"""Read what matters to a thread's structure from the blocks that a provider's server wrote."""

import json
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

from threadview.thread.entry import Entry, to_json

Block = Mapping[str, Any]

_CALLS = ("server_tool_use", "mcp_tool_use", "server_tool_call")
# OpenAI's calls that LangChain does not list as calls, and whose answers it keeps in the next user message.
_UNLISTED_CALLS = ("apply_patch_call", "tool_search_call", "mcp_approval_request")
_UNLISTED_ANSWERS = ("apply_patch_call_output", "tool_search_output", "mcp_approval_response")


class Halves(NamedTuple):
    """The ids of the server tools that a message holds only one half of."""

    calls: frozenset[str]
    results: frozenset[str]


def blocks_in(entry: Entry) -> list[Block]:
    return [_unwrapped(block) for block in json.loads(entry.opaque or "[]")]


def opaque_with(entry: Entry, wanted: Callable[[Block], bool]) -> str:
    """`entry.opaque` with only the `wanted` blocks."""
    kept = [block for block in json.loads(entry.opaque or "[]") if wanted(_unwrapped(block))]
    return to_json(kept) if kept else ""


def call_id(block: Block) -> str | None:
    """The id of a server tool's call, as Anthropic and LangChain spell it."""
    if block.get("type") in _UNLISTED_CALLS and block.get("execution") != "server":
        return str(block.get("call_id") or block.get("id"))
    return str(block.get("id")) if block.get("type") in _CALLS else None


def result_id(block: Block) -> str | None:
    """The id of the call that a server tool's result answers."""
    if block.get("type") in _UNLISTED_ANSWERS and block.get("execution") != "server":
        return str(block.get("call_id") or block.get("approval_request_id"))
    is_result = str(block.get("type")).endswith("_tool_result")
    return str(block.get("tool_use_id") or block.get("tool_call_id")) if is_result else None


def is_compaction(block: Block) -> bool:
    """Whether this is a provider's own summary of all before it. A failed one is empty, and does nothing."""
    return block.get("type") == "compaction" and bool(block.get("content") or block.get("encrypted_content"))


def is_temporary(entry: Entry) -> bool:
    """Whether this is a system message that Claude is shown only until the user speaks again."""
    return any(block.get("clear_at") == "next_user_message" for block in blocks_in(entry))


def halves(blocks: list[Block]) -> Halves:
    calls = frozenset(filter(None, map(call_id, blocks)))
    results = frozenset(filter(None, map(result_id, blocks)))
    return Halves(calls - results, results - calls)


def _unwrapped(block: Block) -> Block:
    inner: Block = block["value"] if block.get("type") == "non_standard" else block
    return inner
