"""A result as rows that make sense alone: each value beside its key, and under its owner."""

import re
from bisect import bisect_right
from collections.abc import Iterator
from itertools import accumulate
from typing import NamedTuple

from threadview.recall.excerpts.json_reading import Json
from threadview.record.tables import table_at, with_named_cells
from threadview.record.text import clipped, identifiers, is_path

_MOST_ROWS = 10_000
_DEEPEST = 12
_LONGEST_VALUE = 200
_LONGEST_WORD = 400
_FIELDS_A_ROW, _MOST_COLUMNS = 12, 6
_RECORDS_COMPARED = 30
_LONGEST_LINE = 600
_PART_OF_A_LINE = re.compile(
    r".{120,400}?(?:[.!?)](?= )|。|</(?:a|p|li|div|tr)>)|.{1,400}(?= |$)|.{1,400}", re.S
)
_FIELD = re.compile(r"([^\W\d][\w ]{0,24}):(?:$| (\S))")
_TIME = re.compile(r"\d\d:\d\d")
_NAMED_VALUE = re.compile(
    r"""(?:[Nn]ame|[Ii][Dd]|[Kk]ey|[Ss]lug)["']?(?:: ?|=)["']?([\w/~.@-]{0,200}\w)(?![\w(])""", re.A
)
_NAMING_KEY = re.compile(r"(?:id|uuid|key|number|code|sku|name|title|label|subject|path|url)$", re.I)


Field = tuple[str, str]


class Row(NamedTuple):
    text: str
    brief: str = ""
    """Only the fields that name the row. Empty for a line of text, which is cut round the word wanted."""
    owner: int | None = None
    """The number of the row that this one belongs to."""
    fields: tuple[Field, ...] = ()

    @property
    def is_heading(self) -> bool:
        return bool(self.brief) and not self.fields


class Rows:
    """The rows of one result, and where each word is in them."""

    def __init__(self, text: str, data: Json = None) -> None:
        self.rows: list[Row] = []
        if data is None:
            self._add_lines(text, None)
        else:
            self._add_value("", data, None, 0)
        self._text = "\n".join(row.text for row in self.rows)
        self._lower = self._text.lower()
        self._starts = list(accumulate((len(row.text) + 1 for row in self.rows), initial=0))
        values = (" ".join(v for _, v in row.fields) if row.brief else row.text for row in self.rows)
        self.identifiers = identifiers(self._text if data is None else "\n".join(values))
        self.names = [match[1] for match in _NAMED_VALUE.finditer(self._text)]
        self.names += [
            row.text for row in self.rows if " " not in row.text and is_path(row.text)
        ]  # A listing.
        """The identifiers that the result itself gives as the name or the id of something."""

    def first_with(self, identifier: str) -> int:
        return bisect_right(self._starts, self._text.find(identifier)) - 1

    def under(self, number: int) -> Iterator[int]:
        """The rows that belong to row `number`, at any depth."""
        for at in range(number + 1, len(self.rows)):
            if (owner := self.rows[at].owner) is None or owner < number:
                return
            yield at

    def with_rare_term(self, term: str, most: int) -> Iterator[int]:
        """The rows that hold `term`, unless more than `most` do: then it singles out none of them."""
        if len(self._lower) == len(self._text) and self._lower.count(term) <= most:
            at = -1
            while (at := self._lower.find(term, at + 1)) >= 0:
                yield bisect_right(self._starts, at) - 1

    def _add_lines(self, text: str, owner: int | None, depth: int = 0) -> None:
        if text.count("\\n") > 4 * text.count("\n") + 2:  # The `repr` of a text, and not the text.
            text = re.sub(r"(?<!\\)\\++n", "\n", text)
        lines, outline, at = text.splitlines()[: 3 * _MOST_ROWS], _Indentation(owner), 0
        while at < len(lines) and len(self.rows) < _MOST_ROWS:
            records, stop = table_at(lines, at)
            if records:
                self._add_value("", records, owner, depth + 1)
            else:
                self._add_line(lines[at], outline)
            at = max(stop, at + 1)

    def _add_line(self, line: str, outline: "_Indentation") -> None:
        owner = outline.place(line, len(self.rows))
        # A web page may be one line, and each part of it has to be chosen on its own.
        parts = _PART_OF_A_LINE.findall(line) if len(line) > _LONGEST_LINE else [line]
        self.rows += [Row(text, owner=owner) for part in parts[:_MOST_ROWS] if (text := part.strip())]

    def _add_value(self, name: str, value: Json, owner: int | None, depth: int) -> None:
        if len(self.rows) >= _MOST_ROWS or depth > _DEEPEST:
            return
        if records := _records_in(value):
            self._add_table(name, records, owner, depth)
        elif isinstance(value, dict):
            self._add_object(name, with_named_cells(value), owner, depth)
        elif isinstance(value, list) and not _is_flat(value):
            for number, item in enumerate(value[:_MOST_ROWS], 1):
                self._add_value(f"{name}[{number}]" if len(value) > 1 else name, item, owner, depth + 1)
        elif isinstance(value, str) and not _is_flat(value):
            self._add_lines(value, owner, depth)
        else:
            self._add_fields(name, [("", _written(value))], owner)

    def _add_object(self, name: str, record: dict[str, Json], owner: int | None, depth: int) -> None:
        if fields := _fields(record)[:_MOST_ROWS]:
            first = len(self.rows)
            for start in range(0, len(fields), _FIELDS_A_ROW):
                self._add_fields(name, fields[start : start + _FIELDS_A_ROW], first if start else owner)
            name, owner = "", first
        self._add_nested(name, record, owner, depth)

    def _add_table(self, name: str, records: list[dict[str, Json]], owner: int | None, depth: int) -> None:
        """Records of one kind share a heading, so that the keys which name them are written once."""
        first = _fields(records[0])[: 8 * _FIELDS_A_ROW]
        shared = set(first).intersection(*map(_fields, [*records[1:_RECORDS_COMPARED], records[-1]]))
        # A word that all of them share, such as the city of a search, tells none of them apart.
        telling = [field for field in first if field not in shared or _is_id(field[1])] or first
        columns = [key for key, _ in _naming(telling)][:_MOST_COLUMNS]
        heading = f"{name} ({', '.join(clipped(key, 40) for key in columns)}):".lstrip()
        table = len(self.rows)
        self.rows.append(Row(heading, heading, owner))
        for number, record in enumerate(records):
            if len(self.rows) >= _MOST_ROWS:
                break
            fields = dict(_fields(record))
            brief = ", ".join(fields.get(key, "-") for key in columns)
            rest = [field for field in fields.items() if field[0] not in columns][: 2 * _FIELDS_A_ROW]
            text = f"{brief}; {_joined(rest)}" if rest else brief
            self.rows.append(Row(text, brief, table, tuple(fields.items())))
            if len(self.rows) + len(records) - number < _MOST_ROWS:  # Every record comes before any detail.
                self._add_nested("", record, len(self.rows) - 1, depth)

    def _add_nested(self, name: str, record: dict[str, Json], owner: int | None, depth: int) -> None:
        for key, value in record.items():
            if not _is_flat(value):
                self._add_value(f"{name}.{key}" if name else key, value, owner, depth + 1)

    def _add_fields(self, name: str, fields: list[Field], owner: int | None) -> None:
        start = f"{name}: " if name else ""
        self.rows.append(Row(start + _joined(fields), start + _joined(_naming(fields)), owner, tuple(fields)))


