"""Write other people's text into a request so that it stays text.

A model reads past invisible characters, odd spacing and letters from another alphabet. So text is compared
with our labels by how it looks, and not by its code points.
"""

import re
import unicodedata
from collections.abc import Iterable
from functools import lru_cache
from typing import Literal, get_args

from threadview.thread.caches import text_cache

Label = Literal[
    "earlier_messages",
    "earlier_tool_use",
    "current_task",
    "pinned_facts",
    "earlier_summary",
    "model_notes",
    "recalled_messages",
]

_LONGEST_NAME = 64
_ROLES = ("system", "developer", "user", "assistant", "tool")

_OPENING_BRACKETS = "<\uff1c\ufe64\u2039\u2329\u3008\u27e8\u276c\u276e\u02c2\u1438"
_BRACKET_AND_REST = re.compile(f"[{_OPENING_BRACKETS}](?=([^{_OPENING_BRACKETS}>]*))")
_FOREIGN_LETTER = "\u0080-\u2e7f\ua4d0-\uabff"  # Alphabets that have letters shaped like Latin ones.
_BLANK_GLYPHS = "\u115f\u1160\u2800"  # Letters and symbols by category, but drawn as nothing.
_INVISIBLE_CATEGORIES = ("Cc", "Cf", "Cn", "Co", "Cs", "Me", "Mn")
_PLAIN_ASCII = re.compile(r"[ -~\t\r\n]*")
_UNUSUAL = re.compile(r"[^ -~\t\r\n]+")
_NOT_IN_A_NAME = re.compile(r"[\s:|()\[\]<>\"]+")
_QUOTE_MARKS = re.compile('["\u201c-\u201f]{3,}')
_QUOTE_MARK = re.compile('["\u201c-\u201f\uff02]')  # The last is the full-width one.


class Tags:
    """A set of tag names that enclosed text must not be able to write."""

    def __init__(self, names: Iterable[str]) -> None:
        self._names = re.compile(rf"\W*+({_lookalikes(names)})(?![a-z])")

    def escape(self, text: str) -> str:
        """`text` with `&lt;` for the bracket of anything that looks like one of the tags."""
        if not any(map(text.__contains__, _OPENING_BRACKETS)):  # Ten times faster than the pattern.
            return text
        return _BRACKET_AND_REST.sub(self._escaped_bracket, text)

    def _escaped_bracket(self, bracket: re.Match[str]) -> str:
        name = self._names.match(_as_seen(bracket[1]).lower())
        return "&lt;" if name and _has_latin(name[1]) else bracket[0]


def label(name: Label, body: str) -> str:
    """`body` between tags that it can neither close nor forge."""
    return f"<{name}>\n{_LABELS.escape(body)}\n</{name}>"


def bullet(text: str) -> str:
    """One list item. Further lines are indented, so that they cannot pass for items of their own."""
    return "- " + "\n  ".join(text.splitlines())


@text_cache(1024)
def speaker(role: str, name: str) -> str:
    """Who wrote a message, to stand before a colon. Anyone can pick a name, so none may claim a role."""
    visible = "".join(filter(_shows_in_a_name, name[:_LONGEST_NAME]))
    name = _NOT_IN_A_NAME.sub(" ", visible).strip()
    if role == "tool":
        return f"tool {name}".strip()
    if not name or name.lower() == role:
        return name or role
    letters = "".join(filter(str.isalnum, _as_seen(name).lower()))
    claims_role = any(_has_latin(match[0]) for match in _ROLE_NAMES.finditer(letters))
    return f"{role} named {name}" if claims_role else name


def needs_fence(text: str) -> bool:
    """Whether `text`, written after a speaker's name, could pass for further lines or open a fence."""
    if text.isascii() and text.isprintable():
        return '"""' in text or not text
    return text.splitlines() != [text] or bool(_quote_runs(text))


def fenced(text: str) -> str:
    """`text` unaltered, between lines of more quotation marks than it has in a row."""
    longest = max(map(len, _quote_runs(text)), default=2)
    fence = '"' * (longest + 1)
    return f"{fence}\n{text}\n{fence}"


def single_line(text: str) -> str:
    """`text` on one line that opens no fence, for text that need not be exact, such as a call's arguments."""
    text = " ".join(text.split())
    return _QUOTE_MARKS.sub('""', _as_seen(text)) if _quote_runs(text) else text


def _quote_runs(text: str) -> list[str]:
    """Each three or more quotation marks that a reader would see in a row."""
    return _QUOTE_MARKS.findall(_as_seen(text)) if len(_QUOTE_MARK.findall(text)) >= 3 else []


def _as_seen(text: str) -> str:
    """`text` without invisible characters and accents, and with styled letters in their plain form."""
    if _PLAIN_ASCII.fullmatch(text):
        return text
    return _UNUSUAL.sub(lambda match: "".join(map(_plain_form, match[0])), text)


@lru_cache(maxsize=8192)
def _plain_form(character: str) -> str:
    return "".join(
        part
        for part in unicodedata.normalize("NFKD", character)
        if part not in _BLANK_GLYPHS and unicodedata.category(part) not in _INVISIBLE_CATEGORIES
    )


def _shows_in_a_name(character: str) -> bool:
    is_accent = unicodedata.category(character) == "Mn"
    return character.isspace() or is_accent or _plain_form(character) not in ("", ":")


def _lookalikes(names: Iterable[str]) -> str:
    """A pattern for `names`, in which a letter of another alphabet may stand for any letter."""
    similar = {"o": "0", "l": "1i", "i": "1l", "e": "3", "s": "5"}

    def pattern(character: str) -> str:
        if character == "_":
            return f"[-_{_FOREIGN_LETTER}]{{0,3}}"
        return f"[{character}{similar.get(character, '')}{_FOREIGN_LETTER}]"

    return "|".join("".join(map(pattern, name)) for name in names)


def _has_latin(word: str) -> bool:
    """A word written wholly in another alphabet is a word of that language, and no imitation."""
    return any("a" <= letter <= "z" for letter in word)


_LABELS = Tags(get_args(Label))
_ROLE_NAMES = re.compile(_lookalikes(_ROLES))
