"""Find the JSON in a tool's result: whole, one value a line, cut short, or quoted inside other JSON."""

import ast
import json
import re
from typing import TypeAlias


class Number(str):
    """A number as it was written, since a float would round it."""


Json: TypeAlias = "dict[str, Json] | list[Json] | str | float | bool | None"

CUT_SHORT = "(the result breaks off here)"

_DECODER = json.JSONDecoder(parse_float=Number, strict=False)
_OPENING = re.compile(r'\{\s*"|\[\s*[\[{"\d]')
_PYTHON_STRING = re.compile(r"""(?<==)'(?=[\[{])((?>(?:[^'\\\n]++|\\[\\'nrt]|\\[xuU][0-9a-f]{2,8})*))'?""")
_MOST_PROSE = 0.1
"""The share of a text that may be words around its JSON."""
_MOST_FALSE_STARTS = 8


def read_json(text: str) -> Json:
    """The value that makes up most of `text`, or None. Words around it make it one item of a list."""
    try:
        return _values(text) or _printed_by_python(text)
    except (ValueError, SyntaxError, RecursionError, TypeError):  # The last is for a lone surrogate.
        return None


def _values(text: str) -> Json:
    parts: list[Json] = []
    prose_left = len(text) * _MOST_PROSE + 80
    false_starts = done = position = 0
    while opening := _OPENING.search(text, position, done + int(prose_left) + 80):
        try:
            values, position = _value_at(text, opening.start())
        except ValueError:
            position, false_starts = opening.end(), false_starts + 1
            if false_starts > _MOST_FALSE_STARTS:
                return None
            continue
        words = text[done : opening.start()].strip(", \r\n")
        parts += [words, *values] if words else values
        prose_left, done = prose_left - len(words), position
    words = text[done:].strip()
    if not parts or len(words) > prose_left:
        return None
    parts += [words] if words else []
    return parts[0] if len(parts) == 1 else parts


def _value_at(text: str, start: int) -> tuple[list[Json], int]:
    """The value at `start` and where it ends. Many tools cut their output at a fixed length."""
    try:
        value, end = _DECODER.raw_decode(text, start)
    except json.JSONDecodeError as error:
        if error.pos < len(text) - 8 and not error.msg.startswith("Unterminated string"):
            raise
        from pydantic_core import from_json  # Slow to import, and seldom needed.

        return [from_json(text[start:], allow_partial="trailing-strings"), CUT_SHORT], len(text)
    return [value], end


def _printed_by_python(text: str) -> Json:
    """JSON in the `repr` of an object, which is what a tool's result becomes when passed to `str`."""
    quoted = _PYTHON_STRING.search(text, 0, 200) and _PYTHON_STRING.search(text)
    if not quoted or len(quoted[1]) < len(text) * (1 - _MOST_PROSE):
        return None
    value = _values(ast.literal_eval(f"'{quoted[1]}'"))
    around = text[: quoted.start()], text[quoted.end() :]
    return value and [around[0], value, *filter(None, around[1:])]
