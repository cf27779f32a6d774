"""Codex's rollouts: ~/.codex/sessions/YEAR/MONTH/DAY/rollout-TIME-ID.jsonl.

The `response_item` lines are the thread, as items of OpenAI's Responses API. Events repeat them for the
screen, so only those that give a bill or undo a turn are read. The first versions wrote bare items.
"""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from threadview.formats import FORMATS
from threadview.formats.as_chat import Message
from threadview.formats.objects import JsonObject
from threadview.formats.responses_items import is_output
from threadview.insight.conversation import Conversation
from threadview.insight.files.dialects import read_native
from threadview.insight.files.json_text import without_packing
from threadview.insight.readers.common import (
    JsonRecord,
    SavedThread,
    SourceFile,
    Tree,
    compactions,
    last_model,
    skipped,
    stamped,
)
from threadview.insight.wording import counted

NAME = "Codex"


_RESPONSES = FORMATS["openai-responses"]
_NOT_SENT = ("ghost_snapshot", "other", "compaction_trigger")
_OWN_FIELDS = ("internal_chat_message_metadata_passthrough", "metadata")
_CONTEXT = re.compile(r"\s*(?:<(\w+)>.*</\1>\s*\Z|# AGENTS\.md instructions)", re.DOTALL)
"""What Codex writes in the user's role."""
_FAILED = re.compile(
    r"\A(?:(?:Chunk ID|Wall time):.*\n)*(?:Exit code:|Process exited with code) -?[1-9]"
    r"|\Aapply_patch verification failed"
)
_FAILED_AS_JSON = re.compile(r'"metadata": ?\{"exit_code": ?-?[1-9][^{}]*\}\}\Z')


def recognises(record: JsonObject) -> bool:
    if "payload" in record:
        return record.get("type") in ("session_meta", "response_item", "turn_context", "event_msg")
    is_first_version = isinstance(record.get("session"), dict) and "items" in record
    is_header = record.keys() - {"git"} == {"id", "timestamp", "instructions"}
    return is_first_version or is_header or record.get("record_type") == "state"


def read(file: SourceFile) -> list[SavedThread]:
    rollout = _Rollout(file)
    for record in _with_earlier(file, rollout.remarks):
        with file.at(record):
            rollout.add(record)
    return [rollout.tree.saved(rollout.current, rollout.conversation)]


def _with_earlier(file: SourceFile, remarks: list[str]) -> list[JsonRecord]:
    """A fork may hold only its own lines, and say how much of another rollout comes before them."""
    records, seen = list(_lines(file)), set()
    while base := records[0].data["payload"].get("history_base"):
        thread, end = str(base["thread_id"]), base.get("end_ordinal_exclusive")
        found = _rollout_of(thread, file.path) if file.path else None
        if not found or end is None or thread in seen:
            remarks.append(f"It continues the thread {thread}. Put that rollout beside it to read the start.")
            break
        seen.add(thread)
        earlier = [one for one in _lines(file.other(found)) if one.data.get("ordinal", 0) < end]
        if not earlier:
            break
        records = earlier + records
    return records


def _rollout_of(thread: str, fork: Path) -> Path | None:
    """The file of `thread`, in the folder of sessions that holds `fork`, or else beside it."""
    folder = next((parent for parent in fork.parents if parent.name == "sessions"), fork.parent)
    rollouts = (path for path in folder.rglob("rollout-*") if path != fork)
    return next((path for path in rollouts if without_packing(path).name.endswith(f"{thread}.jsonl")), None)


def _lines(file: SourceFile) -> Iterator[JsonRecord]:
    """Every version's records, as today's lines."""
    for record in file.records:
        with file.at(record):
            data = record.data
            if "payload" in data:
                lines = [data]
            elif "items" in data:
                lines = [{"type": "session_meta", "payload": data["session"]}]
                lines += [{"type": "response_item", "payload": item} for item in data["items"]]
            else:
                lines = [{"type": "response_item" if "type" in data else "session_meta", "payload": data}]
        yield from (JsonRecord(record.place, line) for line in lines)


