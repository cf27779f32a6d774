"""Write the chosen values of a JSON document inside their keys and brackets, one record a line."""

import json
from collections.abc import Callable, Iterable
from typing import TypeAlias

from threadview.recall.excerpts.json_fields import Container
from threadview.recall.excerpts.json_reading import Json, Number

GAP = "…"

_Chosen: TypeAlias = "dict[int, _Chosen | str]"
"""By position in a container: a value as it is to be written, or what is chosen inside it."""

_encode = json.JSONEncoder(ensure_ascii=False).encode


def literal(value: Json) -> str:
    return value if isinstance(value, Number) else _encode(value)


def write(
    root: Container, values: Iterable[tuple[tuple[int, ...], str]], locate: Callable[[Json], str]
) -> str:
    """`values` are paths with their text. `locate` says where in the original a left-out record is."""
    chosen: _Chosen = {}
    for path, text in values:
        level = chosen
        for position in path[:-1]:
            inner = level.setdefault(position, {})
            assert isinstance(inner, dict)
            level = inner
        level[path[-1]] = text
    return _written(root, chosen, locate)


def _written(value: Json, chosen: "_Chosen | str", locate: Callable[[Json], str]) -> str:
    if isinstance(chosen, str):
        return chosen
    if isinstance(value, dict):
        return _object(value, chosen, locate)
    assert isinstance(value, list)
    parts, done = [], 0
    for position, inner in sorted(chosen.items()):
        if position > done:
            parts.append(_left_out(value, done, position, locate))
        parts.append(_written(value[position], inner, locate))
        done = position + 1
    if done < len(value):
        parts.append(_left_out(value, done, len(value), locate))
    return "[" + (",\n" if isinstance(value[0], dict | list) else ",").join(parts) + "]"


def _object(fields: dict[str, Json], chosen: _Chosen, locate: Callable[[Json], str]) -> str:
    keys = list(fields)
    parts = [f"{_encode(keys[at])}:{_written(fields[keys[at]], chosen[at], locate)}" for at in sorted(chosen)]
    if missing := len(fields) - len(chosen):
        parts.append(f"{GAP} {missing} more" if missing > 50 else GAP)
    return "{" + ",".join(parts) + "}"


def _left_out(values: list[Json], start: int, end: int, locate: Callable[[Json], str]) -> str:
    return f"{GAP} {end - start} more{locate(values[start]) if end - start > 20 else ''}"
