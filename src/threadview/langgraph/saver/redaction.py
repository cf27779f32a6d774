"""The second pass of an erasure: stored values without the messages, and without what was made from them."""

import json
from collections.abc import Iterator
from typing import Any, NamedTuple

import xxhash
from langgraph.checkpoint.serde.types import RESUME

from threadview.langgraph.saver import format
from threadview.langgraph.saver.call_copies import RESPONSE_KEY, is_call
from threadview.langgraph.saver.format import Payload
from threadview.langgraph.saver.raw import RawCodec, RawObject
from threadview.langgraph.saver.stored_pages import StoredPages
from threadview.langgraph.saver.survey import Survey, as_input, id_of, is_message
from threadview.langgraph.saver.tool_copies import NOTES_KEY, STALE_ANSWER, NoteFilter, without_answers
from threadview.thread.copies import is_answer
from threadview.view.graph_state import is_state

ERASED = "[erased]"
_LABELS = ("id", "type", "role", "status", "tool_call_id")
# A shorter text, such as "yes", may be in an application's own value by chance, and mean something there.
_DISTINCTIVE = 12


class _Replacement(NamedTuple):
    """What stands in the place of a page, or of several."""

    keys: list[bytes]
    """For each: its own key, that of a rewritten page, or none if nothing is left of it."""
    removed: int
    """How many messages have gone."""


