"""Shorten JSON by leaving out fields: every record keeps its id, name and link before anything else."""

from collections import defaultdict
from collections.abc import Iterable
from statistics import fmean

from threadview.recall.excerpts.by_lines import excerpt_of_lines
from threadview.recall.excerpts.json_fields import Document, Field, Kind
from threadview.recall.excerpts.json_reading import Json, read_json
from threadview.recall.excerpts.json_writing import GAP, literal, write
from threadview.recall.excerpts.lines import about, needles_of
from threadview.recall.measure import Measure, equal_share, most_that_fit, tokens_per_character
from threadview.recall.passages import spans

_LEGEND = f" JSON, with {GAP} for what is left out]"
_CHARACTERS_PER_TOKEN = 4
"""Generous for JSON. It only bounds how much is looked at; what is sent is measured."""
_NOTABLE_SHARE = 0.3
"""Of the room, for the details of records that stand out, and again for their long texts."""
_SHORTEST_TEXT = 40
_TEXT_BY_LINES = 500
"""With this many characters for a long text, it gets an excerpt of its own."""
_WRAPPER = 600
"""Characters. JSON with no more than this around one long text is only that text's wrapper."""
_MOST_LOCATED = 12


def excerpt_of_json(
    text: str, tokens: float, measure: Measure, *, question: str, title: str, offsets: bool
) -> str | None:
    """None if `text` is not JSON, or is better read as lines."""
    root = read_json(text)
    if not isinstance(root, dict | list):
        return None
    try:
        document = Document(root, needles_of(question), most_records=int(tokens / 3))
    except RecursionError:  # Nested almost too deeply to read, and too deeply to search.
        return None
    texts = [field for field in document.fields if field.kind is Kind.TEXT]
    short = [field for field in document.fields if field.kind is not Kind.TEXT]
    if len(texts) == 1 and not any(field.place.depth for field in short) and _characters(short) < _WRAPPER:
        return None
    outline = _Outline(document, text if offsets else "", f"{title[:-1]}:{_LEGEND}", question, measure)
    return outline.within(tokens, short, texts)


