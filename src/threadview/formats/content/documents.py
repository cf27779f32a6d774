"""Typed blocks that hold text without being text blocks. An excerpt of one stays the same kind of block."""

from typing import Any

from threadview.formats.content.spelling import Block
from threadview.formats.objects import fields_of

_Keys = tuple[str, ...]


def text_of(block: Block) -> str:
    """The text inside `block`, or nothing if it is no document or holds more than text."""
    keys = _keys_to_text(block)
    held = _at(block, keys) if keys else None
    if isinstance(held, list | tuple):
        parts = [fields_of(part).get("text") for part in held]
        return "\n".join(map(str, parts)) if all(isinstance(part, str) for part in parts) else ""
    return held if isinstance(held, str) else ""


def with_text(block: Block, text: str) -> Block:
    keys = _keys_to_text(block)
    held = _at(block, keys)
    if isinstance(held, str):
        return _replaced(block, keys, text)
    part_type = str(fields_of(held[0]).get("type", "text"))
    return _replaced(block, keys, [{"type": part_type, "text": text}])


def frame_of(block: Block) -> Block | None:
    """What is billed beside the text, such as a title. A custom tool's output has nothing of the kind."""
    keys = _keys_to_text(block)
    return None if keys[-1] == "output" else _replaced(block, keys, "")


def _keys_to_text(block: Block) -> _Keys:
    """The keys that lead to the text."""
    match block.get("type"):
        case "non_standard":
            inner = _keys_to_text(block["value"])
            return inner and ("value", *inner)
        case "document":
            source = fields_of(block.get("source")).get("type")
            return {"text": ("source", "data"), "content": ("source", "content")}.get(str(source), ())
        case "search_result":
            return ("content",)
        case "custom_tool_call_output":
            return ("output",)
        case "text-plain" | "file":
            return ("text",)
    return ()


def _at(value: Any, keys: _Keys) -> Any:
    for key in keys:
        value = fields_of(value).get(key)
    return value


def _replaced(block: object, keys: _Keys, value: object) -> Block:
    fields = fields_of(block)
    return {**fields, keys[0]: _replaced(fields[keys[0]], keys[1:], value) if keys[1:] else value}
