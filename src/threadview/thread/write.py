"""Turn entries back into messages of the caller's kind, changing only what differs from the original."""

import json
from collections.abc import Mapping, Sequence
from typing import Any

from threadview.private_names import FREE_TEXT_ARGUMENT, GEMINI_SIGNATURES, OPENAI_ITEM_IDS
from threadview.thread import blocks
from threadview.thread.entry import Call, Entry
from threadview.thread.read import REASONING_FIELDS, fields_of, is_langchain, raw_calls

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
    if after is before and not _has_unsendable_field(message):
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
    if is_langchain(message):
        extra = (
            _without_reasoning(fields["additional_kwargs"]) if unsigned else {**fields["additional_kwargs"]}
        )
        if not extra.get("refusal"):
            extra.pop("refusal", None)
        if unsigned and before.maker == "openai":
            changes["id"] = None  # In LangChain's oldest format this is the id of the message's item.
        if after.calls != before.calls:
            extra = _with_renamed_signatures(_without(extra, ("tool_calls", "function_call")), before, after)
            changes |= {"tool_calls": list(map(_langchain_call, after.calls)), "invalid_tool_calls": []}
        return message.model_copy(update=changes | {"additional_kwargs": extra})
    if after.calls != before.calls or (unsigned and after.calls):
        calls = zip(raw_calls(fields), after.calls, strict=False)
        changes["tool_calls"] = [_openai_call(raw, call, unsigned) for raw, call in calls]
    dropped = ("timestamp",) if after.calls else ("timestamp", "tool_calls")
    return _without(_without_reasoning(fields) if unsigned else fields, dropped) | changes


def _has_unsendable_field(message: Any) -> bool:
    # Some servers return an empty list of calls, which OpenAI refuses.
    if isinstance(message, dict):
        return "timestamp" in message or message.get("tool_calls") == []
    if not is_langchain(message):
        return getattr(message, "tool_calls", None) == []
    # This key makes the Responses client take blocks for its oldest format, and send each call twice.
    return "refusal" in message.additional_kwargs and isinstance(message.content, list)


def _without_reasoning(fields: Mapping[str, Any]) -> dict[str, Any]:
    kept = _without(fields, (*REASONING_FIELDS, "reasoning_tokens", GEMINI_SIGNATURES, OPENAI_ITEM_IDS))
    return (
        kept | {"reasoning_content": ""} if "reasoning_content" in fields else kept
    )  # DeepSeek needs the key.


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
            if pair is not None:
                calls.remove(pair)
                block = block if pair[0] == pair[1] else _call_block(block, pair[1])
        elif kind == "media":
            media -= 1
        if (
            (kind == "text" and not after.blank_blocks and not blocks.text_of(block).strip())
            or (kind == "call" and pair is None)
            or (kind == "media" and media < 0)
            or (kind == "reasoning" and unsigned)
            or (kind == "other" and not after.opaque)
        ):
            # OpenAI refuses a reasoning item without the item that followed it.
            while before.maker == "openai" and result and blocks.kind_of(result[-1]) == "reasoning":
                result.pop()
            continue
        result.append(_unsigned(block, kind) if unsigned and not isinstance(block, str) else block)
    if new_text:
        result.append({"type": "text", "text": new_text})
    return result or ""


def _unsigned(block: Mapping[str, Any], kind: blocks.Kind) -> dict[str, Any]:
    """OpenAI refuses an item whose id it knows to have followed a reasoning item that is now missing."""
    block = _without(block, ("id",) if kind == "text" or "call_id" in block else ())
    if "extras" in block:
        block["extras"] = _without(block["extras"], ("signature", "item_id"))
    return block


def _arguments(call: Call) -> dict[str, Any]:
    try:
        arguments = json.loads(call.arguments)
    except (ValueError, RecursionError):
        arguments = None
    return arguments if isinstance(arguments, dict) else {"unparsed": call.arguments}


def _langchain_call(call: Call) -> dict[str, Any]:
    return {"name": call.name, "args": _arguments(call), "id": call.id, "type": "tool_call"}


def _call_block(block: Mapping[str, Any], call: Call) -> dict[str, Any]:
    if block["type"] == "custom_tool_call":  # LangChain lists its free text as the one argument, `__arg1`.
        return {
            **block,
            "call_id": call.id,
            "input": str(_arguments(call).get(FREE_TEXT_ARGUMENT, call.arguments)),
        }
    if "call_id" in block:
        return {**block, "call_id": call.id, "arguments": call.arguments}
    if block["type"] == "tool_use":
        return _without(block, ("partial_json",)) | {"id": call.id, "input": _arguments(call)}
    # The Responses client would prefer the arguments that it kept in `extras`.
    extras = {"extras": _without(block["extras"], ("arguments",))} if "extras" in block else {}
    return _without(block, ("error",)) | _langchain_call(call) | extras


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
