"""pi's sessions: ~/.pi/agent/sessions/PROJECT/TIME_ID.jsonl.

From version 2 each entry names its parent, and the thread is the path to the last entry.
"""

import json
from collections import Counter
from dataclasses import replace
from functools import partial

from threadview.formats.as_chat import Message
from threadview.formats.objects import JsonObject
from threadview.insight.conversation import Conversation
from threadview.insight.readers.common import (
    JsonRecord,
    SavedThread,
    SourceFile,
    Tree,
    compactions,
    last_model,
    skipped,
    stamped,
    tool_call,
)

NAME = "pi"


_IN_THREAD = ("message", "message_end", "custom_message", "branch_summary", "compaction")
"""`message_end` is what `pi --mode json` prints. Other entries are settings and bookmarks."""


def recognises(record: JsonObject) -> bool:
    is_message = record.get("type") == "message" and isinstance(record.get("message"), dict)
    is_header = record.get("type") == "session" and "id" in record
    return is_header or (is_message and "role" in record["message"])


def read(file: SourceFile) -> list[SavedThread]:
    """Sessions that were joined into one file are told apart by their headers."""
    sessions: list[list[JsonRecord]] = []
    for record in file.records:
        is_header = record.data.get("type") == "session"
        if not sessions or (is_header and sessions[-1][0].data["type"] == "session"):
            sessions.append([])
        sessions[-1].append(record)
    return [replace(_session(file, records), id=str(records[0].data.get("id", ""))) for records in sessions]


def _session(file: SourceFile, records: list[JsonRecord]) -> SavedThread:
    tree: Tree[JsonRecord] = Tree()
    nodes: dict[str | None, int | None] = {None: None}
    current = None
    for record in records:
        with file.at(record):
            entry = record.data
            if "parentId" in entry:
                current = nodes.get(entry["parentId"], current)
            if entry["type"] in _IN_THREAD or ("parentId" in entry and "message" in entry):
                current = tree.add(record, current)
            if entry.get("id"):
                nodes[entry["id"]] = current
    return tree.saved(current, partial(_conversation, file))


def _conversation(file: SourceFile, path: list[JsonRecord]) -> Conversation:
    messages: list[Message] = []
    tools: JsonObject = {}
    unknown: Counter[str] = Counter()
    compacted = 0
    for record in path:
        with file.at(record):
            entry = record.data
            given = entry["message"] if "message" in entry else entry | {"role": entry["type"]}
            if given["role"] in ("compaction", "compactionSummary") and messages:
                compacted += 1
            elif given["role"] not in _ROLES:
                unknown[given["role"]] += 1
            elif message := _ROLES[given["role"]](given):
                messages.append(stamped(message, entry.get("timestamp") or given.get("timestamp")))
            tools |= {
                tool["name"]: {"type": "function", "function": tool} for tool in given.get("toolsAdded") or ()
            }
    remarks = compactions(compacted) + skipped(unknown)
    return Conversation(
        messages, model=last_model(messages), tools=list(tools.values()) or None, remarks=remarks
    )


def _content(given: str | list[JsonObject]) -> str | list[JsonObject]:
    if isinstance(given, str):
        return given
    return list(map(_block, given)) or ""


def _block(block: JsonObject) -> JsonObject:
    if block["type"] == "image":
        return {"type": "image_url", "image_url": {"url": f"data:{block['mimeType']};base64,{block['data']}"}}
    return {"type": "text", "text": block["text"]} if block["type"] == "text" else block


def _user(given: JsonObject) -> Message:
    return {"role": "user", "content": _content(given["content"])}


def _system(given: JsonObject) -> Message | None:
    content = given.get("content") or ""
    texts = [content] if isinstance(content, str) else [block["text"] for block in content]
    text = "\n\n".join(filter(None, [*texts, *(given.get("sections") or {}).values()]))
    return {"role": "system", "content": text} if text else None


def _result(given: JsonObject) -> Message:
    failed = {"status": "error"} if given.get("isError") else {}
    return {
        "role": "tool",
        "tool_call_id": given["toolCallId"],
        "content": _content(given["content"]),
        **failed,
    }


def _summary(given: JsonObject) -> Message:
    return {"role": "user", "content": f"<summary>\n{given['summary']}\n</summary>"}


def _shell_command(given: JsonObject) -> Message | None:
    """The user ran it with `!`, or with `!!` to keep it from the model."""
    if given.get("excludeFromContext"):
        return None
    ending = f"\nExit code {given['exitCode']}" if given.get("exitCode") else ""
    return {"role": "user", "content": f"```\n$ {given['command']}\n{given.get('output', '')}{ending}\n```"}


def _reply(given: JsonObject) -> Message | None:
    content = given["content"]
    if not content:  # The request failed or was stopped.
        return None
    blocks = [{"type": "text", "text": content}] if isinstance(content, str) else content
    said = [block for block in blocks if block["type"] not in ("toolCall", "thinking")]
    calls = [
        tool_call(one["id"], one["name"], one.get("arguments")) for one in blocks if one["type"] == "toolCall"
    ]
    thoughts = [block for block in blocks if block["type"] == "thinking"]
    optional = {"tool_calls": calls, "model": _model(given), "usage": _usage(given.get("usage"))}
    optional |= _reasoning(thoughts, str(given.get("api")))
    present = {key: value for key, value in optional.items() if value}
    return {"role": "assistant", "content": _content(said), **present}


def _reasoning(thoughts: list[JsonObject], api: str) -> Message:
    """In the form in which each provider is sent it back."""
    signed = [
        (one.get("thinking", ""), one["thinkingSignature"])
        for one in thoughts
        if one.get("thinkingSignature")
    ]
    if signed and api.startswith(("anthropic", "bedrock")):
        blocks = [{"type": "thinking", "thinking": text, "signature": mark} for text, mark in signed]
        return {"thinking_blocks": blocks}
    if signed and api.endswith("responses") and all(item.startswith("{") for _, item in signed):
        return {"reasoning_details": [json.loads(item) for _, item in signed]}
    return {"reasoning_content": "\n".join(one.get("thinking", "") for one in thoughts)}


def _model(given: JsonObject) -> str | None:
    """A subscription or a gateway is priced as the model's maker is, so its name is left off."""
    provider, model = str(given.get("provider")), given.get("model")
    if model and provider.startswith("openai") and str(given.get("api")).endswith("responses"):
        return f"openai-responses:{model}"
    return f"{provider}:{model}" if model and provider in _PRICED_APART else model


def _usage(usage: JsonObject | None) -> JsonObject | None:
    """pi counts as Anthropic does: `input` leaves out the cached tokens."""
    return usage and {
        "input_tokens": usage.get("input"),
        "cache_read_input_tokens": usage.get("cacheRead"),
        "cache_creation_input_tokens": usage.get("cacheWrite"),
        "cache_creation": {"ephemeral_1h_input_tokens": usage.get("cacheWrite1h")},
        "output_tokens": usage.get("output"),
    }


_PRICED_APART = ("openrouter", "groq", "cerebras", "mistral", "xai", "deepseek", "ollama")
_ROLES = {
    "system": _system,
    "assistant": _reply,
    "toolResult": _result,
    "bashExecution": _shell_command,
    **dict.fromkeys(("user", "developer", "custom", "custom_message", "hookMessage"), _user),
    **dict.fromkeys(("branch_summary", "branchSummary", "compaction", "compactionSummary"), _summary),
}
