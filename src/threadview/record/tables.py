"""Read a table as records, so that each cell has its column's name: CSV, Markdown, or rows in JSON."""

import csv
import re

from threadview.recall.excerpts.json_reading import Json

_DELIMITERS = "|\t,;"
_RULE = re.compile(r"[ |+:-]*---[ |+:-]*")
_COLUMN_NAME = re.compile(r"[^\W\d][\w .()/%#-]{0,40}|#")
_FEWEST_ROWS_WITHOUT_RULE = 3


def table_at(lines: list[str], start: int) -> tuple[list[Json], int]:
    """The records of the table whose header is line `start`, if it is one, and the line after it."""
    header = lines[start]
    delimiter = next((each for each in _DELIMITERS if each in header), "")
    if not delimiter or start + 1 >= len(lines) or len(header) > 2_000:
        return [], start
    ruled = bool(_RULE.fullmatch(lines[start + 1][:2_000]) and delimiter == "|")
    is_prose = delimiter in ",;" and f"{delimiter} " in header
    if not ruled and (is_prose or delimiter not in lines[start + 1]):
        return [], start
    columns = _cells(header, delimiter)
    if len(columns) < 2 or not (ruled or all(map(_COLUMN_NAME.fullmatch, columns))):
        return [], start
    records: list[Json] = []
    stop = start + 1 + ruled
    while stop < len(lines) and len(cells := _cells(lines[stop], delimiter)) == len(columns):
        records.append(dict(zip(columns, cells, strict=True)))
        stop += 1
    fewest = 1 if ruled or (delimiter == "|" and len(columns) > 2) else _FEWEST_ROWS_WITHOUT_RULE
    return (records, stop) if len(records) >= fewest else ([], start)


def with_named_cells(data: dict[str, Json]) -> dict[str, Json]:
    """`data` with records in place of a list of column names and a list of rows."""
    lists = {key: value for key, value in data.items() if isinstance(value, list) and value}
    heading = next((key for key in lists if key.lower() in ("columns", "cols", "headers", "fields")), None)
    if heading is None:
        return data
    columns = [str(each.get("name") if isinstance(each, dict) else each) for each in lists[heading]]
    for key, value in lists.items():
        rows = [row for row in value if isinstance(row, list) and len(row) == len(columns)]
        if len(rows) == len(value):
            others = {name: each for name, each in data.items() if name != heading}
            return others | {key: [dict(zip(columns, row, strict=True)) for row in rows]}
    return data


def _cells(line: str, delimiter: str) -> list[str]:
    if delimiter == "|":
        return [cell.strip() for cell in line.strip().removeprefix("|").removesuffix("|").split("|")]
    try:
        return next(csv.reader([line], delimiter=delimiter), [])
    except csv.Error:
        return []
