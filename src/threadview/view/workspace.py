"""What is derived from each thread, kept between calls in a bounded cache."""

import math
import threading
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from threadview.formats import MESSAGES, Decoder, Format
from threadview.formats.objects import field, first_text
from threadview.recall import Index
from threadview.record import Ledger
from threadview.thread import caches
from threadview.tokens.meter import Meter
from threadview.view.block import Block
from threadview.view.thread_cache import ThreadCache

CACHE_MB = 256
_EMPTY_BYTES = 8_000
_BYTES_PER_BLOCK = 700


class Workspace:
    def __init__(self, format: Format = MESSAGES) -> None:
        self.decoder = Decoder(format)
        self.thread = self.decoder.thread
        self.index = Index()
        self.ledger = Ledger()
        self.blocks: dict[Any, Block] = {}
        """Counted blocks, by what they were made from."""
        self._meter: Meter | None = None

    def update(self, messages: Sequence[Any], name: str | None = None) -> None:
        thread = self.thread
        if name != thread.name:
            thread.name, self.blocks = name, {}  # They may hold the pins and the summary of another thread.
        length = len(thread.entries)
        same = self.decoder.update(messages)
        if same < length:
            self.index.truncate(same)
            self.ledger.truncate(same)
            self.blocks = {
                key: block
                for key, block in self.blocks.items()
                if block.part not in ("recall", "record")
                and all((piece.position or 0) < same for piece in block.pieces)
            }

    def count_with(self, meter: Meter) -> None:
        if meter is not self._meter:
            self._meter = meter
            self.blocks.clear()

    @property
    def size(self) -> int:
        return (
            _EMPTY_BYTES
            + self.thread.size
            + self.index.size
            + self.ledger.size
            + _BYTES_PER_BLOCK * len(self.blocks)
        )


class Workspaces:
    """A thread is found by a few of its messages, then checked against all of them."""

    def __init__(self, megabytes: float = CACHE_MB) -> None:
        self._lock = threading.Lock()
        self._cache = ThreadCache[Workspace](math.ceil(megabytes * 2**20))
        caches.register(self)

    @contextmanager
    def borrow(
        self,
        messages: Sequence[Any],
        name: str | None = None,
        format: Format = MESSAGES,
        owner: str | None = None,
    ) -> Iterator[Workspace]:
        """The workspace leaves the cache while in use, so that two calls never share one."""
        # A key samples messages up to a power of two: far enough in to tell threads apart, and short of the
        # end, which changes. The last two keys are those that the thread had when it was shorter.
        level = (len(messages) * 3 // 4).bit_length()
        keys = [_key(owner, format, messages, (1 << max(level - back, 0)) // 2) for back in range(3)]
        with self._lock:
            cached, last_used = self._cache.take(keys)
        workspace = cached or Workspace(format)
        workspace.thread.owner = owner
        workspace.update(messages, name)
        yield workspace
        with self._lock:
            self._cache.put(keys[0], workspace, workspace.size, last_used)

    def forget(self, threads: Collection[str]) -> None:
        """A workspace with no name might be any of `threads`, so it goes too."""
        with self._lock:
            self._cache.drop(lambda workspace: workspace.thread.name in (None, *threads))

    def clear(self) -> None:
        with self._lock:
            self._cache.drop(lambda workspace: True)


def _key(owner: str | None, format: Format, messages: Sequence[Any], depth: int) -> int:
    samples = [messages[position] for position in (0, depth // 2, depth * 3 // 4, depth) if messages]
    return hash((owner, format.name, depth, *map(_sample, samples)))


def _sample(message: Any) -> tuple[object, ...]:
    text = first_text(message)
    return str(field(message, "id")), len(text), text[:256], text[-256:]
