"""The values in a JSON document, and which of them name its records."""

import json
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from enum import Enum, auto
from typing import NamedTuple

from threadview.recall.excerpts.json_reading import Json, read_json
from threadview.recall.excerpts.lines import scored
from threadview.thread.caches import text_cache

Container = dict[str, Json] | list[Json]

_LONG_TEXT = 120
_LONGEST_NAME = 400
_DEEPEST = 40
_MANY_KEYS = 24
"""An object with more keys than this is searched like a list."""
_MOST_NOTABLE = 12
_FIELDS_PER_RECORD = 8
_NAMING_WORDS = (
    ("id", "uuid", "key", "sha", "ref"),
    ("number", "sku", "code", "symbol", "slug"),
    ("name", "title", "subject", "label", "filename", "login", "username", "email"),
    ("path", "file", "url", "link", "href", "uri"),
)
"""A record is known by one field of each row: its id, its number, its name, and where it is."""
_LAST_WORD = re.compile(r"(?:[A-Z]?[a-z]+|[A-Z]+)$")


class Kind(Enum):
    NAME = auto()
    """Says which record this is."""
    DETAIL = auto()
    TEXT = auto()
    """Too long to show whole as a matter of course."""


class Place(NamedTuple):
    """Where a value is in the document."""

    path: tuple[int, ...] = ()
    """Its position in each container around it."""
    column: tuple[str, ...] = ()
    """The keys around it, which the same field of every record shares."""
    depth: int = 0
    """How many records are around it."""
    notable: int | None = 0
    """Lower for a record that stands out more, and None for one that does not stand out."""
    fields: int = 0
    """About how many fields inside it are worth listing, given how many values share the room."""


class Field(NamedTuple):
    place: Place
    kind: Kind
    value: Json
    characters: int


class _Level(NamedTuple):
    """One list or object. A list has no keys."""

    keys: list[str]
    values: list[Json]
    holds_records: bool
    names: frozenset[str]
    """The keys that say which record it is."""

    def inside(self, place: Place, at: int, value: Json, notable: int | None, sharing: int) -> Place:
        """The place of one of its values, if its own is `place` and `sharing` containers share its room."""
        # An object inside a named record is a record of its own, such as an order's customer.
        deeper = self.holds_records or bool(self.names and place.depth and _is_one_record(value))
        column = place.column if self.holds_records else (*place.column, self.keys[at] if self.keys else "")
        fields = place.fields // (sharing if notable is None else min(sharing, _FIELDS_PER_RECORD))
        return Place((*place.path, at), column, place.depth + deeper, notable, fields)


class Document:
    """Lists the fields of a value. Strings that hold JSON are replaced with it on the way."""

    def __init__(self, root: Container, needles: dict[str, float], most_records: int) -> None:
        self.root = root
        self.fields: list[Field] = []
        self._needles, self._most_records = needles, most_records
        self._visit(root, Place(fields=_FIELDS_PER_RECORD * most_records))

    def _visit(self, container: Container, place: Place) -> None:
        level = _level_of(container)
        standing_out = self._standing_out(level, place)
        listed = sorted({*self._worth_listing(level, place), *standing_out})
        sharing = max(sum(isinstance(level.values[at], dict | list) for at in listed), 1)
        # The fields of a notable object are notable too, after any that the question is about.
        usual = None if level.holds_records or place.notable is None else place.notable
        if usual is not None and standing_out:
            usual = max(standing_out.values()) + 1
        for at in listed:
            key = level.keys[at] if level.keys else ""
            value = _unquoted(container, key, at)
            inside = level.inside(place, at, value, standing_out.get(at, usual), sharing)
            self._add(key, value, level.names, inside)

    def _add(self, key: str, value: Json, names: frozenset[str], place: Place) -> None:
        if not isinstance(value, dict | list) or not value:
            kind = _kind(value, named=not names or key in names, sure=bool(names))
            self.fields.append(Field(place, kind, value, len(key) + len(str(value)) + len('"":"",')))
        elif len(place.path) < _DEEPEST:
            self._visit(value, place)

    def _worth_listing(self, level: _Level, place: Place) -> list[int]:
        """The positions of as many values as could be shown."""
        least = 4 if level.holds_records else _MANY_KEYS
        most = min(max(place.fields, least), self._most_records + _MANY_KEYS)
        late_names = [at for at in range(most, len(level.keys)) if level.keys[at] in level.names]
        return [*range(min(len(level.values), most)), *late_names]

    def _standing_out(self, level: _Level, place: Place) -> dict[int, int]:
        """By position, the `notable` of each value that stands out from many."""
        is_many = level.holds_records or len(level.values) > _MANY_KEYS
        if place.notable is None or place.depth > 2 or not is_many:
            return {}
        return {
            at: place.notable + rank for rank, at in enumerate(self._notable(level.keys, level.values), 1)
        }

    def _notable(self, keys: list[str], values: list[Json]) -> list[int]:
        """Those that the question is about, those unlike the rest, and the first and last as examples."""
        matching: list[int] = []
        if self._needles:
            texts = list(map(_searchable, zip(keys, values, strict=True) if keys else values))
            scores = scored(texts, self._needles)
            least = max(scores.values(), default=0) / 2
            matching = sorted((at for at in scores if scores[at] >= least), key=lambda at: -scores[at])
        found = [*matching[:2], *_odd(values)[:4], *matching[2:_MOST_NOTABLE], 0, len(values) - 1]
        return list(dict.fromkeys(found))


