"""Handing out the same message objects again, once nothing else can see them.

Making 10,000 new messages for each read, and collecting them afterwards, is the largest cost of a warm turn.
Sharing them would let a change to one state show in another. So a set goes out again only when its reference
counts show that the application has let go of every part, and a comparison shows that it has not changed.
"""

import gc
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

from threadview.langgraph.saver.snapshot import Columns, Snapshot

_LOANS = 3
_PART_BYTES = 140  # Measured.
# A set that is still out after this many collections is taken to be kept for good.
_PATIENCE = 3


@dataclass(eq=False)
class _Loan:
    items: list[Any]
    parts: list[Any]
    holders: list[int] = field(default_factory=list)
    missed: int = 0

    @classmethod
    def of(cls, snapshot: Snapshot) -> "_Loan":
        made: list[Any] = []
        items = snapshot.copy(made)
        # Numbers and dates are shared with the snapshot, and their counts mean nothing.
        parts = [part for part in made if type(part) is dict or type(part) is list]
        parts += [item for item, names in zip(items, snapshot.names, strict=True) if names is not None]
        return cls(items, parts)

    def count_holders(self) -> list[int]:
        return list(map(sys.getrefcount, self.parts))

    def is_returned(self) -> bool:
        # The last part is a whole item, which is held whenever the list is: that spares the full count.
        last = next(map(sys.getrefcount, reversed(self.parts)))
        return last == self.holders[-1] and self.count_holders() == self.holders


class Lender:
    def __init__(self, snapshot: Snapshot) -> None:
        self._snapshot = snapshot
        self._loans: list[_Loan] = []

    @property
    def weight(self) -> int:
        return _PART_BYTES * sum(len(loan.parts) for loan in self._loans)

    def lend(self) -> list[Any] | None:
        """Items that nobody else holds any part of, or `None` while every set is out."""
        for loan in self._loans.copy():
            # In this order: what nobody holds cannot change after it has been compared.
            if loan.is_returned():
                if Columns.of(loan.items).holds(self._snapshot.columns, 0):
                    loan.missed = 0
                    return loan.items.copy()
                self._loans.remove(loan)
        if len(self._loans) < _LOANS:
            loan = _Loan.of(self._snapshot)
            loan.holders = loan.count_holders()
            self._loans.append(loan)
            return loan.items.copy()
        for loan in self._loans:
            loan.missed += 1
        self._loans = [loan for loan in self._loans if loan.missed < _PATIENCE]
        return None


def release_finished_runs() -> None:
    """LangGraph leaves each run, with its state, in a reference cycle. It is young, so this is quick."""
    if gc.isenabled():
        gc.collect(1)


@contextmanager
def collector_paused() -> Iterator[None]:
    """Keep the cycle collector from taking a burst of new messages for a growing heap.

    It would answer with a full collection every few turns, which costs as much as two turns.
    """
    was_on = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_on:
            gc.enable()
