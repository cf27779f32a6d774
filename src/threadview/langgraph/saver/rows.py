"""Reading pages from the inner saver."""

from collections.abc import Container, Iterable
from typing import Any

from langgraph.checkpoint.base import CheckpointTuple

from threadview.langgraph.saver import format
from threadview.langgraph.saver.calls import Operation, call, listing

# Beyond this many, one query for all of a thread's pages is quicker.
_SEPARATE_READS = 24


class PageRows:
    """Reads a thread's pages, and may keep what it has read. Make a new one to see later changes."""

    def __init__(self, thread: Any) -> None:
        self._thread = thread
        self._listed: dict[str | None, Any] | None = None

    def read(self, keys: list[bytes]) -> Operation[dict[bytes, Any]]:
        """What the row of each key holds, or `None` where there is none."""
        if len(keys) > _SEPARATE_READS and self._listed is None:
            all_ours = {"configurable": {"thread_id": self._thread, "checkpoint_id": format.ROW_ID}}
            self._listed = dict((yield listing(lambda row: (format.row_name(row), _data(row)), all_ours)))
        found = {}
        for key in keys:
            if self._listed is None:
                found[key] = _data((yield call("get_tuple", format.address(self._thread, key.hex()))))
            else:
                found[key] = self._listed.get(key.hex())
        return found

    def fetch(self, keys: Iterable[bytes], known: Container[bytes] = ()) -> Operation[dict[bytes, bytes]]:
        """The pages with these keys and all beneath them, but for the `known` ones. Each is checked."""
        pages: dict[bytes, bytes] = {}
        wanted = list(keys)
        while wanted := [key for key in dict.fromkeys(wanted) if key not in known and key not in pages]:
            for key, data in (yield from self.read(wanted)).items():
                if not isinstance(data, bytes) or format.key_of(data) != key:
                    fault = "is missing" if data is None else "fails its checksum"
                    raise format.damaged(self._thread, f"the page {format.PREFIX}{key.hex()} {fault}")
                pages[key] = data
            wanted = [child for key in wanted for child in format.Payload.decode(pages[key]).children]
        return pages


def _data(row: CheckpointTuple | None) -> Any:
    return row and row.checkpoint["channel_values"].get(format.PAGE_CHANNEL)