_searchable = json.JSONEncoder(ensure_ascii=False, check_circular=False).encode


def _level_of(container: Container) -> _Level:
    records = _holds_records(container)
    if isinstance(container, list):
        return _Level([], container, records, frozenset())
    names = frozenset() if records else _naming_keys(container)
    return _Level(list(container), list(container.values()), records, names)


def _unquoted(container: Container, key: str, at: int) -> Json:
    """One value of `container`. If it is a string that holds JSON, that takes its place."""
    value = container[key] if isinstance(container, dict) else container[at]
    if not (isinstance(value, str) and len(value) > _LONG_TEXT and (inner := read_json(value))):
        return value
    if isinstance(container, dict):
        container[key] = inner
    else:
        container[at] = inner
    return inner


def _holds_records(container: Container) -> bool:
    """Whether it is a list of several things, or an object that files several under their ids."""
    if isinstance(container, list):
        # A list with one object among a few words is that object with a caption.
        nested = sum(isinstance(value, dict | list) for value in container[:5])
        return len(container) > 4 or nested > 1
    return len(container) > 4 and all(isinstance(value, dict) for value in container.values())


def _is_one_record(value: Json) -> bool:
    return isinstance(value, dict | list) and bool(value) and not _holds_records(value)


def _kind(value: Json, *, named: bool, sure: bool) -> Kind:
    """In a record with no key that is `sure` to name it, every short value may be what does."""
    if isinstance(value, str) and len(value) > _LONG_TEXT:
        unbroken = " " not in value
        if len(value) > _LONGEST_NAME or not (unbroken or (named and sure)):
            return Kind.TEXT
    return Kind.NAME if named and value not in (None, "", [], {}) else Kind.DETAIL


def _naming_keys(record: dict[str, Json]) -> frozenset[str]:
    return _best_names(
        tuple(key for key, value in record.items() if type(value) in (str, int) and value != "")
    )


@text_cache(256)
def _best_names(keys: tuple[str, ...]) -> frozenset[str]:
    """Of each row of naming words, the key that is such a word, or else the first that ends in one."""
    endings = {key: word[0].lower() for key in keys if (word := _LAST_WORD.search(key[-24:]))}
    names = set()
    for words in _NAMING_WORDS:
        if found := [key for key, ending in endings.items() if ending in words]:
            names.add(min(found, key=lambda key: key.lower().lstrip("_") not in words))
    return frozenset(names)


def _odd(values: Sequence[Json]) -> list[int]:
    """Records with a rare key, or a rare value where nearly all agree, such as the one that failed."""
    records = {at: value for at, value in enumerate(values) if isinstance(value, dict)}
    if len(records) < 20:
        return []
    sample = list(records.values())[:: len(records) // 16]
    rare = len(records) / 50 + 1
    odd: list[int] = []
    for key, usual in _usual_fields(sample):
        others = [at for at, record in records.items() if record.get(key) != usual]
        odd += others if len(others) <= rare else []
    sizes = Counter(map(len, records.values()))
    return odd + [at for at, record in records.items() if sizes[len(record)] <= rare]


def _usual_fields(sample: list[dict[str, Json]]) -> Iterator[tuple[str, Json]]:
    for key, value in sample[0].items():
        agreeing = sum(record.get(key) == value for record in sample)
        if agreeing >= len(sample) - 1 and not isinstance(value, dict | list):
            yield key, value
