"""What threadview's own tools have copied from a thread, and how an erasure takes it out."""

import re
from collections.abc import Collection, Iterable
from typing import Any

from threadview.thread.copies import is_answer

STALE_ANSWER = "[This answer was removed when a message was erased. Ask again.]"
NOTES_KEY = "model_notes"
NOTE_TOOL = "save_note"

_WORD = re.compile(r"\w+")
_PHRASE_WORDS = 4
_CODE_CHARACTERS = 4


def without_answers(message: dict[str, Any]) -> dict[str, Any]:
    """`message` without any answer of `Memory.search` or `Memory.read`. The same object if it has none.

    An answer may quote any part of any message, so all of them go. They are known by their form: an
    application may give our tools other names, and its own tools the same names.
    """
    content = message["content"]
    if "tool" in (message.get("type"), message.get("role")):
        if not _holds_answer(content, message.get("name")):
            return message
        return message | {"content": STALE_ANSWER} | ({"artifact": None} if "artifact" in message else {})
    if not (isinstance(content, list) and any(map(_is_answer_block, content))):
        return message
    blocks = [block | {"content": STALE_ANSWER} if _is_answer_block(block) else block for block in content]
    return message | {"content": blocks}


def _is_answer_block(block: object) -> bool:
    """Anthropic's format has results as blocks of a user's message."""
    if not isinstance(block, dict):
        return False
    return block.get("type") == "tool_result" and _holds_answer(block.get("content"), None)


def _holds_answer(content: object, tool: str | None) -> bool:
    blocks = content if isinstance(content, list) else [content]
    texts = [block.get("text") if isinstance(block, dict) else block for block in blocks]
    return any(isinstance(text, str) and is_answer(text, tool) for text in texts)


class NoteFilter:
    """Finds the model's notes that tell of erased messages. Left alone, they would be in every later view."""

    def __init__(self, erased_texts: Iterable[str], erased_notes: Collection[str]) -> None:
        self._fragments = {fragment for text in erased_texts for fragment in _fragments(text)}
        self._erased_notes = erased_notes

    def kept(self, notes: dict[Any, Any]) -> dict[Any, Any]:
        """`notes` without those. The same object if there are none."""
        kept = {key: text for key, text in notes.items() if not self._tells(key, text)}
        return notes if len(kept) == len(notes) else kept

    def _tells(self, key: object, text: object) -> bool:
        if not isinstance(text, str):
            return False
        return text in self._erased_notes or not self._fragments.isdisjoint(_fragments(f"{key} {text}"))


def _fragments(text: str) -> set[str]:
    """The parts of `text` that another text is unlikely to have by chance: phrases, and words with digits."""
    words = _WORD.findall(text.casefold())
    starts = range(len(words) - _PHRASE_WORDS + 1)
    phrases = {" ".join(words[start : start + _PHRASE_WORDS]) for start in starts}
    codes = {word for word in words if len(word) >= _CODE_CHARACTERS and any(map(str.isdigit, word))}
    return phrases | codes
