"""`Memory.view_request`, and what is particular to each provider's body."""

import asyncio
import json

import pytest

from tests.support.native import LIST_FIELDS, body_of
from tests.support.provider_server import PROTOCOLS, check
from tests.support.threads import A, H, S, T, chat, loop, prose
from threadview import ContextTooLarge, Memory
from threadview.errors import InvalidInput, UnreadableBody
from threadview.formats import FORMATS, format_of

every_format = pytest.mark.parametrize("format", FORMATS)
MARKER = {"cache_control": {"type": "ephemeral"}}


def text(words, **fields):
    return {"type": "text", "text": words, **fields}


def claude(messages, **fields):
    return {"model": "claude-sonnet-4-5", "max_tokens": 100, "messages": messages, **fields}


@every_format
def test_each_call_of_a_long_thread_fits_and_is_valid(format):
    history = [S(), *chat(10), H("Fix it."), *loop(12), A(), H("What now?")]
    memory, state = Memory(budget=1_200), None
    for stop in range(2, len(history) + 1):
        if history[stop - 1]["role"] != "assistant":
            view = memory.view_request(body_of(format, history[:stop]), state, pins={"port": "8443"})
            state = json.loads(json.dumps(view.state))
            assert check(PROTOCOLS[format], view.request).tokens <= 1_200
            assert "8443" in json.dumps(view.request)
    assert view.report.fate(1).fate != "sent"


@every_format
def test_a_broken_history_is_repaired_in_its_own_format(format):
    body = body_of(format, [H(), T("lost"), H(), A("a", "b"), T("b"), H("Never mind.")])
    view = asyncio.run(Memory(budget=2_000).aview_request(body, format=format))
    check(PROTOCOLS[format], view.request)
    assert "No result was recorded" in json.dumps(view.request)


@every_format
def test_search_and_read_take_a_body_s_messages(format):
    messages = body_of(format, [H("My locker is 4471."), A(), *chat(5)])[LIST_FIELDS[format]]
    memory = Memory(budget=2_000)
    assert "4471" in memory.search(messages, query="locker", format=format)
    assert "4471" in memory.read(messages, message=0, format=format)


@every_format
def test_the_format_is_told_from_the_body(format):
    assert format_of(body_of(format, [H()])).name == format


@pytest.mark.parametrize(
    ("body", "error"),
    [
        ({"model": "mine", "max_tokens": 9, "messages": [H()]}, "Pass `format`"),
        ([H()], "A list of messages goes to `view`"),
        ({"modelId": "m", "messages": [H([{"text": "Hi"}])]}, "Bedrock Converse"),
        ({"messages": "Hi"}, '"messages" is a str'),
        ({"messages": [H()], "max_tokens": 9, "tools": 1}, "Pass a list of tools"),
        ({"messages": [H()], "tools": iter([{"name": "f"}])}, "Pass a list of tools"),
        ({"contents": "Hi", "generationConfig": {"responseSchema": "s"}}, "Pass a schema"),
        ({"contents": [H()]}, r"messages\[0\].*gemini format"),
        ({"input": [H(), {"content": "Hi"}]}, r"messages\[1\].*openai-responses format"),
        (claude([H(), A("a"), T("a")], system="Hi"), r"messages\[1\].*anthropic format"),
    ],
)
def test_an_unreadable_body_is_refused_with_the_cause(body, error):
    with pytest.raises(UnreadableBody, match=error):
        Memory(budget=500).view_request(body)


@pytest.mark.parametrize(
    ("message", "error"),
    [
        ({"role": "user", "parts": [{"text": "Hi"}]}, "view_request"),
        ({"role": "user", "text": "Hi"}, '"text" where "content"'),
        ({"type": "function_call", "call_id": "a", "name": "f", "arguments": "{}"}, "view_request"),
        (H([{"type": "tool_result", "tool_use_id": "a"}]), "view_request"),
        (H([{"toolResult": {"toolUseId": "a", "content": []}}]), "Bedrock"),
        ({"role": "assistant", "content": [{"type": "tool-call", "toolCallId": "a"}]}, "Vercel"),
    ],
)
def test_view_refuses_the_messages_of_other_formats(message, error):
    with pytest.raises(UnreadableBody, match=error):
        Memory(budget=500).view([message])


