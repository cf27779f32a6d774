"""Anthropic's Messages API."""

from collections.abc import Mapping, Sequence
from typing import Any

from threadview.errors import InvalidInput
from threadview.formats.content.editing import edit_blocks, edit_content
from threadview.formats.content.joining import join_contents
from threadview.formats.content.reading import read_content
from threadview.formats.content.typed import TYPED
from threadview.formats.format import (
    Body,
    BodyFormat,
    Outgoing,
    RequestParts,
    Source,
    is_bedrock_converse,
    with_extra_body,
)
from threadview.formats.objects import Fields, JsonObject, RawMessages, blocks_of, field, fields_of
from threadview.formats.turns import turns, whole_runs
from threadview.formats.usage import Usage, tokens
from threadview.thread.entry import Entry, to_json
from threadview.thread.server_blocks import blocks_in

_OWN_FIELDS = (
    "system",
    "anthropic_version",
    "stop_sequences",
    "output_config",
    "betas",
    "container",
    "thread",
)
_OWN_BLOCKS = (
    "tool_use",
    "tool_result",
    "thinking",
    "redacted_thinking",
    "image",
    "document",
    "search_result",
)


class Anthropic(BodyFormat):
    name = "anthropic"
    provider = "anthropic"
    overflow_phrases = (
        "prompt is too long|exceed context limit|request_too_large|request exceeds the maximum size",
        "too much media|for many-image requests",
    )

    def recognises(self, body: Body) -> bool:
        if "messages" not in body or is_bedrock_converse(body):
            return False
        return (
            any(key in body for key in _OWN_FIELDS)
            or any(field(tool, "input_schema") for tool in body.get("tools") or ())
            or any(_has_block(message, _OWN_BLOCKS) for message in self.list_in(body, "messages"))
        )

    def request(self, body: Body) -> RequestParts:
        sent = with_extra_body(body)
        output = fields_of(sent.get("output_config")).get("format") or sent.get("output_format")
        return RequestParts(
            self.list_in(body, "messages"),
            system={"role": "system", "content": body["system"]} if body.get("system") else None,
            tools=list(map(_definition, sent.get("tools") or ())) or None,
            response_format=output or None,
            tool_choice=sent.get("tool_choice") or None,
            thinking=sent.get("thinking") or None,
            model=body.get("model"),
        )

    def body(self, original: Body, instructions: list[Any], messages: list[Any]) -> JsonObject:
        system = {"system": field(instructions[0], "content")} if instructions else {}
        return {**original, **system, "messages": messages}

    def held_history(self, body: Body) -> str | None:
        """A request that creates a thread still holds all of it."""
        thread = with_extra_body(body).get("thread")
        return "thread" if thread and field(thread, "type") != "create" else None

    def recognises_message(self, message: Fields) -> bool:
        return _has_block(message, ("tool_result",))

    def as_chat(self, messages: RawMessages, source: Source) -> JsonObject:
        """A chat dict may hold all of Anthropic's blocks but results, so they stay as they are."""
        message, content = messages[source.start], _content(messages, source)
        if source.entry.role != "tool":
            return {**message, "content": content}
        return {
            "role": "tool",
            **({"status": "error"} if source.entry.failed else {}),
            "tool_call_id": source.entry.call_id,
            "content": content[0].get("content") or "",
        }

    def run_end(self, messages: RawMessages, start: int) -> int:
        """The server joins assistant messages in a row, so one turn of results may answer several."""
        stop = start + 1
        while (
            stop < len(messages) and _is_reply(messages[stop]) and _has_block(messages[start], ("tool_use",))
        ):
            stop += 1
        return stop

    def decode(self, messages: RawMessages, start: int, stop: int) -> list[Source]:
        role, content = field(messages[start], "role"), field(messages[start], "content")
        if role not in ("user", "assistant", "system"):
            raise InvalidInput(f"its role is {role!r}, not user, assistant or system")
        if role == "system":
            return [Source(_read_system(fields_of(messages[start])), start, stop)]
        if content is None or field(messages[start], "tool_calls"):
            raise InvalidInput('it has no "content", or has "tool_calls" as in OpenAI\'s format')
        content = _joined(messages, start, stop)
        is_from_user = role == "user" and isinstance(content, list | tuple)
        if is_from_user and (sources := _read_results(content, start, stop)):
            return sources
        # An empty message within a run would be refused, so such a run is sent as one message.
        sendable = all(field(message, "content") for message in messages[start + 1 : stop])
        return [Source(read_content(Entry(role), content, TYPED), start, stop, sendable=sendable)]

    def encode(self, messages: RawMessages, outgoing: Sequence[Outgoing]) -> list[Any]:
        def count_blocks(source: Source) -> int:
            return len(field(messages[source.start], "content"))

        encoded: list[Any] = []
        for turn in turns(outgoing):
            if runs := whole_runs(turn, count_blocks):
                encoded += [message for run in runs for message in messages[run.start : run.stop]]
            else:
                encoded.append(_rebuild(messages, turn))
        return encoded

    def instructions(self, systems: RawMessages, added: str, messages: RawMessages) -> list[Any]:
        """Blocks stay apart: the server discards Claude Code's first one, and any text merged into it."""
        if len(systems) <= 1 and not added:
            return list(systems)
        content = join_contents([*(field(system, "content") for system in systems), added], TYPED)
        return [{"role": "system", "content": content}]

    def usage_in(self, reply: Fields) -> Fields | None:
        usage = super().usage_in(fields_of(reply.get("message")) or reply)
        # A stream's last event has null for the counts that only its first one gives.
        return usage and {key: value for key, value in usage.items() if value is not None}

    def read_usage(self, usage: Fields) -> Usage | None:
        """With server tools the counts add up several passes. The last of `iterations` is one pass alone."""
        listed = usage.get("iterations")  # Other servers have a number there.
        iterations = map(fields_of, listed if isinstance(listed, list | tuple) else ())
        passes = [one for one in iterations if one.get("type") == "message"]
        last = passes[-1] if passes else usage
        cached, written = tokens(last, "cache_read_input_tokens"), tokens(last, "cache_creation_input_tokens")
        if not (total := tokens(last, "input_tokens") + cached + written):
            return None
        # Its counts are zero when the tool that ran, such as code execution, is not charged by the request.
        summed = not passes and usage.get("server_tool_use") is not None
        return Usage(total, cached, written, output=tokens(usage, "output_tokens"), summed=summed)


