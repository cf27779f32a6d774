"""Copies of an erased reply's tool calls and structured output, which an agent keeps outside the message."""

import json
from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress
from typing import Any

import xxhash

from threadview.langgraph.saver.raw import RawObject

RESPONSE_KEY = "structured_response"


def is_call(value: dict[Any, Any]) -> bool:
    return "name" in value and "args" in value


class CallCopies:
    """Knows the calls of the erased messages, and tells their copies from those of the calls that stay.

    A call is copied with its id into the task that runs it, and without it into a request for approval.
    A reviewer's edit of it is filed under its id.
    """

    def __init__(self) -> None:
        self.erased: list[dict[str, Any]] = []
        self._kept: set[bytes] = set()
        self._kept_ids: set[str] = set()
        self._filed: dict[str, set[bytes]] = defaultdict(set)

    def add_kept(self, calls: list[dict[str, Any]]) -> None:
        self._kept.update(map(_digest, calls))
        self._kept_ids.update(str(call.get("id")) for call in calls)

    def add_filed(self, key: str, call: dict[str, Any]) -> None:
        self._filed[key].add(_digest(call))

    def is_copy(self, call: dict[str, Any]) -> bool:
        if "id" in call:
            return call in self.erased
        ids = {str(erased.get("id")) for erased in self.erased} - self._kept_ids
        digests = set(map(_digest, self.erased)).union(*(self._filed.get(name, ()) for name in ids))
        return _digest(call) in digests - self._kept

    def is_response(self, value: Any, texts: Iterable[str]) -> bool:
        """Whether `value` was parsed from an erased call's arguments, or from one of `texts` as JSON."""
        sources = [call.get("args") for call in self.erased if _digest(call) not in self._kept]
        for text in texts:
            with suppress(ValueError, RecursionError):
                sources.append(json.loads(text))
        fields = value.contents() if isinstance(value, RawObject) else value
        return isinstance(fields, dict) and any(
            isinstance(source, dict) and fields.keys() & source.keys() and _agrees(fields, source)
            for source in sources
        )


def _digest(call: dict[str, Any]) -> bytes:
    return xxhash.xxh3_128_digest(ascii((call.get("name"), call.get("args"))).encode())


def _agrees(parsed: Any, source: Any) -> bool:
    """A schema may add defaults, leave fields out, and turn a text into a number or a date."""
    if isinstance(parsed, RawObject):
        return not isinstance(source, dict) or _agrees(parsed.contents(), source)
    if isinstance(parsed, dict) and isinstance(source, dict):
        return all(_agrees(parsed[name], source[name]) for name in parsed.keys() & source.keys())
    if isinstance(parsed, list) and isinstance(source, list):
        return len(parsed) == len(source) and all(map(_agrees, parsed, source))
    return bool(parsed == source) or str(parsed) == str(source)
