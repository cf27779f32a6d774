"""The parts of a Gemini content, in camelCase or snake_case. An edited part keeps the case that it had."""

import base64
import io
import re
from collections.abc import Mapping, Sequence
from functools import cache
from typing import Any

from threadview.errors import InvalidInput
from threadview.formats.content.calls import arguments_of
from threadview.formats.content.editing import edit_blocks
from threadview.formats.content.spelling import NO_SIGNATURE, Block, BlockKind, Spelling
from threadview.formats.content.typed import MEDIA
from threadview.formats.objects import JsonObject, field, fields_of, without
from threadview.thread.entry import Call, Entry, Media, Reasoning, to_json

_SIGNATURES = ("thoughtSignature", "thought_signature")
_LONG_OUTPUT = 400
"""A response that only wraps a text this long is read as that text, so that it is excerpted by its lines."""


@cache
def snake(name: str) -> str:
    return re.sub("[A-Z]", lambda capital: f"_{capital[0].lower()}", name)


def either_case(holder: object, name: str) -> Any:
    """The field `name`, which is given in camelCase, however `holder` spells it."""
    if isinstance(holder, dict):
        return holder.get(name) or holder.get(snake(name))
    return field(holder, snake(name)) or (holder.get(name) if isinstance(holder, Mapping) else None)


def key_in(holder: Block, name: str) -> str:
    """How `holder` spells `name`. If it lacks the field, in camelCase."""
    return snake(name) if holder.get(snake(name)) is not None else name


class GeminiParts(Spelling):
    def fields(self, block: Any) -> Block:
        """The SDK also takes a string, an uploaded file or a Pillow image for a part."""
        if isinstance(block, dict):
            return block
        if isinstance(block, str):
            return self.new_text(block)
        if hasattr(block, "getbands"):
            # Only its size matters to the count, and a blank image is quick to encode.
            file = io.BytesIO()
            block.point(lambda _: 0).convert("1").save(file, "PNG")
            return {"inline_data": {"mime_type": "image/png", "data": file.getvalue()}}
        if uri := field(block, "uri"):
            return {"file_data": {"file_uri": uri, "mime_type": field(block, "mime_type")}}
        if not hasattr(block, "model_dump"):
            raise InvalidInput(f"one of its parts is a {type(block).__name__}, not an object")
        return fields_of(block)

    def kind(self, block: Block) -> BlockKind:
        if "type" in block:
            raise InvalidInput(
                "one of its parts has a \"type\", as the Vercel AI SDK's do and Gemini's do not"
            )
        if block.get("thought"):
            return BlockKind.REASONING
        if either_case(block, "functionCall"):
            return BlockKind.CALL
        if either_case(block, "functionResponse"):
            return BlockKind.RESULT
        if either_case(block, "inlineData") or either_case(block, "fileData"):
            return BlockKind.MEDIA
        if block.get("text") is None:
            return BlockKind.OTHER if any(without(block, _SIGNATURES).values()) else BlockKind.REASONING
        # A streamed reply may end on an empty text that only carries the signature.
        return (
            BlockKind.REASONING
            if not block["text"] and either_case(block, "thoughtSignature")
            else BlockKind.TEXT
        )

    def text(self, block: Block) -> str:
        return str(block["text"])

    def with_text(self, block: Block, text: str) -> Block:
        return {**block, "text": text}

    def new_text(self, text: str) -> Block:
        return {"text": text}

    def media(self, block: Block) -> Media:
        held = either_case(block, "inlineData") or either_case(block, "fileData")
        mime, data = str(either_case(held, "mimeType") or ""), field(held, "data") or ""
        if not isinstance(data, str | bytes):
            raise InvalidInput("an attachment's data is not base64 text")
        if isinstance(data, str) and ("-" in data or "_" in data):  # The SDK writes the URL-safe alphabet.
            data = data.replace("-", "+").replace("_", "/")
        kind = MEDIA.get(mime.partition("/")[0], "file")
        return Media(kind, data, mime, url=str(either_case(held, "fileUri") or ""), detail=_resolution(block))

    def call(self, block: Block) -> Call:
        call = either_case(block, "functionCall")
        call_id, name = str(field(call, "id") or ""), str(field(call, "name") or "")
        return Call(call_id, name, to_json(field(call, "args") or {}))

    def call_id(self, block: Block) -> str:
        return str(field(either_case(block, "functionCall"), "id") or "")

    def with_call(self, block: Block, call: Call) -> Block:
        key = key_in(block, "functionCall")
        return {**block, key: _with_id(fields_of(block[key]), call.id) | {"args": arguments_of(call)}}

    def reasoning(self, block: Block, kind: BlockKind) -> Reasoning | None:
        signature = either_case(block, "thoughtSignature") or ""
        size = len(base64.b64encode(signature) if isinstance(signature, bytes) else signature)
        if kind is BlockKind.REASONING:
            return Reasoning(str(block.get("text") or ""), size)
        return Reasoning(signature=size) if size else None

    def unsigned(self, block: Block, kind: BlockKind) -> Block:
        if kind is BlockKind.CALL and either_case(block, "thoughtSignature"):
            return {**block, key_in(block, "thoughtSignature"): NO_SIGNATURE}
        return block if kind is BlockKind.OTHER else without(block, _SIGNATURES)

    def opaque(self, block: Block, kind: BlockKind) -> Block | None:
        return without(block, _SIGNATURES)


