"""The first pass of an erasure: what the messages said, and where a thread keeps messages."""

from collections.abc import Collection
from typing import Any

import xxhash

from threadview.langgraph.saver import format
from threadview.langgraph.saver.call_copies import CallCopies, is_call
from threadview.langgraph.saver.raw import RawCodec, RawObject
from threadview.langgraph.saver.stamps import mark_of
from threadview.langgraph.saver.stored_pages import StoredPages
from threadview.langgraph.saver.tool_copies import NOTE_TOOL

MessageName = str | bytes
"""A message's id, that id's `mark_of` or, if it has no id, its `likeness`."""

_ROLES = ("user", "human", "assistant", "ai", "system", "developer")
_TYPES = (*_ROLES, "tool", "function", "remove")


def is_message(value: Any) -> bool:
    """Whether `value` is a chat dict, or the fields of a LangChain message."""
    if not (isinstance(value, dict) and "content" in value):
        return False
    return "role" in value or "additional_kwargs" in value or value.get("type") in _TYPES


def as_input(value: Any) -> dict[str, Any] | None:
    """The message that a string, or a role and its content, stands for where messages are expected."""
    match value:
        case str():
            return {"role": "user", "content": value}
        case [role, str() | list() as content] if role in _ROLES:
            return {"role": role, "content": content}
    return None


def id_of(message: dict[str, Any]) -> str | None:
    found = message.get("id")
    return found if found and isinstance(found, str) else None


def texts_of(message: dict[str, Any]) -> list[str]:
    content = message["content"]
    blocks = content if isinstance(content, list) else [content]
    texts = [block.get("text") if isinstance(block, dict) else block for block in blocks]
    return [text for text in texts if isinstance(text, str) and text.strip()]


def calls_of(message: dict[str, Any]) -> list[dict[str, Any]]:
    calls = message.get("tool_calls")
    return [call for call in calls if isinstance(call, dict)] if isinstance(calls, list) else []


def likeness(message: dict[str, Any]) -> bytes:
    """A hash of a message's content. It finds the copy that was stored as input, before it had an id."""
    calls = [call.get("id") for call in calls_of(message)]
    return xxhash.xxh3_128_digest(ascii((message["content"], calls, message.get("tool_call_id"))).encode())


def name_of(message: dict[str, Any]) -> MessageName:
    return id_of(message) or likeness(message)


class Survey:
    """Gathers, from each of a thread's values, what `Redaction` needs to know of the `wanted` messages."""

    def __init__(self, wanted: Collection[MessageName], pages: StoredPages, codec: RawCodec) -> None:
        self.wanted = wanted
        self.found: set[MessageName] = set()
        self.texts: set[str] = set()
        """The text of every version of the messages."""
        self.calls = CallCopies()
        self.message_keys = {"messages"}
        """The channels and dict keys under which lists of messages are kept."""
        self._likenesses: dict[bytes, list[str]] = {}
        self._others: set[bytes] = set()
        self._pages, self._codec = pages, codec
        self._seen_pages: set[bytes] = set()
        self._seen_messages: set[bytes] = set()

    @property
    def notes(self) -> set[str]:
        """The notes that the messages saved."""
        saves = [call for call in self.calls.erased if call.get("name") == NOTE_TOOL]
        return {str(call.get("args", {}).get("text")) for call in saves}

    @property
    def own_texts(self) -> list[str]:
        """The texts of those of the messages that equal none that is kept."""
        own = self._likenesses.keys() - self._others
        return [text for look in own for text in self._likenesses[look]]

    def is_erased(self, message: dict[str, Any]) -> bool:
        """Whether `message` goes. One with no id stays if a message that is kept has the same content."""
        if name := id_of(message):
            return self._is_wanted(name)
        look = likeness(message)
        return look in self.wanted or (look in self._likenesses and look not in self._others)

    def _is_wanted(self, name: MessageName) -> bool:
        return name in self.wanted or (isinstance(name, str) and mark_of(name) in self.wanted)

    def look_at(self, value: Any, key: str) -> bool:
        """Take note of all that is in `value`, which is kept under `key`. Returns whether it is a message."""
        if isinstance(value, RawObject):
            # A stock saver repeats each message in every checkpoint.
            digest = xxhash.xxh3_128_digest(value.data)
            if digest not in self._seen_messages and self.look_at(value.contents(), key):
                self._seen_messages.add(digest)
            return digest in self._seen_messages
        if format.is_reference(value):
            self._look_at_reference(value, key)
        elif is_message(value):
            self._look_at_message(value)
            return True
        elif key in self.message_keys and (given := as_input(value)):
            self._look_at_message(given)  # A `DeltaChannel` stores it in no other form.
        elif isinstance(value, dict):
            if is_call(value):
                self.calls.add_filed(key, value)
            for name, item in value.items():
                self.look_at(item, str(name))
        elif isinstance(value, list) and sum(self.look_at(item, key) for item in value):
            self.message_keys.add(key)
        return False

    def _look_at_message(self, message: dict[str, Any]) -> None:
        if message.get("type") == "remove":
            return
        name = name_of(message)
        if self._is_wanted(name):
            self.found.add(name)
            self.texts.update(texts_of(message))
            self.calls.erased += calls_of(message)
            self._likenesses[likeness(message)] = texts_of(message)
        elif id_of(message):
            self._others.add(likeness(message))
            self.calls.add_kept(calls_of(message))

    def _look_at_reference(self, reference: dict[str, Any], key: str) -> None:
        self.look_at(list(reference.get("literal", {}).values()), key)
        self.look_at(reference.get("tail"), key)
        waiting = format.keys_in(reference)
        while waiting:
            page = waiting.pop()
            if page not in self._seen_pages and (payload := self._pages.read(page)):
                self._seen_pages.add(page)
                waiting += payload.children
                if not payload.children:
                    self.look_at(self._codec.loads(payload.kind, payload.body), key)
