"""Blocks that name their kind in a `type` field: OpenAI's, Anthropic's and LangChain's.

They share one spelling, because a LangChain message or a gateway's may hold any of them.
"""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, Literal

from threadview.errors import InvalidInput
from threadview.formats.content import calls, documents
from threadview.formats.content.spelling import Block, BlockKind, Spelling
from threadview.formats.markers import MARKERS
from threadview.formats.objects import Fields, JsonObject, fields_of, without
from threadview.thread.entry import Call, Media, Reasoning

MEDIA: dict[str, Literal["image", "audio", "video", "file"]] = {
    **dict.fromkeys(
        ("image", "image_url", "input_image", "image_generation_call", "computer_screenshot"), "image"
    ),
    **dict.fromkeys(("audio", "input_audio"), "audio"),
    **dict.fromkeys(("video", "video_url"), "video"),
    **dict.fromkeys(("file", "input_file", "document", "media"), "file"),
}
_TEXT_TYPES = ("text", "input_text", "output_text")
_KINDS: dict[str, BlockKind] = {
    **dict.fromkeys(_TEXT_TYPES, BlockKind.TEXT),
    **dict.fromkeys(MEDIA, BlockKind.MEDIA),
    **dict.fromkeys(
        ("tool_use", "tool_call", "invalid_tool_call", "function_call", "custom_tool_call"), BlockKind.CALL
    ),
    **dict.fromkeys(("thinking", "redacted_thinking", "reasoning", "reasoning_content"), BlockKind.REASONING),
    "tool_result": BlockKind.RESULT,
}
_SIGNATURES = ("signature", "thought_signature", "encrypted_content")


class TypedBlocks(Spelling):
    def __init__(self, text_type: str = "text") -> None:
        self._text_type = text_type

    def fields(self, block: object) -> Block:
        if isinstance(block, dict):
            return block
        if isinstance(block, str):
            return self.new_text(block)
        if not (fields := fields_of(block)):
            raise InvalidInput(f"one of its content blocks is a {type(block).__name__}, not an object")
        return fields

    def kind(self, block: Block) -> BlockKind:
        kind = plain_kind(block)
        if kind is not BlockKind.OTHER:
            return kind
        if _is_text(block):
            return BlockKind.TEXT
        return BlockKind.DOCUMENT if documents.text_of(block) else kind

    def text(self, block: Block) -> str:
        if _is_text(block):
            return str(block.get("text") or "")
        return documents.text_of(block)

    def with_text(self, block: Block, text: str) -> Block:
        if not _is_text(block):
            return documents.with_text(block, text)
        # Citations point into the old text. OpenAI needs the list of annotations, even when it is empty.
        annotations: JsonObject = {"annotations": []} if "annotations" in block else {}
        return without(block, ("citations",)) | annotations | {"text": text}

    def new_text(self, text: str) -> Block:
        return {"type": self._text_type, "text": text}

    def media(self, block: Block) -> Media:
        return media_of(block)

    def call(self, block: Block) -> Call:
        return calls.read_call(block)

    def call_id(self, block: Block) -> str:
        return calls.call_id(block)

    def with_call(self, block: Block, call: Call) -> Block:
        return calls.edit_call_block(block, call)

    def reasoning(self, block: Block, kind: BlockKind) -> Reasoning | None:
        if kind is BlockKind.REASONING:
            return Reasoning(reasoning_text(block), signature_size(block), thinking=is_thinking(block))
        size = 0 if kind is BlockKind.OTHER else signature_size(block)
        return Reasoning(signature=size) if size else None

    def unsigned(self, block: Block, kind: BlockKind) -> Block:
        """OpenAI refuses an item whose id it knows to have followed a reasoning item that is now missing."""
        kept = without(block, ("id",) if kind is BlockKind.TEXT or "call_id" in block else ())
        if "extras" in kept:
            kept["extras"] = without(kept["extras"], ("signature", "item_id"))
        return kept

    def opaque(self, block: Block, kind: BlockKind) -> Block | None:
        billed = documents.frame_of(block) if kind is BlockKind.DOCUMENT else block
        return billed and without(billed, MARKERS)


