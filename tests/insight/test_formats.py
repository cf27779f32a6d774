import io
import json

import pytest
from langchain_core.load import dumpd
from langchain_core.messages import (
    AIMessage,
    ChatMessage,
    HumanMessage,
    convert_to_messages,
    messages_to_dict,
)

from tests.support.served import tool_step
from threadview.errors import InvalidInput
from threadview.formats import read
from threadview.formats.as_chat import to_openai
from threadview.insight.files import json_text
from threadview.insight.formats import load

THREAD = [
    {"role": "user", "content": "Wie spät ist es in 東京?"},
    *tool_step("c1", "09:00", '{"city":"Tokyo"}'),
    {"role": "assistant", "content": "Nine."},
]
ANTHROPIC = [
    THREAD[0],
    {
        "role": "assistant",
        "content": [{"type": "tool_use", "id": "c1", "name": "look", "input": {"city": "Tokyo"}}],
    },
    {"role": "user", "content": [{"type": "tool_result", "tool_use_id": "c1", "content": "09:00"}]},
    {"role": "assistant", "content": [{"type": "text", "text": "Nine."}]},
]
RESPONSES = [
    {"type": "message", "role": "user", "content": [{"type": "input_text", "text": THREAD[0]["content"]}]},
    {"type": "function_call", "call_id": "c1", "name": "look", "arguments": '{"city":"Tokyo"}'},
    {"type": "function_call_output", "call_id": "c1", "output": "09:00"},
    THREAD[3],
]
GEMINI = [
    {"role": "user", "parts": [{"text": THREAD[0]["content"]}]},
    {
        "role": "model",
        "parts": [{"functionCall": {"name": "look", "args": {"city": "Tokyo"}}, "thoughtSignature": "c2ln"}],
    },
    {"role": "user", "parts": [{"functionResponse": {"name": "look", "response": {"time": "09:00"}}}]},
    {"role": "model", "parts": [{"text": "Nine."}]},
]
LANGCHAIN = convert_to_messages(THREAD)
SAVED = {
    "openai": THREAD,
    "request": {"model": "gpt-4o", "messages": THREAD},
    "batch": {"custom_id": "1", "body": {"messages": THREAD}},
    "server state": {"values": {"messages": [message.model_dump() for message in LANGCHAIN]}},
    "anthropic": ANTHROPIC,
    "responses": {"input": RESPONSES},
    "dumpd": dumpd(LANGCHAIN),
    "messages_to_dict": messages_to_dict(LANGCHAIN),
    "roles": [
        m | {"role": role} for m, role in zip(THREAD, ("Human", "AI", "Tool", " ASSISTANT"), strict=True)
    ],
}


def loaded(data, **options):
    raw = data if isinstance(data, bytes) else (data if isinstance(data, str) else json.dumps(data)).encode()
    return load(io.BytesIO(raw), name="chat.json", **options)


def lines(items):
    return "".join(json.dumps(item, ensure_ascii=False) + "\n" for item in items)


@pytest.mark.parametrize("form", SAVED)
def test_each_library_s_form_is_the_same_conversation(form):
    conversation, expected = loaded(SAVED[form]), list(map(read, THREAD))
    assert conversation.entries == expected
    sent = list(map(to_openai, conversation.messages))
    assert list(map(read, sent)) == expected
    assert [message["role"] for message in sent] == ["user", "assistant", "tool", "assistant"]
    assert sent[1]["tool_calls"] == THREAD[1]["tool_calls"] and not sent[1]["content"]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be"])
@pytest.mark.parametrize("text", [json.dumps(THREAD, indent=1, ensure_ascii=False), lines(THREAD)])
def test_encodings_and_line_ends_change_nothing(encoding, text):
    assert loaded(("\r\n" + text.replace("\n", "\r\n\r\n")).encode(encoding)).messages == THREAD


def test_a_request_body_brings_all_that_was_sent():
    tools = [{"name": "look", "input_schema": {"type": "object"}}]
    system = [{"type": "text", "text": "Be brief."}]
    found = loaded({"model": "claude-sonnet-4-5", "system": system, "tools": tools, "messages": ANTHROPIC})
    assert (found.model, found.system, found.tools) == ("claude-sonnet-4-5", system, tools)


@pytest.mark.parametrize("saved", [GEMINI, lines(GEMINI), {"contents": GEMINI}])
def test_gemini_s_contents_are_read_with_their_calls_paired(saved):
    asked, called, answered, replied = loaded(saved).entries
    assert (asked.text, answered.text, replied.text) == (THREAD[0]["content"], '{"time":"09:00"}', "Nine.")
    assert called.calls[0].id == answered.call_id and called.reasoning.signature == 4


def test_a_gemini_body_brings_its_instructions_and_tools():
    tools = [{"function_declarations": [{"name": "look"}]}]
    found = loaded(
        {"system_instruction": {"parts": [{"text": "Be brief."}]}, "tools": tools, "contents": GEMINI}
    )
    assert (found.system, found.tools) == ("Be brief.", tools)


def test_the_output_of_a_tool_search_is_read():
    search = [
        {"type": "tool_search_call", "call_id": "a", "arguments": {}},
        {"type": "tool_search_output", "call_id": "a", "tools": []},
    ]
    assert [entry.role for entry in loaded({"input": [THREAD[0], *search]}).entries] == [
        "user",
        "assistant",
        "tool",
    ]


def test_the_older_function_calls_pair_up():
    call = {"role": "assistant", "function_call": {"name": "look", "arguments": "{}"}}
    entries = loaded([THREAD[0], call, {"role": "function", "name": "look", "content": "x"}]).entries
    assert entries[1].calls[0].id == entries[2].call_id == "look"


