"""The pages of one thread that this process knows, and how values are cut into them. No I/O.

It knows what a page holds, and never whether the database still has it. So it cannot go stale.
"""

import hashlib
import threading
from collections import deque
from collections.abc import Iterable, Iterator
from itertools import accumulate, groupby
from typing import Any, cast

from langchain_core.messages import BaseMessage
from langgraph.checkpoint.serde.base import SerializerProtocol

from threadview.langgraph.saver.format import WHOLE_VALUE, Payload, key_of
from threadview.langgraph.saver.page import ListPage, Page, plain_bytes
from threadview.langgraph.saver.snapshot import Snapshot

PAGE_BYTES = 4096
"""Anything smaller is repeated in every checkpoint. Smaller pages would mean more rows to read."""
PAGE_ITEMS = 64
"""The most messages on a page, and so the most that an edit writes again."""
FAN_OUT = 16

# How many versions of a stretch that keeps being edited are looked at.
_VERSIONS = 4
# Memory beside the text, as measured: for a dict or list, for a page, and for a message at each height.
_CONTAINER_BYTES = 400
_PAGE_OVERHEAD = 3000
_INDEX_BYTES = 130


def fills_a_page(items: list[Any], serde: SerializerProtocol) -> bool:
    sizes = accumulate(len(plain_bytes(item, serde)[1]) for item in items)
    return len(items) >= PAGE_ITEMS or any(size >= PAGE_BYTES for size in sizes)