def test_the_model_is_the_memory_s_then_the_call_s_then_the_body_s():
    body = {"model": "gpt-4o", "input": "Hi"}
    assert Memory().view_request(body).report.model == "openai-responses:gpt-4o"
    assert Memory().view_request(body, model="gpt-4.1").report.model == "openai-responses:gpt-4.1"
    assert (
        Memory(model="openai:gpt-5").view_request(body, model="gpt-4.1").report.model
        == "openai-responses:gpt-5"
    )


def test_fates_are_numbered_by_the_caller_s_own_messages():
    results = [T("a"), T("b", prose(5_000)), T("c")]
    for format, excerpted in (("anthropic", 2), ("gemini", 2), ("openai-responses", 5)):
        body = body_of(format, [H(), A("a", "b", "c"), *results])
        report = Memory(budget=1_500).view_request(body).report
        fates = [report.fate(at).fate for at in range(len(body[LIST_FIELDS[format]]))]
        assert [at for at, fate in enumerate(fates) if fate != "sent"] == [excerpted]


def test_a_recalled_quote_names_the_caller_s_own_message():
    history = [
        H(),
        A("a", "b"),
        T("a"),
        T("b"),
        A(text="The locker code is 4471."),
        *chat(60),
        H("What is the locker code?"),
    ]
    body = body_of("anthropic", history)
    quotes = Memory(budget=1_000).view_request(body).report.recalled
    assert any("4471" in json.dumps(body["messages"][quote.message]) for quote in quotes)


@pytest.mark.parametrize(
    "body",
    [
        {
            "input": [{"type": "function_call_output", "call_id": "a", "output": "9"}],
            "previous_response_id": "resp_1",
        },
        {"input": "Hi", "conversation": "conv_1"},
        {
            "input": [
                {"type": "item_reference", "id": "fc_1"},
                {"type": "function_call_output", "call_id": "a", "output": "9"},
            ]
        },
        {"input": [{"id": "msg_1"}, H()]},
        claude([H()], thread={"type": "continue", "previous_message_id": "msg_1"}),
        claude([H()], extra_body={"thread": {"type": "continue", "previous_message_id": "msg_1"}}),
    ],
)
def test_a_body_whose_history_the_server_holds_goes_as_it_is_and_says_so(body):
    view = Memory(budget=500).view_request(body)
    assert view.request == body and "budget is not kept" in view.report.warnings[0]
    assert view.record({"input_tokens": 9_000}) == {} and view.report.over_budget
    with pytest.raises(InvalidInput, match="`pins` cannot be added"):
        Memory(budget=500).view_request(body, pins=["Be kind."])


def test_a_held_history_is_refused_when_the_rest_alone_is_over_the_budget():
    with pytest.raises(ContextTooLarge, match="previous_response_id"):
        Memory(budget=500).view_request({"input": prose(2_000), "previous_response_id": "resp_1"})


def test_pins_join_each_kind_of_instructions_in_its_own_spelling():
    def pinned(body):
        return Memory(budget=900).view_request(body, pins=["Port 8443."]).request

    listed = {"role": "developer", "content": [{"type": "input_text", "text": "Be brief."}]}
    assert [part["type"] for part in pinned({"input": [listed, H()]})["input"][0]["content"]] == [
        "input_text"
    ] * 2
    assert [
        part["type"] for part in Memory(budget=900).view([listed, H()], pins=["a"]).messages[0]["content"]
    ] == ["input_text"] * 2
    assert "8443" in pinned({"input": "Hi"})["instructions"]
    contents = [{"parts": [{"text": "Hi"}]}]
    assert "8443" in pinned({"contents": contents})["systemInstruction"]["parts"][0]["text"]
    snake = pinned({"contents": contents, "system_instruction": {"parts": [{"text": "Be brief."}]}})
    assert len(snake["system_instruction"]["parts"]) == 2 and "systemInstruction" not in snake
    cached = pinned({"contents": contents, "cachedContent": "cachedContents/1"})
    assert "8443" in str(cached["contents"][0]) and "systemInstruction" not in cached


