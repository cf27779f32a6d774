"""Keep the stored answers of `Memory.search` and `Memory.read` from outliving the messages that they quote.

Such an answer is stored as a tool's result, so it stays when its source is edited or removed. It is therefore
checked against the messages before it whenever a thread is read. Answers are known by their form, because an
application may give its own tools any name. Stored answers keep the form that they were written in, so a new
form must be read here as well as the old.
"""

import json
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import chain

from threadview.thread.entry import Call, Entry
from threadview.thread.labels import single_line

GONE = "[A quotation is left out here: its message has since been edited or removed.]"

_SEARCH_START, _SEARCH_END = "<recalled_messages>\n", "\n</recalled_messages>"
_PASSAGE = re.compile(
    r"^(?:(?P<caller>[^:\n]*? called )?tool (?P<call>[^\n]*?) "
    r"\((?:part of )?stored message (?P<result>\d{1,9})\)"
    r"|[^:\n]*?(?: \(part of stored message (?P<message>\d{1,9})\))?)"
    r"(?: \([\w ,]+ attached, not shown\))?: "
    r'(?:(?P<fence>"{3,})\n(?P<fenced>.*?)\n(?P=fence)$|(?P<line>[^\n]*))',
    re.DOTALL | re.MULTILINE,
)
_SAME_SPEAKER = " | "
_PAGE_END = re.compile(
    r"\n\[(?:end|end of stored message \d+|continue with start=\d+; \d+ characters in all)\]\Z"
)
_LONGEST_FOOTER = 80
_JSON_STRING = re.compile(r'(?:\{"\w{1,30}": ?)?("(?>(?:[^"\\]++|\\.)*)")\}?')
_MESSAGE_ARGUMENT = re.compile(r'"message"\s*:\s*"?(\d{1,9})\b')


def page_text(entry: Entry) -> str:
    """All of a message, as `Memory.read` pages through it."""
    return "\n".join(filter(None, [entry.text, *(f"{call.name}({call.arguments})" for call in entry.calls)]))


def is_answer(text: str, tool: str | None = None) -> bool:
    """Whether `text`, which the tool named `tool` returned, has the form of one of those answers."""
    answer = _unwrapped(text)
    return answer.startswith(_SEARCH_START) or _page_footer(answer, tool) is not None


def _page_footer(answer: str, tool: str | None) -> re.Match[str] | None:
    if not answer.endswith("]"):
        return None
    footer = _PAGE_END.search(answer, max(len(answer) - _LONGEST_FOOTER, 0))
    if footer and footer[0] == "\n[end]" and tool != "read_message":
        return None  # Any tool might end its output like that.
    return footer


@dataclass
class QuoteChecker:
    """Checks answers against the messages that they quote. `_entries` is the thread's own, live list."""

    _entries: Sequence[Entry]
    _first_with_text: dict[str, int] = field(default_factory=dict, compare=False)
    _indexed: int = field(default=0, compare=False)

    def checked(self, position: int) -> str:
        """The text of the result at `position`, with `GONE` for what it quotes that is no longer there."""
        result = self._entries[position]
        answer = _unwrapped(result.text)
        if answer.startswith(_SEARCH_START):
            checked = self._checked_search(answer, position)
        else:
            checked = self._checked_page(answer, result.answers, position)
        return result.text if checked == answer else checked

    def truncate(self, length: int) -> None:
        if length < self._indexed:
            self._first_with_text, self._indexed = {}, 0

    def _checked_page(self, answer: str, call: Call | None, position: int) -> str:
        footer = _page_footer(answer, call.name if call else None)
        if footer is None:
            return answer
        asked = _MESSAGE_ARGUMENT.search(call.arguments) if call else None
        if footer[0] == "\n[end]" and not asked:
            return answer
        page = answer[: footer.start()]
        found = self._any(lambda entry: page in page_text(entry), position, int(asked[1]) if asked else None)
        return answer if found else GONE

    def _checked_search(self, answer: str, position: int) -> str:
        body, end, rest = answer.removeprefix(_SEARCH_START).partition(_SEARCH_END)

        def checked(passage: re.Match[str]) -> str:
            return passage[0] if self._is_current(passage, position) else GONE

        return f"{_SEARCH_START}{_PASSAGE.sub(checked, body)}{end}{rest}"

    def _is_current(self, passage: re.Match[str], position: int) -> bool:
        text = passage["fenced"] if passage["fence"] else passage["line"]
        number = passage["result"] or passage["message"]
        if passage["caller"]:
            return self._is_part_of_call(text, passage["call"], position, int(number))
        if number is None and self._is_whole_message(text, position):
            return True
        return all(
            (number is None and self._is_whole_message(quoted, position))
            or self._is_part(quoted, passage["call"] or "", position, int(number) if number else None)
            for quoted in ([text] if passage["fence"] else text.split(_SAME_SPEAKER))
        )

    def _is_whole_message(self, text: str, before: int) -> bool:
        """Most passages are whole messages, and finding those takes no scan of the thread."""
        for position in range(self._indexed, before):
            self._first_with_text.setdefault(self._entries[position].text, position)
        self._indexed = max(self._indexed, before)
        return self._first_with_text.get(text, before) < before

    def _is_part(self, text: str, call: str, before: int, likely: int | None) -> bool:
        first, *others = text.split("&lt;")  # A label in the source was escaped.

        def holds(entry: Entry) -> bool:
            return (
                first in entry.text
                and all(other in entry.text for other in others)
                and _shows_call(call, entry.answers)
            )

        return self._any(holds, before, likely)

    def _is_part_of_call(self, text: str, shown: str, before: int, likely: int) -> bool:
        def holds(entry: Entry) -> bool:
            return any(
                all(part in call.arguments for part in text.split("&lt;")) and _shows_call(shown, call)
                for call in entry.calls
            )

        return self._any(holds, before, likely)

    def _any(self, holds: Callable[[Entry], bool], before: int, likely: int | None) -> bool:
        return any(holds(self._entries[position]) for position in _likeliest_first(before, likely))


def _unwrapped(text: str) -> str:
    """The string in `{"output": "..."}` or `"..."`: Gemini wants results as JSON, and many loops write it."""
    if text.endswith(('"', '"}')) and (wrapped := _JSON_STRING.fullmatch(text)):
        with suppress(ValueError):
            return str(json.loads(wrapped[1]))
    return text


def _shows_call(shown: str, call: Call | None) -> bool:
    """Whether the arguments in `shown`, a tool's name and the start of its arguments, are those of `call`."""
    _, brace, arguments = shown.partition("{")
    if not brace:
        return True
    whole = single_line(call.arguments) if call else ""
    return all(part in whole for part in arguments.removesuffix("...").split("&lt;"))


def _likeliest_first(before: int, likely: int | None) -> Iterator[int]:
    """A source is where the answer says, or a little earlier if messages have been removed."""
    start = before - 1 if likely is None else min(likely, before - 1)
    return chain(range(start, -1, -1), range(start + 1, before))
