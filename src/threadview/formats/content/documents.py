"""Typed blocks that hold text without being text blocks. An excerpt of one stays the same kind of block."""

from typing import Any

from threadview.formats.content.spelling import Block
from threadview.formats.objects import fields_of

Path = tuple[str, ...]


def text_of(block: Block) -> str:
    """The text inside `block`, or nothing if it is no document or holds more than text."""
    path = _path(block)
    held = _at(block, path) if path else None
    if isinstance(held, list | tuple):
        parts = [fields_of(part).get("text") for part in held]
        return "\n".join(map(str, parts)) if all(isinstance(part, str) for part in parts) else ""
    return held if isinstance(held, str) else ""


def with_text(block: Block, text: str) -> Block:
    path = _path(block)
    held = _at(block, path)
    return _replaced(
        block, path, text if isinstance(held, str) else [{"type": _part_type(held), "text": text}]
    )


def _part_type(parts: Any) -> str:
    return str(fields_of(parts[0]).get("type", "text"))


def frame_of(block: Block) -> Block | None:
    """What is billed beside the text, such as a title. A custom tool's output has nothing of the kind."""
    path = _path(block)
    return None if path[-1] == "output" else _replaced(block, path, "")


def _path(block: Block) -> Path:
    """The keys that lead to the text."""
    match block.get("type"):
        case "non_standard":
            inner = _path(block["value"])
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


def _at(value: Any, path: Path) -> Any:
    for key in path:
        value = fields_of(value).get(key)
    return value


def _replaced(block: Any, path: Path, value: Any) -> Block:
    fields = fields_of(block)
    return {**fields, path[0]: _replaced(fields[path[0]], path[1:], value) if path[1:] else value}
