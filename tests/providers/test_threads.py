"""Long threads through the real LangChain clients: nothing is refused, and nothing is over budget."""

import itertools

import pytest
from langchain.chat_models import init_chat_model
from langchain_core.messages import AIMessage, HumanMessage, SystemMessage
from langgraph.checkpoint.memory import InMemorySaver

from tests.support.provider_server import Refused, Reply
from tests.support.provider_server.clients import CLIENTS, chat_model
from tests.support.provider_server.session import (
    CONFIG,
    FACT,
    Turn,
    agent,
    aplay,
    assert_accepted,
    broken_history,
    graph,
    picture,
    play,
    reads,
    turns,
)
from tests.support.threads import prose

pytestmark = pytest.mark.slow

BUDGET = 3_500


@pytest.fixture(params=CLIENTS)
def name(request):
    return request.param


def asked(server, text):
    return [exchange for exchange in server.accepted if text in exchange.text]


@pytest.mark.parametrize(
    ("build", "how", "output"),
    [(agent, "invoke", None), (agent, "astream", "v1"), (graph, "ainvoke", "v1"), (graph, "stream", None)],
)
async def test_a_long_session(server, name, build, how, output):
    app = build(chat_model(server, name, output_version=output), budget=BUDGET)
    await aplay(server, app, how=how)
    assert_accepted(server, BUDGET)
    assert {bool(exchange.body.get("stream")) for exchange in server.log} == {"stream" in how}
    last, stored = server.log[-1], app.get_state(CONFIG).values
    assert [text in last.text for text in (FACT, "Ana signs off.", "No merges")] == [True, True, False]
    assert stored["threadview_memory"]["last"]["billed"] == last.prompt.tokens
    assert stored["threadview_memory"]["last"]["sent"] < len(stored["messages"]) / 2


def test_the_oldest_form_of_responses_messages(server):
    """It holds one reasoning item a message, so the turn whose reply has several is left out."""
    session = [turn for turn in turns() if "locales" not in turn.question]
    play(server, agent(chat_model(server, "responses", output_version="v0"), budget=BUDGET), session)
    assert_accepted(server, BUDGET)


def test_responses_that_are_not_stored(server):
    play(server, agent(chat_model(server, "responses", store=False), budget=BUDGET))
    assert_accepted(server, BUDGET)


def test_a_long_session_with_summaries(server, name):
    summarizer = chat_model(server, name)
    play(server, agent(chat_model(server, name), budget=BUDGET, summarizer=summarizer), how="stream")
    assert server.refusals == []
    assert max(exchange.prompt.tokens for exchange in server.log if exchange.prompt.tools) <= BUDGET
    assert any(not exchange.prompt.tools for exchange in server.log)
    assert asked(server, "<earlier_summary>")


@pytest.mark.parametrize(
    ("name", "mark"),
    [
        ("claude", "thinking"),
        ("claude-manual", "thinking"),
        ("responses", "encrypted_content"),
        ("gemini", "thoughtSignature"),
    ],
)
def test_reasoning_is_sent_back_while_it_is_valid(server, name, mark):
    app = agent(chat_model(server, name), budget=BUDGET)
    play(server, app, [*list(turns())[:6], Turn("One more file.", (reads(5),))])
    body = server.log[-1].body
    reply = str((body.get("messages") or body.get("contents") or body["input"][:-1])[-2])
    assert mark in reply
    assert "skip_thought" not in reply


@pytest.mark.parametrize("build", [agent, graph])
def test_a_broken_history(server, name, build):
    app = build(chat_model(server, name), budget=BUDGET)
    app.invoke({"messages": broken_history()}, CONFIG)
    play(server, app, [Turn("Go on.", (reads(10),))])
    assert_accepted(server, BUDGET)
    assert all(text in server.log[-1].text for text in ("A late result.", "One.", "Two.", "I spoke first"))


@pytest.mark.parametrize("output", [None, "v1"])
@pytest.mark.parametrize("state", [{}, {"threadview_memory": {}}], ids=["kept", "lost"])
def test_a_switch_from_each_model_to_each_other(server, output, state):
    models = {name: chat_model(server, name, output_version=output) for name in CLIENTS}
    for pair in itertools.permutations(CLIENTS, 2):
        saver = InMemorySaver()
        for name in (*pair, pair[0]):
            turn = Turn(f"Over to {name}.", (reads(10, 20, text="Reading."),))
            play(server, agent(models[name], budget=8_000, saver=saver), [turn], **state)
    assert_accepted(server, 8_000)


def test_the_state_is_lost_before_every_turn(server, name):
    play(server, agent(chat_model(server, name), budget=BUDGET), memory={})
    assert_accepted(server, BUDGET)


def test_an_edit_to_an_old_message(server, name):
    app = agent(chat_model(server, name), budget=BUDGET)
    play(server, app, list(turns())[:3])
    first = app.get_state(CONFIG).values["messages"][0]
    app.update_state(CONFIG, {"messages": [HumanMessage("I take that back.", id=first.id)]})
    play(server, app, [Turn("Go on.", (reads(10),))])
    assert_accepted(server, BUDGET)
    assert FACT not in server.log[-1].text