def test_openai_form_keeps_images_and_reasoning():
    image = {"type": "image", "source": {"type": "base64", "media_type": "image/png", "data": "AAAA"}}
    thinking = {"type": "thinking", "thinking": "Hm.", "signature": "sig"}
    saved = dumpd([HumanMessage([image]), AIMessage([thinking, {"type": "text", "text": "A dot."}])])
    asked, answered = map(to_openai, loaded(saved).messages)
    assert asked["content"] == [{"type": "image_url", "image_url": {"url": "data:image/png;base64,AAAA"}}]
    assert answered["content"] == [{"type": "text", "text": "A dot."}]
    assert answered["thinking_blocks"] == [thinking]


def test_one_of_several_conversations_is_chosen_by_name_or_number():
    text = lines([{"id": "first", "messages": THREAD}, {"id": "second", "messages": THREAD[:1]}])
    assert loaded(text, thread="second").messages == loaded(text, thread="2").messages == THREAD[:1]
    with pytest.raises(InvalidInput, match=r"holds 2 conversations. Choose with --thread.*'first', 'second'"):
        loaded(text)
    with pytest.raises(InvalidInput, match="none is 'third'"):
        loaded(text, thread="third")


@pytest.mark.parametrize(
    ("data", "error"),
    [
        (" \n", "chat.json is empty"),
        ("[]", "no list of messages, or an empty one"),
        ('[{"role": "user",\n"content": "Hi"', r"line 2, column 16: the JSON stops"),
        ('[{"role": "user", "content": "Hi"},\n]', r"line [12], column \d+: JSON allows no comma"),
        ('{"role": "user", "content": "Hi"\n\n' + lines(THREAD), "line 1: the JSON stops"),
        (
            lines(THREAD) + '{"role": "user", "content": "Hi\n' + lines(THREAD),
            "line 5, .* string is still open",
        ),
        ("```json\n[]\n```", "line 1, column 1: a Markdown fence"),
        (lines(THREAD) + "{oops}", r"line 5, column 2: not valid JSON"),
        (lines(THREAD) + '\n{"role": "narrator", "content": "x"}', "line 6: its role is 'narrator'"),
        ('[{"role": "user", "content": "café"}]'.encode("latin-1"), "line 1: the byte 0xe9 is not UTF-8"),
        ([THREAD[0], {"role": "user", "text": "Hi"}], 'message 1: it has no "content"'),
        ([{"content": "Hi"}], 'message 0: it has no "role"'),
        ([THREAD[0], 7], "message 1: it is 7, not an object"),
        ([{"role": "user", "content": {"a": 1}}], "message 0: its content is of type dict"),
        ([{"role": "user", "content": [1]}], "message 0: one of its content blocks"),
        ({"rows": []}, "is not a conversation. Its fields are rows"),
        ({"messages": THREAD, "tools": "look"}, '"tools" should be a list'),
        ({"messages": THREAD, "pins": {"a": 1}}, "a pin or a note is not text"),
        ({"format": "threadview-export", "version": 2, "messages": THREAD}, "version 2 .* Upgrade"),
        (
            {"format": "threadview-export", "version": 1, "messages": THREAD, "calls": [1]},
            '"calls" is damaged',
        ),
        ("[" * 101 + "]" * 101, "nested more than 100 levels"),
        ("[" * 200_000, "nested more than 100 levels"),
    ],
    ids=lambda value: ascii(value)[:30],
)
def test_a_malformed_file_gets_its_name_place_and_cause(data, error):
    with pytest.raises(InvalidInput, match=error) as raised:
        loaded(data)
    assert str(raised.value).startswith("chat.json")


def test_a_file_over_the_limit_is_refused_unread(tmp_path):
    with (path := tmp_path / "huge.json").open("wb") as file:
        file.truncate(json_text.MOST_BYTES + 1)
    with pytest.raises(InvalidInput, match="over the limit of 256 MB"):
        load(path)


def test_older_and_newer_names_in_a_request_are_counted():
    schema = {"name": "look", "description": "Looks. " * 100}
    bare = loaded({"messages": THREAD}).count().estimate
    assert loaded({"messages": THREAD, "functions": [schema]}).count().estimate > bare + 100
    shaped = {"input": RESPONSES, "text": {"format": {"type": "json_schema", "name": "a", "schema": schema}}}
    assert loaded(shaped).count().estimate > bare + 100


def test_a_server_s_own_tool_call_joins_the_reply():
    search = {"type": "web_search_call", "id": "ws_1", "status": "completed"}
    entries = loaded({"input": [RESPONSES[0], search, THREAD[0]]}).entries
    assert [entry.role for entry in entries] == ["user", "assistant", "user"] and "ws_1" in entries[1].opaque


@pytest.mark.parametrize(("result", "text"), [({"hour": 9}, '{"hour":9}'), (0, "0"), ([9, 0], "[9,0]")])
def test_a_result_saved_as_a_value_is_its_json(result, text):
    assert loaded([*THREAD[:2], THREAD[2] | {"content": result}]).entries[2].text == text


def test_a_chat_message_with_a_role_of_its_own_is_a_named_reply():
    entry = loaded(dumpd([HumanMessage("Hi"), ChatMessage("Too long.", role="critic")])).entries[1]
    assert (entry.role, entry.name, entry.text) == ("assistant", "critic", "Too long.")


def test_a_file_of_something_else_is_refused_before_the_rest_is_parsed():
    with pytest.raises(InvalidInput, match=r"line 1 is not a conversation\. Its fields are level"):
        loaded(lines([{"level": "info"}] * 2) + "not JSON")