class PageCache:
    def __init__(self, serde: SerializerProtocol) -> None:
        self.serde = serde
        self.pages: dict[bytes, Page] = {}
        self.weight = 0
        """Roughly the bytes of memory held."""
        self._heaviest_use = 0
        # Pages of lists, by the label of their first message, then by their length and their last label.
        self._starts: dict[str | int, dict[tuple[int, str | int], deque[ListPage]]] = {}
        self._parents: dict[tuple[ListPage, ...], ListPage] = {}
        self._values: dict[bytes, Page] = {}  # Pages of whole values, by digest.
        self._values_to_index: list[Page] = []
        self._shared_parts: dict[Any, Any] = {}
        self._lock = threading.Lock()

    @property
    def is_mostly_history(self) -> bool:
        """Whether old versions of pages outweigh the most that one checkpoint has used."""
        return self.weight > 2 * self._heaviest_use

    def note_use(self, pages: Iterable[Page]) -> None:
        self._heaviest_use = max(self._heaviest_use, sum(page.weight for page in set(pages)))

    def add_stored(self, keys: list[bytes], stored: dict[bytes, bytes]) -> None:
        """Learn the pages `keys`. `stored` has the bytes of every unknown page at or beneath them."""

        def page(key: bytes) -> Any:
            if key in self.pages:
                return self.pages[key]
            payload = Payload.decode(stored[key])
            if payload.height == WHOLE_VALUE:
                return self._add_value(stored[key], is_new=False)
            return self._add_list(stored[key], tuple(map(page, payload.children)), is_new=False)

        with self._lock:
            for key in keys:
                page(key)

    def read_list(self, keys: list[bytes]) -> list[Any]:
        """New messages, which share nothing that can be changed with the cache or with any other read."""
        items: list[Any] = []
        for page in _copyable(cast(ListPage, self.pages[key]) for key in keys):
            items += self._items(page)
        return items

    def page_for(self, value: Any) -> Page:
        """The page that holds the whole of `value`: a known one if there is one."""
        digest = self._digest(value)
        with self._lock:
            # A value that has been read back may be serialised differently, as a set is. Both forms count.
            while digest not in self._values and self._values_to_index:
                known = self._values_to_index.pop()
                self._values.setdefault(self._digest(known.load(self.serde)), known)
            if digest not in self._values:
                data = Payload(WHOLE_VALUE, *self.serde.dumps_typed(value)).encode()
                page = self._add_value(data, is_new=True)
                # The value may have been changed by a running node since its digest was taken.
                if self._digest(value) != digest:
                    return page
                self._values[digest] = page
            return self._values[digest]

    def cut(self, items: list[Any]) -> tuple[list[ListPage], list[Any]]:
        """`items` as pages, known ones wherever they match, and the few at the end that fill no page."""
        pages: list[ListPage] = []
        unmatched = position = 0
        with self._lock:
            while position < len(items):
                if known := self._match(items, position):
                    pages += map(self._new_leaf, _batches(items[unmatched:position], PAGE_ITEMS))
                    pages.append(known)
                    unmatched = position = position + known.count
                else:
                    position += 1
            batches = _batches(items[unmatched:], PAGE_ITEMS)
            tail = batches.pop() if batches and not fills_a_page(batches[-1], self.serde) else []
            pages += map(self._new_leaf, batches)
            return self._gather(pages), tail

    def _items(self, page: ListPage) -> list[Any]:
        items: list[Any] = page.snapshot.copy() if page.snapshot else page.load(self.serde)
        return items

    def _match(self, items: list[Any], start: int) -> ListPage | None:
        """The longest known page that holds what `items` holds from `start` on."""
        shapes = self._starts.get(_label(items[start]))
        if not shapes:
            return None
        candidates = [
            page
            for (count, last), versions in shapes.items()
            if start + count <= len(items) and _label(items[start + count - 1]) == last
            for page in versions
        ]
        candidates.sort(key=lambda page: page.count, reverse=True)
        for page in candidates:
            if page.snapshot and page.snapshot.equals(items[start : start + page.count]):
                return page
        # A live message can differ from its stored self and yet be stored alike: a tuple comes back a list.
        for page in candidates:
            if not page.height:
                page.digest = page.digest or self._digest(self._items(page))
                if page.digest == self._digest(items[start : start + page.count]):
                    return page
        return None

    def _digest(self, value: Any) -> bytes:
        kind, body = plain_bytes(value, self.serde)
        return kind.encode() + hashlib.sha256(body).digest()

    def _gather(self, pages: list[ListPage], height: int = 1) -> list[ListPage]:
        """Put pages under pages of keys, level by level, so that a checkpoint names few of them."""
        gathered: list[ListPage] = []
        growing: list[ListPage] = []  # The last few, which wait for more to join them.
        for is_lower, run in groupby(enumerate(pages, 1), lambda numbered: numbered[1].height < height):
            for numbered in _batches(list(run), FAN_OUT):
                batch = [page for _, page in numbered]
                if is_lower and numbered[-1][0] == len(pages) and len(batch) < FAN_OUT:
                    growing = batch
                elif is_lower and len(batch) > 1:
                    gathered.append(self._parent(tuple(batch), height))
                else:
                    gathered += batch
        return self._gather(gathered, height + 1) + growing if gathered else growing

    def _parent(self, children: tuple[ListPage, ...], height: int) -> ListPage:
        if known := self._parents.get(children):
            return known
        data = Payload(height, "", b"".join(child.key for child in children)).encode()
        return self._add_list(data, children, is_new=True)

    def _new_leaf(self, items: list[Any]) -> ListPage:
        return self._add_list(Payload(0, *self.serde.dumps_typed(items)).encode(), (), is_new=True)

    def _add_value(self, data: bytes, *, is_new: bool) -> Page:
        page = Page(key_of(data), data, (), _PAGE_OVERHEAD + len(data), is_new)
        self._values_to_index.append(page)
        self.pages[page.key] = page
        self.weight += page.weight
        return page

    def _add_list(self, data: bytes, children: tuple[ListPage, ...], *, is_new: bool) -> ListPage:
        payload = Payload.decode(data)
        weight = _PAGE_OVERHEAD + len(data)
        if children:
            count = sum(child.count for child in children)
            first, last = children[0].first, children[-1].last
            parts = [child.snapshot for child in children if child.snapshot]
            snapshot = Snapshot.join(parts) if len(parts) == len(children) else None
            weight += _INDEX_BYTES * count
        else:
            # From the stored bytes, even for a page just written, so that warm and cold reads cannot differ.
            items = self.serde.loads_typed((payload.kind, payload.body))
            count = len(items)
            first, last = _label(items[0]), _label(items[-1])
            snapshot = Snapshot.take(items, self._shared_parts)
            weight += len(data) + _CONTAINER_BYTES * snapshot.containers if snapshot else 0
        total = weight + sum(child.weight for child in children)
        page = ListPage(
            key_of(data), data, children, total, is_new, payload.height, count, first, last, snapshot
        )
        self._starts.setdefault(first, {}).setdefault((count, last), deque(maxlen=_VERSIONS)).appendleft(page)
        if children:
            self._parents[children] = page
        self.pages[page.key] = page
        self.weight += weight
        return page


def _copyable(pages: Iterable[ListPage]) -> Iterator[ListPage]:
    """The largest pages that can each be copied in one go."""
    for page in pages:
        if page.children and page.snapshot is None:
            yield from _copyable(page.children)
        else:
            yield page


def _label(item: Any) -> str | int:
    """Something by which to look up the pages that may start or end with an item."""
    fields = vars(item) if isinstance(item, BaseMessage) else item
    label = (fields.get("id") or fields.get("content")) if type(fields) is dict else None
    return label if label and type(label) is str else hash(repr(fields))


def _batches(items: list[Any], size: int) -> list[list[Any]]:
    return [items[start : start + size] for start in range(0, len(items), size)]
