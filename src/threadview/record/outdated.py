"""Which parts of an old result later calls have overtaken."""

import re
from collections.abc import Sequence

from threadview.record.action import CONTROL, Action
from threadview.record.currency import last_changes
from threadview.record.files import File
from threadview.record.passages import DISTINCTIVE
from threadview.record.rows import Field
from threadview.record.touches import Act

_QUOTED_FILE = re.compile(r"([^\s:]+):\d+:")


class Outdated:
    def __init__(self, files: Sequence[File], actions: Sequence[Action]) -> None:
        self._by_ending = {line[-DISTINCTIVE:]: line for file in files for line in file.removed}
        self._rewritten = {
            touch.path.rpartition("/")[2]: action.position
            for action in actions
            for touch in action.touches
            if touch.act is Act.WRITE
        }
        self._changes = last_changes(actions)
        self._last_screen = next((each.position for each in reversed(actions) if each.shows_a_screen), 0)
        self._screens = {each.position for each in actions if each.shows_a_screen}

    def changed_at(self, fields: Sequence[Field], position: int) -> int:
        """Where a call changed the record that the result at `position` lists with `fields`, or 0."""
        changed = max((self._changes.get(value, 0) for _, value in fields), default=0)
        return changed if changed > position else 0

    def holds(self, line: str, position: int) -> bool:
        """Whether a line of the result at `position` shows a file or a screen as it no longer is."""
        line = line.rstrip()
        if position < self._last_screen and position in self._screens and CONTROL.search(line):
            return True
        if line.endswith(self._by_ending.get(line[-DISTINCTIVE:], "\n")):
            return True
        quoted = _QUOTED_FILE.match(line) if self._rewritten else None
        return bool(quoted and self._rewritten.get(quoted[1].rpartition("/")[2], -1) > position)
