"""Gemini's generateContent: its REST body in either case, and the arguments of the google-genai SDK."""

from collections.abc import Sequence
from typing import Any

from threadview.errors import UnreadableBody
from threadview.formats.content.reading import read_content
from threadview.formats.format import Body, BodyFormat, Outgoing, RequestParts, Source
from threadview.formats.gemini_contents import (
    Side,
    calls_before,
    is_content,
    listed,
    parts_of,
    read_responses,
    rebuild,
    side_of,
    with_ids,
)
from threadview.formats.gemini_parts import (
    PARTS,
    either_case,
    snake,
)
from threadview.formats.gemini_settings import (
    has_place_for_system,
    response_format_in,
    settings_of,
    system_in,
    tool_choice_in,
    tools_in,
    with_system,
)
from threadview.formats.objects import Fields, JsonObject, RawMessages, field, fields_of
from threadview.formats.turns import turns, whole_runs
from threadview.formats.usage import Usage, tokens
from threadview.thread.entry import Entry


class Gemini(BodyFormat):
    name = "gemini"
    provider = "google_genai"
    overflow_phrases = (
        "exceeds the maximum number of tokens allowed|request payload size exceeds the limit",
    )
    history_fields = ("previous_interaction_id",)

    def recognises(self, body: Body) -> bool:
        return "contents" in body

    def request(self, body: Body) -> RequestParts:
        if (contents := body.get("contents")) is None:
            raise UnreadableBody(
                'The body\'s "contents" is missing. In the gemini format it holds the messages.'
            )
        settings = settings_of(body)
        return RequestParts(
            listed(contents),
            system=system_in(settings),
            tools=tools_in(settings),
            response_format=response_format_in(settings),
            tool_choice=tool_choice_in(settings),
            model=body.get("model"),
        )

    def body(self, original: Body, instructions: list[Any], messages: list[Any]) -> JsonObject:
        given = original["contents"]
        if instructions and not has_place_for_system(original):
            return {**original, "contents": [{"role": "user", "parts": instructions[0]["parts"]}, *messages]}
        is_same = not isinstance(given, list | tuple) and len(messages) == 1 and messages[0] is given
        body = {**original, "contents": given if is_same else messages}
        return with_system(body, instructions[0]["parts"]) if instructions else body

    def recognises_message(self, message: Fields) -> bool:
        return "parts" in message and not message.get("content")

    def as_chat(self, messages: RawMessages, source: Source) -> JsonObject:
        message = super().as_chat(messages, source)
        if source.entry.reasoning is None:
            return message
        parts = parts_of(messages[source.start : source.stop])
        signatures = filter(None, (either_case(part, "thoughtSignature") for part in parts))
        details = [{"type": "reasoning.encrypted", "data": signature} for signature in signatures]
        return message | {"reasoning": source.entry.reasoning.text, "reasoning_details": details}

    def run_end(self, messages: RawMessages, start: int) -> int:
        """A streamed reply is stored as many contents, and the SDK takes bare parts among them too."""
        side, stop = side_of(messages[start]), start + 1
        while side is not Side.MESSAGE and stop < len(messages) and side_of(messages[stop]) is side:
            stop += 1
        return stop

    def decode(self, messages: RawMessages, start: int, stop: int) -> list[Source]:
        side, parts = side_of(messages[start]), parts_of(messages[start:stop])
        if side is Side.RESPONSES:
            return read_responses(parts, calls_before(messages, start), start, stop)
        if side is Side.MODEL:
            entry = read_content(Entry("assistant"), parts, PARTS)
            entry = entry._replace(calls=with_ids(entry.calls, start))
            sendable = all(parts_of([message]) for message in messages[start:stop])  # None may be empty.
            return [Source(entry, start, stop, sendable=sendable)]
        is_system = field(messages[start], "role") == "system"
        return [Source(read_content(Entry("system" if is_system else "user"), parts, PARTS), start, stop)]

    def encode(self, messages: RawMessages, outgoing: Sequence[Outgoing]) -> list[Any]:
        def count_parts(source: Source) -> int:
            return len(parts_of(messages[source.start : source.stop]))

        contents: list[Any] = []
        for turn in turns(outgoing):
            runs = whole_runs(turn, count_parts) or []
            if len(runs) == 1 and not _must_be_merged(messages, runs[0]):
                contents += messages[runs[0].start : runs[0].stop]
            else:
                contents += rebuild(messages, turn, contents)
        return contents

    def instructions(self, systems: RawMessages, added: str, messages: RawMessages) -> list[Any]:
        parts = [*parts_of(systems), *([PARTS.new_text(added)] if added else [])]
        return [{"role": "system", "parts": parts}] if parts else []

    def usage_in(self, reply: Fields) -> Fields | None:
        return fields_of(either_case(reply, "usageMetadata")) or super().usage_in(reply)

    def read_usage(self, usage: Fields) -> Usage | None:
        """What the provider's own tools added is counted apart, so the prompt's count is never a sum."""

        def count(name: str) -> int:
            return tokens(usage, name) or tokens(usage, snake(name))

        if total := count("promptTokenCount"):
            output = count("candidatesTokenCount") + count("thoughtsTokenCount")
            return Usage(total, cached=count("cachedContentTokenCount"), output=output)
        if total := count("totalInputTokens"):  # The Interactions API.
            output = count("totalOutputTokens") + count("totalThoughtTokens")
            return Usage(total, cached=count("totalCachedTokens"), output=output)
        return None


def _must_be_merged(messages: RawMessages, run: Source) -> bool:
    """A reply with calls must be one content, and so must the responses. The SDK merges bare parts."""
    must_be_one = run.entry.role == "tool" or bool(run.entry.calls)
    return must_be_one and run.stop - run.start > 1 and is_content(messages[run.start])
