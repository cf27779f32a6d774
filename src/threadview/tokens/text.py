"""Count the tokens of a text without running a tokenizer.

Common pieces are looked up in a hash table that holds their exact counts. The characters of any other piece
are priced one by one, by their script and by how many known tokens span them. Only that part needs much of a
margin, so the bound is tight on ordinary text and still holds on hashes and rare scripts.
"""

import functools
from importlib import resources
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from threadview.tokens import characters
from threadview.tokens.units import Count

SLOT_BITS = 19
CHUNK = 8192
"""Characters in one pass, so that the working arrays stay in the processor's cache."""
CELLS = len(characters.SCRIPTS) * characters.STATES

_SLOT_SHIFT, _KEY_SHIFT = np.array(64 - SLOT_BITS), np.array(64 - SLOT_BITS - 16)
_BASE, _MIX = 0x2545F4914F6CDD1D, 0x1E3779B97F4A7C15
_BITS = np.array([[1], [2], [4]], np.uint8)


class Features(NamedTuple):
    known: int
    """The tokens of the pieces that are in the table."""
    joins: NDArray[np.uint8]
    cells: NDArray[Any] | None = None
    """For each character of the other pieces, its script and state as one index; plus `CELLS` if it
    is part of something much repeated, where errors add up instead of cancelling."""
    alone: NDArray[np.uint8] | None = None
    """The tokens that each of those characters takes by itself."""


class Splitter:
    """Splits and hashes text, alike for all vocabularies."""

    def __init__(self) -> None:
        self.classes, scripts = characters.classes_and_scripts()
        self.rows = scripts * characters.STATES
        self.joins, self.states = characters.joins(), characters.states()
        self.codes = np.arange(1, characters.CODE_POINTS + 1)
        # Every tokenizer prices a number by its length alone.
        self.codes[ord("0") : ord("9") + 1] = ord("0") + 1
        self.powers = np.full(CHUNK + 8, _BASE).cumprod()
        self.inverses = np.full(CHUNK + 8, pow(_BASE, -1, 1 << 64), np.uint64).view(np.int64).cumprod() * _MIX

    def split(self, text: str) -> tuple[NDArray[Any], NDArray[np.uint8], NDArray[np.intp]]:
        """The code points of `text`, the join before each, and the positions at which pieces start."""
        padded = f"{characters.PAD * 2}{text}{characters.PAD}".encode("utf-32-le", "surrogatepass")
        points = np.frombuffer(padded, "<u4").astype(np.intp)
        joins = self.joins.take(characters.windows(self.classes.take(points, mode="clip")))
        return points[2:-1], joins, joins.nonzero()[0]

    def hashes(self, points: NDArray[Any], starts: NDArray[np.intp]) -> NDArray[np.int64]:
        terms = self.codes.take(points, mode="clip") * self.powers[: len(points)]
        hashes: NDArray[np.int64] = np.add.reduceat(terms, starts) * self.inverses.take(starts)
        return hashes

    def gram_hashes(self, points: NDArray[Any]) -> NDArray[np.int64]:
        """Three rows: the hashes of the 2, 3 and 4 characters from each position."""
        size = len(points)
        sums = np.zeros(size + 4, np.int64)
        np.multiply(self.codes.take(points, mode="clip"), self.powers[:size], sums[1 : size + 1])
        sums[size + 1] = 1  # Nothing that runs past the end may pass for a token.
        sums = sums.cumsum()
        ends: NDArray[np.int64] = np.ndarray((3, size), np.int64, sums, 16, (8, 8))
        hashes: NDArray[np.int64] = (ends - sums[:size]) * self.inverses[:size]
        return hashes


def slots_and_keys(hashes: NDArray[np.int64]) -> tuple[NDArray[np.int64], NDArray[np.uint16]]:
    return hashes >> _SLOT_SHIFT, (hashes >> _KEY_SHIFT).astype(np.uint16)


class Vocabulary:
    """One tokenizer's tables. Each row of weights has two columns: for the estimate and for the bound."""

    def __init__(self, tables: Any, name: str) -> None:
        self._splitter = _splitter()
        filled = np.unpackbits(tables["filled"]).view(bool).nonzero()[0]
        self._keys, self._counts = np.zeros(1 << SLOT_BITS, np.uint16), np.zeros(1 << SLOT_BITS, np.uint8)
        self._keys[filled], self._counts[filled] = tables["keys"], tables[f"{name}.counts"]
        self._shifts = tables["shifts"].astype(np.int64)
        self._alone = tables[f"{name}.alone"]
        weights = tables[f"{name}.weights"].astype(float)
        self._known = Count(*weights[0].tolist())
        self._joins, self._cells = np.split(weights[1:], [characters.JOINS])

    def count(self, text: str) -> Count:
        estimate = upper = 0.0
        for start in range(0, len(text), CHUNK):
            known, joins, cells, alone = self.features(text[start : start + CHUNK])
            sums = np.bincount(joins, minlength=characters.JOINS).dot(self._joins)
            if cells is not None and alone is not None:
                sums += alone.astype(float).dot(self._cells.take(cells, axis=0))
                upper += min(len(cells) / 8, 1.5)  # In a short text errors have no chance to cancel.
            likely, most = sums.tolist()
            estimate += likely + known * self._known.estimate
            upper += most + known * self._known.upper
        return Count(estimate, upper)

    def features(self, text: str) -> Features:
        splitter = self._splitter
        points, joins, starts = splitter.split(text)
        counts = self._look_up(splitter.hashes(points, starts))
        known = int(np.add.reduce(counts))
        if np.count_nonzero(counts) == len(counts):
            return Features(known, joins.take(starts))
        first = joins.astype(bool)
        rest = (counts.take(first.cumsum() - 1) == 0).nonzero()[0]
        points = points.take(rest)
        flags = np.zeros(len(points) + 3, np.uint8)
        grams = splitter.gram_hashes(points)
        tokens = (self._look_up(grams) == 1) * _BITS
        flags[3:] = tokens[0] | tokens[1] | tokens[2] | first.take(rest).view(np.uint8) << 3
        cells = splitter.rows.take(points, mode="clip") + splitter.states.take(characters.windows(flags))
        if len(points) >= 24:
            kinds = (grams[2] >> 52) + 2048
            cells += (np.bincount(kinds).take(kinds) > 4 + len(points) // 128) * np.int16(CELLS)
        return Features(known, joins.take(starts), cells, self._alone.take(points, mode="clip"))

    def _look_up(self, hashes: NDArray[np.int64]) -> NDArray[np.uint8]:
        slots, keys = slots_and_keys(hashes)
        slots ^= self._shifts.take(keys)  # Chosen for each key so that no two pieces share a slot.
        counts: NDArray[np.uint8] = self._counts.take(slots) * (self._keys.take(slots) == keys)
        return counts


_splitter = functools.cache(Splitter)


@functools.cache
def vocabulary(name: str) -> Vocabulary:
    with (resources.files(__package__) / "vocabularies.npz").open("rb") as file, np.load(file) as tables:
        return Vocabulary(tables, name)