def test_claude_s_system_blocks_stay_first_and_apart():
    system = [text("x-attribution: 1"), text("Be brief.", **MARKER)]
    sent = (
        Memory(budget=900).view_request(claude([H()], system=system), pins=["Port 8443."]).request["system"]
    )
    assert sent[:2] == system and "8443" in sent[2]["text"]


def with_last_marked(messages):
    return [*messages[:-1], H([text(messages[-1]["content"], **MARKER)])]


def test_moving_a_cache_marker_is_no_edit():
    history, memory, state, compactions = chat(60), Memory(budget=900, recall=False), None, []
    plain, plain_state = Memory(budget=900, recall=False), None
    for stop in range(1, len(history), 2):
        view = memory.view_request(claude(with_last_marked(history[:stop])), state)
        expected = plain.view_request(claude(history[:stop]), plain_state)
        state, plain_state = view.state, expected.state
        assert (
            view.messages == with_last_marked(expected.messages)
            and view.report.reused == expected.report.reused
        )
        compactions.append(view.report.compacted)
    assert 0 < sum(compactions) < 15


def test_the_marker_of_a_message_that_is_left_out_moves_to_the_end():
    history = [*chat(2), H([text("Remember this.", **MARKER)]), A(), *chat(60), H("Next?")]
    sent = Memory(budget=900, recall=False).view_request(claude(history)).messages
    assert json.dumps(sent).count("cache_control") == 1 and "cache_control" in sent[-1]["content"][-1]


def test_only_the_latest_four_markers_are_sent():
    history = [message for n in range(6) for message in (H([text(f"Q{n}", **MARKER)]), A())][:-1]
    sent = Memory(budget=900).view_request(claude(history, system=[text("Be brief.", **MARKER)])).request
    assert [at for at, message in enumerate(sent["messages"]) if "cache_control" in str(message)] == [
        6,
        8,
        10,
    ]
    assert "cache_control" in sent["system"][0]


CLAUSES = "\n".join(f"Clause {n}: the fee is {n * 7} euros." for n in range(2_000))
DOCUMENTS = [
    {
        "type": "document",
        "title": "Terms",
        "source": {"type": "text", "media_type": "text/plain", "data": CLAUSES},
    },
    {"type": "document", "source": {"type": "content", "content": [text(CLAUSES)]}},
    {"type": "search_result", "source": "terms.txt", "title": "Terms", "content": [text(CLAUSES)]},
]


@pytest.mark.parametrize("document", DOCUMENTS)
def test_a_document_is_excerpted_inside_its_own_kind_of_block(document):
    question = text("What is the fee in clause 1500?")
    request = Memory(budget=1_000).view_request(claude([H([document, question])])).request
    excerpt, asked = request["messages"][0]["content"]
    assert excerpt.keys() == document.keys() and excerpt["type"] == document["type"]
    assert "10500" in json.dumps(excerpt) and asked == question
    assert check(PROTOCOLS["anthropic"], request).tokens <= 1_000


def test_results_and_the_words_stored_with_them_stay_one_message():
    body = body_of("anthropic", [H(), A("a", "b"), T("a", prose(3_000)), T("b")])
    body["messages"][-1]["content"].append(text("Also, be quick."))
    content = Memory(budget=1_200).view_request(body).messages[-1]["content"]
    assert [block["type"] for block in content] == ["tool_result", "tool_result", "text"]


def test_one_turn_of_results_may_answer_several_assistant_messages():
    body = body_of("anthropic", [H(), A("a"), A("b"), T("a"), T("b")])
    assert Memory(budget=900).view_request(body).request == body


def test_free_form_input_stays_free_form():
    def call(code):
        return {
            "role": "assistant",
            "tool_calls": [{"id": "a", "type": "custom", "custom": {"name": "py", "input": code}}],
        }

    history = [H(), call("print(1)"), T("a")]
    assert Memory(budget=900).view(history).messages == history
    item = {"type": "custom_tool_call", "call_id": "a", "name": "py", "input": "print(1)"}
    output = {"type": "custom_tool_call_output", "call_id": "a", "output": prose(3_000)}
    assert Memory(budget=900).view_request({"input": [H(), item, output]}).messages[1] == item


