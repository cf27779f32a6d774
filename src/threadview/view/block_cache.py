"""One thread's counted blocks, kept between views so that each is shaped and counted once."""

from bisect import bisect_left
from collections.abc import Callable, Hashable
from typing import NamedTuple, ParamSpec

from threadview.thread.thread import Thread
from threadview.view.block import Block
from threadview.view.tally import Tally

P = ParamSpec("P")

_BYTES_PER_BLOCK = 800


class _Row(NamedTuple):
    """The blocks of consecutive steps up to the thread's last, and where the thread stood then."""

    terms: object
    blocks: list[Block]
    length: int
    question: int
    last: int


class BlockCache:
    def __init__(self) -> None:
        self._blocks: dict[Hashable, Block] = {}
        self._used: dict[Hashable, Block] = {}
        self._row: _Row | None = None
        self._tally = Tally()

    @property
    def size(self) -> int:
        """Roughly the bytes held."""
        return _BYTES_PER_BLOCK * len(self._blocks)

    def get(self, key: Hashable, make: Callable[P, Block], *args: P.args, **kwargs: P.kwargs) -> Block:
        """`key` holds all that the block is made from, but for the thread and the meter."""
        if (block := self._blocks.get(key)) is None:
            block = self._blocks[key] = make(*args, **kwargs)
        self._used[key] = block
        return block

    def row(
        self, thread: Thread, steps: list[int], terms: object, make: Callable[[int], Block]
    ) -> list[Block]:
        """A block for each of `steps`, which run to the thread's end.

        `terms` holds all that `make` depends on but for the thread. While it stays equal, and the steps start
        at the same place, only the steps that new messages can have changed are looked at.
        """
        terms, old = (steps[:1], terms), self._row
        blocks = []
        if old is not None and old.terms == terms:
            blocks = old.blocks[: bisect_left(steps, _first_changed(thread, old))]
        blocks += map(make, steps[len(blocks) :])
        self._row = _Row(terms, blocks, len(thread.entries), thread.question, thread.last)
        return blocks.copy()

    def tally(self, blocks: list[Block]) -> Tally:
        self._tally = self._tally.followed_by(blocks)
        return self._tally

    def prune(self, sent: list[Block]) -> None:
        """End a view whose blocks are `sent`, and keep the cache in proportion to it."""
        if len(self._blocks) > 2 * max(len(self._used), len(sent)) + 32:
            in_view = set(map(id, sent))
            self._blocks = {key: block for key, block in self._blocks.items() if id(block) in in_view}
            self._blocks.update(self._used)
        self._used = {}

    def truncate(self, length: int) -> None:
        """Forget whatever may draw on the messages from position `length` on."""
        self._blocks = {
            key: block
            for key, block in self._blocks.items()
            if block.part not in ("recall", "record")
            and all((piece.position or 0) < length for piece in block.pieces)
        }
        self._used, self._row, self._tally = {}, None, Tally()


def _first_changed(thread: Thread, old: _Row) -> int:
    """The last step may have grown, a new question ends the old one's turn, and a result can come late."""
    changed = old.last if thread.question == old.question else old.question
    for position in range(old.length, len(thread.entries)):
        changed = min(changed, thread.caller.get(position, changed))
    return changed
