"""One call with its result, read once and only as far as the record needs."""

import json
import re
from functools import cached_property
from typing import Any

from threadview.recall.excerpts.json_reading import Json
from threadview.record.envelope import Content, content_of
from threadview.record.outcome import Outcome, outcome_of, outcome_of_change
from threadview.record.rows import Rows
from threadview.record.text import clipped, identifiers, is_opaque, short_paths
from threadview.record.touches import Act, Touch, touches_of
from threadview.thread.entry import Call, Entry, to_json

_ROLE = "(?:button|link|textbox|searchbox|checkbox|combobox|menuitem)"
CONTROL = re.compile(rf"{_ROLE} .{{0,200}}\[ref=|(?:uid=\w+|\[\d+\]) {_ROLE}|\[\d+\]<\w")
"""A button, a link or a field of a screen, with the handle by which an agent acts on it."""
_LONGEST_ARGUMENT = 400
"""Longer arguments are what the model wrote, not what it looked up."""
_LONGEST_RESULT = 2_000_000
_LONGEST_RECEIPT = 4_000
_FEW_ARGUMENTS = 3
_ID_KEY = re.compile(r"(?:^|_)(?i:id|uuid)$|[a-z]I[dD]$")
_DOCUMENT_KEY = re.compile(r"(?:file_?)?(?:contents?|text)|source", re.I)
_CREATED = re.compile(r"\b(?:created|started|uploaded|queued|erstellt|angelegt)\b|创建", re.I)
_NAMES_A_TOOL = re.compile(r"tool(?:_?name)?|action|method|operation|op", re.I)
_HOLDS_A_SHELL_COMMAND = re.compile(r"command(?:_?line)?|cmd|argv|script", re.I)
_HOLDS_A_COMMAND = re.compile(rf"{_HOLDS_A_SHELL_COMMAND.pattern}|args|sql|query|statement", re.I)
_WORDS_OF_A_VERB = 3
"""A command says what it does within this many words."""
_WORD_IN_A_NAME = re.compile(r"[A-Z]?[a-z]+|[A-Z]+")
_READING_VERBS = {"get", "list", "search", "find", "read", "fetch"}
_CHANGING_VERBS = {
    *("create", "add", "new", "insert", "update", "set", "modify", "move", "delete", "remove", "cancel"),
    *("send", "post", "put", "publish", "submit", "upload", "save", "pay", "book", "transfer", "deploy"),
    *("close", "resolve", "merge", "push", "commit", "apply", "install", "restart", "drop", "alter", "patch"),
    *("refund", "charge", "assign", "approve", "invite", "reply", "archive", "rename", "scale", "mutation"),
    *("notify", "schedule", "purchase", "reserve", "grant", "revoke", "enable", "disable", "stop", "reset"),
}
_LOOKS = re.compile(
    r"(?!.*(?:&&|; |xargs|-exec|-delete))(?:ls|find|grep|rg|wc|git (?:diff|log|status|show)) .*"
)
_CHANGE_OF_FOLDER = re.compile(r"^cd \S+ && ")