class _Indentation:
    """Which line of a text belongs to which: to the nearest one above that is indented less.

    Lines of the form "key: value" that follow each other describe one thing, and belong to the first of them.
    """

    def __init__(self, owner: int | None) -> None:
        self._owner = owner
        self._above: list[tuple[int, int, bool]] = []
        """The indent and the row of each line that may own the next, and whether it owns its neighbours."""
        self._after_blank = False

    def place(self, line: str, number: int) -> int | None:
        """The owner of `line`, which is to be row `number`."""
        stripped = line.lstrip()
        after_blank, self._after_blank = self._after_blank, not stripped
        if not stripped:
            return None
        indent, field = len(line) - len(stripped), _FIELD.match(stripped)
        opens = self._leave(indent, is_neighbour=bool(field) and not after_blank)
        above, has_value = self._above, bool(field and field[2])
        names = bool(field and has_value and _NAMING_KEY.search(field[1]))
        owner = above[-1][1] if above else self._owner
        above.append((indent, number, opens and (names or (has_value and not indent))))
        return owner

    def _leave(self, indent: int, *, is_neighbour: bool) -> bool:
        """Drop the lines that cannot own one at `indent`. True if that one is then the first of its group."""
        above, opens = self._above, True
        del above[_DEEPEST:]
        while above and above[-1][0] >= indent:
            if above[-1][0] == indent and is_neighbour:
                opens = False
                if above[-1][2]:
                    break
            above.pop()
        return opens


def _records_in(value: Json) -> list[dict[str, Json]]:
    """The objects of a list of them, or of an object that files them under their ids."""
    items = list(value.values()) if isinstance(value, dict) else value if isinstance(value, list) else []
    records = [item for item in items[:_MOST_ROWS] if isinstance(item, dict)]
    if len(records) < 2 or len(records) < len(items[:_MOST_ROWS]) or not _fields(records[0]):
        return []
    if not isinstance(value, dict):
        return records
    if not all(record.keys() & records[0].keys() for record in records):
        return []
    pairs = zip(value, records, strict=False)
    return [record if key in record.values() else {"key": key, **record} for key, record in pairs]


def _fields(record: dict[str, Json]) -> list[Field]:
    fields = [(key, _written(value)) for key, value in record.items() if _is_flat(value)]
    return [field for field in fields if field[1]]


def _naming(fields: list[Field]) -> list[Field]:
    """The fields that say which record this is. Failing a name, the first does, such as a device's city."""
    named = [field for field in fields if _NAMING_KEY.search(field[0][-8:])] or fields[:1]
    if len(named) == 1 and (_is_id(named[0][1]) or named[0][1].isdigit()):
        # An id alone says nothing of what it is the id of.
        named += [field for field in fields if field[1][:1].isupper() and not _is_id(field[1])][:1]
    return [field for field in fields if field in named or _is_id(field[1])]


def _joined(fields: list[Field]) -> str:
    return ", ".join(f"{key}={value}" if key else value for key, value in fields)


def _is_id(value: str) -> bool:
    """Whether a value, or the first of a list, has a digit or a slash but is no amount, time or sentence."""
    word = value.removeprefix("[").partition(", ")[0]
    if " " in word or word.replace(".", "", 1).isdigit() or _TIME.search(word):
        return False
    return len(word) > 4 and (word.isupper() or bool(re.search(r"[\d/@]", word)))


def _is_flat(value: Json) -> bool:
    """Whether `value` can be written as one field of a row."""
    if isinstance(value, list):
        return len(value) <= 16 and all(not isinstance(item, list) and _is_flat(item) for item in value)
    if isinstance(value, str):
        return len(value) <= _LONGEST_VALUE or (len(value) <= _LONGEST_WORD and " " not in value)
    return not isinstance(value, dict)


def _written(value: Json) -> str:
    if isinstance(value, list):
        return f"[{', '.join(map(_written, value))}]" if value else ""
    if isinstance(value, bool):
        return str(value).lower()
    return "" if value is None else clipped(str(value), _LONGEST_WORD)
