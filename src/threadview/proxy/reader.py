"""Reading a body that is mostly the same as its caller's last one.

A client sends its whole thread again on each call. Finding where each message begins and ends takes a
fraction of the time of parsing and fingerprinting it, so that is done only for those not seen lately.
"""

from typing import NamedTuple

import msgspec
from xxhash import xxh3_128_digest

from threadview.formats.objects import JsonObject
from threadview.proxy import bodies
from threadview.relay.fingerprints import digest_of

GENERATION_BYTES = 32 * 2**20
"""What was read is remembered for two generations of this size."""
_LARGEST_SPLIT = GENERATION_BYTES // 4
_PART_BYTES = 1_000  # What a part takes in memory beside its text.

_Field = list[msgspec.Raw] | dict[str, msgspec.Raw] | str | int | float | bool | None
_split_object = msgspec.json.Decoder(dict[str, _Field]).decode


class _KnownPart(NamedTuple):
    """A message, a tool, or the like. Requests share it, which is safe because views change nothing."""

    value: object
    digest: bytes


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

    def read(self, raw: bytes, caller: str) -> ParsedBody:
        if (fields := _split(raw)) is None:
            return ParsedBody(bodies.parse_object(raw), {})
        body: JsonObject = dict(fields)
        parts: list[_KnownPart] = []
        for name, field in fields.items():
            if isinstance(field, list):
                own = [self._part(text, caller) for text in field]
                body[name] = [part.value for part in own]
                parts += own
            elif isinstance(field, dict):
                body[name] = {key: self._part(text, caller).value for key, text in field.items()}
        return ParsedBody(body, {id(value): digest for value, digest in parts})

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


def _split(raw: bytes) -> dict[str, _Field] | None:
    """The body's fields, with what their lists and objects hold left as text. `None`: read it in one go."""
    if len(raw) > _LARGEST_SPLIT:
        return None
    try:
        return _split_object(raw)
    except (ValueError, RecursionError, msgspec.DecodeError):
        return None
