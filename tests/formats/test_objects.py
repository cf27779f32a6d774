"""The SDKs' own objects inside a body, LangChain's spellings, and edits made in place."""

from collections import UserDict
from dataclasses import dataclass

import pytest
from langchain_core.messages import AIMessage, HumanMessage, ToolMessage
from pydantic import BaseModel

from tests.formats.threads import PNG
from tests.support.native import MODELS
from tests.support.provider_server import ProviderServer, Reply, sdks
from tests.support.threads import H, chat, prose
from threadview import Memory
from threadview.formats import FORMATS, MESSAGES, Decoder, decode_thread, read

SCHEMA = {"type": "object", "properties": {"path": {"type": "string"}}}


def chat_loop(history):
    body = {
        "messages": history,
        "tools": [{"type": "function", "function": {"name": "read", "parameters": SCHEMA}}],
    }
    history.append(H())
    while True:
        message = (yield body).choices[0].message
        history += [
            message,
            {"role": "tool", "tool_call_id": message.tool_calls[0].id, "content": prose(300, len(history))},
        ]


def responses_loop(history):
    body = {"input": history, "tools": [{"type": "function", "name": "read", "parameters": SCHEMA}]}
    history.append(H())
    while True:
        output = (yield body).output
        history += [
            *output,
            {
                "type": "function_call_output",
                "call_id": output[-1].call_id,
                "output": prose(300, len(history)),
            },
        ]


def anthropic_loop(history):
    body = {"max_tokens": 2_000, "messages": history, "tools": [{"name": "read", "input_schema": SCHEMA}]}
    history.append(H())
    while True:
        content = (yield body).content
        result = {"type": "tool_result", "tool_use_id": content[-1].id, "content": prose(300, len(history))}
        history += [{"role": "assistant", "content": content}, H([result])]


def gemini_loop(history):
    from google.genai import types

    tool = types.Tool(
        function_declarations=[types.FunctionDeclaration(name="read", parameters_json_schema=SCHEMA)]
    )
    body = {"contents": history, "config": {"tools": [tool], "system_instruction": "Be brief."}}
    history += ["What is in this?", types.Part.from_text(text="Read on.")]
    while True:
        content = (yield body).candidates[0].content
        answer = types.Part.from_function_response(name="read", response={"output": prose(300, len(history))})
        history += [content, types.Content(role="user", parts=[answer])]


LOOPS = {
    "openai": chat_loop,
    "openai-responses": responses_loop,
    "anthropic": anthropic_loop,
    "gemini": gemini_loop,
}


@pytest.mark.slow
@pytest.mark.parametrize("format", FORMATS)
def test_an_agent_on_the_provider_s_sdk_stays_within_its_budget(format):
    agent, memory, state = LOOPS[format]([]), Memory(budget=2_500), None
    body = next(agent)
    with ProviderServer() as server:
        for step in range(14):
            server.plan.append(Reply("Reading.", [("read", {"path": prose(150, step)})]))
            view = memory.view_request({"model": MODELS[format], **body}, state, pins=["Port 8443."])
            reply = sdks.send(server, format, view.request)
            state = view.record(reply)
            assert 0 < view.report.billed <= 2_500
            body = agent.send(reply)
        assert server.refusals == [] and view.report.strategy == "trim"


@pytest.mark.slow
def test_gemini_s_config_object_and_bare_contents():
    from google.genai import types
    from PIL import Image

    class Recipe(BaseModel):
        name: str

    config = types.GenerateContentConfig(
        system_instruction="Be brief.", response_schema=list[Recipe], temperature=0
    )
    for contents in ("Hi", ["What is this?", Image.new("RGB", (64, 64))], types.UserContent("Hi")):
        body = {"model": "gemini-2.5-flash", "contents": contents, "config": config}
        assert Memory().view_request(body).request == body
    pinned = Memory().view_request(body, pins=["Port 8443."]).request["config"]
    assert pinned.temperature == 0 and "8443" in pinned.system_instruction.parts[1].text
    assert config.system_instruction == "Be brief."


class Text(BaseModel, extra="allow"):
    type: str = "text"


@dataclass
class PlainText:
    text: str
    type: str = "text"


@pytest.mark.parametrize("container", [list, tuple])
@pytest.mark.parametrize("kind", [dict, UserDict, Text, PlainText])
def test_an_edit_in_place_is_noticed(container, kind):
    block = kind(type="text", text="My password is hunter2.")
    history, memory = [H(container([block])), *chat(100)[1:], H("What is my password?")], Memory(budget=500)
    assert "hunter2" in str(memory.view(history).messages)
    if kind in (dict, UserDict):
        block["text"] = "My password is secret."
    else:
        block.text = "My password is secret."
    assert "hunter2" not in str(memory.view(history).messages)