class _Outline:
    """Gives out the room: to names first, and then equally to other short fields and to long texts."""

    def __init__(self, document: Document, source: str, title: str, question: str, measure: Measure) -> None:
        self._root, self._source, self._title = document.root, source, title
        self._question, self._needles, self._measure = question, needles_of(question), measure
        self._located: dict[int, str] = {}

    def within(self, tokens: float, short: list[Field], texts: list[Field]) -> str | None:
        characters = tokens * _CHARACTERS_PER_TOKEN
        notable, names, details = _in_order_of_worth(short, characters)
        first = _first(notable + names, 1.5 * characters)
        if (spare := tokens - self._measure(self._write(first))) > 0:
            reserved = min(spare / 2, _characters(texts) / _CHARACTERS_PER_TOKEN)
            fields = first + self._most(first, details, tokens - reserved)
        else:
            if _are_bare_ids(names) and _characters(details) < 4 * _characters(names):
                # Not every name fits, and a few small records whole say more than many bare ids.
                names = sorted(names + details, key=lambda field: field.place.path)
            texts = [field for field in texts if field.place.notable is not None]
            reserved = min(tokens * _NOTABLE_SHARE, _characters(texts) / _CHARACTERS_PER_TOKEN)
            fields = self._most([], notable + names, tokens - reserved)
        texts = _owned(texts, short, fields)
        outline = self._with_texts(fields, texts, tokens)
        return outline or (self._write(fields) if fields else None)

    def _most(self, fields: list[Field], more: list[Field], tokens: float) -> list[Field]:
        """As many of `more` as fit beside `fields`."""
        used = self._measure(self._write(fields))
        more = _first(more, (tokens - used) * _CHARACTERS_PER_TOKEN * 1.2)
        if self._measure(self._write(fields + more)) <= tokens:
            return more
        count, _ = most_that_fit(
            len(more), tokens - used, lambda count: self._measure(self._write(fields + more[:count])) - used
        )
        return more[:count]

    def _with_texts(self, fields: list[Field], texts: list[Field], tokens: float) -> str | None:
        """The outline with a part of each long text, if there is room for that."""
        if not texts:
            return None
        used = self._measure(self._write(fields))
        rate = tokens_per_character(
            literal(" ".join(str(field.value)[:400] for field in texts[:20])), self._measure
        )
        characters = (tokens - used) / rate
        texts = sorted(texts, key=lambda field: (field.place.notable is None, field.place.notable))
        for _ in range(4):
            texts = texts[: max(int(characters // (2 * _SHORTEST_TEXT)), 0)]
            if not texts:
                break
            width = equal_share([field.characters for field in texts], characters)
            outline = self._write(
                fields, [(field.place.path, self._clipped(field, width)) for field in texts]
            )
            if (size := self._measure(outline)) <= tokens:
                return outline
            characters *= 0.95 * (tokens - used) / (size - used)
        return None

    def _clipped(self, field: Field, width: float) -> str:
        text = str(field.value)
        if field.characters <= width:
            return literal(text)
        width = max(int(width) - (field.characters - len(text)), _SHORTEST_TEXT)
        if width >= _TEXT_BY_LINES:
            part = excerpt_of_lines(
                text, width / 4, _quarters, question=self._question, title=GAP, offsets=False
            )
            return literal(part.text.removeprefix(f"{GAP}\n"))
        pieces = spans(text, width, 0, min(len(text), 50 * width))
        start, end = max(pieces, key=lambda piece: about(text[slice(*piece)], self._needles))
        end = len(text) if len(text) - start <= width else max(end, text.rfind(" ", start, start + width))
        return literal(f"{GAP * (start > 0)}{text[start:end].strip()}{GAP * (end < len(text))}")

    def _write(self, fields: list[Field], texts: Iterable[tuple[tuple[int, ...], str]] = ()) -> str:
        values = [*((field.place.path, literal(field.value)) for field in fields), *texts]
        return f"{self._title}\n{write(self._root, values, self._locate)}"

    def _locate(self, record: Json) -> str:
        """Where to read on, found by a value of the record that occurs only once in the source."""
        if id(record) not in self._located and len(self._located) < _MOST_LOCATED:
            values = list(record.values())[:4] if isinstance(record, dict) else [record]
            anchors = (str(value) for value in values if isinstance(value, str | int))
            once = next((anchor for anchor in anchors if self._source.count(anchor) == 1), None)
            self._located[id(record)] = (
                f" from character {max(self._source.find(once) - 40, 0)}" if once else ""
            )
        return self._located.get(id(record), "")


def _in_order_of_worth(fields: list[Field], characters: float) -> tuple[list[Field], ...]:
    """The fields of records that stand out, the names of the other records, and their details."""
    columns: defaultdict[tuple[str, ...], list[Field]] = defaultdict(list)
    for field in fields:
        columns[field.place.column].append(field)
    worth = {column: _column_order(members) for column, members in columns.items()}

    notable = _notable(fields, worth, characters * _NOTABLE_SHARE / 2)
    taken = {field.place.path for field in notable}
    names: list[Field] = []
    details: list[Field] = []
    for field in fields:
        if field.place.path not in taken:
            names_a_record = field.kind is Kind.NAME and field.place.depth <= 1
            (names if names_a_record else details).append(field)
    names.sort(key=lambda field: field.place.depth)
    # Whole columns go in together, so that records can be compared. An inner record starts with its name.
    details.sort(key=lambda field: _detail_order(field, worth[field.place.column]))
    return notable, names, details


def _notable(
    fields: list[Field], worth: dict[tuple[str, ...], tuple[bool, float]], characters: float
) -> list[Field]:
    """The fields of the records that stand out, one record after another, each name first."""

    def order(field: Field) -> tuple[int, int, bool, tuple[bool, float]]:
        place = field.place
        return place.notable or 0, place.depth, field.kind is not Kind.NAME, worth[place.column]

    return _first(
        sorted((field for field in fields if field.place.notable is not None), key=order), characters
    )


def _are_bare_ids(names: list[Field]) -> bool:
    """Whether no record is known by more than one field."""
    return len({field.place.path[:-1] for field in names}) == len(names)


def _owned(texts: list[Field], short: list[Field], shown: list[Field]) -> list[Field]:
    """Those of `texts` that would not stand in a record whose name is left out."""
    named = {field.place.path[:-1] for field in short if field.kind is Kind.NAME and field.place.depth}
    unnamed = named - {field.place.path[:-1] for field in shown}
    return [field for field in texts if field.place.path[:-1] not in unnamed]


def _column_order(members: list[Field]) -> tuple[bool, float]:
    """Columns that tell records apart come first, and of those the shortest."""
    first = members[0].value
    uniform = all(field.value == first for field in members) and (len(members) > 2 or first in (None, ""))
    return uniform, fmean(field.characters for field in members[:20])


def _detail_order(field: Field, column: tuple[bool, float]) -> tuple[bool, int, float]:
    uniform, characters = column
    if field.kind is Kind.NAME:
        return False, field.place.depth - 1, 40
    return uniform, max(field.place.depth, 1), characters


def _first(fields: list[Field], characters: float) -> list[Field]:
    for count, field in enumerate(fields):
        if (characters := characters - field.characters) < 0:
            return fields[:count]
    return fields


def _characters(fields: list[Field]) -> int:
    return sum(field.characters for field in fields)


def _quarters(text: str) -> float:
    return len(text) / 4