@dataclass
class _Node:
    """One message, or the items of one reply."""

    record: JsonRecord
    items: list[JsonObject]
    model: str | None = None
    bill: JsonObject | None = None
    is_billed_ahead: bool = False
    """Whether its bill was written before its items."""
    is_summary: bool = False
    """Whether it is the reply in which Codex summarised the thread, and so no part of it."""


@dataclass
class _Rollout:
    """Builds the tree of messages from a rollout's lines, and gives each reply its bill."""

    file: SourceFile
    tree: Tree[_Node] = field(default_factory=Tree)
    current: int | None = None
    remarks: list[str] = field(default_factory=list)
    _session: JsonObject | None = None
    _model: str | None = None
    _compactions: int = 0
    _unknown: Counter[str] = field(default_factory=Counter)
    _turns: list[int | None] = field(default_factory=list)
    """The node before each of the user's turns, to which a rollback returns."""
    _reply: _Node | None = None
    """The reply of the model call that is under way."""
    _is_reply_open: bool = False
    """Whether the next item from the model belongs to `_reply`."""
    _early_bill: JsonObject | None = None
    """A bill that is waiting for its reply."""
    _last_count: object = None
    _has_usage_records: bool = False

    def add(self, record: JsonRecord) -> None:
        kind, payload = record.data["type"], record.data["payload"]
        match payload["type"] if kind == "event_msg" else kind:
            case "session_meta":  # A fork repeats its parent's after its own.
                self._session = self._session or payload
            case "turn_context":
                self._model = payload.get("model") or self._model
                self._reply = None
            case "response_item":
                self._add_item(record, payload)
            case "token_usage_record":
                self._has_usage_records = True
                self._add_bill(payload["usage"])
            case "token_count" if not self._has_usage_records:
                self._add_count(payload.get("info", payload) or {})
            case "compacted":
                self._add_compaction(record, payload)
            case "thread_rolled_back":
                for _ in range(min(payload["num_turns"], len(self._turns))):
                    self.current = self._turns.pop()
                self._reply = None
            case _ if kind != "event_msg" and "content" in payload:
                self._unknown[kind] += 1

    def _add_item(self, record: JsonRecord, given: JsonObject) -> None:
        if given.get("type") in _NOT_SENT:
            return
        item = _as_sent(given)
        if is_output(item):
            self._is_reply_open = False
        elif item.get("role") in (None, "assistant"):
            self._add_to_reply(record, item)
            return
        elif item["role"] == "user" and not _CONTEXT.match(_text(item)):
            self._turns.append(self.current)
            self._reply = self._early_bill = None
        else:
            self._is_reply_open = False
        self.current = self.tree.add(_Node(record, [item]), self.current)

    def _add_to_reply(self, record: JsonRecord, item: JsonObject) -> None:
        # The versions that write a bill ahead of its reply also write each result straight after its call.
        reply = self._reply
        if reply and (self._is_reply_open or (reply.is_billed_ahead and not self._early_bill)):
            reply.items.append(item)
            return
        self._reply = _Node(
            record, [item], self._model, self._early_bill, is_billed_ahead=bool(self._early_bill)
        )
        self._is_reply_open, self._early_bill = True, None
        self.current = self.tree.add(self._reply, self.current)

    def _add_count(self, count: JsonObject) -> None:
        """The latest count is written again whenever the rate limits are."""
        usage = count.get("last_token_usage", count)
        if usage.get("input_tokens") and (count.get("total_token_usage"), usage) != self._last_count:
            self._last_count = (count.get("total_token_usage"), usage)
            self._add_bill(usage)

    def _add_bill(self, usage: JsonObject) -> None:
        if self._reply and not self._reply.bill:
            self._reply.bill = usage
            self._is_reply_open &= self._reply.items[-1].get("type") == "reasoning"
        else:
            self._early_bill, self._is_reply_open = usage, False

    def _add_compaction(self, record: JsonRecord, payload: JsonObject) -> None:
        summary = payload.get("message") or ""
        if not self._turns:  # The file starts here, so this is all that it has of the earlier thread.
            for item in payload.get("replacement_history") or [{"role": "user", "content": summary}]:
                self._add_item(record, item)
        else:
            self._compactions += 1
            if self._reply and (written := _text(self._reply.items[-1])) and summary.endswith(written):
                self._reply.is_summary = True
        self._reply = self._early_bill = None

    def conversation(self, path: list[_Node]) -> Conversation:
        messages = []
        for node in path:
            if not node.is_summary:
                with self.file.at(node.record):
                    messages.append(_message(node))
        remarks = self.remarks + compactions(self._compactions) + skipped(self._unknown)
        if spawned := sum(item.get("name") == "spawn_agent" for node in path for item in node.items):
            remarks.append(
                f"Not read: {counted(spawned, 'sub-agent')}. Each has its own rollout: replay the folder."
            )
        session = self._session or {}
        return Conversation(
            messages,
            model=last_model(messages) or _named(self._model),
            system=_instructions(session, path),
            tools=list(_tools(session.get("dynamic_tools") or [])) or None,
            remarks=remarks,
        )


