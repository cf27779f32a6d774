"""Tools that are deferred, and the providers' own spellings of tools and schemas."""

import pytest
from langchain_core.tools import tool

from threadview import Memory, count_tokens

CLAUDE, RESPONSES = "claude-sonnet-4-5", "openai-responses:gpt-5.4"
QUESTION = {"role": "user", "content": "Hi"}
SCHEMA = {"type": "object", "properties": {"city": {"type": "string", "description": "word " * 300}}}


def estimate(messages=(QUESTION,), **options):
    return count_tokens(messages, **options).estimate


def deferred(count):
    return [{"name": f"t{n}", "input_schema": SCHEMA, "defer_loading": True} for n in range(count)]


@pytest.mark.parametrize("model", [CLAUDE, RESPONSES])
def test_deferred_tools_cost_nothing_until_they_are_loaded(model):
    assert estimate(model=model, tools=deferred(200)) == estimate(model=model, tools=deferred(1))


def test_a_provider_that_cannot_defer_bills_them_all():
    assert estimate(model="openai:gpt-4o", tools=deferred(20)) > 6000


def test_a_langchain_tool_is_deferred_by_its_extras():
    def make(**extras):
        return tool("find", description="word " * 300, extras=extras)(lambda: "")

    assert (
        estimate(model=CLAUDE, tools=[make()])
        > estimate(model=CLAUDE, tools=[make(defer_loading=True)]) + 300
    )


def test_a_reference_costs_the_tool_that_it_loads():
    def thread(*names):
        found = [{"type": "tool_reference", "tool_name": name} for name in names]
        call = {"type": "server_tool_use", "id": "s1", "name": "tool_search_tool_bm25", "input": {}}
        result = {
            "type": "tool_search_tool_result",
            "tool_use_id": "s1",
            "content": {"tool_references": found},
        }
        return [QUESTION, {"role": "assistant", "content": [call, result]}, QUESTION]

    memory, tools = Memory(budget=5000, model=CLAUDE), deferred(200)
    one, three = (
        memory.view(thread(*names), tools=tools).report.estimate for names in (["t1"], ["t1", "t2", "t3"])
    )
    assert three - one == pytest.approx(2 * 360, rel=0.1)
    assert one == estimate(thread("t1"), model=CLAUDE, tools=tools)


@pytest.mark.parametrize("key", ["parameters", "parametersJsonSchema", "parameters_json_schema"])
def test_geminis_spellings_of_parameters(key):
    tools = [{"functionDeclarations": [{"name": "weather", key: SCHEMA}]}]
    assert 300 < estimate(model="gemini-2.5-flash", tools=tools) < 360


@pytest.mark.parametrize(
    "definition",
    [
        {"type": "custom", "name": "sql", "format": {"type": "grammar", "definition": "word " * 300}},
        {
            "type": "namespace",
            "name": "maps",
            "tools": [{"type": "function", "name": "a", "parameters": SCHEMA}],
        },
        {"name": "weather", "input_schema": {}, "input_examples": [{"city": "word " * 300}]},
    ],
)
def test_every_part_of_a_definition_is_counted(definition):
    assert 300 < estimate(model=RESPONSES, tools=[definition]) < 400


def test_openais_tool_search_costs_what_it_loaded():
    def estimate_with(loaded):
        items = [
            QUESTION,
            {"type": "tool_search_call", "execution": "server", "arguments": {}},
            {"type": "tool_search_output", "execution": "server", "tools": tools[:loaded]},
            QUESTION,
        ]
        body = {"model": "gpt-5.4", "input": items, "tools": [{"type": "tool_search"}, *tools]}
        return Memory(budget=5000).view_request(body).report.estimate

    tools = [
        {"type": "function", "name": f"t{n}", "parameters": SCHEMA, "defer_loading": True} for n in range(200)
    ]
    assert estimate_with(3) - estimate_with(1) == pytest.approx(2 * 320, rel=0.05)


def test_an_encrypted_summary_is_not_counted_as_text():
    item = {"type": "compaction", "encrypted_content": "gA9x" * 1200}
    report = Memory(budget=5000).view_request({"model": "gpt-4.1", "input": [item, QUESTION]}).report
    assert 400 < report.estimate < 600 < report.upper < 1100


def test_tools_may_come_from_a_generator():
    tools = [{"name": "weather", "input_schema": SCHEMA}]
    by_view = Memory(budget=5000).view([QUESTION], tools=iter(tools)).report.estimate
    assert by_view == estimate(tools=iter(tools)) == estimate(tools=tools)


@pytest.mark.parametrize(
    "body",
    [
        {
            "messages": [QUESTION],
            "response_format": {"type": "json_schema", "json_schema": {"schema": SCHEMA}},
        },
        {"messages": [QUESTION], "functions": [{"name": "weather", "parameters": SCHEMA}]},
        {"input": "Hi", "text": {"format": {"type": "json_schema", "name": "city", "schema": SCHEMA}}},
        {
            "model": CLAUDE,
            "messages": [QUESTION],
            "output_config": {"format": {"type": "json_schema", "schema": SCHEMA}},
        },
    ],
)
def test_the_schema_in_each_formats_body_is_counted(body):
    assert 300 < Memory(budget=5000).view_request(body).report.estimate < 600


def test_the_gemini_api_does_not_bill_a_response_schema():
    body = {"model": "gemini-2.5-flash", "contents": "Hi", "config": {"response_json_schema": SCHEMA}}
    assert Memory(budget=5000).view_request(body).report.estimate == 2
