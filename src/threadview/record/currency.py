"""Which results are still current: a newer one replaces an older one of the same thing."""

import re
from bisect import bisect_right
from collections import Counter
from collections.abc import Hashable, Sequence
from typing import NamedTuple

from threadview.record.action import Action

_LONGEST_SUBJECT = 80
_LATER_CALLS = 8
_DIGITS = re.compile(r"\d+")


class Standing(NamedTuple):
    """What later calls mean for one result."""

    repeats: int = 1
    """How often the call was made, if this is the last time; else 0."""
    replaced_by: Action | None = None
    """A later result that describes the same thing."""
    doubted_by: Sequence[Action] = ()
    """Later calls about the same thing, which may have changed it."""
    reread: bool = False
    """Whether the call was made again only to see the same result, with no file changed in between."""
    alike: Sequence[int] = ()
    """Earlier changes to the same file that ended in the same words, and so share this call's line."""


def standings(actions: Sequence[Action]) -> dict[Action, Standing]:
    asked = Counter(action.question for action in actions)
    # Calls that ask the same are one call made again, unless each created something of its own.
    keys = {action: (action.question, asked[action.question] > 1 and action.made) for action in actions}
    changes = sorted(action.position for action in actions if any(touch.changes for touch in action.touches))
    repeats = Counter(keys.values())
    last_asked: dict[Hashable, Action] = {}
    later: dict[str, list[Action]] = {}
    found: dict[Action, Standing] = {}
    for action in reversed(actions):
        subjects = _subjects(action)
        if (last := last_asked.setdefault(keys[action], action)) is not action:
            if last.outcome.failed and not action.outcome.failed:
                last_asked[keys[action]] = action  # A retry that failed does not undo what was done.
                found[last] = found[last]._replace(repeats=1)
                found[action] = _standing(action, subjects, later)
            else:
                found[action] = Standing(0, last)
                if action.text == last.text and not _any_between(changes, action, last):
                    found[last] = found[last]._replace(reread=True)
        else:
            found[action] = _standing(action, subjects, later)._replace(repeats=repeats[keys[action]])
        for subject in () if action.outcome.failed else subjects:
            later.setdefault(subject, []).append(action)
    return found


def _any_between(positions: list[int], first: Action, last: Action) -> bool:
    return bisect_right(positions, first.position) < bisect_right(positions, last.step)


def with_edits_joined(found: dict[Action, Standing]) -> dict[Action, Standing]:
    """`found`, which is in the order of the thread, with one line for each series of changes to a file."""
    joined = dict(found)
    last: dict[tuple[str, str], Action] = {}
    for action in found:
        if action.edits:
            key = action.brief_call, _DIGITS.sub("", action.outcome.brief)
            if before := last.get(key):
                joined[action] = joined[action]._replace(alike=(*joined.pop(before).alike, before.position))
            last[key] = action
    return joined


def _standing(action: Action, subjects: list[str], later: dict[str, list[Action]]) -> Standing:
    if action.outcome.failed or not subjects:
        return Standing()
    nearest = min((later.get(subject, []) for subject in subjects), key=len)[-_LATER_CALLS:]
    same_thing = [other for other in reversed(nearest) if set(subjects) <= set(_subjects(other))]
    for other in same_thing:
        if _describes_the_same(action, other) and not _is_another_receipt(action, other):
            return Standing(replaced_by=other)
    others = [each for each in same_thing if each.call.name != action.call.name or each.changes_something]
    return Standing(doubted_by=others)


def last_changes(actions: Sequence[Action]) -> dict[str, int]:
    """For each id that a call changed something of, the position of the last such call's result."""
    changing = (action for action in actions if action.changes_something and not action.outcome.failed)
    return {subject: action.position for action in changing for subject in _subjects(action)}


def _subjects(action: Action) -> list[str]:
    """The ids that a call is about: those of its arguments that are nothing but an id, a path or a name."""
    words = {
        key: text for key, text in action.given.items() if " " not in text and len(text) < _LONGEST_SUBJECT
    }
    ids = [text for key, text in words.items() if text in action.used or key.lower().endswith("id")]
    if ids or len(action.given) != 1:
        return ids
    return [text for text in words.values() if not text.isdigit() and text not in ("true", "false")]


def _is_another_receipt(old: Action, new: Action) -> bool:
    return old.question == new.question and old.made != new.made


def _describes_the_same(old: Action, new: Action) -> bool:
    """Whether two objects have much the same keys, and the newer answers a question that is no narrower."""
    if not (isinstance(old.data, dict) and isinstance(new.data, dict)) or len(old.data) < 2:
        return False
    if old.call.name == new.call.name and any(isinstance(value, dict | list) for value in old.data.values()):
        # Two pages of one listing have the same keys too, but do not name their subject.
        named = {str(value) for value in old.data.values() if not isinstance(value, dict | list)}
        if named.isdisjoint(_subjects(old)):
            return False
    shared = old.data.keys() & new.data.keys()
    ids_agree = all(old.data[key] == new.data[key] for key in shared if key.lower().endswith("id"))
    return ids_agree and len(shared) >= 0.8 * len(old.data)


def overwritten(standing: Standing) -> dict[str, str]:
    """The fields that later calls set or returned, by key. An older value that differs is out of date."""
    fields: dict[str, str] = {}
    for other in standing.doubted_by:
        fields |= other.given
        if isinstance(other.data, dict) and other.rows.rows:
            fields |= dict(other.rows.rows[0].fields)
    # Another "id" is that of another thing, such as a refund's beside its charge's.
    return {key: value for key, value in fields.items() if key.lower() not in ("id", "object", "type")}
