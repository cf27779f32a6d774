"""Turn entries back into messages of the caller's kind, changing only what differs from the original."""

import json
from collections.abc import Mapping, Sequence
from typing import Any

from threadview.thread import blocks
from threadview.thread.entry import Call, Entry
from threadview.thread.read import GEMINI_SIGNATURES, REASONING_FIELDS, fields_of, is_langchain, raw_calls

_UNSIGNED = {"google": {"thought_signature": "skip_thought_signature_validator"}}


def create(entry: Entry, *, langchain: bool) -> Any:
    """A new system, user or tool message."""
    fields = {"content": entry.text} | ({"tool_call_id": entry.call_id} if entry.role == "tool" else {})
    if not langchain:
        return {"role": entry.role, **fields}
    from langchain_core.messages import HumanMessage, SystemMessage, ToolMessage

    if entry.role == "tool":
        return ToolMessage(entry.text, tool_call_id=entry.call_id, name=entry.name or None)
    return (SystemMessage if entry.role == "system" else HumanMessage)(entry.text)


def rewrite(message: Any, before: Entry, after: Entry) -> Any:
    """`message`, which reads as `before`, made to read as `after`. The original is never changed.

    `after` may keep fewer calls and media, but only the first ones.
    """
    if after is before and not (isinstance(message, dict) and "timestamp" in message):
        return message
    fields = fields_of(message)
    changes: dict[str, Any] = {}
    if isinstance(fields.get("content"), list | tuple):
        changes["content"] = _content(fields["content"], before, after)
    elif after.text != before.text:
        changes["content"] = after.text
    if after.call_id != before.call_id:
        changes["tool_call_id"] = after.call_id
    unsigned = before.reasoning is not None and after.reasoning is None
    dropped = (*REASONING_FIELDS, "reasoning_tokens", GEMINI_SIGNATURES) if unsigned else ()
    if is_langchain(message):
        extra = _without(fields["additional_kwargs"], dropped)
        if after.calls != before.calls:
            extra = _with_renamed_signatures(_without(extra, ("tool_calls", "function_call")), before, after)
            changes |= {"tool_calls": list(map(_langchain_call, after.calls)), "invalid_tool_calls": []}
        return message.model_copy(update=changes | {"additional_kwargs": extra})
    if after.calls != before.calls or (unsigned and after.calls):
        calls = zip(raw_calls(fields), after.calls, strict=False)
        changes["tool_calls"] = [_openai_call(raw, call, unsigned) for raw, call in calls]
    return _without(fields, ("timestamp", *dropped)) | changes


def join_system(messages: Sequence[Any], entries: Sequence[Entry], added: str, *, langchain: bool) -> Any:
    """One system message from several, then `added`. Content blocks keep their cache markers."""
    if len(messages) == 1 and not added and is_langchain(messages[0]) == langchain:
        return rewrite(
            messages[0],
            entries[0],
            entries[0]._replace(blank_blocks=False) if entries[0].blank_blocks else entries[0],
        )
    contents = [fields_of(message)["content"] for message in messages] + ([added] if added else [])
    content: Any
    if all(isinstance(part, str) for part in contents):
        content = "\n\n".join(contents)
    else:
        parts = [block for part in contents for block in ([part] if isinstance(part, str) else part)]
        content = [{"type": "text", "text": part} if isinstance(part, str) else part for part in parts]
        content = [block for block in content if block.get("type") != "text" or block["text"].strip()]
    same_kind = (message for message in messages if is_langchain(message) == langchain)
    base = next(same_kind, None) or create(Entry("system"), langchain=langchain)
    if langchain:
        return base.model_copy(update={"content": content})
    return _without(fields_of(base), ("timestamp",)) | {"content": content}


def _without(fields: Mapping[str, Any], keys: Sequence[str]) -> dict[str, Any]:
    return {key: value for key, value in fields.items() if key not in keys}


def _content(content: Sequence[Any], before: Entry, after: Entry) -> Any:
    unsigned = before.reasoning is not None and after.reasoning is None
    new_text = after.text if after.text != before.text else None
    media = len(after.media)
    calls = list(zip(before.calls, after.calls, strict=False))
    result: list[Any] = []
    for block in content:
        kind = blocks.kind_of(block)
        if kind == "text" and new_text is not None:
            kept = {} if isinstance(block, str) else _without(block, ("citations", "annotations"))
            block, new_text = {"type": "text"} | kept | {"text": new_text}, ""
        elif kind == "call":
            pair = next(
                (pair for pair in calls if pair[0].id == (block.get("call_id") or block.get("id") or "")),
                None,
            )
            if pair is None:
                continue
            calls.remove(pair)
            block = block if pair[0] == pair[1] else _call_block(block, pair[1])
        elif kind == "media":
            media -= 1
        if (
            (kind == "text" and not after.blank_blocks and not blocks.text_of(block).strip())
            or (kind == "media" and media < 0)
            or (kind == "reasoning" and unsigned)
            or (kind == "other" and not after.opaque)
        ):
            continue
        if unsigned and kind in ("text", "call") and not isinstance(block, str):
            # OpenAI refuses an item whose id it knows to have followed a reasoning item that is now missing.
            block = _without(block, ("extras", "id") if kind == "text" or "call_id" in block else ("extras",))
        result.append(block)
    if new_text:
        result.append({"type": "text", "text": new_text})
    return result or ""


def _arguments(call: Call) -> Any:
    try:
        return json.loads(call.arguments)
    except ValueError:
        return {"unparsed": call.arguments}


def _langchain_call(call: Call) -> dict[str, Any]:
    return {"name": call.name, "args": _arguments(call), "id": call.id, "type": "tool_call"}


def _call_block(block: Mapping[str, Any], call: Call) -> dict[str, Any]:
    if "call_id" in block:
        return {**block, "call_id": call.id, "input" if "input" in block else "arguments": call.arguments}
    if block["type"] == "tool_use":
        return _without(block, ("partial_json",)) | {"id": call.id, "input": _arguments(call)}
    return _without(block, ("error",)) | _langchain_call(call)


def _openai_call(raw: Mapping[str, Any], call: Call, unsigned: bool) -> dict[str, Any]:
    if "args" in raw:
        return {**raw, **_langchain_call(call)}
    key, field = ("custom", "input") if "custom" in raw else ("function", "arguments")
    signature = (
        {"extra_content": _UNSIGNED} if unsigned and blocks.signature_size(raw.get("extra_content")) else {}
    )
    return {**raw, "id": call.id, key: {**raw.get(key, {}), field: call.arguments}, **signature}


def _with_renamed_signatures(extra: dict[str, Any], before: Entry, after: Entry) -> dict[str, Any]:
    if signatures := extra.get(GEMINI_SIGNATURES):
        pairs = zip(before.calls, after.calls, strict=False)
        extra[GEMINI_SIGNATURES] = {new.id: signatures[old.id] for old, new in pairs if old.id in signatures}
    return extra
