"""Runs of a file's lines, and how two sightings of the same place become one."""

from collections import Counter
from collections.abc import Iterable
from typing import NamedTuple

DISTINCTIVE = 12
"""Characters. A shorter line, such as a closing brace, does not say where in a file it is."""
_ENOUGH_ANCHORS = 3


class Passage(NamedTuple):
    lines: list[str]
    first_line: int | None
    position: int
    """Of the latest message that any of it was seen in."""

    def part(self, start: int, stop: int) -> "Passage":
        first_line = self.first_line and self.first_line + start
        return self._replace(lines=self.lines[start:stop], first_line=first_line)


def distinctive(lines: Iterable[str]) -> list[str]:
    return [line for line in map(str.strip, lines) if len(line) >= DISTINCTIVE]


def merged(old: Passage, new: Passage) -> Passage | None:
    """`new` with the lines that `old` has above and below it, or None if the two do not meet."""
    place = _place_by_content(old, new) or _place_by_numbers(old, new)
    if place is None:
        return None
    above, below = old.lines[: max(place[0], 0)], old.lines[place[1] :]
    first_line: int | None
    if new.first_line:
        first_line = max(new.first_line - len(above), 1)
    else:
        first_line = old.first_line and max(old.first_line + min(place[0], 0), 1)
    return Passage([*above, *new.lines, *below], first_line, new.position)


def without(passage: Passage, gone: set[str]) -> list[Passage]:
    """What is left of `passage` above and below the lines that are `gone`."""
    hits = [at for at, line in enumerate(passage.lines) if line.strip() in gone]
    if not hits:
        return [passage]
    parts = passage.part(0, hits[0]), passage.part(hits[-1] + 1, len(passage.lines))
    return [part for part in parts if distinctive(part.lines)]


def _place_by_content(old: Passage, new: Passage) -> tuple[int, int] | None:
    """Where `new` starts and stops in `old`, going by the lines that each has once."""
    in_old, in_new = _unique_lines(old), _unique_lines(new)
    anchors = [(in_old[line], at) for line, at in in_new.items() if line in in_old]
    if not anchors or len(anchors) < min(_ENOUGH_ANCHORS, len(in_old), len(in_new)):
        return None
    shifts = Counter(there - here for there, here in anchors)
    shift, votes = shifts.most_common(1)[0]
    # Similar functions share lines too. Two sightings of one place share most of their overlap.
    overlap = sum(0 <= at + shift < len(old.lines) for at in in_new.values())
    if len(anchors) < overlap * 0.6 or votes < len(anchors) / 4:
        return None
    near = [there - here for there, here in anchors if abs(there - here - shift) <= len(new.lines)]
    return near[0], max(near[-1] + len(new.lines), near[0], 0)


def _place_by_numbers(old: Passage, new: Passage) -> tuple[int, int] | None:
    if not (old.first_line and new.first_line):
        return None
    start = new.first_line - old.first_line
    stop = start + len(new.lines)
    return (start, stop) if start <= len(old.lines) and stop >= 0 else None


def _unique_lines(passage: Passage) -> dict[str, int]:
    """The distinctive lines that `passage` has once, each with its index."""
    lines = list(map(str.strip, passage.lines))
    counts = Counter(lines)
    return {line: at for at, line in enumerate(lines) if len(line) >= DISTINCTIVE and counts[line] == 1}
