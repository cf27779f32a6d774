"""Reading a body that is mostly the same as its caller's last one.

A client sends its whole thread again on each call. Finding where each message begins and ends takes a
fraction of the time of parsing and fingerprinting it, so that is done only for those not seen lately.
"""

from typing import Any, NamedTuple

import msgspec
from xxhash import xxh3_128_digest

from threadview.proxy import bodies
from threadview.relay.fingerprints import digest_of

GENERATION_BYTES = 32 * 2**20
"""What was read is remembered for two generations of this size."""
_LARGEST_SPLIT = GENERATION_BYTES // 4
_PART_BYTES = 1_000  # What a part takes in memory beside its text.
_THREAD_FIELDS = ("messages", "input", "contents")

_split_object = msgspec.json.Decoder(dict[str, msgspec.Raw]).decode
_split_list = msgspec.json.Decoder(list[msgspec.Raw]).decode


class _Part(NamedTuple):
    """A message, or a field of the body. Requests share it, which is safe because views change nothing."""

    value: Any
    digest: bytes


class Parsed(NamedTuple):
    body: dict[str, Any]
    digests: dict[int, bytes]
    """The `digest_of` some of its parts, by their `id`."""


class BodyReader:
    def __init__(self) -> None:
        self._young: dict[tuple[str, bytes], _Part] = {}
        self._old: dict[tuple[str, bytes], _Part] = {}
        self._young_bytes = 0

    def read(self, raw: bytes, caller: str) -> Parsed:
        if (fields := _split(raw)) is None:
            return Parsed(bodies.parse_object(raw), {})
        body, parts = {}, []
        for name, field in fields.items():
            if isinstance(field, list):
                messages = [self._part(message, caller) for message in field]
                body[name] = [message.value for message in messages]
                parts += messages
            else:
                parts.append(self._part(field, caller))
                body[name] = parts[-1].value
        return Parsed(body, {id(value): digest for value, digest in parts})

    def _part(self, text: Any, caller: str) -> _Part:
        key = (caller, xxh3_128_digest(text))
        if (part := self._young.get(key)) is not None:
            return part
        if (part := self._old.get(key)) is None:
            value = bodies.parse(bytes(text))
            part = _Part(value, digest_of(value))
        if self._young_bytes > GENERATION_BYTES:
            self._old, self._young, self._young_bytes = self._young, {}, 0
        self._young[key] = part
        self._young_bytes += len(text) + _PART_BYTES
        return part


def _split(raw: bytes) -> dict[str, msgspec.Raw | list[msgspec.Raw]] | None:
    """The text of each field, and for the thread, of each message. `None` if it is best read in one go."""
    if len(raw) > _LARGEST_SPLIT:
        return None
    try:
        fields = _split_object(raw)
        return {name: _split_list(text) if name in _THREAD_FIELDS else text for name, text in fields.items()}
    except (ValueError, RecursionError, msgspec.DecodeError):
        return None