class Action:
    """`step` is the position of the message that made the call."""

    def __init__(self, step: int, call: Call, position: int | None, result: Entry | None) -> None:
        self.step, self.call = step, call
        self.position = step if position is None else position
        """Of the result, or of the call if it has none."""
        self.result = result
        self._identifiers: dict[str, list[str]] = {}

    def identifiers_in(self, line: str) -> list[str]:
        """Each record of the thread offers much the same lines about a call, so they are searched once."""
        if (found := self._identifiers.get(line)) is None:
            found = self._identifiers[line] = identifiers(line)
        return found

    @cached_property
    def arguments(self) -> dict[str, Any]:
        try:
            arguments = json.loads(self.call.arguments)
        except (ValueError, RecursionError):
            arguments = None
        return _flattened(arguments) if isinstance(arguments, dict) else {"input": self.call.arguments}

    @cached_property
    def question(self) -> tuple[str, str]:
        """Equal for two calls that ask the same, however their JSON is spaced and ordered."""
        return self.call.name, to_json(dict(sorted(self.arguments.items())))

    @cached_property
    def content(self) -> Content:
        return content_of(self.result.text[:_LONGEST_RESULT] if self.result else "")

    @property
    def text(self) -> str:
        return self.content.text

    @property
    def data(self) -> Json:
        return self.content.data

    @cached_property
    def outcome(self) -> Outcome:
        outcome = outcome_of(self.result, self.content)
        return outcome_of_change(outcome, self.content) if self._edited else outcome

    @cached_property
    def _attempted(self) -> list[Touch]:
        return touches_of(_words_in(self.call.name), self.arguments, _document_in(self.data) or self.text)

    @cached_property
    def _edited(self) -> set[str]:
        """The files that the call was to put lines into."""
        return {touch.path for touch in self._attempted if touch.changes and (touch.text or touch.old)}

    @cached_property
    def touches(self) -> list[Touch]:
        if self.outcome.in_doubt:
            return [Touch(Act.WRITE, path) for path in sorted(self._edited)]
        return [] if self.outcome.failed else self._attempted

    @cached_property
    def _written(self) -> set[str]:
        return {text for touch in self._attempted if touch.changes for text in (touch.old, touch.text)}

    @cached_property
    def shows_a_file(self) -> bool:
        return any(touch.text for touch in self.touches)

    @cached_property
    def shows_a_screen(self) -> bool:
        """Whether the result lists the controls of a page or a window, whose handles last until the next."""
        return not self.touches and len(CONTROL.findall(self.text, 0, _LONGEST_RECEIPT)) > 2

    @cached_property
    def edits(self) -> str:
        """The file that the call put lines into, if it did so to one."""
        made = not (self.outcome.failed or self.outcome.in_doubt)
        return min(self._edited) if made and len(self._edited) == 1 else ""

    @cached_property
    def changes_something(self) -> bool:
        """Whether making the call again could do harm, as far as its wording tells."""
        return not self._edited and bool(self._verbs & _CHANGING_VERBS) and not self._verbs & _READING_VERBS

    @cached_property
    def _verbs(self) -> set[str]:
        """The words that may say what the call does: its tool's name, its operation, a command's start."""
        verbs = _words_in(self.call.name)
        for key, text in self.given.items():
            if _NAMES_A_TOOL.fullmatch(key):
                verbs |= _words_in(text)
            elif _HOLDS_A_COMMAND.fullmatch(key):
                words = _CHANGE_OF_FOLDER.sub("", text).lower().split()[:_WORDS_OF_A_VERB]
                verbs.update(word.strip("[],") for word in words)
        return verbs

    @cached_property
    def is_command(self) -> bool:
        """Whether it ran a program in a shell."""
        return any(map(_HOLDS_A_SHELL_COMMAND.fullmatch, self.given))

    @cached_property
    def only_looks(self) -> bool:
        """Whether it is a command that lists or searches files."""
        commands = (_CHANGE_OF_FOLDER.sub("", text) for text in self.given.values())
        return any(map(_LOOKS.fullmatch, commands)) and not any(touch.changes for touch in self._attempted)

    @cached_property
    def made(self) -> str:
        """The id of what the call may have created. Making the call again does not replace that."""
        if self.outcome.failed or self.touches or len(self.text) > _LONGEST_RECEIPT:
            return ""
        if isinstance(self.data, dict):
            ids = [str(value) for key, value in self.data.items() if _ID_KEY.search(key)]
            if not ids and not self._verbs & _READING_VERBS:
                ids = [value for value in self.data.values() if isinstance(value, str) and is_opaque(value)]
        else:
            ids = identifiers(self.text) if self.changes_something or _CREATED.search(self.text[:60]) else []
        return ids[0] if ids and ids[0] not in self.given.values() else ""

    @cached_property
    def rows(self) -> Rows:
        return Rows(self.text, self.data)

    @cached_property
    def given(self) -> dict[str, str]:
        """The arguments as text, each up to the length at which it stops being a reference to something."""
        texts = {
            key: value if isinstance(value, str) else _plain(value) for key, value in self.arguments.items()
        }
        # Among many arguments, one that is false is a default that the model filled in.
        unsaid = ("", "null", "[]") if len(texts) <= _FEW_ARGUMENTS else ("", "null", "[]", "false")
        return {key: text[:_LONGEST_ARGUMENT] for key, text in texts.items() if text not in unsaid}

    @cached_property
    def used(self) -> dict[str, str]:
        """The identifiers that the call was given, each with the name of its argument."""
        return {
            word: key
            for key, text in self.given.items()
            if not self._was_written(key) and not (self.shows_a_file and "\n" in text)
            for word in identifiers(text if len(text) < _LONGEST_ARGUMENT else text.rpartition(" ")[0])
        }

    @cached_property
    def brief_call(self) -> str:
        if self._edited:
            return f"{self._name} {clipped(short_paths(' '.join(sorted(self._edited))), 100)}"
        return short_paths(self._described(64, 120))

    @cached_property
    def full_call(self) -> str:
        if self._edited:
            return f"{self._name} {clipped(' '.join(sorted(self._edited)), 400)}"
        return self._described(200, 320)

    @property
    def _name(self) -> str:
        return clipped(self.call.name, 64)

    def _described(self, each: int, total: int) -> str:
        """The call in words, with at most `each` characters of an argument."""
        parts = [f"{clipped(key, 40)}={self._argument(key, each)}" for key in list(self.given)[:40]]
        return clipped(f"{self._name} {', '.join(parts)}", total + len(self._name))

    def _argument(self, key: str, characters: int) -> str:
        """What a call wrote is only measured, so that no model can take a part of it for the whole."""
        text, whole = self.given[key], self.arguments[key]
        if isinstance(whole, str):
            lines = len(whole.splitlines())
            if len(whole) > _LONGEST_ARGUMENT * 4 and not self._attempted:
                return f"({lines} lines)" if lines > 1 else f"({len(whole)} characters)"
            if lines > 1 and any(touch.changes for touch in self._attempted):
                return self._shortened(text.splitlines()[0], characters) + f" ({lines} lines)"
        return self._shortened(text, characters)

    @staticmethod
    def _shortened(text: str, characters: int) -> str:
        return clipped(short_paths(_CHANGE_OF_FOLDER.sub("", text)) if characters < 100 else text, characters)

    def _was_written(self, key: str) -> bool:
        return isinstance(value := self.arguments[key], str) and value in self._written


def _words_in(name: str) -> set[str]:
    return {word.lower() for word in _WORD_IN_A_NAME.findall(name)}


def _document_in(data: Json) -> str:
    """The lines of a file that come in an object, beside such fields as its path and its size."""
    fields = data.items() if isinstance(data, dict) else ()
    texts = (value for key, value in fields if _DOCUMENT_KEY.fullmatch(key) and isinstance(value, str))
    return next((text for text in texts if "\n" in text), "")


def _flattened(arguments: dict[str, Any]) -> dict[str, Any]:
    """A tool that passes a call on to another has the real arguments one level down."""
    flat = {key: value for key, value in arguments.items() if not isinstance(value, dict)}
    for outer, inner in arguments.items():
        for key, value in inner.items() if isinstance(inner, dict) else ():
            flat[f"{outer}.{key}" if key in flat else key] = value
    return flat


def _plain(value: Any) -> str:
    """JSON without its quotation marks, which cost tokens and make a record look like a call."""
    return json.dumps(value, ensure_ascii=False)[: _LONGEST_ARGUMENT * 2].replace('"', "")