def _as_sent(given: JsonObject) -> JsonObject:
    item = {key: value for key, value in given.items() if key not in _OWN_FIELDS}
    if item.get("type") == "agent_message":  # From another agent.
        return {"role": "user", "content": item["content"]}
    if item.get("type") != "computer_call_output" and isinstance(output := item.get("output"), dict):
        failed = {"status": "failed"} if output.get("success") is False else {}
        return item | failed | {"output": output.get("content", [output])}
    return item


def _text(item: JsonObject) -> str:
    content = item.get("content") or item.get("output") or ""
    return content if isinstance(content, str) else "\n".join(part.get("text") or "" for part in content)


def _message(node: _Node) -> Message:
    (message,) = read_native(_RESPONSES, node.items)
    if message["role"] == "tool":
        text = _text(message)
        if _FAILED.match(text) or _FAILED_AS_JSON.search(text[-200:]):
            message["status"] = "error"
    if node.model:
        message["model"] = _named(node.model)
    if bill := node.bill:
        cache = {
            "cached_tokens": bill.get("cached_input_tokens"),
            "cache_write_tokens": bill.get("cache_write_input_tokens"),
        }
        message["usage"] = {
            "input_tokens": bill["input_tokens"],
            "input_tokens_details": cache,
            "output_tokens": bill.get("output_tokens"),
        }
        if "reasoning_details" in message and bill.get("reasoning_output_tokens"):
            message["reasoning_tokens"] = bill["reasoning_output_tokens"]
    return stamped(message, node.record.data.get("timestamp"))


def _named(model: str | None) -> str | None:
    return model and str(_RESPONSES.model(None, model))


def _instructions(session: JsonObject, path: list[_Node]) -> str | None:
    """Older versions store only the user's instructions, and most of those also send them as a message."""
    if base := session.get("base_instructions"):
        return str(base if isinstance(base, str) else base["text"])
    own = session.get("instructions")
    return own if own and not any(own in _text(node.items[0]) for node in path[:3]) else None


def _tools(given: JsonObject | list[JsonObject]) -> Iterator[JsonObject]:
    """Only the tools that an application added are stored, some of them in groups."""
    for tool in given if isinstance(given, list) else [given]:
        if "tools" in tool:
            yield from _tools(tool["tools"])
        elif not tool.get("deferLoading"):
            schema = {"description": tool.get("description", ""), "parameters": tool.get("inputSchema") or {}}
            yield {"type": "function", "name": tool["name"], **schema}