def test_gemini_s_responses_without_ids_find_their_calls_by_name():
    calls = [{"functionCall": {"name": name, "args": {}}} for name in ("time", "weather")]
    answer = {"functionResponse": {"name": "weather", "response": {"sky": "clear"}}}
    contents = [
        {"parts": [{"text": "Hi"}]},
        {"role": "model", "parts": calls},
        {"role": "user", "parts": [answer]},
    ]
    added, kept = Memory(budget=900).view_request({"contents": contents}).messages[-1]["parts"]
    assert kept is answer and added["functionResponse"].keys() == {"name", "response"}


def test_a_system_message_keeps_its_settings_and_a_temporary_one_stays_gone():
    effort = S("Reminder.") | {"output_config": {"effort": "high"}}
    temporary = S("Only for now.") | {"clear_at": "next_user_message"}
    body = claude([H(), effort, A(), H(), temporary, A(), *chat(80), H()], model="claude-opus-5-5")
    request = Memory(budget=1_000).view_request(body).request
    check(PROTOCOLS["anthropic"], request)
    assert effort in request["messages"] and "Only for now." not in json.dumps(request)
    bare = claude([H(), {"role": "system", "output_config": {"effort": "low"}}], model="claude-opus-5-5")
    assert Memory(budget=1_000).view_request(bare).request == bare


@pytest.mark.parametrize(
    "reply", [{"content": None, "refusal": "No. " * 5_000}, {"content": "Yes.", "thinking": "Hm. " * 5_000}]
)
def test_text_beside_a_reply_s_content_cannot_pass_the_budget(reply):
    view = Memory(budget=500).view([H(), {"role": "assistant", **reply}, H()])
    assert len(str(view.messages)) < 2_000


def test_a_stored_prompt_needs_no_input():
    body = {"model": "gpt-5.1", "prompt": {"id": "pmpt_1"}}
    assert Memory(budget=500).view_request(body, format="openai-responses").request == body


def test_pins_add_no_field_to_a_gemini_body_that_could_be_for_rest_or_the_sdk():
    body = {"model": "models/gemini-3.5-flash", "contents": [{"role": "user", "parts": [{"text": "Hi."}]}]}
    request = Memory(budget=500).view_request(body, pins=["Be kind."]).request
    assert request.keys() == body.keys() and "Be kind." in str(request["contents"][0])


def test_held_history_is_noticed_in_an_sdk_s_extra_body():
    body = {"model": "gpt-5.1", "input": "Hi.", "extra_body": {"previous_response_id": "resp_1"}}
    assert "previous_response_id" in Memory(budget=500).view_request(body).report.warnings[0]


@pytest.mark.parametrize(
    ("key", "field"),
    [
        ("messages", {"documents": [{"text": prose(400)}]}),
        ("input", {"prompt": {"id": "pmpt_1", "variables": {"article": prose(400)}}}),
    ],
)
def test_what_the_server_inserts_is_counted(key, field):
    body = {"model": "gpt-4o", key: [H()]}
    format = "openai" if key == "messages" else "openai-responses"
    plain, view = (Memory(budget=2_000).view_request(each, format=format) for each in (body, body | field))
    assert view.request == body | field and view.report.estimate > plain.report.estimate + 400


@pytest.mark.parametrize("format", ["openai", "openai-responses", "anthropic"])
def test_tools_in_an_sdks_extra_body_are_counted(format):
    tool = {"type": "function", "function": {"name": "read", "description": prose(200)}}
    body = body_of(format, [*chat(30), H()], [tool])
    extra = {"tools": body.pop("tools")}
    request = Memory(budget=1_500).view_request(body | {"extra_body": extra}, format=format).request
    assert request.pop("extra_body") == extra
    assert check(PROTOCOLS[format], request | extra).tokens <= 1_500


def test_a_usage_with_a_number_of_iterations_is_read():
    view = Memory(budget=1_500).view_request(claude([H()]))
    view.record({"input_tokens": 12, "iterations": 3})
    assert view.report.billed == 12
