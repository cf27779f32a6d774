"""Text as the short, single lines that a summary is made of."""

import re

from threadview.recall import Measure

_BREAK = re.compile(r"\n|(?<=[.!?;])(?<!\be\.g\.)(?<!\bi\.e\.)(?<!\b[MD][rs]\.)\s+|(?<=[。！？；])")
_BULLET = re.compile(r"^(?:[-*•]|#+) ")
# PostgreSQL's JSON refuses NUL, and no checkpointer can store half a surrogate pair.
_UNSTORABLE = re.compile("[\x00-\x1f\x7f\ud800-\udfff]")


def one_line(text: str) -> str:
    return " ".join(_UNSTORABLE.sub(" ", text).split())


def sentences(text: str) -> list[str]:
    return [line for part in _BREAK.split(text) if (line := _BULLET.sub("", one_line(part)))]


def clip(text: str, tokens: float, measure: Measure) -> str:
    """The start of `text`, within `tokens`. Empty if none of it fits."""
    clipped, end = text, len(text)
    while end and (size := measure(clipped)) > tokens:
        end = max(min(int(end * tokens / size), end - 1), 0)
        # Half an identifier would read as a different one.
        start = text[: end + 1].rpartition(" ")[0] or ("" if text[:end].isascii() else text[:end])
        clipped, end = f"{start}…", len(start)
    return clipped if end else ""
