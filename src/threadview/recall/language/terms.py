"""Text to search terms: hashed word stems, and character pairs for scripts written without spaces.

A term is a hash, so there is no vocabulary to keep, and nothing in a text can be query syntax.
"""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from functools import lru_cache
from operator import add
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from Stemmer import Stemmer
from xxhash import xxh3_64_intdigest

from threadview.recall.language.words import CUES, IRREGULAR, MENDING, ONLY_ENGLISH, STOP
from threadview.thread.caches import text_cache

Terms = NDArray[np.uint64]
Numbers = NDArray[np.intp]

PLACE_BITS = np.uint64(26)
"""The low bits of a term are zero, which leaves room for the number of a passage."""

_BOUNDARY = b"\xff"  # Never part of UTF-8.
_LOWER = bytes(ord(c.lower()) if c.isalnum() else 32 for c in map(chr, range(128))) + bytes(range(128, 256))
_FOREIGN = re.compile(r"[^\x00-\x7f][^\x00-\x7f]{0,999}")
_ESCAPE = re.compile(r"\\(?:u([0-9a-fA-F]{4})|[nrt\\])")
_WINDOWS_PATH = re.compile(r"\b[A-Z]:\\(?!\\)")
_HAN = "\u3400-\u9fff\U00020000-\U0003ffff"
_UNSPACED = re.compile(f"[{_HAN}\u3040-\u30ff\uac00-\ud7af\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff]+")
_WORD_ALONE = re.compile(f"[{_HAN}]|^[\uac00-\ud7af]")
_ROOT = 4
"""Letters that the forms of a word nearly always share, whatever the language."""
_ROOTED = 24
"""Terms. Only a text as brief as this has its roots indexed, which spares the time for documents and logs."""
_STEMMERS = {
    "CYRILLIC": "russian",
    "GREEK": "greek",
    "ARABIC": "arabic",
    "DEVANAGARI": "hindi",
    "TAMIL": "tamil",
}


@lru_cache(maxsize=1 << 15)
def _fold_character(character: str) -> str:
    if unicodedata.category(character)[0] not in "LMN" or "\ufe00" <= character <= "\ufe0f":
        return " "
    parts = unicodedata.normalize("NFKD", character.casefold())
    if parts[0].isascii() or "\u0300" <= character <= "\u036f":
        return parts.encode("ascii", "ignore").decode()
    return unicodedata.normalize("NFC", parts)


def _pairs(match: re.Match[str]) -> str:
    run = match[0]
    return " ".join(["", *map(add, run, run[1:]), *_WORD_ALONE.findall(run), ""])


def _fold_run(run: str) -> str:
    folded = "".join(map(_fold_character, run))
    if _UNSPACED.search(folded):
        return _UNSPACED.sub(_pairs, folded)
    script = unicodedata.name(folded.strip()[:1] or " ", "").partition(" ")[0]
    if script in _STEMMERS:
        return " ".join(Stemmer(_STEMMERS[script], 0).stemWords(folded.split(" ")))
    return folded


_fold_word = text_cache(1 << 15)(_fold_run)


def _fold(match: re.Match[str]) -> str:
    return _fold_word(run) if len(run := match[0]) < 24 else _fold_run(run)


def _unescaped(match: re.Match[str]) -> str:
    return chr(int(match[1], 16)) if match[1] else " "


def _encode(text: str) -> bytes:
    if "\\" in text and not _WINDOWS_PATH.search(text):
        # Tools answer in JSON, where "München" is "M\u00fcnchen" and a line's first word follows an "n".
        text = _ESCAPE.sub(_unescaped, text)
    return (text if text.isascii() else _FOREIGN.sub(_fold, unicodedata.normalize("NFC", text))).encode()


def words(text: str) -> list[bytes]:
    """Every word of `text`, in lower case and without accents."""
    return _encode(text).translate(_LOWER).split()


def _cue_bits() -> dict[bytes, int]:
    bits: dict[bytes, int] = {}
    for name, listed in CUES.items():
        for word in words(listed):
            bits[word] = bits.get(word, 0) | _BITS[name]
    return bits


