"""Read a table as records, so that each cell has its column's name: CSV, Markdown, or rows in JSON."""

import csv
import re
from typing import NamedTuple

from threadview.recall.excerpts.json_reading import Json

_DELIMITERS = "|\t,;"
_RULE = re.compile(r"[ |+:-]*---[ |+:-]*")
_COLUMN_NAME = re.compile(r"[^\W\d][\w .()/%#-]{0,40}|#")
_FEWEST_ROWS_WITHOUT_RULE = 3
_LONGEST_HEADER = 2_000
_HEADING_KEYS = ("columns", "cols", "headers", "fields")


class _Header(NamedTuple):
    columns: list[str]
    delimiter: str
    is_ruled: bool
    """Whether a line of dashes follows it, as in Markdown."""

    @property
    def fewest_rows(self) -> int:
        """How many rows it takes to be sure that this is a table."""
        is_plain = self.is_ruled or (self.delimiter == "|" and len(self.columns) > 2)
        return 1 if is_plain else _FEWEST_ROWS_WITHOUT_RULE


def table_at(lines: list[str], start: int) -> tuple[list[Json], int]:
    """The records of the table whose header is line `start`, if it is one, and the line after it."""
    if start + 1 >= len(lines) or (header := _header(lines[start], lines[start + 1])) is None:
        return [], start
    records: list[Json] = []
    stop = start + 1 + header.is_ruled
    while stop < len(lines) and len(cells := _cells(lines[stop], header.delimiter)) == len(header.columns):
        records.append(dict(zip(header.columns, cells, strict=True)))
        stop += 1
    return (records, stop) if len(records) >= header.fewest_rows else ([], start)


def _header(line: str, following: str) -> _Header | None:
    delimiter = next((each for each in _DELIMITERS if each in line), "")
    if not delimiter or len(line) > _LONGEST_HEADER:
        return None
    is_ruled = delimiter == "|" and bool(_RULE.fullmatch(following[:_LONGEST_HEADER]))
    is_prose = delimiter in ",;" and f"{delimiter} " in line
    if not is_ruled and (is_prose or delimiter not in following):
        return None
    columns = _cells(line, delimiter)
    has_names = is_ruled or all(map(_COLUMN_NAME.fullmatch, columns))
    return _Header(columns, delimiter, is_ruled) if len(columns) > 1 and has_names else None


def with_named_cells(data: dict[str, Json]) -> dict[str, Json]:
    """`data` with records in place of a list of column names and a list of rows."""
    lists = {key: value for key, value in data.items() if isinstance(value, list) and value}
    heading = next((key for key in lists if key.lower() in _HEADING_KEYS), None)
    if heading is None:
        return data
    for key, rows in lists.items():
        if records := _named(rows, lists[heading]):
            return {name: each for name, each in data.items() if name != heading} | {key: records}
    return data


def _named(rows: list[Json], heading: list[Json]) -> list[Json]:
    """`rows` as records; none unless each is a list with a cell for each column."""
    columns = [str(each.get("name") if isinstance(each, dict) else each) for each in heading]
    fitting = [row for row in rows if isinstance(row, list) and len(row) == len(columns)]
    return [dict(zip(columns, row, strict=True)) for row in fitting] if len(fitting) == len(rows) else []


def _cells(line: str, delimiter: str) -> list[str]:
    if delimiter == "|":
        return [cell.strip() for cell in line.strip().removeprefix("|").removesuffix("|").split("|")]
    try:
        return next(csv.reader([line], delimiter=delimiter), [])
    except csv.Error:
        return []