PARTS = GeminiParts()


def read_response(part: object, call_id: str) -> Entry:
    answer = either_case(part, "functionResponse")
    response = field(answer, "response") or {}
    key = _text_key(response)
    media = tuple(PARTS.media(PARTS.fields(inner)) for inner in field(answer, "parts") or ())
    text = to_json(response) if key is None else response[key]
    name, failed = str(field(answer, "name") or ""), bool(field(response, "error"))
    return Entry("tool", text, call_id=call_id, name=name, media=media, failed=failed)


def edit_response(part: object, before: Entry, after: Entry) -> Block:
    fields = fields_of(part)
    key = key_in(fields, "functionResponse")
    answer = dict(fields_of(fields[key]))
    if after.call_id != before.call_id:
        answer = _with_id(answer, after.call_id)
    if after.text != before.text:
        answer["response"] = {_text_key(answer.get("response")) or "output": after.text}
    if after.media != before.media:
        kept = edit_blocks(answer.pop("parts"), Entry("tool"), Entry("tool", media=after.media), PARTS)
        answer |= {"parts": kept} if kept else {}
    return {**fields, key: answer}


def new_response(entry: Entry, calls: Sequence[Any]) -> Block:
    """An answer for one of the parts `calls`, which has none."""
    answer = {"name": entry.name, "response": {"output": entry.text}}
    has_id = any(field(either_case(part, "functionCall"), "id") == entry.call_id for part in calls)
    return {"functionResponse": answer | {"id": entry.call_id} if has_id else answer}


def _resolution(block: Block) -> str:
    """Such as "low" for `MEDIA_RESOLUTION_LOW`, which may be a string or a member of the SDK's enum."""
    level = field(either_case(block, "mediaResolution"), "level") or ""
    return str(getattr(level, "value", level)).rpartition("RESOLUTION_")[2].lower()


def _text_key(response: object) -> str | None:
    """The only key of a response that just wraps a long text."""
    if not isinstance(response, Mapping) or len(response) != 1:
        return None
    [(key, value)] = response.items()
    return key if isinstance(value, str) and len(value) >= _LONG_OUTPUT else None


def _with_id(fields: Block, call_id: str) -> JsonObject:
    """Vertex refuses ids, so none is written where there was none."""
    return {**fields, "id": call_id} if fields.get("id") else dict(fields)
