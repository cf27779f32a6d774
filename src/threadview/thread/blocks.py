"""What a content block is, in the spellings of OpenAI, Anthropic, Gemini, Bedrock and LangChain."""

from collections.abc import Mapping
from typing import Any, Literal

from threadview.errors import InvalidInput
from threadview.thread.entry import Media

Kind = Literal["text", "media", "call", "result", "reasoning", "other"]

_MEDIA: dict[str, Literal["image", "audio", "video", "file"]] = {
    **dict.fromkeys(("image", "image_url", "input_image", "image_generation_call"), "image"),
    **dict.fromkeys(("audio", "input_audio"), "audio"),
    **dict.fromkeys(("video", "video_url"), "video"),
    **dict.fromkeys(("file", "input_file", "document", "media"), "file"),
}
_KINDS: dict[str, Kind] = {
    **dict.fromkeys(("text", "input_text", "output_text"), "text"),
    **dict.fromkeys(_MEDIA, "media"),
    **dict.fromkeys(
        ("tool_use", "tool_call", "invalid_tool_call", "function_call", "custom_tool_call"), "call"
    ),
    **dict.fromkeys(("thinking", "redacted_thinking", "reasoning", "reasoning_content"), "reasoning"),
    "tool_result": "result",
}
_SIGNATURES = ("signature", "thought_signature", "encrypted_content")


def kind_of(block: Any) -> Kind:
    if isinstance(block, str):
        return "text"
    if block.get("type") == "non_standard" and kind_of(block["value"]) == "reasoning":
        return "reasoning"
    kind = _KINDS.get(_type_of(block), "other")
    if kind == "media" and block.get("source_type") == "text":
        return "other"
    # A document given as plain text is billed as text, not by the page.
    source = block.get("source") if kind == "media" else None
    return "other" if isinstance(source, Mapping) and source.get("type") in ("text", "content") else kind


def _type_of(block: Mapping[str, Any]) -> Any:
    """Bedrock's blocks have no type: their only key names them."""
    return block.get("type") or next((key for key in ("image", "document", "video") if key in block), None)


def text_of(block: Any) -> str:
    return block if isinstance(block, str) else str(block.get("text") or "")


def media_of(block: Mapping[str, Any]) -> Media:
    inner = block.get(_type_of(block)) or block.get("source")
    fields = {**block, **(inner if isinstance(inner, Mapping) else {"url": inner or block.get("url")})}
    fields |= fields["source"] if isinstance(fields.get("source"), Mapping) else {}

    def first(*keys: str) -> Any:
        return next((fields[key] for key in keys if fields.get(key)), "")

    data = first("base64", "data", "file_data", "bytes", "result")
    if not isinstance(data, str | bytes):
        raise InvalidInput("an attachment's data is not base64 text")
    url = first("url", "image_url" if inner is None else "url", "file_url", "file_uri", "file_id")
    mime = first("mime_type", "media_type", "format")
    if isinstance(inline := data or url, str) and inline.startswith("data:"):
        header, _, data = inline.partition(",")
        url, mime = "", header[5:].partition(";")[0]
    kind = _MEDIA.get(mime.partition("/")[0], _MEDIA[_type_of(block)])
    return Media(kind, data, mime, str(url), first("detail") or (block.get("extras") or {}).get("detail", ""))


def is_thinking(block: Any) -> bool:
    """Whether this is a Claude thinking block, native or in LangChain's standard form."""
    if kind_of(block) != "reasoning":
        return False
    return bool(block["type"] != "reasoning" or "signature" in (block.get("extras") or block))


def reasoning_text(value: Any) -> str:
    if isinstance(value, list):
        return "".join(map(reasoning_text, value))
    if isinstance(value, Mapping):
        keys = ("thinking", "reasoning", "reasoning_content", "summary", "content", "text")
        return "".join(reasoning_text(value[key]) for key in keys if key in value)
    return value if isinstance(value, str) else ""


def signature_size(value: Any) -> int:
    """Characters of signed or encrypted reasoning in a block."""
    if isinstance(value, list):
        return sum(map(signature_size, value))
    if not isinstance(value, Mapping):
        return 0
    keys = ("data",) if value.get("type") in ("redacted_thinking", "reasoning.encrypted") else _SIGNATURES
    nested = (value.get(key) for key in ("extras", "google", "reasoning_content", "value"))
    return sum(len(value.get(key) or "") for key in keys) + sum(map(signature_size, nested))
