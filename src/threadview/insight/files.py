"""Reading JSON and JSON Lines, with errors that give the place."""

import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

from threadview.errors import InvalidInput

MOST_BYTES = 256 * 2**20
MOST_DEPTH = 100

_NOT_BLANK = re.compile(r"[^\s\ufeff]")  # Files joined with `cat` have a BOM at each seam.
_WHOLE_LINE = re.compile(r'\{ *"[^\n]*[\r\n]+(\{|\Z)')
_LAST_COMMA = re.compile(r",\s*([]}])")
_CUT_SHORT = "the JSON stops before it is complete. It may have been cut short; save it again."
_TOO_DEEP = f"it is nested more than {MOST_DEPTH} levels deep. Flatten or remove that part."


class Value(NamedTuple):
    line: int
    data: Any


def read_text(source: Path | BinaryIO, name: str) -> str:
    """The text of a file in UTF-8, UTF-16 or UTF-32, with or without a byte order mark."""
    too_large = InvalidInput(
        f"{name} is over the limit of {MOST_BYTES // 2**20} MB. Split it into smaller files."
    )
    try:
        if isinstance(source, Path) and source.stat().st_size > MOST_BYTES:
            raise too_large
        with source.open("rb") if isinstance(source, Path) else source as stream:
            data = stream.read(MOST_BYTES + 1)
    except OSError as error:
        raise InvalidInput(f"Cannot read {name}: {error.strerror}. Check the path.") from None
    if len(data) > MOST_BYTES:
        raise too_large
    try:
        return data.decode(json.detect_encoding(data))
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise InvalidInput(
            f"{name}, line {line}: the byte {error.object[error.start]:#04x} is not {error.encoding.upper()} "
            "text. Save the file as UTF-8."
        ) from None


def parse(text: str, name: str) -> Iterator[Value]:
    """Each JSON value in `text`: the only one, or one a line."""
    decode = json.JSONDecoder().raw_decode
    start, end, line = 0, 0, 1
    while found := _NOT_BLANK.search(text, end):
        start, line = found.start(), line + text.count("\n", start, found.start())
        try:
            data, end = decode(text, start)
        except json.JSONDecodeError as error:
            # The decoder reads on past a line that was cut short, and would blame the next.
            if error.lineno > line and _WHOLE_LINE.match(text, start):
                raise InvalidInput(f"{name}, line {line}: {_CUT_SHORT}") from None
            raise InvalidInput(
                f"{name}, line {error.lineno}, column {error.colno}: {_fault(error)}"
            ) from None
        except RecursionError:
            raise InvalidInput(f"{name}, line {line}: {_TOO_DEEP}") from None
        except ValueError:
            raise InvalidInput(f"{name}, line {line}: a number has too many digits. Quote it.") from None
        if _is_too_deep(data):
            raise InvalidInput(f"{name}, line {line}: {_TOO_DEEP}")
        yield Value(line, data)
    if not end:
        raise InvalidInput(f"{name} is empty. It should hold JSON or JSON Lines.")


def _fault(error: json.JSONDecodeError) -> str:
    rest = error.doc[error.pos : error.pos + 20]
    if not _NOT_BLANK.search(error.doc, error.pos) or error.msg.startswith("Unterminated"):
        return _CUT_SHORT
    if rest[0] in "\r\n":
        return "a string is still open at the end of the line. Close it, or write the line break as \\n."
    # Python 3.13 points at the comma, and earlier ones at the bracket.
    comma = _LAST_COMMA.match(error.doc, error.doc.rfind(",", 0, error.pos + 1))
    if comma and comma.end() > error.pos:
        return f"JSON allows no comma before {comma[1]!r}. Remove it."
    if rest.startswith(("//", "/*")):
        return "JSON allows no comments. Remove it."
    if rest.startswith("```"):
        return "a Markdown fence is not JSON. Remove the lines that start with ```."
    cause = error.msg.removesuffix(" at")
    return f"not valid JSON: {cause[0].lower()}{cause[1:]} at {rest!r}. Correct it there."


def _is_too_deep(data: Any) -> bool:
    level = [data] if isinstance(data, dict | list) else []
    for _ in range(MOST_DEPTH):
        if not level:
            break
        children = (item for each in level for item in (each.values() if type(each) is dict else each))
        level = [item for item in children if type(item) in (dict, list)]
    return bool(level)
