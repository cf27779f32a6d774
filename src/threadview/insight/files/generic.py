"""Files that belong to no agent: lists of messages, request bodies, and our own exports and recordings."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from types import UnionType

from threadview.errors import InvalidInput
from threadview.formats import FORMATS, format_of, read
from threadview.formats.objects import JsonObject
from threadview.insight.conversation import Conversation
from threadview.insight.files import own_files
from threadview.insight.files.dialects import EXAMPLE, is_message, messages_of, read_saved
from threadview.insight.files.json_text import JsonValue
from threadview.insight.files.own_files import RECORDING
from threadview.insight.readers import readers
from threadview.insight.readers.common import JsonRecord, Relation, SavedThread
from threadview.thread.pins import merge_pins

_WRAPPERS = ("body", "request", "values")
"""Where a batch file, a request log and a LangGraph server's thread state keep theirs."""
_REPLIES = ("response", "output", "completion", "choices", "chosen")
"""Where logs and data sets keep the reply to a request."""
_TRACED = ("observations", "output", "outputs", "spans", "child_runs")
_FIELDS: dict[str, tuple[type | UnionType, str]] = {
    "model": (str, "text"),
    "system": (str | list, "text or a list of blocks"),
    "tools": (list, "a list"),
    "response_format": (dict, "an object"),
    "tool_choice": (str | dict, "text or an object"),
    "thinking": (dict | str | bool, "an object"),
    "pins": (dict | list, "an object"),
    "task": (str, "text"),
    "notes": (dict, "an object"),
}
"""What a conversation may hold beside its messages: the types of each field, and those in words."""
_EXAMPLE = f"[{EXAMPLE}]"


class NotAConversation(InvalidInput):
    """The file is sound JSON, but of something else."""


def may_start_with(data: object) -> bool:
    """Whether a file whose first JSON value is `data` may be one that `find` reads."""
    return isinstance(data, list) or is_message(data) or _body(data) is not None


def find(values: Sequence[JsonValue], name: str) -> list[SavedThread]:
    """The conversations among the JSON `values` of the file called `name`."""
    if _is_a_message_a_line(values):
        return [SavedThread(partial(_of_lines, values, name))]
    found = _candidates(values, name)
    bodies = [(place, body) for place, data in found for body in _bodies(data, place)]
    saved = [SavedThread(partial(_conversation, place, body), _name(body)) for place, body in bodies]
    if saved and bodies[0][1].get("format") == RECORDING:
        # Its threads are versions of one conversation, so the first can stand for it.
        return [replace(saved[0], beside=[replace(other, kind=Relation.VERSION) for other in saved[1:]])]
    return saved


def _is_a_message_a_line(values: Sequence[JsonValue]) -> bool:
    if len(values) == 1 and isinstance(values[0].data, list):
        return False
    return all(_body(value.data) is None for value in values) and any(
        is_message(value.data) for value in values
    )


def _candidates(values: Sequence[JsonValue], name: str) -> list[JsonRecord]:
    """Each value that should be a whole conversation, with the place that errors give for it."""
    if len(values) != 1:
        return [JsonRecord(f"{name}, line {value.line}", value.data) for value in values]
    data = values[0].data
    if _is_list_of_conversations(data):
        return [JsonRecord(f"{name}, conversation {number}", item) for number, item in enumerate(data, 1)]
    return [JsonRecord(name, data)]


def _is_list_of_conversations(data: object) -> bool:
    """Traces count too, so that the error for one can say what it is."""
    if not isinstance(data, list) or not data:
        return False
    return _is_trace(data[0]) or all(_body(item) is not None for item in data)


def _of_lines(values: Sequence[JsonValue], name: str) -> Conversation:
    messages = read_saved(
        [value.data for value in values], [f"{name}, line {value.line}" for value in values]
    )
    return Conversation(messages)


def _body(data: object) -> JsonObject | None:
    """`data` as an object with `messages`, if it is a whole conversation."""
    if isinstance(data, list):
        return None if data and isinstance(data[0], str) else {"messages": data}
    if not isinstance(data, dict):
        return None
    if "messages" in data or data.get("format") == RECORDING:
        return data
    holds_messages = isinstance(data.get("input") or data.get("contents"), str | list)
    if holds_messages and not is_message(data) and _is_request(data):
        return data
    return _wrapped_body(data)


def _wrapped_body(data: JsonObject) -> JsonObject | None:
    """The conversation that `data` wraps, with the name and any reply that stand beside it."""
    inner = next((data[key] for key in _WRAPPERS if isinstance(data.get(key), dict)), None)
    if (body := _body(inner)) is None:
        return None
    replies = {key: data[key] for key in _REPLIES if key in data}
    return {"name": _name(data)} | replies | body