def test_another_providers_server_side_tool_use(server, name):
    search = {"type": "server_tool_use", "id": "s", "name": "web_search", "input": {}}
    blocks = {"openai": {"type": "web_search_call", "id": "ws_1", "status": "completed"}, "anthropic": search}
    provider = "anthropic" if name == "responses" else "openai"
    found = [blocks[provider], {"type": "text", "text": "It ships on Friday."}]
    thread = ["When?", AIMessage(found, response_metadata={"model_provider": provider}), "Thank you."]
    agent(chat_model(server, name), budget=BUDGET).invoke({"messages": thread}, CONFIG)
    assert_accepted(server, BUDGET)
    assert "It ships on Friday." in server.log[0].text


@pytest.mark.parametrize("position", [0, 1], ids=["opening", "later"])
def test_reasoning_larger_than_the_budget(server, name, position):
    steps = [reads(900 + n) for n in range(5)]
    steps.insert(position, Reply("So.", reads(10).calls, thought="think " * 5_000))
    play(server, agent(chat_model(server, name), budget=BUDGET), [Turn("Think hard.", steps), Turn("And?")])
    assert_accepted(server, BUDGET)


@pytest.mark.parametrize(("build", "how"), [(agent, "stream"), (graph, "ainvoke")])
async def test_an_overflow_is_recovered_from_and_not_repeated(server, name, build, how):
    server.window = 2_500
    app = build(chat_model(server, name), budget=8_000)
    session = [Turn(f"Read part {n}.", (reads(300), reads(301))) for n in range(10)]
    await aplay(server, app, session, how=how)
    assert 1 <= len(server.refusals) <= 3
    assert all(exchange.prompt.tokens > 2_500 for exchange in server.log if exchange.refusal)
    assert len(server.accepted) == 30


@pytest.mark.parametrize("build", [agent, graph])
def test_the_servers_own_copy_of_the_thread_is_not_used(server, build):
    model = chat_model(server, "chat", use_previous_response_id=True)
    play(server, build(model, budget=BUDGET), list(turns())[:3])
    assert_accepted(server, BUDGET)
    assert all("input" in exchange.body for exchange in server.log)
    assert FACT in server.log[-1].text


def test_nor_is_it_behind_a_wrapper(server):
    model = chat_model(server, "chat", use_previous_response_id=True)
    configurable = init_chat_model(
        "openai:gpt-4.1-mini",
        configurable_fields=["temperature"],
        base_url=f"{server.url}/v1",
        api_key="test",
        use_previous_response_id=True,
    )
    for wrapped in (model.with_fallbacks([model]), configurable):
        play(server, graph(wrapped, budget=BUDGET), list(turns())[:2])
    assert_accepted(server, BUDGET)


@pytest.mark.parametrize("build", [agent, graph])
def test_a_fixed_server_side_thread_is_an_error(server, build):
    model = chat_model(server, "responses", model_kwargs={"conversation": "conv_1"})
    with pytest.raises(ValueError, match="`conversation` makes the server add its own copy"):
        play(server, build(model, budget=BUDGET), [Turn("Hello.")])
    assert server.log == []


@pytest.mark.parametrize(
    ("name", "options"), [*((name, {}) for name in CLIENTS), ("claude", {"model": "claude-unheard-of"})]
)
def test_a_system_message_before_each_question(server, name, options):
    app = agent(chat_model(server, name, **options), budget=BUDGET)
    for number in range(12):
        server.plan.append(reads(200))
        app.invoke({"messages": [SystemMessage(f"Rule {number}."), HumanMessage("Read on.")]}, CONFIG)
    assert_accepted(server, BUDGET)
    assert all(f"Rule {number}." in server.log[-1].text for number in range(12))


@pytest.mark.parametrize("limit", ["bytes", "images"])
def test_a_gateways_own_limit_leads_to_a_smaller_view(server, name, limit):
    if limit == "bytes":
        server.window, server.too_long = 4_000, Refused("Request Entity Too Large", status=413)
    else:
        server.most_images = 7
    thread = [message for n in range(9) for message in (HumanMessage([picture()]), AIMessage(prose(400, n)))]
    agent(chat_model(server, name), budget=30_000).invoke({"messages": [*thread, "And now?"]}, CONFIG)
    assert server.refusals and len(server.accepted) == 1


def test_a_paused_turn_goes_on(server):
    search = {"type": "server_tool_use", "id": "srvtoolu_1", "name": "web_search", "input": {"query": "x"}}
    server.plan.append(Reply(native=[search], stop_reason="pause_turn"))
    app = agent(chat_model(server, "claude"), budget=BUDGET)
    app.invoke({"messages": ["Search."]}, CONFIG)
    app.invoke({"messages": []}, CONFIG)
    assert_accepted(server, BUDGET)
    assert server.log[-1].body["messages"][-1]["content"][-1] == search
