"""Calls as OpenAI, Anthropic and LangChain write them. In an entry, every call has JSON arguments."""

import json
from collections.abc import Mapping

from threadview.formats.content.spelling import Block
from threadview.formats.objects import Fields, JsonObject, fields_of, without
from threadview.thread.entry import Call, to_json

BUILT_IN = {
    "computer_call": "action",
    "local_shell_call": "action",
    "shell_call": "action",
    "apply_patch_call": "operation",
    "tool_search_call": "arguments",
    "mcp_approval_request": "arguments",
}
"""OpenAI's own tools that the application answers, and the field that holds each one's arguments."""
FREE_FORM = ("custom", "custom_tool_call")


def read_call(raw: Block) -> Call:
    """A free-form tool's text is read as the one argument `input`."""
    kind = raw.get("type")
    if kind in BUILT_IN:
        given = raw.get(BUILT_IN[kind]) or {"actions": raw.get("actions")}
        text = given if isinstance(given, str) else to_json(given)
        return Call(call_id(raw), str(raw.get("name") or kind), text)
    call = read_plain_call(raw)
    if kind in FREE_FORM or "custom" in raw:
        return call._replace(arguments=to_json({"input": fields_of(raw.get("custom") or raw).get("input")}))
    return call


def read_plain_call(raw: Block) -> Call:
    """A call to a function, whichever field its format keeps the arguments in."""
    inner = fields_of(raw.get("function") or raw.get("custom") or raw)
    given = inner.get("arguments", inner.get("args", inner.get("input"))) or {}
    arguments = given if isinstance(given, str) else to_json(given)
    return Call(call_id(raw), str(inner.get("name") or ""), arguments)


def call_id(raw: Block) -> str:
    return str(raw.get("call_id") or raw.get("id") or "")


def arguments_of(call: Call) -> JsonObject:
    """As an object, which is all that most providers take. Malformed ones go under one key."""
    try:
        arguments = json.loads(call.arguments)
    except (ValueError, RecursionError):
        arguments = None
    return arguments if isinstance(arguments, dict) else {"unparsed": call.arguments}


def free_text(call: Call) -> str:
    """The text of a free-form call, which is its only argument whatever that is called."""
    return str(next(iter(arguments_of(call).values()), ""))


def langchain_call(call: Call) -> JsonObject:
    return {"name": call.name, "args": arguments_of(call), "id": call.id, "type": "tool_call"}


def edit_call_block(block: Block, call: Call) -> Block:
    kind = block["type"]
    if kind in BUILT_IN:
        return _edit_built_in(block, call)
    if kind == "custom_tool_call":
        return {**block, "call_id": call.id, "input": free_text(call)}
    if "call_id" in block:
        return {**block, "call_id": call.id, "arguments": call.arguments}
    if kind == "tool_use":
        return without(block, ("partial_json",)) | {"id": call.id, "input": arguments_of(call)}
    # LangChain's Responses client would prefer the arguments that it kept in `extras`.
    extras = {"extras": without(block["extras"], ("arguments",))} if "extras" in block else {}
    return without(block, ("error",)) | langchain_call(call) | extras


def _edit_built_in(block: Block, call: Call) -> Block:
    """The provider checks these arguments against a schema of its own, so only their long texts change."""
    key = BUILT_IN[block["type"]]
    renamed = {**block, "call_id": call.id} if "call_id" in block else dict(block)
    if not isinstance(given := block.get(key), Mapping):
        return renamed
    shortened = arguments_of(call)
    return renamed | {key: {name: _shortened(name, old, shortened) for name, old in given.items()}}


def _shortened(name: str, old: object, shortened: Fields) -> object:
    new = shortened.get(name, "...")
    if name in ("type", "button", "path") or not isinstance(new, str):
        return old
    if isinstance(old, list) and name in ("command", "commands"):
        return [new]
    return new if isinstance(old, str) else old
