"""Reading a body that is mostly the same as its caller's last one.

A client sends its whole thread again on each call. Finding where each message begins and ends takes a
fraction of the time of parsing and fingerprinting it, so that is done only for those not seen lately.
Where the body opens with the same bytes as an earlier one, even that is skipped.
"""

from typing import NamedTuple

import msgspec
from xxhash import xxh3_128_digest

from threadview.formats.objects import JsonObject
from threadview.formats.snapshot import Unchanging
from threadview.proxy import bodies
from threadview.proxy.openings import Opening, Openings
from threadview.relay.fingerprints import digest_of

GENERATION_BYTES = 32 * 2**20
"""What was read is remembered for two generations of this size."""
_LARGEST_SPLIT = GENERATION_BYTES // 4
_PART_BYTES = 1_000  # What a part takes in memory beside its text.
_THREAD_FIELDS = ("messages", "input", "contents")
_UNSETTLED = 4  # The last messages may change in the next request, as cache markers and reminders move on.

_Field = list[msgspec.Raw] | dict[str, msgspec.Raw] | str | int | float | bool | None
_split_object = msgspec.json.Decoder(dict[str, _Field]).decode


class _KnownPart(NamedTuple):
    """A message, a tool, or the like. Requests share it, which is safe because views change nothing."""

    value: object
    digest: bytes


class _Split(NamedTuple):
    fields: dict[str, _Field]
    thread: str | None
    """The field that holds the messages."""
    opening: Opening[_KnownPart] | None
    """The messages that were skipped."""


class ParsedBody(NamedTuple):
    body: JsonObject
    digests: dict[int, bytes]
    """The `digest_of` some of its parts, by their `id`."""


class BodyReader:
    """Remembers the parts that it has read, for each caller apart.

    Parts go into the young generation. When that is full it becomes the old one, and the last old one is
    dropped. A part that is still in use moves back to the young generation, so this works like an LRU cache.
    """

    def __init__(self) -> None:
        self._young: dict[tuple[str, bytes], _KnownPart] = {}
        self._old: dict[tuple[str, bytes], _KnownPart] = {}
        self._young_bytes = 0
        self._openings = Openings[_KnownPart]()

    def read(self, raw: bytes, caller: str) -> ParsedBody:
        split = None if len(raw) > _LARGEST_SPLIT else self._split(raw, caller)
        if split is None:
            return ParsedBody(bodies.parse_object(raw), {})
        fields, thread, opening = split
        body: JsonObject = dict(fields)
        parts: list[_KnownPart] = []
        for name, field in fields.items():
            if isinstance(field, list):
                is_thread = name == thread
                own = self._thread(raw, caller, field, opening) if is_thread else self._parts(field, caller)
                body[name] = Unchanging([part.value for part in own])
                parts += own
            elif isinstance(field, dict):
                body[name] = {key: self._part(text, caller).value for key, text in field.items()}
        return ParsedBody(body, {id(value): digest for value, digest in parts})

    def _split(self, raw: bytes, caller: str) -> _Split | None:
        """`None` if the body has to be read in one go."""
        if opening := self._openings.take(raw, caller):
            fields = _fields_in(self._openings.skipped(raw, opening)) or {}
            name, texts = _thread_in(fields)
            if texts[:1] == [self._openings.gap]:
                return _Split(fields, name, opening)
        whole = _fields_in(raw)
        return None if whole is None else _Split(whole, _thread_in(whole)[0], None)

    def _thread(
        self, raw: bytes, caller: str, texts: list[msgspec.Raw], opening: Opening[_KnownPart] | None
    ) -> list[_KnownPart]:
        """The messages. If there is an `opening`, the first of `texts` is the gap that stands for it."""
        first, *later = texts
        if opening is None:
            start = raw.find(first)
            opening = Opening(start, start + len(first), [self._part(first, caller)])
        parts = self._parts(later, caller)
        self._openings.put(raw, caller, opening.followed_by(raw, later[:-_UNSETTLED], parts))
        return opening.items + parts

    def _parts(self, texts: list[msgspec.Raw], caller: str) -> list[_KnownPart]:
        return [self._part(text, caller) for text in texts]

    def _part(self, text: msgspec.Raw, caller: str) -> _KnownPart:
        key = (caller, xxh3_128_digest(text))
        if (part := self._young.get(key)) is not None:
            return part
        if (part := self._old.get(key)) is None:
            value = bodies.parse(bytes(text))
            part = _KnownPart(value, digest_of(value))
        if self._young_bytes > GENERATION_BYTES:
            self._old, self._young, self._young_bytes = self._young, {}, 0
        self._young[key] = part
        self._young_bytes += len(text) + _PART_BYTES
        return part


def _fields_in(raw: bytes) -> dict[str, _Field] | None:
    """The body's fields, with what their lists and objects hold left as text."""
    try:
        return _split_object(raw)
    except (ValueError, RecursionError, msgspec.DecodeError):
        return None


def _thread_in(fields: dict[str, _Field]) -> tuple[str | None, list[msgspec.Raw]]:
    """The field that holds the messages, and their texts."""
    for name in _THREAD_FIELDS:
        if isinstance(texts := fields.get(name), list) and texts:
            return name, texts
    return None, []
