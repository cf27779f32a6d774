"""What is derived from each thread, kept between calls in a bounded cache."""

import math
import threading
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from itertools import chain
from typing import Any

from threadview.formats import MESSAGES, Decoder, Encoder, Format
from threadview.formats.objects import field, first_text
from threadview.recall import Index
from threadview.record import Ledger
from threadview.thread import caches
from threadview.tokens.meter import Meter
from threadview.view.block_cache import BlockCache
from threadview.view.thread_cache import ThreadCache

CACHE_MB = 256
_EMPTY_BYTES = 8_000


class Workspace:
    def __init__(self, format: Format = MESSAGES) -> None:
        self.decoder = Decoder(format)
        self.thread = self.decoder.thread
        self.index = Index()
        self.ledger = Ledger()
        self.blocks = BlockCache()
        self.encoder = Encoder(self.decoder)
        self._meter: Meter | None = None

    def update(self, messages: Sequence[Any], name: str | None = None) -> None:
        thread = self.thread
        if name != thread.name:
            # The blocks may hold the pins and the summary of another thread.
            thread.name, self.blocks = name, BlockCache()
        length = len(thread.entries)
        same = self.decoder.update(messages)
        if same < length:
            self.index.truncate(same)
            self.ledger.truncate(same)
            self.blocks.truncate(same)

    def count_with(self, meter: Meter) -> None:
        if meter is not self._meter:
            self._meter, self.blocks = meter, BlockCache()

    @property
    def size(self) -> int:
        return _EMPTY_BYTES + self.thread.size + self.index.size + self.ledger.size + self.blocks.size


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
        """The workspace of `messages`, which has read them."""
        with self.lend(messages, format, owner) as workspace:
            workspace.update(messages, name)
            yield workspace

    @contextmanager
    def lend(self, messages: Sequence[Any], format: Format, owner: str | None) -> Iterator[Workspace]:
        """`borrow`, for a caller that will `update` it. It leaves the cache, so two calls never share one."""
        # A key samples messages up to a power of two: far enough in to tell threads apart, and short of the
        # end, which changes. The last two keys are those that the thread had when it was shorter.
        level = (len(messages) * 3 // 4).bit_length()
        depths = [(1 << max(level - back, 0)) // 2 for back in range(3)]
        key = _key(owner, format, messages, depths[0])
        earlier = (_key(owner, format, messages, depth) for depth in depths[1:])
        with self._lock:
            cached, last_used = self._cache.take(chain([key], earlier))
        workspace = cached or Workspace(format)
        workspace.thread.owner = owner
        yield workspace
        with self._lock:
            self._cache.put(key, workspace, workspace.size, last_used)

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
