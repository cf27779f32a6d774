"""The current to-do list, whether the agent writes it whole or keeps it an item at a time."""

import re
from collections.abc import Sequence
from typing import Any

from threadview.record.action import Action
from threadview.record.text import clipped

_STATUS = re.compile(
    r"pending|to.?do|open|not.started|in.?progress|doing|active|blocked|completed?|done|cancell?ed|deleted"
)
_ABOUT_A_LIST = re.compile(r"to_?do|task|plan|step|checklist", re.I)
_ABOUT_AN_ITEM = re.compile(r"to_?do|task", re.I)
_CREATES = re.compile(r"create|add|new", re.I)
_FOR_PEOPLE = re.compile(r"owner|assign|due|project|contact|account|deal|list_?id", re.I)
"""A task with such an argument is filed in a tracker or a CRM, and is not on the agent's own list."""
_TITLE_KEY = re.compile(r"subject|title|name|task|todo|content|text", re.I)
_NEW_ID = re.compile(r"#(\d{1,9})|\b(?i:id)\W{1,3}([\w-]{1,64})")
_CHECKBOX = re.compile(r"^[ \t]{0,16}(?:[-*]|\d{1,4}\.)? ?\[[ xX-]\] \S", re.M)
_CALLS_READ, _MOST_ITEMS = 500, 100

Todo = dict[str, Any]


def keeps_todos(action: Action) -> bool:
    """Whether a call wrote a to-do list, or added or changed an item."""
    wrote = _checklist(action) or _listed(action) or _created(action) or _updated(action)
    return bool(wrote) and not action.outcome.failed


def replaces_list(action: Action) -> bool:
    return bool(_checklist(action) or _listed(action)) and action.arguments.get("merge") is not True


def todo_list(actions: Sequence[Action]) -> str:
    """The list that `actions`, which keep one, leave behind, an item a line."""
    if checklist := _checklist(actions[-1]):
        return checklist
    items: dict[str, Todo] = {}
    for action in actions[-_CALLS_READ:]:
        if replaces_list(action):
            items = {}
        for number, item in enumerate(_listed(action) or _created(action)):
            key = str(item.get("id", f"{action.position}.{number}"))
            items[key] = items.get(key, {}) | item
        for change in _updated(action):
            if change["id"] in items:
                items[change["id"]] |= change
    return "\n".join(
        _line(item) for item in list(items.values())[-_MOST_ITEMS:] if _status(item) != "deleted"
    )


def _checklist(action: Action) -> str:
    for value in action.arguments.values():
        if isinstance(value, str) and len(_CHECKBOX.findall(value)) * 2 > max(value.count("\n"), 3):
            return value
    return ""


def _listed(action: Action) -> list[Todo]:
    """Orders and guests have a status too, so the call has to speak of tasks, or the items read as such."""
    for key, value in action.arguments.items():
        items = value if isinstance(value, list) else []
        if not items or not all(isinstance(item, dict) and _status(item) for item in items):
            continue
        if _ABOUT_A_LIST.search(f"{action.call.name} {key}") or all(map(_has_a_sentence, items)):
            return items
    return []


def _has_a_sentence(item: Todo) -> bool:
    return any(isinstance(value, str) and value.count(" ") >= 2 for value in item.values())


def _created(action: Action) -> list[Todo]:
    if not (_ABOUT_AN_ITEM.search(action.call.name) and _CREATES.search(action.call.name)):
        return []
    if any(map(_FOR_PEOPLE.search, action.given)):
        return []
    title = next((text for key, text in action.given.items() if _TITLE_KEY.fullmatch(key)), "")
    numbered = _NEW_ID.search(action.text, 0, 200)
    new_id = (numbered[1] or numbered[2]) if numbered else action.made
    status = _status(action.arguments) or "pending"
    return [{"id": new_id, "title": title, "status": status}] if title and new_id else []


def _updated(action: Action) -> list[Todo]:
    name = action.call.name
    if not _ABOUT_AN_ITEM.search(name) or _CREATES.search(name):
        return []
    ids = [text for key, text in action.given.items() if key.lower().endswith("id")]
    verb = re.search(r"complete|done|delete", name.lower())
    status = _status(action.arguments) or (verb and {"delete": "deleted"}.get(verb[0], "done"))
    return [{"id": ids[-1], "status": status}] if ids and status else []


def _status(item: Todo) -> str:
    for key, value in item.items():
        if isinstance(value, bool) and _STATUS.fullmatch(key.lower()):
            return key if value else f"not {key}"
        if isinstance(value, str) and _STATUS.fullmatch(value.lower()):
            return value
    return ""


def _line(item: Todo) -> str:
    status = _status(item)
    texts = [
        str(value)
        for key, value in item.items()
        if key != "id" and isinstance(value, str) and value != status
    ]
    text = next((text for text in texts if " " in text), " ".join(texts))
    number = f"{item['id']}. " if "id" in item else ""
    return clipped(f"{number}[{status}] {text}", 500)
