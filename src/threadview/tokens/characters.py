"""Look-up tables that say where text splits into pieces and what each character of a piece is like.

A piece is a word, a number, or a run of punctuation or white space: a stretch that tokenizers do not merge
with its neighbours. Changing anything here means running `benchmarks/fit_text.py` again.
"""

import numpy as np
from numpy.typing import NDArray

CODE_POINTS = 0x20001
"""All that lie above the second plane share the last row of each table."""
PAD = "\uffff"

EDGE, LOWER, UPPER, DIGIT, SPACE, NEWLINE, MARK, APOSTROPHE = range(8)
JOINS = 64
STATES = 73

# Characters of one script merge at a similar rate. Later rows override earlier ones.
_RANGES = {
    "other": (LOWER, [(0, CODE_POINTS - 1)]),
    "latin": (LOWER, [(0xC0, 0x36F), (0x1E00, 0x1EFF)]),
    "cyrillic": (LOWER, [(0x400, 0x52F)]),
    "alphabet": (LOWER, [(0x370, 0x3FF), (0x530, 0x58F), (0x10A0, 0x10FF)]),
    "abjad": (LOWER, [(0x590, 0x6FF)]),
    "indic": (LOWER, [(0x900, 0xDFF)]),
    "unspaced": (LOWER, [(0xE00, 0x109F), (0x1780, 0x17FF)]),
    "kana": (LOWER, [(0x3040, 0x30FF)]),
    "han": (LOWER, [(0x3400, 0x9FFF)]),
    "hangul": (LOWER, [(0xAC00, 0xD7AF)]),
    "symbol": (
        MARK,
        [(0x80, 0xBF), (0x2000, 0x2BFF), (0x3000, 0x303F), (0xFE00, 0xFF20), (0x1F000, 0x1FFFF)],
    ),
    "punctuation": (MARK, [(0, 0x7F)]),
    "lower": (LOWER, [(0x61, 0x7A)]),
    "upper": (UPPER, [(0x41, 0x5A)]),
    "digit": (DIGIT, [(0x30, 0x39)]),
    "space": (SPACE, [(0x09, 0x09), (0x20, 0x20)]),
    "newline": (NEWLINE, [(0x0A, 0x0A), (0x0D, 0x0D)]),
}
SCRIPTS = tuple(_RANGES)


def classes_and_scripts() -> tuple[NDArray[np.uint8], NDArray[np.int16]]:
    classes, scripts = np.zeros(CODE_POINTS, np.uint8), np.zeros(CODE_POINTS, np.int16)
    for script, (kind, ranges) in enumerate(_RANGES.values()):
        for first, last in ranges:
            classes[first : last + 1], scripts[first : last + 1] = kind, script
    classes[ord("'")], classes[ord(PAD)] = APOSTROPHE, EDGE
    return classes, scripts


def windows(nibbles: NDArray[np.uint8]) -> NDArray[np.uint32]:
    """Each four neighbouring values below 16, packed as an index into `joins` or `states`."""
    fours: NDArray[np.uint32] = np.ndarray(len(nibbles) - 3, "<u4", nibbles, 0, (1,))
    return fours * _PACK >> _HALF


# Arrays, because numpy converts a Python integer anew in every operation.
_PACK, _HALF = np.array(1 + (1 << 20), np.uint32), np.array(16, np.uint32)


def _axes() -> tuple[NDArray[np.uint8], ...]:
    """The four values of a window in reading order, laid along the axes where `windows` puts them."""
    second, fourth, first, third = np.indices((16,) * 4, np.uint8, sparse=True)
    return first, second, third, fourth


def joins() -> NDArray[np.uint8]:
    """For four classes: 0 if the third continues a piece, else the kind of join at which it starts one."""
    before, last, this, following = _axes()

    def among(axis: NDArray[np.uint8], *classes: int) -> NDArray[np.bool_]:
        return np.isin(axis, classes)

    letters, marks, blanks = (LOWER, UPPER), (MARK, APOSTROPHE), (SPACE, NEWLINE)
    continues = (
        ((this == LOWER) & among(last, *letters))
        | ((this == UPPER) & (last == UPPER) & (following != LOWER))
        | (among(this, *letters) & among(last, *marks) & ~among(before, SPACE, *marks))
        | ((this == APOSTROPHE) & among(last, *letters) & (following == LOWER))
        | ((this == DIGIT) & (last == DIGIT))
        | (among(this, NEWLINE, *marks) & among(last, *marks))
        | ((this == NEWLINE) & (last == NEWLINE))
        # The last space of a run belongs to what follows it.
        | ((this != SPACE) & (last == SPACE))
        | ((this == SPACE) & among(last, *blanks) & among(following, EDGE, *blanks))
    )
    return np.where(continues, 0, np.maximum(last % 8 * 8 + this % 8, 1)).astype(np.uint8).ravel()


def states() -> NDArray[np.uint8]:
    """How firmly the last of four characters is tied to the one before it: by how many known tokens.

    Bits 0 to 2 of a value say that the 2, 3 and 4 characters from there are a token; bit 3 starts a piece.
    """
    third, second, last, this = _axes()
    near = last < 8
    far = near & (second < 8)
    triples = (last >> 1 & 1) + (second >> 1 & 1) * near
    quads = (last >> 2 & 1) + (second >> 2 & 1) * near + (third >> 2 & 1) * far
    rivals = (second & 1) * near + (this & 1)
    tie = ((quads * 3 + triples) * 2 + (last & 1)) * 3 + rivals
    return np.where(this < 8, tie, STATES - 1).astype(np.uint8).ravel()
