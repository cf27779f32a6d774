"""The pages of one thread that this process knows, and how a message list is cut into them. No I/O."""

import threading
from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import accumulate, chain, groupby
from typing import Any

from langgraph.checkpoint.serde.base import SerializerProtocol
from langgraph.checkpoint.serde.encrypted import EncryptedSerializer

from threadview.langgraph.saver.format import Payload, key_of
from threadview.langgraph.saver.loans import Lender, collector_paused, release_finished_runs
from threadview.langgraph.saver.snapshot import Columns, Snapshot

# Messages that fill less than a page are repeated in every checkpoint; smaller pages mean more rows to read.
PAGE_BYTES = 4096
# An edit rewrites one page.
PAGE_ITEMS = 64
FAN_OUT = 16
# Shorter lists are copied in a millisecond.
_LEND_FROM = 1000
# How many versions of a stretch that keeps being edited are looked at.
_VERSIONS = 4
# Memory beside the text, as measured: for a dict or list, for a page, and for a message at each height.
_CONTAINER_BYTES = 400
_PAGE_OVERHEAD = 3000
_INDEX_BYTES = 130


@dataclass(slots=True, eq=False)
class Page:
    key: bytes
    height: int
    count: int
    first: Any
    last: Any
    weight: int  # Bytes of memory, with those of its children.
    children: "tuple[Page, ...]"
    snapshot: Snapshot | None
    serialised: tuple[str, bytes]  # Kept by a page of messages that has no snapshot.
    unsaved: bytes | None  # What to store. Nothing may refer to the page until this is `None`.
    digest: bytes | None = None


def fills_a_page(items: list[Any], serde: SerializerProtocol) -> bool:
    sizes = accumulate(len(_unencrypted(serde).dumps_typed(item)[1]) for item in items)
    return len(items) >= PAGE_ITEMS or any(size >= PAGE_BYTES for size in sizes)


