"""Words close in meaning, so that "pets" finds "puppy" with no model.

`benchmarks/fit_recall.py` derives the table from sentence-transformers/all-MiniLM-L6-v2 (Apache-2.0).
"""

from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from threadview.recall.language.terms import FAULT_STEMS, MENDING_STEMS, Terms, hashed, stems
from threadview.thread.caches import text_cache

TABLE = Path(__file__).with_name("lexicon.npz")

_FAULTS = hashed(sorted(FAULT_STEMS))
_ENDINGS = (b"", b"a", b"e", b"i", b"o", b"n", b"t", b"en", b"er", b"es", b"em", b"os", b"as")


class Kin(NamedTuple):
    terms: Terms
    """The word's own term, then its relatives'."""
    closeness: NDArray[np.float32]
    """1 for the word itself."""
    rarity: float
    """In English at large: about 0.2 for the commonest words, and 1 for those not in the table."""


@cache
def _table() -> tuple[dict[bytes, int], Terms, NDArray[np.uint16], NDArray[np.uint8]]:
    with np.load(TABLE) as table:
        # Stored as words, because another release of the stemmer may stem some differently.
        stemmed = stems(table["words"].tobytes().split())
        rows = dict(zip(stemmed, range(len(stemmed)), strict=True))
        return rows, hashed(stemmed), table["relatives"], table["percent"]


@text_cache(4096)
def kin(stem: bytes) -> Kin:
    rows, terms, relatives, percent = _table()
    if (row := rows.get(stem)) is not None:
        related = percent[row] > 0
        rarity = float(np.log(row / 100 + 2.5) / np.log(len(rows) / 100 + 2.5))
        found, closeness = terms[relatives[row][related]], percent[row][related] / np.float32(100)
        if stem in MENDING_STEMS:
            found, closeness = np.insert(found, 1, _FAULTS), np.insert(closeness, 1, [0.7] * len(_FAULTS))
        return Kin(found, closeness, rarity)
    forms = [stem]
    if stem.isalpha() and len(stem) > 3:
        # Perhaps another language in Latin letters, where inflection mostly changes the last letter or two.
        roots = {stem, *(stem.removesuffix(ending) for ending in _ENDINGS)}
        forms += sorted(
            set(stems([root + end for root in roots if len(root) > 3 for end in _ENDINGS])) - {stem}
        )
    return Kin(hashed(forms), np.array([1] + [0.7] * (len(forms) - 1), np.float32), 1)
