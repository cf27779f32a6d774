"""One call with its result, read once and only as far as the record needs."""

import json
import re
from functools import cached_property
from typing import Any

from threadview.recall.excerpts.json_reading import Json
from threadview.record.envelope import Content, content_of
from threadview.record.outcome import Outcome, outcome_of
from threadview.record.rows import Rows
from threadview.record.text import clipped, identifiers, short_paths
from threadview.record.touches import Touch, touches_of
from threadview.thread.entry import Call, Entry, to_json

_LONGEST_ARGUMENT = 400
"""Longer arguments are what the model wrote, not what it looked up."""
_LONGEST_RESULT = 2_000_000
_CHANGE_OF_FOLDER = re.compile(r"^cd \S+ && ")


class Action:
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
        return outcome_of(self.result, self.content)

    @cached_property
    def _attempted(self) -> list[Touch]:
        return touches_of(self.arguments, self.text)

    @cached_property
    def touches(self) -> list[Touch]:
        return [] if self.outcome.failed else self._attempted

    @cached_property
    def _written(self) -> list[str]:
        return [text for touch in self._attempted if touch.changes for text in (touch.old, touch.text)]

    @cached_property
    def shows_a_file(self) -> bool:
        return any(touch.text for touch in self.touches)

    @cached_property
    def edits(self) -> str:
        """The file that the call put lines into, if it did so to one."""
        paths = {touch.path for touch in self.touches if touch.changes and (touch.text or touch.old)}
        return paths.pop() if len(paths) == 1 else ""

    @cached_property
    def rows(self) -> Rows:
        return Rows(self.text, self.data)

    @cached_property
    def given(self) -> dict[str, str]:
        """The arguments as text, each up to the length at which it stops being a reference to something."""
        texts = {
            key: value if isinstance(value, str) else _plain(value) for key, value in self.arguments.items()
        }
        return {
            key: text[:_LONGEST_ARGUMENT]
            for key, text in texts.items()
            if text not in ("", "null", "false", "[]")
        }

    @cached_property
    def used(self) -> dict[str, str]:
        """The identifiers that the call was given, each with the name of its argument."""
        return {
            word: key
            for key, text in self.given.items()
            if self.arguments[key] not in self._written and not (self.shows_a_file and "\n" in text)
            for word in identifiers(text if len(text) < _LONGEST_ARGUMENT else text.rpartition(" ")[0])
        }

    @cached_property
    def brief_call(self) -> str:
        if self.edits:
            return f"{self.call.name[:64]} {clipped(short_paths(self.edits), 100)}"
        return short_paths(self._described(64, 120))

    @cached_property
    def full_call(self) -> str:
        return (
            f"{self.call.name[:64]} {clipped(self.edits, 400)}" if self.edits else self._described(200, 320)
        )

    def _described(self, each: int, total: int) -> str:
        """The call in words, with at most `each` characters of an argument."""
        parts = [f"{clipped(key, 40)}={self._argument(key, each)}" for key in self.given]
        return clipped(f"{self.call.name[:64]} {', '.join(parts)}", total + len(self.call.name))

    def _argument(self, key: str, characters: int) -> str:
        """What a call wrote is only measured, so that no model can take a part of it for the whole."""
        text, whole = self.given[key], self.arguments[key]
        if isinstance(whole, str) and (
            whole in self._written or (len(whole) > _LONGEST_ARGUMENT * 4 and not self.touches)
        ):
            if "\n" in whole:
                return f"({len(whole.splitlines())} lines)"
            return f"({len(whole)} characters)"
        return clipped(short_paths(_CHANGE_OF_FOLDER.sub("", text)) if characters < 100 else text, characters)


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
