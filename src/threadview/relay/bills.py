"""Reading the bill from a response while its bytes go by."""

from collections.abc import Callable
from typing import NamedTuple

import orjson

from threadview.formats import BodyFormat, is_overflow
from threadview.formats.objects import JsonObject

LONGEST = 32 * 2**20
"""The most bytes of one event, or of a response that is not a stream, that are searched for a bill."""
_LAST_EVENTS = ("message_stop", "response.completed", "response.incomplete", "response.failed")
_FAILURES = ("error", "response.failed")


class Bill(NamedTuple):
    usage: object = None
    """The usage or the whole reply, as the provider or its SDK gave it, for `read_usage`."""
    overflowed: bool = False
    """Whether a stream that had begun well went on to say that the request was too long."""


class BillReader:
    """Calls `report` once: at a stream's last event, or else when it is closed.

    Clients hang up at the last event and send their next request, so waiting for the end would be too late.
    """

    def __init__(self, format: BodyFormat, content_type: str, report: Callable[[Bill], None]) -> None:
        self._format, self._report = format, report
        self._is_stream = "text/event-stream" in content_type
        self._pending = bytearray()
        self._usage: JsonObject = {}
        self._overflowed = False
        self.is_closed = False

    def feed(self, chunk: bytes) -> None:
        if self.is_closed:
            return
        self._pending += chunk
        if self._is_stream and b"\n" in chunk:
            *lines, self._pending = self._pending.split(b"\n")
            if any(map(self._read_line, lines)):
                self.close()
        if len(self._pending) > LONGEST:
            self._pending.clear()

    def close(self) -> None:
        if self.is_closed:
            return
        self.is_closed = True
        if self._is_stream:
            self._read_line(self._pending)
        else:
            self.read_json(self._pending)
        self._pending.clear()
        self._report(Bill(self._usage or None, self._overflowed))

    def _read_event(self, event: object) -> bool:
        """Take in one event, and say whether it ends the stream."""
        if not isinstance(event, dict):
            return False
        if usage := self._format.usage_in(event):
            self._usage |= {name: value for name, value in usage.items() if value is not None}
        if event.get("type") in _FAILURES or event.get("error"):
            failed = event.get("response")
            # Not the whole of a failed response, which repeats the request's instructions.
            error = failed.get("error") if isinstance(failed, dict) else event
            if is_overflow(str(error)):
                self._overflowed = True
                return True
        return event.get("type") in _LAST_EVENTS

    def _read_line(self, line: bytearray) -> bool:
        if not line.startswith(b"data:"):
            return False
        data = line[len(b"data:") :]
        return data.strip() == b"[DONE]" or self.read_json(data)

    def read_json(self, data: bytearray | str) -> bool:
        """Take in one event or one whole reply, and say whether it ends the stream."""
        try:
            value = orjson.loads(data)
        except orjson.JSONDecodeError:
            return False
        # Without `alt=sse`, Gemini streams one JSON list.
        return any(map(self._read_event, value if isinstance(value, list) else [value]))