TYPED = TypedBlocks()
INPUT_PARTS = TypedBlocks("input_text")
"""The Responses API gives the text of users and tools a type of its own."""


def plain_kind(block: Block) -> BlockKind:
    """The kind that a block's type gives, without looking for text inside it."""
    if block.get("type") == "non_standard" and plain_kind(block["value"]) is BlockKind.REASONING:
        return BlockKind.REASONING
    kind = _KINDS.get(_type_of(block), BlockKind.OTHER)
    if kind is not BlockKind.MEDIA:
        return kind
    # A document given as plain text is billed as text, not by the page.
    source = fields_of(block.get("source"))
    is_text = block.get("source_type") == "text" or source.get("type") in ("text", "content")
    return BlockKind.OTHER if is_text else kind


def _is_text(block: Block) -> bool:
    """LangChain's Bedrock client also takes text as Bedrock writes it, with no type."""
    kind = block.get("type")
    return kind in _TEXT_TYPES or (kind is None and isinstance(block.get("text"), str))


def _type_of(block: Block) -> Any:
    """Bedrock's blocks have no type: their only key names them."""
    return block.get("type") or next((key for key in ("image", "document", "video") if key in block), None)


def media_of(block: Block) -> Media:
    fields = _media_fields(block)

    def first(*keys: str) -> Any:
        return next(filter(None, map(fields.get, keys)), "")

    data = first("base64", "data", "file_data", "bytes", "result")
    if isinstance(data, Path):  # Anthropic's SDK sends the file's content.
        data = data.read_bytes()
    if not isinstance(data, str | bytes):
        raise InvalidInput("an attachment's data is not base64 text")
    url, mime = first("url", "file_url", "file_uri", "file_id"), first("mime_type", "media_type", "format")
    if isinstance(inline := data or url, str) and inline.startswith("data:"):
        header, _, data = inline.partition(",")
        url, mime = "", header.removeprefix("data:").partition(";")[0]
    kind = MEDIA.get(mime.partition("/")[0], MEDIA[_type_of(block)])
    detail = str(first("detail") or (block.get("extras") or {}).get("detail") or "")
    cited = bool(fields_of(block.get("citations")).get("enabled"))
    return Media(kind, data, mime, str(url), detail, cited)


def _media_fields(block: Block) -> Fields:
    """The block's fields on one level. Formats nest them under the block's type, or under `source`."""
    inner = block.get(_type_of(block)) or block.get("source")
    if isinstance(inner, Mapping):
        fields = {**block, **inner}
    else:
        fields = {**block, "url": inner or block.get("url") or block.get("image_url")}
    source = fields.get("source")
    return {**fields, **source} if isinstance(source, Mapping) else fields


def is_thinking(block: Block) -> bool:
    """Whether a reasoning block is Claude's thinking, native or in LangChain's standard form."""
    return bool(block["type"] != "reasoning" or "signature" in (block.get("extras") or block))


def reasoning_text(value: object) -> str:
    if isinstance(value, list):
        return "".join(map(reasoning_text, value))
    if isinstance(value, Mapping):
        keys = ("thinking", "reasoning", "reasoning_content", "summary", "content", "text")
        return "".join(reasoning_text(value[key]) for key in keys if key in value)
    return value if isinstance(value, str) else ""


def signature_size(value: object) -> int:
    """Characters of signed or encrypted reasoning in a block."""
    if isinstance(value, list):
        return sum(map(signature_size, value))
    if not isinstance(value, Mapping):
        return 0
    keys = ("data",) if value.get("type") in ("redacted_thinking", "reasoning.encrypted") else _SIGNATURES
    nested = [value[key] for key in ("extras", "google", "reasoning_content", "value") if key in value]
    return sum(len(value.get(key) or "") for key in keys) + sum(map(signature_size, nested))