def _is_trace(data: object) -> bool:
    return isinstance(data, dict) and "observations" in data


def _is_request(data: JsonObject) -> bool:
    """Traces and data sets have an "input" too, which is only a small part of what they hold."""
    if any(data.get(key) for key in _TRACED):
        return False
    has_request_fields = not data.keys().isdisjoint(("model", "instructions", "tools"))
    is_data_row = isinstance(data.get("input"), str) and len(data) > 1 and not has_request_fields
    return not is_data_row and any(one.recognises(data) for one in FORMATS.values())


def _bodies(data: object, place: str) -> list[JsonObject]:
    body = _body(data)
    if body is None:
        raise not_a_conversation(data, place)
    return own_files.threads_in(body, place) if own_files.is_ours(body) else [body]


def not_a_conversation(data: object, place: str) -> InvalidInput:
    fields = data if isinstance(data, dict) else {}
    has = f" Its fields are {', '.join(list(fields)[:8])[:120]}." if fields else ""
    if any(key in fields for key in _TRACED):
        has += " It looks like a trace: save the input of its last model call, which holds the whole thread."
    return NotAConversation(
        f'{place} is not a conversation.{has} Give a list like {_EXAMPLE}, an object with "messages", or a '
        f"file from one of these: {', '.join(reader.NAME for reader in readers())}."
    )


def _name(body: JsonObject) -> str:
    names = (body.get(key) for key in ("name", "thread_id", "id", "custom_id"))
    return next((str(name) for name in names if isinstance(name, str | int) and name != ""), "")


def _from_request(place: str, body: JsonObject) -> JsonObject:
    """A provider's request body, with its parts under the names that a saved conversation uses."""
    try:
        format = format_of(body, "anthropic" if "messages" in body else None)
        request = format.request(body)
        system = request.system and read(request.system, format=format).text
    except InvalidInput as error:
        raise InvalidInput(f"{place}: {error}") from None
    if "messages" in body:
        return body | {"response_format": request.response_format}
    messages = [{"role": "user", "content": one} if isinstance(one, str) else one for one in request.messages]
    model = request.model and format.model(request.model, None)
    return body | request.schemas | {"messages": messages, "system": system, "model": model}


def _conversation(place: str, body: JsonObject) -> Conversation:
    if "output_config" in body or ("messages" not in body and body.get("format") != RECORDING):
        body = _from_request(place, body)
    if not isinstance(saved := body.get("messages"), list) or not saved:
        raise InvalidInput(f"{place} has no list of messages, or an empty one. Give one like {_EXAMPLE}.")
    fields = _fields(place, body)
    conversation = Conversation(messages_of(saved, place), **fields)
    if own_files.is_ours(body):
        return own_files.with_calls(conversation, body.get("calls") or (), place)
    conversation.remarks = [
        f'Its "{key}" is not read. If that is a reply, add it to the messages.'
        for key in _REPLIES
        if body.get(key)
    ]
    return conversation


def _fields(place: str, body: JsonObject) -> JsonObject:
    """What `body` holds beside its messages, as arguments for `Conversation`."""
    body = body | {"tools": body.get("tools") or body.get("functions")}  # OpenAI's older name.
    fields = {key: body[key] for key in _FIELDS if body.get(key)}
    if not own_files.is_ours(body):  # Data sets use these names too, for things that no model was sent.
        fields.pop("notes", None)
        if not isinstance(fields.get("task"), str):
            fields.pop("task", None)
    _check_types(place, fields)
    try:
        fields["pins"] = merge_pins(None, fields.get("pins"))
        fields["notes"] = merge_pins(None, fields.get("notes"))
    except (InvalidInput, TypeError):
        raise InvalidInput(f'{place}: a pin or a note is not text. Write {{"key": "text"}}.') from None
    if "system" in fields:  # Read only so that a fault in it is reported now, with its place.
        read_saved([{"role": "system", "content": fields["system"]}], [f'{place}, "system"'])
    return fields


def _check_types(place: str, fields: JsonObject) -> None:
    for key, value in fields.items():
        types, in_words = _FIELDS[key]
        if not isinstance(value, types):
            raise InvalidInput(f'{place}: "{key}" should be {in_words}. Correct it or remove it.')
    if not all(isinstance(tool, dict) for tool in fields.get("tools", ())):
        raise InvalidInput(f'{place}: "tools" should be a list of schemas. Correct it or remove it.')
