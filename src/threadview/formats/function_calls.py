"""OpenAI's older form of tool use: one `function_call` on a reply, and a result in the role "function".

Neither has an id. Both are read as the newer form, with an id made from where the call is stored, and are
sent in their own form.
"""

from threadview.formats.objects import Fields, JsonObject, RawMessages, fields_of
from threadview.thread.entry import Entry

_RESULT_ROLES = ("function", "FunctionMessageChunk")


def in_newer_form(fields: Fields, messages: RawMessages, position: int) -> Fields:
    """`fields` are those of `messages[position]`. Any other kind of message is returned as it is."""
    if call := call_in(fields):
        return {**fields, "tool_calls": [{"id": _id(position), "function": call}]}
    if (fields.get("role") or fields.get("type")) not in _RESULT_ROLES:
        return fields
    if position and call_in(fields_of(messages[position - 1])):
        return {**fields, "role": "tool", "tool_call_id": _id(position - 1)}
    # OpenAI takes a result with no call, so it stays: as a step of its own, which is not the user's word.
    return {**fields, "role": "assistant"}


def call_in(fields: Fields) -> Fields:
    """The message's `function_call`, if that is its only call. Otherwise it is empty."""
    extra = fields.get("additional_kwargs") or fields
    if not (call := extra.get("function_call")):
        return {}
    has_newer = fields.get("tool_calls") or fields.get("invalid_tool_calls") or extra.get("tool_calls")
    # LangChain's Gemini client writes both forms, so this one alone is left over from a removed call.
    maker = str(fields_of(fields.get("response_metadata")).get("model_provider"))
    return {} if has_newer or maker.startswith("google") else fields_of(call)


def edited_call(fields: Fields, after: Entry) -> JsonObject:
    """The field for a reply whose `function_call` is to read as the call of `after`."""
    return {"function_call": {**call_in(fields), "arguments": after.calls[0].arguments}}


def awaits_result(messages: RawMessages) -> bool:
    """Whether `messages` end on a `function_call`, whose result must be in the same form."""
    return bool(messages and call_in(fields_of(messages[-1])))


def _id(position: int) -> str:
    """Nine letters and digits suit every provider's rule, so the call is never given another."""
    return f"fn{position:07}"
