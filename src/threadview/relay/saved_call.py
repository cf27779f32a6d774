"""What one call leaves for the next call of its thread, and its form as bytes."""

from contextlib import suppress
from typing import NamedTuple

import orjson

from threadview.formats.objects import JsonObject
from threadview.thread.entry import to_json


class SavedCall(NamedTuple):
    thread: str
    number: int
    """Of the call in its thread, from 1."""
    id: str
    """Of the call. Later calls have greater ids."""
    messages: int
    """How many the call's request had, without the instructions."""
    state: JsonObject

    def dump(self) -> bytes:
        try:
            return orjson.dumps(list(self))
        except orjson.JSONEncodeError:  # A lone surrogate in a summary.
            return to_json(list(self)).encode(errors="replace")

    @classmethod
    def load(cls, data: bytes) -> "SavedCall | None":
        """`None` if `data` is damaged. The next view is then made without a state."""
        with suppress(ValueError):
            match orjson.loads(data):
                case [str(thread), int(number), str(call), int(messages), dict(state)]:
                    return cls(thread, number, call, messages, state)
        return None


def opening_of(thread: str) -> bytes:
    """What the `dump` of every call of `thread` begins with."""
    return to_json([thread]).encode(errors="replace").removesuffix(b"]")
