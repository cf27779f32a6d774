"""ChatGPT's data export: conversations.json, or the zip file that it comes in.

A conversation is a tree of nodes, and `current_node` ends the branch that the user sees. One reply may be
several nodes: thoughts, text, and a message to a tool.
"""

from collections import defaultdict, deque
from dataclasses import replace
from functools import partial

from threadview.errors import InvalidInput
from threadview.formats.as_chat import Message
from threadview.formats.objects import JsonObject
from threadview.insight.conversation import Conversation
from threadview.insight.readers.common import (
    JsonRecord,
    SavedThread,
    SourceFile,
    Tree,
    attach,
    last_model,
    stamped,
    tool_call,
)
from threadview.insight.wording import counted
from threadview.thread.entry import to_json

NAME = "ChatGPT"


_INSTRUCTIONS = ("user_editable_context", "model_editable_context")
_THOUGHTS = ("thoughts", "reasoning_recap")
_TEXT_FIELDS = (
    *("title", "url", "text", "result", "summary", "content"),
    *("user_profile", "user_instructions", "model_set_context"),
)


def recognises(record: JsonObject) -> bool:
    mapping = record.get("mapping")
    return isinstance(mapping, dict) and any(
        isinstance(node, dict) and "message" in node for node in mapping.values()
    )


def read(file: SourceFile) -> list[SavedThread]:
    return [_saved(file, record) for record in file.records]


def _saved(file: SourceFile, record: JsonRecord) -> SavedThread:
    with file.at(record):
        chat = record.data
        tree, places = _tree_of(chat["mapping"])
        current = places.get(chat.get("current_node"))
        if current is None:
            times = [(node.get("create_time") or 0, at) for at, node in enumerate(tree.nodes)]
            current = max(times)[1] if times else None
        saved = tree.saved(current, partial(_conversation, chat))
        return replace(
            saved,
            name=str(chat.get("title") or ""),
            id=str(chat.get("conversation_id") or chat.get("id") or ""),
        )


def _tree_of(mapping: dict[str, JsonObject]) -> tuple[Tree[JsonObject], dict[str | None, int | None]]:
    """The tree of messages, and each id's place in it. A node without a message has its parent's."""
    children = defaultdict(list)
    for id, node in mapping.items():
        children[node.get("parent") if node.get("parent") in mapping else None].append(id)
    tree: Tree[JsonObject] = Tree()
    places: dict[str | None, int | None] = {None: None}
    waiting: deque[str | None] = deque([None])
    while waiting:
        parent = waiting.popleft()
        for id in children[parent]:
            message = mapping[id].get("message")
            places[id] = tree.add(message, places[parent]) if message else places[parent]
            waiting.append(id)
    if len(places) <= len(mapping):
        raise InvalidInput("some of its messages are their own ancestors")
    return tree, places


def _conversation(chat: JsonObject, path: list[JsonObject]) -> Conversation:
    messages: list[Message] = []
    is_reply_open = False
    for node in path:
        role, kind = node["author"]["role"], node["content"].get("content_type")
        blocks = _blocks(node)
        if role == "tool":
            _add_result(messages, node, blocks)
        elif not blocks and node.get("recipient", "all") == "all":
            continue  # A hidden place for instructions that the export leaves out.
        elif role == "assistant" and kind not in _INSTRUCTIONS:
            if not is_reply_open:
                messages.append(stamped({"role": "assistant", "content": ""}, node.get("create_time")))
            _add_to_reply(messages[-1], node, blocks, f"call_{len(messages)}")
        else:
            said = {"role": "system" if kind in _INSTRUCTIONS else role, "content": blocks}
            messages.append(stamped(said, node.get("create_time")))
        last = messages[-1] if messages else {}
        is_reply_open = (
            last.get("role") == "assistant" and not node.get("end_turn") and "tool_calls" not in last
        )
    default = chat.get("default_model_slug")
    return Conversation(
        messages,
        model=last_model(messages) or (default if default != "auto" else None),
        remarks=_uploads(path),
    )


def _add_to_reply(reply: Message, node: JsonObject, blocks: list[JsonObject], call_id: str) -> None:
    text = "\n".join(block.get("text", "") for block in blocks)
    if node["content"].get("content_type") in _THOUGHTS:
        reply["reasoning_content"] = "\n".join(filter(None, [reply.get("reasoning_content"), text]))
    elif (tool := node.get("recipient") or "all") != "all":
        reply["tool_calls"] = [tool_call(call_id, tool, text if text.startswith("{") else {"input": text})]
    else:
        attach(reply, blocks)
    if model := _metadata(node).get("model_slug"):
        reply["model"] = model


def _add_result(messages: list[Message], node: JsonObject, blocks: list[JsonObject]) -> None:
    """A tool may answer in several nodes, or speak unasked, as it does to show an uploaded file."""
    last = messages[-1] if messages else {}
    if "tool_calls" in last:
        result = {"role": "tool", "tool_call_id": last["tool_calls"][0]["id"], "content": blocks or ""}
        messages.append(stamped(result, node.get("create_time")))
    elif not blocks:
        return
    elif last.get("role") == "tool":
        attach(last, blocks)
    else:
        if last.get("role") not in ("user", "assistant"):
            messages.append(stamped({"role": "user", "content": ""}, node.get("create_time")))
        attach(messages[-1], [_text("<tool_output>"), *blocks, _text("</tool_output>")])
        return
    outcome = (_metadata(node).get("aggregate_result") or {}).get("status") or ""
    if node["content"].get("content_type") == "system_error" or outcome.startswith("failed"):
        messages[-1]["status"] = "error"


def _blocks(node: JsonObject) -> list[JsonObject]:
    content, metadata = node["content"], _metadata(node)
    parts = [*(content.get("parts") or ()), *(content.get("thoughts") or ())]
    blocks = [block for part in [*parts, content] for block in _part(part)]
    if blocks:
        return blocks
    if not content.keys() & {"parts", "thoughts", *_TEXT_FIELDS}:
        return [_text(to_json(content))]  # A kind of content that is not known is kept as it is.
    return _blocks_in_metadata(metadata, node["author"]["role"])


def _blocks_in_metadata(metadata: JsonObject, role: str) -> list[JsonObject]:
    """Older exports keep custom instructions, and newer ones search results, only in the metadata."""
    if instructions := metadata.get("user_context_message_data"):
        return [_text(text) for text in instructions.values() if text and isinstance(text, str)]
    if role == "tool" and (results := metadata.get("search_result_groups")):
        return [_text(to_json(results))]
    return []


def _part(part: str | JsonObject | None) -> list[JsonObject]:
    if not isinstance(part, dict):
        return [_text(part)] if part else []
    if part.get("content_type") == "image_asset_pointer":
        return [{"type": "image_url", "image_url": {"url": part["asset_pointer"]}}]
    return [_text(part[key]) for key in _TEXT_FIELDS if part.get(key) and isinstance(part[key], str)]


def _text(text: str) -> JsonObject:
    return {"type": "text", "text": text}


def _metadata(node: JsonObject) -> JsonObject:
    return node.get("metadata") or {}


def _uploads(path: list[JsonObject]) -> list[str]:
    uploads = (upload for node in path for upload in _metadata(node).get("attachments") or ())
    number = sum(
        not str(upload.get("mime_type") or upload.get("mimeType")).startswith("image") for upload in uploads
    )
    if not number:
        return []
    return [f"Of {counted(number, 'uploaded file')}, only what the conversation quotes is read."]