class Redaction:
    """Rewrites values and pages. A method returns the object that it was given if nothing in it changes."""

    def __init__(self, survey: Survey, pages: StoredPages, codec: RawCodec) -> None:
        self._survey, self._pages, self._codec = survey, pages, codec
        self._texts = sorted(set().union(*map(_spellings, survey.texts)), key=len, reverse=True)
        self._notes = NoteFilter(survey.texts, survey.notes)
        self._replacements: dict[bytes, _Replacement] = {}
        self._unchanged_messages: set[bytes] = set()
        self.quoting_messages: set[str] = set()
        self.quoting_keys: set[str] = set()

    @property
    def pages_in_use(self) -> list[bytes]:
        return [key for page in self._replacements.values() for key in page.keys]

    def value(self, value: Any, key: str) -> Any:
        """Redact the whole value of the channel or dict key `key`."""
        if key in self._survey.message_keys and self._is_erased(value, key):
            return []  # One message, written without a list round it.
        if key == RESPONSE_KEY and self._survey.calls.is_response(value, self._survey.own_texts):
            return None
        return self._part(value, key)

    def _part(self, value: Any, key: str) -> Any:
        if isinstance(value, str):
            return self._text(value, key)
        if isinstance(value, RawObject):
            return self._object(value, key)
        if isinstance(value, list):
            items = [self._part(item, key) for item in value if not self._is_erased(item, key)]
            return value if _same(items, value) else items
        return self._dict(value, key) if isinstance(value, dict) else value

    def _dict(self, value: dict[Any, Any], key: str) -> dict[Any, Any]:
        if format.is_reference(value):
            return self._reference(value, key)
        if is_message(value):
            return self._message(value, key)
        if is_call(value) and self._survey.calls.is_copy(value):
            # With no name, it can no longer be run. A request for approval describes its arguments too.
            texts = [name for name, field in value.items() if isinstance(field, str) and name not in _LABELS]
            return value | dict.fromkeys(texts, ERASED) | {"args": {}}
        if key == NOTES_KEY:
            value = self._notes.kept(value)
        # A summary may tell a message in other words. The next view makes a new one from what is left.
        return {} if is_state(value) else self._fields(value)

    def _fields(self, fields: dict[Any, Any]) -> dict[Any, Any]:
        # A pin that is given as plain text is its own key.
        names = [self._without_long_texts(name) if isinstance(name, str) else name for name in fields]
        values = [self.value(item, str(name)) for name, item in zip(names, fields.values(), strict=True)]
        if _same(names, list(fields)) and _same(values, list(fields.values())):
            return fields
        return dict(zip(names, values, strict=True))

    def _is_erased(self, value: Any, key: str) -> bool:
        if isinstance(value, RawObject):
            if xxhash.xxh3_128_digest(value.data) in self._unchanged_messages:
                return False
            value = value.contents()
        elif key in self._survey.message_keys:
            value = as_input(value) or value
        return is_message(value) and self._survey.is_erased(value)

    def _object(self, raw: RawObject, key: str) -> RawObject:
        digest = xxhash.xxh3_128_digest(raw.data)
        if digest in self._unchanged_messages:
            return raw
        contents = raw.contents()
        changed = self._part(contents, key)
        if changed is not contents:
            return raw.with_contents(changed)
        if is_message(contents):
            self._unchanged_messages.add(digest)
        return raw

    def _message(self, message: dict[str, Any], key: str) -> dict[str, Any]:
        if self._survey.is_erased(message):
            # It is alone in a field that expects a message, so an empty one takes its place.
            kept = {name: message[name] for name in ("type", "role", "tool_call_id") if name in message}
            return kept | {"content": ERASED}
        message = without_answers(message)
        self._note_if_quoting(message, key)
        return message

    def _note_if_quoting(self, message: dict[str, Any], key: str) -> None:
        """Another message that repeats the erased text is kept, and named so that the user can erase it."""
        said = [text for name, field in message.items() if name not in _LABELS for text in _strings(field)]
        if any(text in other for other in said for text in self._texts):
            if name := id_of(message):
                self.quoting_messages.add(name)
            else:
                self.quoting_keys.add(key)

    def _text(self, value: str, key: str) -> str:
        if is_answer(value):
            return STALE_ANSWER
        if key in self._survey.message_keys:  # Another message, as it was given.
            if any(len(text) >= _DISTINCTIVE and text in value for text in self._texts):
                self.quoting_keys.add(key)
            return value
        if value in self._survey.texts and key == RESUME:
            return ERASED  # The answer to an interrupt, from which a node made the message.
        value = self._without_long_texts(value)
        if value in self._survey.texts:
            self.quoting_keys.add(key)
        return value

    def _without_long_texts(self, value: str) -> str:
        for text in self._texts:
            if len(text) >= _DISTINCTIVE and text in value:
                value = value.replace(text, ERASED)
        return value

    def _reference(self, reference: dict[str, Any], key: str) -> dict[str, Any]:
        if "literal" in reference:
            literal = self._fields(reference["literal"])
            return reference if literal is reference["literal"] else reference | {"literal": literal}
        keys, removed = self._each_page(format.keys_in(reference), key)
        changed = reference | {"pages": b"".join(keys)}
        if "tail" in reference:
            tail = self._part(reference["tail"], key)
            removed += len(reference["tail"]) - len(tail)
            changed |= {"tail": tail, "count": reference["count"] - removed}
        return reference if changed == reference else changed

    def _each_page(self, pages: list[bytes], key: str) -> _Replacement:
        for page in pages:
            if page not in self._replacements:
                self._replacements[page] = self._page(page, key)
        new = [self._replacements[page] for page in pages]
        return _Replacement([key for page in new for key in page.keys], sum(page.removed for page in new))

    def _page(self, page: bytes, key: str) -> _Replacement:
        old = self._pages.read(page)
        if old is None:
            return _Replacement([page], 0)
        if old.children:
            children, removed = self._each_page(old.children, key)
            new = Payload(old.height, old.kind, b"".join(children)) if children else None
        else:
            new, removed = self._leaf(old, key)
        if new is None or new == old:
            return _Replacement([page] if new else [], removed)
        data = new.encode()
        self._pages.replace(page, data)
        return _Replacement([format.key_of(data)], removed)

    def _leaf(self, old: Payload, key: str) -> tuple[Payload | None, int]:
        """The page's new content, or `None` if nothing is left of it, and how many messages it has lost."""
        is_whole = old.height == format.WHOLE_VALUE
        before = self._codec.loads(old.kind, old.body)
        after = self.value(before, key) if is_whole else self._part(before, key)
        if after is before:
            return old, 0
        new = Payload(old.height, *self._codec.dumps(old.kind, after))
        return (new, 0) if is_whole else (new if after else None, len(before) - len(after))


def _spellings(text: str) -> set[str]:
    """`text` as it is, inside JSON, and inside a `repr`, which is how LangGraph stores a node's error."""
    if len(text) < _DISTINCTIVE:
        return {text}
    quoted = (json.dumps(text), json.dumps(text, ensure_ascii=False), repr(text))
    return {text, *(each[1:-1] for each in quoted), repr('"' + text)[2:-1]}


def _same(new: list[Any], old: list[Any]) -> bool:
    return len(new) == len(old) and all(one is other for one, other in zip(new, old, strict=True))


def _strings(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, RawObject):
        yield from _strings(value.contents())
    elif isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _strings(item)
