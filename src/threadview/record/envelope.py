"""Take a result out of its envelope, such as MCP's `{"content": [{"type": "text", "text": ...}]}`."""

import ast
import json
import re
from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

from threadview.recall.excerpts.json_reading import CUT_SHORT, Json, read_json
from threadview.record.tables import table_at

_MOST_LAYERS = 4
_MOST_FIELDS = 8
_PAYLOAD_KEYS = ("text", "content", "output", "stdout", "result")
_WRAPPER_KEYS = ("result", "output", "response", "data")
_MCP_KEYS = {"content", "structuredContent", "isError", "meta", "_meta"}
_BOOKKEEPING = re.compile(r"type|mime_?type|is_?error|exit_?code|return_?code|duration\w*", re.I)
_ERROR_FLAG = re.compile(r"is_?error|exit_?code|return_?code", re.I)
_QUOTED = r"""('(?>(?:[^'\\]++|\\.)*)'|"(?>(?:[^"\\]++|\\.)*)")"""
_PRINTED_OBJECT = re.compile(r"""[^'"]{0,80}(?:'\w*'[^'"]{0,20})?\btext=['"]""")
_PRINTED_TEXT = re.compile(rf"""\btext=(?:{_QUOTED}|(['"].*))""", re.S)
_CAPTION = re.compile(r"(?!ERR|FAIL|FATAL|WARN)[A-Z]{6}[^\n/]{0,60}:\n|(?:Observation|Output|Result):\s")
_HEADER = re.compile(
    r"((?:[A-Z][^\n]{0,60}\n){1,6}?)(?:Output|Stdout):(?:\n|$)|(<\w*code>-?\d+</\w+>)\s*<output>\n?"
)
_EXIT_CODE = re.compile(r"(?:exit|return)[a-z _]{0,12}code\W{1,2}?(-?\d+)", re.I)
_LONGEST_LITERAL, _LONGEST_TABLE = 200_000, 200


class Content(NamedTuple):
    text: str
    data: Json
    """The JSON that `text` is, if it is any."""
    flagged: bool
    """Whether an envelope marked it as an error."""


def content_of(text: str) -> Content:
    flagged = False
    for _ in range(_MOST_LAYERS):
        inner = _printed_text(text) or _below_header(text)
        if inner is None:
            data = _data_in(text)
            if (inner := _text_blocks(data) or _payload(data)) is None:
                return Content(text, _without_wrapper(data), flagged)
        text, flagged = inner.text, flagged or inner.flagged
    return Content(text, _without_wrapper(_data_in(text)), flagged)


def _without_wrapper(data: Json) -> Json:
    """Gemini takes only an object as a result, and many APIs answer under one key that says nothing."""
    while isinstance(data, dict) and len(data) == 1:
        ((key, inner),) = data.items()
        if key not in _WRAPPER_KEYS or not (inner and isinstance(inner, dict | list)):
            break
        data = inner
    return data


def _data_in(text: str) -> Json:
    """JSON, a dictionary or list as Python prints it, or a table."""
    data = read_json(text)
    if isinstance(data, list) and len(data) == 2 and data[1] == CUT_SHORT:
        return data[0]
    if data is None and text.startswith(("{'", "[{'", "[(")) and len(text) < _LONGEST_LITERAL:
        with suppress(SyntaxError, ValueError, TypeError, RecursionError, MemoryError):
            return read_json(json.dumps(_literal(text)))
    return _table_in(text) if data is None else data


def _table_in(text: str) -> Json:
    """The records of a short text that is one table, but for a last line such as "(2 rows)"."""
    if not 1 <= text.count("\n") <= _LONGEST_TABLE or not (lines := text.strip().splitlines()):
        return None
    records, stop = table_at(lines, 0)
    is_all = stop == len(lines) or (stop == len(lines) - 1 and lines[-1].startswith("("))
    return records if records and is_all else None


def _literal(text: str) -> object:
    """Unknown escapes are doubled first, because Python warns of them."""
    return ast.literal_eval(re.sub(r"\\(?![\\'\"nrtxuU])", r"\\\\", text.replace("\\\\", "\\x5c")))


def _printed_text(text: str) -> Content | None:
    """The text in the `repr` of an object, which is what a result becomes when it is passed to `str`."""
    if not _PRINTED_OBJECT.match(text):
        return None
    # A text that was cut short lacks its closing quotation mark.
    quoted = [whole or cut.rstrip("\\") + cut[0] for whole, cut in _PRINTED_TEXT.findall(text)]
    if len(text) - sum(map(len, quoted)) > 160 * len(quoted) and "content=[" not in text[:80]:
        return None
    try:
        texts = [str(_literal(each.replace("\n", "\\n"))) for each in quoted]
    except (SyntaxError, ValueError):
        return None
    return Content("\n".join(texts), None, "isError=True" in text[-80:])


def _below_header(text: str) -> Content | None:
    """The output under a caption such as "OBSERVATION:", or under a few lines on how a command ran."""
    if caption := _CAPTION.match(text):
        return Content(text[caption.end() :], None, False)
    header = _HEADER.match(text)
    code = header and _EXIT_CODE.search(header[0])
    if not header or not code:
        return None
    output = text[header.end() :]
    return Content(output.rstrip().removesuffix("</output>") if header[2] else output, None, code[1] != "0")


def _text_blocks(data: Json) -> Content | None:
    """The texts in a list of content blocks. MCP's structured content beside them says the same again."""
    envelope = data if isinstance(data, dict) else {"content": data}
    blocks = envelope.get("content")
    if not isinstance(blocks, list) or not envelope.keys() <= _MCP_KEYS:
        return None
    texts = [block.get("text") for block in blocks if isinstance(block, dict) and block.get("type") == "text"]
    if not texts or len(texts) < len(blocks):
        return None
    return Content("\n".join(map(str, texts)), None, bool(envelope.get("isError")))


def _payload(data: Json) -> Content | None:
    """The one text in an object that otherwise only says how the call went."""
    fields = _few_fields(data)
    payloads = [value for key, value in fields if key in _PAYLOAD_KEYS and isinstance(value, str)]
    if len(payloads) != 1 or sum(not _BOOKKEEPING.fullmatch(key) for key, _ in fields) != 1:
        return None
    return Content(payloads[0], None, any(_ERROR_FLAG.fullmatch(key) for key, _ in fields))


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