def _definition(tool: Any) -> Any:
    """The SDK also takes its own tools, such as a function with `@beta_tool`."""
    return tool.to_dict() if hasattr(tool, "to_dict") else tool


def _read_system(fields: Fields) -> Entry:
    """Its settings, such as the effort, count as a block, so that it is not reduced to its text."""
    settings = {key: fields[key] for key in ("output_config", "clear_at") if fields.get(key)}
    entry = read_content(Entry("system"), fields.get("content"), TYPED)
    if settings in ({}, {"clear_at": "never"}):
        return entry
    return entry._replace(opaque=to_json([*blocks_in(entry), {"type": "settings", **settings}]))


def _read_results(blocks: Sequence[Any], start: int, stop: int) -> list[Source]:
    """An entry for each result in a user's message, then one for its other blocks. Empty if it has none."""
    sources, rest = [], []
    for at, block in enumerate(blocks):
        if field(block, "type") == "tool_result":
            sources.append(Source(_read_result(block), start, stop, (at,)))
        else:
            rest.append(at)
    if sources and rest:
        entry = read_content(Entry("user"), [blocks[at] for at in rest], TYPED)
        sources.append(Source(entry, start, stop, tuple(rest)))
    return sources


def _read_result(block: object) -> Entry:
    fields = fields_of(block)
    entry = Entry("tool", call_id=str(fields["tool_use_id"]), failed=bool(fields.get("is_error")))
    return read_content(entry, fields.get("content"), TYPED)


def _rebuild(messages: RawMessages, turn: Sequence[Outgoing]) -> JsonObject:
    """One message for a turn that cannot be sent as it is stored."""
    entry, source = turn[0]
    if entry.role == "tool":
        return {"role": "user", "content": [block for item in turn for block in _blocks(messages, *item)]}
    if source is None:
        return {"role": entry.role, "content": entry.text}
    message = messages[source.start]
    # A whole reply has fields, such as its usage, that a request may not have.
    fields = message if isinstance(message, Mapping) else {"role": entry.role}
    return {**fields, "content": edit_content(_content(messages, source), source.entry, entry, TYPED)}


def _is_reply(message: object) -> bool:
    return bool(field(message, "role") == "assistant")


def _has_block(message: object, types: Sequence[str]) -> bool:
    return any(field(block, "type") in types for block in blocks_of(message))


def _joined(messages: RawMessages, start: int, stop: int) -> Any:
    """The content of a run of messages."""
    contents = [field(message, "content") for message in messages[start:stop]]
    if len(contents) == 1:
        return contents[0]
    return [block for own in contents for block in ([TYPED.new_text(own)] if isinstance(own, str) else own)]


def _content(messages: RawMessages, source: Source) -> Any:
    """The part of the stored content that `source` was read from."""
    content = _joined(messages, source.start, source.stop)
    return content if source.blocks is None else [content[at] for at in source.blocks]


def _blocks(messages: RawMessages, entry: Entry, source: Source | None) -> list[Any]:
    """The blocks that one entry adds to a message of results."""
    if source is None and entry.role == "tool":
        return [{"type": "tool_result", "tool_use_id": entry.call_id, "content": entry.text}]
    if source is None:
        return [TYPED.new_text(entry.text)]
    blocks: list[Any] = _content(messages, source)
    if entry == source.entry:
        return blocks
    if entry.role != "tool":
        return edit_blocks(blocks, source.entry, entry, TYPED)
    result = fields_of(blocks[0])
    content = edit_content(result.get("content"), source.entry, entry, TYPED)
    return [{**result, "tool_use_id": entry.call_id, **({} if content is None else {"content": content})}]
