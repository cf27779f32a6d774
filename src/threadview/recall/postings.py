"""Which passages hold which terms."""

import numpy as np
from numpy.typing import NDArray

from threadview.recall.language.terms import PLACE_BITS, Terms

_PLACE = (np.uint64(1) << PLACE_BITS) - np.uint64(1)


class Postings:
    """Sorted runs of `term | passage`. Each covers later passages than the last, and is much shorter.

    So adding a turn sorts little, and a lookup is a few binary searches for all its terms at once.
    """

    def __init__(self) -> None:
        self._runs: list[tuple[int, Terms]] = []

    @property
    def size(self) -> int:
        return sum(keys.nbytes for _, keys in self._runs)

    def add(self, first: int, keys: Terms) -> None:
        """Take the `keys_of` passages numbered from `first`."""
        runs = [keys]
        while self._runs and len(self._runs[-1][1]) < max(4 * sum(map(len, runs)), 2048):
            first, older = self._runs.pop()
            runs.append(older)
        merged = np.concatenate(runs)
        merged.sort(kind="stable")  # Merges sorted runs in linear time.
        self._runs.append((first, merged))

    def debuts(self, keys: Terms) -> NDArray[np.intp]:
        """For each term of `keys` that is not held yet, the first passage to use it."""
        keys = keys[_changes(keys >> PLACE_BITS)]
        for _, run in self._runs:
            keys = keys[run.searchsorted(keys & ~_PLACE) == run.searchsorted(keys | _PLACE, "right")]
        return (keys & _PLACE).astype(np.intp)

    def truncate(self, passages: int) -> None:
        self._runs = [run for run in self._runs if run[0] < passages]
        if self._runs:
            first, last = self._runs[-1]
            self._runs[-1] = first, last[last & _PLACE < passages]

    def count(self, terms: Terms, passages: int) -> NDArray[np.intp]:
        """For each term, how many of the first `passages` hold it."""
        counts = np.zeros(len(terms), np.intp)
        ends = terms | np.uint64(passages)
        for _, run in self._runs:
            counts += run.searchsorted(ends) - run.searchsorted(terms)
        return counts

    def find(
        self, terms: Terms, passages: int, most: int | None = None
    ) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
        """Each occurrence in the first `passages`, as positions in `terms` and passage numbers.

        Terms that more than `most` passages hold are skipped.
        """
        # A binary search for sorted values starts where the last one ended, which spares the memory cache.
        order = terms.argsort(kind="stable")
        terms = terms.take(order)
        bounds = terms.repeat(2)
        bounds[1::2] |= np.uint64(passages)
        which, where = [order[:0]], [terms[:0]]
        ranges = [run.searchsorted(bounds) for _, run in self._runs]
        sizes = [found[1::2] - found[::2] for found in ranges]
        if most is not None:
            wanted = sum(sizes) <= most
            sizes = [counts * wanted for counts in sizes]
        for (_, run), found, counts in zip(self._runs, ranges, sizes, strict=True):
            offsets = (found[1::2] - counts.cumsum()).repeat(counts)
            which.append(order.repeat(counts))
            where.append(run.take(offsets + np.arange(len(offsets))))
        return np.concatenate(which), (np.concatenate(where) & _PLACE).view(np.intp)


def keys_of(terms: Terms, passages: NDArray[np.intp]) -> Terms:
    """One key for each term in each passage, however often it occurs there, sorted."""
    keys = terms | passages.astype(np.uint64)
    keys.sort()
    return keys[_changes(keys)]


def _changes(values: Terms) -> NDArray[np.bool_]:
    changed = np.ones(len(values), bool)
    changed[1:] = values[1:] != values[:-1]
    return changed
