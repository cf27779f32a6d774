"""ShareGPT, the form of many fine-tuning sets: turns with "from" and "value".

Calls are `function_call` turns answered by an `observation`, as LLaMA-Factory writes them, or `<tool_call>`
tags answered by a `tool` turn, as Hermes does. Neither has ids, so results are paired in order.
"""

import json
import re
from functools import partial
from typing import Any

from threadview.errors import InvalidInput
from threadview.formats.as_chat import Message
from threadview.formats.objects import JsonObject
from threadview.insight.conversation import Conversation
from threadview.insight.files.dialects import read_saved
from threadview.insight.readers.common import (
    JsonRecord,
    Relation,
    SavedThread,
    SourceFile,
    tool_call,
)
from threadview.insight.wording import counted
from threadview.thread.entry import to_json

NAME = "ShareGPT"


_OWN_KEYS = ("conversations", "conversation")
_TURNS = (*_OWN_KEYS, "items", "messages")
"""Where a row may keep its turns. Other formats use the last two as well."""
_ROLES = {
    "system": "system",
    **dict.fromkeys(("human", "user"), "user"),
    **dict.fromkeys(("gpt", "assistant", "chatgpt", "bing", "bard", "model", "bot"), "assistant"),
    **dict.fromkeys(("function_call", "function-call", "tool_call"), "call"),
    **dict.fromkeys(("observation", "tool", "function", "function_response", "function-response"), "tool"),
}
_CALL = re.compile(r"<tool_call>((?>(?:[^<]++|<(?!/?tool_call>))*))</tool_call>")
_RESULT = re.compile(r"<tool_response>((?>(?:[^<]++|<(?!/?tool_response>))*))</tool_response>")


def recognises(record: JsonObject) -> bool:
    if "messages" in record:
        return isinstance(turns := record["messages"], list) and any(map(_is_turn, turns[:1]))
    has_own_key = any(isinstance(record.get(key), list) for key in _OWN_KEYS)
    return _is_turn(record) or has_own_key or any(map(_is_turn, _turns(record)[:1]))


def _is_turn(value: object) -> bool:
    return isinstance(value, dict) and "from" in value and "value" in value


def _turns(row: JsonObject) -> list[JsonObject]:
    return next((row[key] for key in _TURNS if isinstance(row.get(key), list)), [])


def read(file: SourceFile) -> list[SavedThread]:
    if _is_turn(file.records[0].data):
        return [_saved(file, JsonRecord("", {"conversations": [record.data for record in file.records]}))]
    return [_saved(file, record) for record in file.records]


def _saved(file: SourceFile, record: JsonRecord) -> SavedThread:
    def ending_in(key: str) -> Conversation:
        with file.at(record):
            last = record.data.get(key)
            return _conversation(
                record.data, _turns(record.data) + ([last] if isinstance(last, dict) else [])
            )

    with file.at(record):
        # A row of a preference set has two last replies.
        rejected = SavedThread(partial(ending_in, "rejected"), "rejected", kind=Relation.BRANCH)
        beside = [rejected] if isinstance(record.data.get("rejected"), dict) else []
        return SavedThread(partial(ending_in, "chosen"), str(record.data.get("id") or ""), beside=beside)


def _conversation(row: JsonObject, turns: list[JsonObject]) -> Conversation:
    if all("role" in turn for turn in turns):
        messages = read_saved(turns, [f"turn {number}" for number in range(1, len(turns) + 1)])
    else:
        messages = _messages(turns)
    tools, remarks = _tools(row), _media_remarks(row)
    if tools is None and row.get("tools"):
        remarks.insert(0, 'Its "tools" is not a JSON list of schemas. Give one with --tools.')
    system, model = row.get("system") or row.get("system_prompt"), row.get("model")
    return Conversation(
        messages,
        model=model if isinstance(model, str) else None,
        system=str(system) if system else None,
        tools=tools or None,
        remarks=remarks,
    )


def _tools(row: JsonObject) -> list[JsonObject] | None:
    """The row's tool schemas, which may be written as JSON text. `None` if it has no list of them."""
    tools = _json(row["tools"]) if isinstance(row.get("tools"), str) else row.get("tools")
    return tools if isinstance(tools, list) and all(isinstance(tool, dict) for tool in tools) else None


def _media_remarks(row: JsonObject) -> list[str]:
    media = [row[key] for key in ("image", "images", "video", "videos", "audios") if row.get(key)]
    number = sum(len(one) if isinstance(one, list) else 1 for one in media)
    return [f"Not counted: {counted(number, 'picture or recording')} outside the turns."] if number else []


def _messages(turns: list[JsonObject]) -> list[Message]:
    messages: list[Message] = []
    waiting: list[str] = []
    for number, turn in enumerate(turns, 1):
        role, value = _ROLES.get(turn["from"].strip().lower()), turn["value"]
        text = value if isinstance(value, str) else to_json(value)
        if role is None:
            raise InvalidInput(
                f"turn {number} is from {turn['from'][:40]!r}, not human, gpt, system or a tool"
            )
        if role in ("assistant", "call"):
            messages.append(_reply(text, number, is_call=role == "call"))
            waiting = [call["id"] for call in messages[-1].get("tool_calls", ())]
        elif waiting and (role == "tool" or text.startswith("<tool_response>")):
            results = _results(text, len(waiting))
            answers = zip(waiting, results, strict=False)
            messages += [{"role": "tool", "tool_call_id": id, "content": result} for id, result in answers]
            waiting = waiting[len(results) :]
        else:  # A result whose call is in the reply's prose was sent as a user's message.
            messages.append({"role": "system" if role == "system" else "user", "content": text})
    return messages


def _reply(text: str, number: int, *, is_call: bool) -> Message:
    given, prose = list(map(_json, _CALL.findall(text))), _CALL.sub("", text).strip()
    if is_call and not given:
        thoughts, end, rest = text.rpartition("</think>")
        found, prose = _json(rest), thoughts + end
        given = found if isinstance(found, list) else [found]
    if not given or not all(isinstance(call, dict) and "name" in call for call in given):
        return {"role": "assistant", "content": text}
    calls = [
        tool_call(f"call_{number}_{at}", call["name"], call.get("arguments", call.get("parameters")))
        for at, call in enumerate(given)
    ]
    return {"role": "assistant", "content": prose, "tool_calls": calls}


def _results(text: str, most: int) -> list[str]:
    """One turn may answer several calls: with a tag for each, or with a list."""
    tagged = _RESULT.findall(text)
    if 0 < len(tagged) <= most and not _RESULT.sub("", text).strip():
        return [result.strip() for result in tagged]
    if most > 1 and isinstance(listed := _json(text), list) and len(listed) == most:
        return [result if isinstance(result, str) else to_json(result) for result in listed]
    return [text]


def _json(text: str) -> Any:
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        return None