class Shelf:
    """Valid while the thread's stored token is `token`: deleting or erasing pages removes or changes it."""

    def __init__(self, serde: SerializerProtocol, token: str, token_is_saved: bool) -> None:
        self.serde = serde
        self.token = token
        self.token_is_saved = token_is_saved
        self.pages: dict[bytes, Page] = {}
        self._weight = 0
        self._heaviest_list = 0
        self._starts: dict[Any, dict[tuple[int, Any], deque[Page]]] = {}
        self._parents: dict[tuple[Page, ...], Page] = {}
        self._lenders: dict[Page, Lender] = {}  # For the long list that was read last.
        self._lock = threading.Lock()

    @property
    def weight(self) -> int:
        """Roughly the bytes of memory held."""
        return self._weight + sum(lender.weight for lender in self._lenders.values())

    @property
    def is_mostly_history(self) -> bool:
        """Whether old versions of pages outweigh the longest list."""
        return self._weight > 2 * self._heaviest_list

    def load(self, keys: list[bytes], payloads: dict[bytes, Payload]) -> None:
        def page(key: bytes) -> Page:
            if key in self.pages:
                return self.pages[key]
            payload = payloads[key]
            return self._add(key, payload, tuple(map(page, payload.children)), None)

        with self._lock, collector_paused():
            for key in keys:
                page(key)

    def read(self, keys: list[bytes]) -> list[Any]:
        pages = [self.pages[key] for key in keys]
        self._note_size(pages)
        parts = list(_readable(pages))
        if sum(page.count for page in pages) < _LEND_FROM:
            return list(chain(*map(self._items, parts)))
        with self._lock, collector_paused():
            self._lenders = {
                page: self._lenders.get(page) or Lender(page.snapshot)
                for page in parts
                if page.children and page.snapshot
            }
            lent = {page: lender.lend() for page, lender in self._lenders.items()}
        if None in lent.values():
            release_finished_runs()
        with collector_paused():
            return list(chain(*(lent.pop(page, None) or self._items(page) for page in parts)))

    def cut(self, items: list[Any]) -> tuple[list[Page], list[Any]]:
        """`items` as pages, known ones wherever they match, and the few at the end that fill no page."""
        columns = Columns.of(items)
        pages: list[Page] = []
        loose = position = 0
        with self._lock:
            while position < len(items):
                if known := self._match(items, columns, position):
                    pages += map(self._write, _batches(items[loose:position], PAGE_ITEMS))
                    pages.append(known)
                    loose = position = position + known.count
                else:
                    position += 1
            batches = _batches(items[loose:], PAGE_ITEMS)
            tail = batches.pop() if batches and not fills_a_page(batches[-1], self.serde) else []
            pages += map(self._write, batches)
            self._note_size(pages)
            return self._gather(pages), tail

    def _items(self, page: Page) -> list[Any]:
        if page.snapshot:
            return page.snapshot.copy()
        items: list[Any] = self.serde.loads_typed(page.serialised)
        return items

    def _match(self, items: list[Any], columns: Columns, start: int) -> Page | None:
        """The longest known page that holds what `items` holds from `start` on."""
        shapes = self._starts.get(_label(columns.fields[start]))
        if not shapes:
            return None
        candidates = [
            page
            for (count, last), versions in shapes.items()
            if start + count <= len(items) and _label(columns.fields[start + count - 1]) == last
            for page in versions
        ]
        candidates.sort(key=lambda page: page.count, reverse=True)
        for page in candidates:
            if page.snapshot and columns.holds(page.snapshot.columns, start):
                return page
        # A live message can differ from its stored self and yet be stored alike: a tuple comes back a list.
        for page in candidates:
            if not page.height:
                page.digest = page.digest or self._digest(self._items(page))
                if page.digest == self._digest(items[start : start + page.count]):
                    return page
        return None

    def _digest(self, items: list[Any]) -> bytes:
        return key_of(_unencrypted(self.serde).dumps_typed(items)[1])

    def _gather(self, pages: list[Page], height: int = 1) -> list[Page]:
        """Put pages under pages of keys, level by level, so that a checkpoint names few of them."""
        gathered: list[Page] = []
        growing: list[Page] = []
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

    def _parent(self, children: tuple[Page, ...], height: int) -> Page:
        if known := self._parents.get(children):
            return known
        return self._create(Payload(height, "", b"".join(child.key for child in children)), children)

    def _write(self, items: list[Any]) -> Page:
        return self._create(Payload(0, *self.serde.dumps_typed(items)), ())

    def _create(self, payload: Payload, children: tuple[Page, ...]) -> Page:
        data = payload.encode()
        return self._add(key_of(data), payload, children, data)

    def _add(self, key: bytes, payload: Payload, children: tuple[Page, ...], unsaved: bytes | None) -> Page:
        serialised = ("", b"")
        if children:
            count = sum(child.count for child in children)
            first, last = children[0].first, children[-1].last
            parts = [child.snapshot for child in children if child.snapshot]
            snapshot = Snapshot.join(parts) if len(parts) == len(children) else None
            weight = _PAGE_OVERHEAD + _INDEX_BYTES * count
        else:
            # From the stored bytes, even for a page just written, so that warm and cold reads cannot differ.
            items = self.serde.loads_typed((payload.kind, payload.body))
            count = len(items)
            first, last = map(_label, Columns.of([items[0], items[-1]]).fields)
            snapshot = Snapshot.take(items)
            if not snapshot:
                serialised = (payload.kind, payload.body)
            weight = (
                _PAGE_OVERHEAD
                + len(payload.body)
                + _CONTAINER_BYTES * (snapshot.containers if snapshot else 0)
            )
        total = weight + sum(child.weight for child in children)
        page = Page(key, payload.height, count, first, last, total, children, snapshot, serialised, unsaved)
        self._starts.setdefault(first, {}).setdefault((count, last), deque(maxlen=_VERSIONS)).appendleft(page)
        if children:
            self._parents[children] = page
        self.pages[key] = page
        self._weight += weight
        return page

    def _note_size(self, pages: list[Page]) -> None:
        self._heaviest_list = max(self._heaviest_list, sum(page.weight for page in pages))


def _readable(pages: Iterable[Page]) -> Iterator[Page]:
    for page in pages:
        if page.children and page.snapshot is None:
            yield from _readable(page.children)
        else:
            yield page


def _label(fields: Any) -> str | int:
    """Something by which to look up the pages that may start or end with an item."""
    label = (fields.get("id") or fields.get("content")) if type(fields) is dict else None
    return label if label and type(label) is str else hash(repr(fields))


def _batches(items: list[Any], size: int) -> list[list[Any]]:
    return [items[start : start + size] for start in range(0, len(items), size)]


def _unencrypted(serde: SerializerProtocol) -> SerializerProtocol:
    """For measuring and comparing only: a cipher gives different bytes each time."""
    return serde.serde if isinstance(serde, EncryptedSerializer) else serde
