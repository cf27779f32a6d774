"""Take a result out of its envelope, such as MCP's `{"content": [{"type": "text", "text": ...}]}`."""

import ast
import re
from collections.abc import Iterator
from typing import NamedTuple

from threadview.recall.excerpts.json_reading import Json, read_json

_MOST_LAYERS = 4
_MOST_FIELDS = 8
_PAYLOAD_KEYS = ("text", "content", "output", "stdout", "result")
_BOOKKEEPING = re.compile(r"type|mime_?type|is_?error|exit_?code|return_?code|duration\w*", re.I)
_ERROR_FLAG = re.compile(r"is_?error|exit_?code|return_?code", re.I)
_PRINTED_OBJECT = re.compile(
    r"""[^'"]{0,80}(?:'\w*'[^'"]{0,20})?\btext=('(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+")"""
)


class Content(NamedTuple):
    text: str
    data: Json
    """The JSON that `text` is, if it is any."""
    flagged: bool
    """Whether an envelope marked it as an error."""


def content_of(text: str) -> Content:
    flagged = False
    for _ in range(_MOST_LAYERS):
        if printed := _printed_text(text):
            text, flagged = printed, flagged or "isError=True" in text[-80:]
            continue
        data = read_json(text)
        fields = _few_fields(data)
        payloads = [value for key, value in fields if key in _PAYLOAD_KEYS and isinstance(value, str)]
        if len(payloads) != 1 or sum(not _BOOKKEEPING.fullmatch(key) for key, _ in fields) != 1:
            return Content(text, data, flagged)
        text, flagged = payloads[0], flagged or any(_ERROR_FLAG.fullmatch(key) for key, _ in fields)
    return Content(text, read_json(text), flagged)


def _printed_text(text: str) -> str:
    """The text in the `repr` of an object, which is what a result becomes when it is passed to `str`."""
    match = _PRINTED_OBJECT.match(text)
    if not match or len(text) - match.end() > 80:
        return ""
    try:
        return str(
            ast.literal_eval(re.sub(r"\\(?![\\'\"nrtxuU])", r"\\\\", match[1].replace("\\\\", "\\x5c")))
        )
    except (SyntaxError, ValueError):
        return ""


def _few_fields(data: Json) -> list[tuple[str, Json]]:
    """The values in `data` that are not empty, with their keys; none if they are too many for an envelope."""
    fields = []
    for field in _fields("", data, 0):
        fields.append(field)
        if len(fields) > _MOST_FIELDS:
            return []
    return fields


def _fields(key: str, value: Json, depth: int) -> Iterator[tuple[str, Json]]:
    if isinstance(value, dict) and depth < _MOST_LAYERS:
        for name, inner in value.items():
            yield from _fields(name, inner, depth + 1)
    elif isinstance(value, list) and depth < _MOST_LAYERS:
        for inner in value:
            yield from _fields(key, inner, depth + 1)
    elif value:
        yield key, value