def test_a_moved_marker_keeps_every_entry():
    history, decoder = [H([{"type": "hologram"}]), *chat(5)], Decoder(FORMATS["anthropic"])
    decoder.update(history)
    history[0]["content"][0]["cache_control"] = {"type": "ephemeral"}
    assert decoder.update(history) == len(history) and list(decoder.markers) == [0]


def test_a_document_leaves_the_fingerprint_that_stored_states_know():
    document = {"type": "document", "source": {"type": "text", "media_type": "text/plain", "data": "Terms."}}
    call = {"id": "a", "type": "custom", "custom": {"name": "py", "input": "print(1)"}}
    thread = decode_thread([H([document]), {"role": "assistant", "tool_calls": [call]}])
    assert (
        thread.entries[0].text == "Terms." and thread.mark(2) == 0x81C754FEEBFD04F3
    )  # As 0.1.0 computed it.


@pytest.mark.parametrize("wrapped", [False, True])
def test_langchain_s_computer_calls_stay_paired_with_a_screenshot(wrapped):
    history = [HumanMessage("Open the page.")]
    for n in range(40):
        call = {"type": "computer_call", "call_id": f"c{n}", "action": {"type": "screenshot"}}
        history.append(AIMessage([{"type": "non_standard", "value": call} if wrapped else call]))
        extra = {"type": "computer_call_output"}
        history.append(
            ToolMessage(f"data:image/png;base64,{PNG}", tool_call_id=f"c{n}", additional_kwargs=extra)
        )
    assert Memory(budget=90_000, model="openai-responses:gpt-5").view(history).messages == history
    sent = Memory(budget=2_000, model="openai-responses:gpt-5").view(history[:-1]).messages
    results = [message for message in sent if isinstance(message, ToolMessage)]
    assert len(results) == sum(isinstance(message, AIMessage) for message in sent) < 40
    assert all(
        result.additional_kwargs == extra and "data:image" in str(result.content) for result in results
    )


def test_a_custom_tool_s_output_is_excerpted_in_its_own_block():
    output = ToolMessage([{"type": "custom_tool_call_output", "output": prose(4_000)}], tool_call_id="a")
    history = [
        HumanMessage("Run it."),
        AIMessage("", tool_calls=[{"id": "a", "name": "py", "args": {}}]),
        output,
    ]
    [block] = Memory(budget=900).view(history).messages[-1].content
    assert block["type"] == "custom_tool_call_output" and 200 < len(block["output"]) < 5_000


@pytest.mark.parametrize(
    ("format", "result"),
    [
        (None, ToolMessage("No such file.", tool_call_id="a", status="error")),
        ("anthropic", H([{"type": "tool_result", "tool_use_id": "a", "content": "No.", "is_error": True}])),
        ("openai-responses", {"type": "apply_patch_call_output", "call_id": "a", "status": "failed"}),
        ("gemini", {"parts": [{"functionResponse": {"name": "read", "response": {"error": "No."}}}]}),
    ],
)
def test_a_result_marked_as_an_error_is_read_as_failed(format, result):
    assert read(result, format=FORMATS.get(format, MESSAGES)).failed


def test_the_images_beside_an_ollama_message_are_counted_and_can_be_left_out():
    bare, pictured = H("What is this?"), H("What is this?") | {"images": [PNG] * 60}
    roomy = Memory(budget=900_000)
    assert roomy.view([pictured]).report.estimate > roomy.view([bare]).report.estimate + 600
    assert len(Memory(budget=500).view([pictured]).messages[0]["images"]) < 60


def test_langchain_s_patch_outputs_are_never_sent_without_their_calls():
    history = [HumanMessage("Patch it all.")]
    for n in range(40):
        operation = {"type": "create_file", "path": "a.py", "diff": prose(60, n)}
        history.append(AIMessage([{"type": "apply_patch_call", "call_id": f"c{n}", "operation": operation}]))
        history.append(
            HumanMessage([{"type": "apply_patch_call_output", "call_id": f"c{n}", "status": "completed"}])
        )
    sent = Memory(budget=1_200, model="openai-responses:gpt-5.4").view(history).messages
    blocks = [block for message in sent if isinstance(message.content, list) for block in message.content]
    ids = [block["call_id"] for block in blocks if "call_id" in block]
    assert 0 < len(ids) < 80 and ids[::2] == ids[1::2]
