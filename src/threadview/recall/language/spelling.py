"""One name in several spellings: `RetryPolicy`, `retry_policy` and "retry policy"; `PR412` and "PR #412"."""

import re
from collections.abc import Callable

from threadview.recall.language.lexicon import kin
from threadview.recall.language.terms import STOP_WORDS, stems, words

_COMPOUND = re.compile(r"\b[A-Za-z]*[a-z][A-Z][A-Za-z]*\b|\b[A-Za-z]{2,}\d{2,}\b")
_PART = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|\d+")
_JOINTS = re.compile(r"_|(?: ?#|-)(?=\d)")
_MOST_WORDS = 40
"""A longer question has enough other words to go by."""


def respelled(text: str, own: list[bytes], held: Callable[[list[bytes]], set[bytes]]) -> list[bytes]:
    """The stems `own` of a question, as the thread writes them. `held` picks out the stems that it has."""
    said = words(text)
    if len(said) > _MOST_WORDS:
        return own
    runs = [said[at : at + size] for size in (2, 3, 4) for at in range(len(said) - size + 1)]
    joined = stems([b"".join(run) for run in runs])
    known = held(joined + own)
    for compound in _COMPOUND.findall(text):
        own = _split(compound, own, known)
    for run, whole in zip(runs, joined, strict=True):
        if whole in known and whole not in own:
            own = _joined(run, whole, text, own, known)
    return own


def _split(compound: str, own: list[bytes], known: set[bytes]) -> list[bytes]:
    """`own` with the parts of `compound` in its place, if the thread never writes it as one word."""
    (whole,) = stems(words(compound))
    if whole in known:
        return own
    parts = stems([part for part in words(" ".join(_PART.findall(compound))) if part not in STOP_WORDS])
    return [each for stem in own for each in (parts if stem == whole else [stem])]


def _joined(run: list[bytes], whole: bytes, text: str, own: list[bytes], known: set[bytes]) -> list[bytes]:
    """`own` with `whole`, which the thread has, for the words `run` of the question."""
    if len(whole) <= 4 or kin(whole).rarity < 1:  # "To get her" is not "together".
        return own
    absent = set(stems(run)).intersection(own) - known
    # Where the thread has the words apart too, a name in its code would only draw recall away.
    if absent or whole in stems(words(_JOINTS.sub("", text))):
        return [*(stem for stem in own if stem not in absent), whole]
    return own
