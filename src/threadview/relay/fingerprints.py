"""Knowing a thread by its content and its caller.

A request continues an earlier one when it begins with the same messages. So each prefix of its messages gets
a key, and the state that a call leaves is saved under the key of its whole request.
"""

import functools
import hashlib
import re
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

import orjson
from xxhash import xxh3_128

from threadview.formats import RequestParts
from threadview.formats.markers import MARKERS
from threadview.formats.objects import without
from threadview.thread.entry import to_json

_CREDENTIAL = re.compile("auth|key$|token$|secret|organization|project|account", re.IGNORECASE)
_PER_CALL = re.compile("idempotency", re.IGNORECASE)
_RECENT = 6  # A loose key covers this many messages before the last.
_INSTRUCTING = ("system", "developer")


class Fingerprints(NamedTuple):
    prefixes: list[str]
    """The keys of the first message, the first two, and so on. No two callers share a key."""
    setup: str
    """Stands for the model, the instructions and the tools, which tell a side request from its thread."""
    digests: Sequence[bytes] = ()
    """Of each message."""

    def loose_key(self, length: int) -> str:
        """A key for the first `length` messages that outlives an edit of an old one, or of the last."""
        recent = b"".join(self.digests[max(length - 1 - _RECENT, 0) : length - 1])
        return xxh3_128(f"{self.prefixes[0]} {length}".encode() + recent).hexdigest()

    def own_keys(self) -> list[str]:
        """The keys under which this request's state is saved: the exact one and the loose one."""
        if len(self.prefixes) < 2:
            return self.prefixes
        return [self.prefixes[-1], self.loose_key(len(self.prefixes))]


def credentials_in(headers: Mapping[str, object]) -> list[str]:
    """The headers that say who is calling. They are known by their names, since each gateway has its own."""
    names = filter(_is_credential, headers)
    return sorted(f"{name.lower()}: {value}" for name in names if isinstance(value := headers[name], str))


@functools.lru_cache(maxsize=256)
def _is_credential(header: str) -> bool:
    return bool(_CREDENTIAL.search(header)) and not _PER_CALL.search(header)


def caller_of(credentials: Iterable[str]) -> str:
    """A name for whoever holds these credentials, from which they cannot be recovered."""
    return hashlib.sha256(to_json(list(credentials)).encode(errors="surrogatepass")).hexdigest()


def fingerprints(
    request: RequestParts, model: object, caller: str, known: Mapping[int, bytes]
) -> Fingerprints:
    """`known` has the `digest_of` any parts of the request that were seen before, by their `id`."""

    def digest(part: object) -> bytes:
        return known.get(id(part)) or digest_of(part)

    messages = request.messages
    start = next((at for at, message in enumerate(messages) if not _instructs(message)), len(messages))
    prefixes, running = [], xxh3_128(caller.encode())
    digests = [known.get(id(message)) or digest_of(message) for message in messages[start:]]
    for each in digests:
        running.update(each)
        prefixes.append(running.hexdigest())
    setup = b"".join(map(digest, [model, *_listed(request.tools), request.system, *messages[:start]]))
    return Fingerprints(prefixes, xxh3_128(setup).hexdigest(), digests)


def digest_of(part: object) -> bytes:
    """Of a message or of any other part of a request, cache markers aside."""
    return xxh3_128(_encoded(_unmarked_content(part) if isinstance(part, list) else _unmarked(part))).digest()


def _listed(tools: object) -> Sequence[object]:
    """Each tool may be known by itself. Anything but a list is left unread, since it may be an iterator."""
    return tools if isinstance(tools, list) else [tools]


def _instructs(message: object) -> bool:
    return isinstance(message, dict) and message.get("role") in _INSTRUCTING


def _unmarked(item: object) -> object:
    """A message or a block without its cache markers, which clients move to the newest message each call."""
    if not isinstance(item, dict):
        return item
    if not item.keys().isdisjoint(MARKERS):
        item = without(item, MARKERS)
    content = item.get("content")
    return {**item, "content": _unmarked_content(content)} if isinstance(content, list) else item


def _unmarked_content(content: object) -> object:
    """Text cannot carry a marker, so clients make a block of it for one call, and then text again."""
    if not isinstance(content, list):
        return content
    blocks = [_unmarked(block) for block in content]
    if len(blocks) == 1 and isinstance(blocks[0], dict) and blocks[0].keys() == {"type", "text"}:
        return blocks[0]["text"]
    return blocks


def _encoded(value: object) -> bytes:
    try:
        return orjson.dumps(value, default=repr, option=orjson.OPT_SORT_KEYS)
    except orjson.JSONEncodeError:  # A huge integer or a lone surrogate.
        return to_json([value]).encode(errors="surrogatepass")
