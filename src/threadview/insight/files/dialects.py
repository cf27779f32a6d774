"""Messages as people and libraries save them in files, turned into the chat dicts that `Memory.view` reads.

What a provider's format means is left to `formats`. This only takes off wrappers and corrects spellings.
"""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager

from threadview.errors import InvalidInput
from threadview.formats import FORMATS, BodyFormat
from threadview.formats.as_chat import Message
from threadview.formats.chat_messages import ROLES, read_message
from threadview.thread.entry import to_json

EXAMPLE = '{"role": "user", "content": "Hi"}'

_ROLES = {name.lower(): role for name, role in ROLES.items()} | {
    "developer": "developer",
    "model": "assistant",
    "bot": "assistant",
    "function": "tool",
}
_BODIES = ("content", "tool_calls", "function_call", "refusal")
_BESIDE = ("timestamp", "model", "usage")
_CALL_IDS = ("tool_call_ids", "toolCallId", "tool_use_id", "call_id")
_UNREAD_CALLS = ("toolCalls", "toolInvocations", "toolUses", "tool_uses", "toolResults", "tool_results")


def is_message(value: object) -> bool:
    return isinstance(value, dict) and not value.keys().isdisjoint(("role", "type", "lc", "content", "parts"))


def read_saved(saved: Sequence[object], places: Sequence[str]) -> list[Message]:
    """One chat dict for each entry. `places` says where each of `saved` is, for errors."""
    items = []
    for place, item in zip(places, saved, strict=True):
        with _blamed_on(place):
            items.append(_normalised(unwrap(item)))
    native = _native_format(items)
    messages: list[Message] = []
    start = 0
    while start < len(items):
        with _blamed_on(places[start]):
            stop = native.run_end(items, start) if native else start + 1
            if native and (stop > start + 1 or native.recognises_message(items[start])):
                beside = {key: items[start][key] for key in _BESIDE if key in items[start]}
                sources = native.decode(items, start, stop)
                messages += [beside | native.as_chat(items, source) for source in sources]
            else:
                read_message(items[start])
                messages.append(items[start])
        start = stop
    return messages


def messages_of(saved: Iterable[object], place: str = "") -> list[Message]:
    """`read_saved`, for messages that errors point to by their number, after any `place`."""
    items, prefix = list(saved), f"{place}, " if place else ""
    return read_saved(items, [f"{prefix}message {position}" for position in range(len(items))])


def read_native(format: BodyFormat, run: Sequence[Message]) -> list[Message]:
    """The chat dicts for one message of `format`, or for the items that make up one reply."""
    return [format.as_chat(run, source) for source in format.decode(run, 0, len(run))]


def unwrap(saved: object) -> Message:
    """A message's fields, without what LangChain's `dumpd` or `messages_to_dict` puts round them."""
    if isinstance(saved, list | tuple) and len(saved) == 2 and isinstance(saved[0], str):
        return {"role": saved[0], "content": saved[1]}
    if not isinstance(saved, dict):
        raise InvalidInput(f"it is {to_json([saved])[1:-1][:40]}, not an object with a role and content")
    if saved.get("type") == "constructor":
        return {"type": saved["id"][-1], **saved["kwargs"]}
    if isinstance(saved.get("data"), dict) and "content" not in saved:
        return {"type": saved.get("type"), **saved["data"]}
    return saved


@contextmanager
def _blamed_on(place: str) -> Iterator[None]:
    """Turn a failure to read a message into an error that names its `place`."""
    try:
        yield
    except (AttributeError, LookupError, TypeError, ValueError) as error:
        if isinstance(error, InvalidInput):
            cause = str(error)
        elif isinstance(error, KeyError):
            cause = f"it lacks the field {error}"
        else:
            cause = "one of its content blocks or tool calls is not an object of the usual shape"
        raise InvalidInput(f"{place}: {cause}. A message looks like {EXAMPLE}.") from None


def _native_format(items: Sequence[Message]) -> BodyFormat | None:
    return next((format for format in FORMATS.values() if any(map(format.recognises_message, items))), None)


def _normalised(message: Message) -> Message:
    """A chat message in its usual spelling. Anything else is left for its provider's format to read."""
    is_chat = "role" in message and not message.keys().isdisjoint(_BODIES)
    if not is_chat and _native_format([message]):
        return message
    message = _with_result_text(_with_call_id(_with_calls(_with_role(message))))
    if not message.get("tool_calls") and (key := next(filter(message.get, _UNREAD_CALLS), None)):
        raise InvalidInput(f'its "{key}" would be lost; write them as "tool_calls" and "tool" messages')
    content = message.get("content")
    texts = (block for block in content if isinstance(block, dict)) if isinstance(content, list) else ()
    if any(block.get("type") == "text" and not isinstance(block.get("text"), str) for block in texts):
        raise InvalidInput('one of its text blocks has no string as its "text"')
    return message


def _with_role(message: Message) -> Message:
    key = "role" if message.get("role") else "type"
    given = message.get(key)
    if not isinstance(given, str):
        raise InvalidInput(f'it has no "role"; its fields are {to_json(list(message))[:120]}')
    name = given.strip().lower()
    role = _ROLES.get(name) or _ROLES.get(name.removesuffix("message"))
    if role is None and message.get("type") in ("chat", "ChatMessage"):
        # LangChain's message for a role of the application's own, such as one agent among several.
        return message | {"role": "assistant", "name": given}
    if role is None:
        raise InvalidInput(f"its role is {given[:40]!r}, not system, user, assistant or tool")
    if message.keys().isdisjoint(_BODIES):
        raise InvalidInput(f'it has no "content"; its fields are {to_json(list(message))[:120]}')
    if name == "function":
        return message | {"role": role, "tool_call_id": message.get("name")}
    return message if message.get("role") == role else message | {"role": role}


def _with_calls(message: Message) -> Message:
    """OpenAI's older `function_call` has no id: its result names the function."""
    if not (call := message.get("function_call")) or message.get("tool_calls"):
        return message
    rest = {key: value for key, value in message.items() if key != "function_call"}
    return rest | {"tool_calls": [{"id": call["name"], "type": "function", "function": call}]}


def _with_call_id(message: Message) -> Message:
    """Other programs have other names for the call that a result answers. SWE-agent has a list of one."""
    if message["role"] != "tool" or message.get("tool_call_id"):
        return message
    given = next(filter(None, map(message.get, _CALL_IDS)), None)
    if given is None:
        return message
    rest = {key: value for key, value in message.items() if key not in _CALL_IDS}
    return rest | {"tool_call_id": given[0] if isinstance(given, list) else given}


def _with_result_text(message: Message) -> Message:
    """Logs often keep a tool's result as the value that it returned. The model was sent its JSON."""
    if message["role"] != "tool" or isinstance(content := message.get("content"), str | None):
        return message
    if isinstance(content, list) and all(isinstance(block, str | dict) for block in content):
        return message
    return message | {"content": to_json(content)}