STOP_WORDS = frozenset(word for listed in " ".join(STOP.values()).split() for word in words(listed)[:1])
ENGLISH = frozenset(words(ONLY_ENGLISH))
_NOT_TERMS = STOP_WORDS | {_BOUNDARY}
_BITS = {name: 1 << bit for bit, name in enumerate([*CUES, "figure"])}
_CUE_BITS = _cue_bits()
_BASE_FORMS = dict(pair.encode().split(b":") for pair in IRREGULAR.split())


def stems(found: Sequence[bytes]) -> list[bytes]:
    # A stemmer may not be shared between threads, and costs next to nothing to make.
    stemmed: list[bytes] = Stemmer("english", 0).stemWords(map(_BASE_FORMS.get, found, found))
    return stemmed


FAULT_STEMS = frozenset(stems(words(CUES["fault"])))
MENDING_STEMS = frozenset(stems(words(MENDING)))


def root(stem: bytes) -> bytes:
    """What "Toruń" and "Toruniu" share, with no stemmer for their language. Empty if there is none."""
    letters = stem.decode()[:_ROOT]
    return f"{letters}-".encode() if len(letters) == _ROOT and letters.isalpha() else b""


def hashed(stemmed: Iterable[bytes]) -> Terms:
    return np.fromiter(map(xxh3_64_intdigest, stemmed), np.uint64) << PLACE_BITS


def phrases(terms: Terms) -> Terms:
    """A term for each two neighbours, which is what tells `PAY-17` from a text with `PAY-18` and a 17."""
    return terms[:-1] * np.uint64(0x9E3779B97F4A7C15) + terms[1:]


class Analysis(NamedTuple):
    terms: Terms
    """Of all the texts in order, stop words aside."""
    source: Numbers
    """For each term, the position of its text."""
    cues: NDArray[np.uint8]
    """For each text, the cues that it has, for `cued` to read."""
    roots: Terms
    """Of the terms in brief texts that are not English."""
    root_source: Numbers


def cued(cues: NDArray[np.uint8], name: str) -> NDArray[np.bool_]:
    """Which texts have a word of `CUES[name]`, or for "figure" a number."""
    return cues & _BITS[name] > 0


def analyse(texts: Sequence[str]) -> Analysis:
    """All the texts in one pass, in which Python code runs only once for each distinct word."""
    found = (b" " + _BOUNDARY + b" ").join([b"", *map(_encode, texts)]).translate(_LOWER).split()
    every = set(found)
    content = list(every - _NOT_TERMS)
    english = every & ENGLISH
    distinct = [_BOUNDARY, *english, *(every & STOP_WORDS) - english, *content]
    numbers = dict(zip(distinct, range(len(distinct)), strict=True))
    codes = np.fromiter(map(numbers.__getitem__, found), np.intp, len(found))
    bits = np.array(
        [_BITS["figure"] if word < b":" else _CUE_BITS.get(word, 0) for word in distinct], np.uint8
    )
    opens = codes == 0
    skipped = len(distinct) - len(content)
    kept = codes >= skipped
    text_of, stemmed = opens.cumsum() - 1, stems(content)
    source, stem_of = text_of[kept], codes[kept] - skipped

    rooted = np.bincount(source, minlength=len(texts)) <= _ROOTED
    # The English stop words have the lowest codes after the boundary's.
    rooted[text_of[~opens & (codes <= len(english))]] = False
    chosen = rooted[source]
    return Analysis(
        hashed(stemmed)[stem_of],
        source,
        np.bitwise_or.reduceat(bits[codes], opens.nonzero()[0]),
        *_roots(stemmed, stem_of[chosen], source[chosen]),
    )


def _roots(stemmed: list[bytes], used: Numbers, source: Numbers) -> tuple[Terms, Numbers]:
    """The roots of the stems that are `used`, each with its source. A stem may have none."""
    found = {at: letters for at in set(used.tolist()) if (letters := root(stemmed[at]))}
    if not found:
        return np.zeros(0, np.uint64), source[:0]
    by_stem = np.zeros(len(stemmed), np.uint64)
    by_stem[list(found)] = hashed(found.values())
    roots = by_stem[used]
    return roots[roots > 0], source[roots > 0]
