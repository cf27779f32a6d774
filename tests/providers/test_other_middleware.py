"""The promises hold beside other middleware, whichever is listed first."""

import itertools
from typing import Annotated

import pytest
from langchain.agents import AgentState, create_agent
from langchain.agents.middleware import (
    HumanInTheLoopMiddleware,
    ModelFallbackMiddleware,
    ModelRetryMiddleware,
    TodoListMiddleware,
    dynamic_prompt,
    wrap_model_call,
)
from langchain.agents.structured_output import ProviderStrategy, ToolStrategy
from langchain_core.messages import HumanMessage, SystemMessage
from langgraph.channels.delta import DeltaChannel
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph.message import _messages_delta_reducer
from langgraph.types import Command
from pydantic import BaseModel, Field

from tests.support.provider_server import Reply
from tests.support.provider_server.clients import chat_model
from tests.support.provider_server.session import (
    CONFIG,
    FACT,
    SYSTEM,
    TOOLS,
    Turn,
    agent,
    aplay,
    assert_accepted,
    play,
    reads,
    turns,
)
from tests.support.threads import H, chat, prose
from threadview.langgraph import MemoryMiddleware

pytestmark = pytest.mark.slow

BUDGET = 4_000


@pytest.fixture(params=["before", "after"])
def place(request):
    """Where the other middleware stands, as options for `agent`."""
    return lambda *middleware: {request.param: middleware}


def routine(count):
    return [Turn(f"Read part {n}.", (reads(150 + n),)) for n in range(count)]


def test_retry(server, place):
    app = agent(chat_model(server, "claude"), budget=BUDGET, **place(ModelRetryMiddleware(initial_delay=0)))
    for turn in routine(12):
        server.outages["claude-opus-5-5"] = 2
        play(server, app, [turn])
    assert_accepted(server, BUDGET)
    assert len(server.log) == 24


def test_an_overflow_is_trimmed_before_a_retry_or_a_fallback_sees_it(server, place):
    others = ModelRetryMiddleware(initial_delay=0), ModelFallbackMiddleware(chat_model(server, "chat"))
    server.window = 2_000
    play(server, agent(chat_model(server, "claude"), budget=BUDGET, **place(*others)), routine(8))
    assert server.refusals
    assert [exchange.body["model"] for exchange in server.accepted] == ["claude-opus-5-5"] * 16


@pytest.mark.parametrize(
    ("first", "second"), list(itertools.permutations(["claude", "responses", "gemini"], 2))
)
async def test_a_fallback_in_the_middle_of_a_turn(server, place, first, second):
    primary, fallback = chat_model(server, first), ModelFallbackMiddleware(chat_model(server, second))
    calls = itertools.count()

    @wrap_model_call
    async def every_third_call_fails(request, handler):
        server.outages[getattr(primary, "model_name", None) or primary.model] = int(next(calls) % 3 == 1)
        return await handler(request)

    options = {"before": ()} | place(fallback)
    options["before"] = (every_third_call_fails, *options["before"])
    await aplay(server, agent(primary, budget=BUDGET, **options), list(turns())[:6], how="ainvoke")
    assert_accepted(server, BUDGET)
    assert len({exchange.body["model"] for exchange in server.log}) == 2


def test_a_fallback_to_manual_thinking_after_another_models_opening(server):
    @wrap_model_call
    def fails_after_its_first_call(request, handler):
        server.outages["gpt-5.1"] = int(len(request.messages) > 1)
        return handler(request)

    before = [fails_after_its_first_call, ModelFallbackMiddleware(chat_model(server, "claude-manual"))]
    app = agent(chat_model(server, "responses"), budget=BUDGET, before=before)
    play(server, app, [Turn("Read them.", (reads(10), reads(20)))])
    assert_accepted(server, BUDGET)


def test_a_fallback_gets_a_view_for_its_own_window(server, place):
    small = chat_model(server, "chat", model="gpt-4o", profile={"max_input_tokens": 3_000})
    server.outages["gpt-4.1-mini"] = 1
    app = agent(chat_model(server, "chat"), **place(ModelFallbackMiddleware(small)))
    app.invoke({"messages": [*chat(100), H()]}, CONFIG)
    assert_accepted(server, 3_000)


@pytest.mark.parametrize("name", ["claude", "responses", "gemini"])
def test_a_human_approves_edits_and_rejects(server, place, name):
    app = agent(
        chat_model(server, name), budget=BUDGET, **place(HumanInTheLoopMiddleware({"read_file": True}))
    )
    edit = {"type": "edit", "edited_action": {"name": "read_file", "args": {"words": 700}}}
    for number in range(6):
        server.plan.append(reads(300, 301, 302))
        assert "__interrupt__" in app.invoke({"messages": [f"Read part {number}."]}, CONFIG)
        if number != 2:  # Once, the user asks something else and never answers.
            app.invoke(Command(resume={"decisions": [{"type": "approve"}, edit, {"type": "reject"}]}), CONFIG)
    assert_accepted(server, BUDGET)
    assert len(server.log) == 11


def test_prompt_caching(server, place):
    from langchain_anthropic.middleware import AnthropicPromptCachingMiddleware

    @dynamic_prompt
    def long_instructions(request):
        return prose(500)

    options = {"before": ()} | place(AnthropicPromptCachingMiddleware())
    options["before"] = (long_instructions, *options["before"])
    app = agent(chat_model(server, "claude"), budget=8_000, **options)
    play(server, app, routine(20), pins={"freeze": "No merges."})
    play(server, app, routine(20), pins={"freeze": "Merges are open."})
    assert_accepted(server, 8_000)
    prompts = [exchange.prompt for exchange in server.log]
    instructions, pins = server.log[-1].body["system"]
    assert ("cache_control" in instructions, "Merges are open." in pins["text"]) == (True, True)
    assert (
        min(prompt.cache_read for prompt in prompts[1:]) > 1_000
    )  # Not even a new pin loses the instructions.
    misses = [after for before, after in itertools.pairwise(prompts) if after.cache_read < before.tokens]
    share = sum(prompt.cache_read for prompt in prompts) / sum(prompt.tokens for prompt in prompts)
    assert (len(misses) <= 8, share > 0.85) == (True, True), (len(misses), share)


def test_caching_that_starts_late_leaves_thinking_valid(server, place):
    from langchain_anthropic.middleware import AnthropicPromptCachingMiddleware

    late = AnthropicPromptCachingMiddleware(min_messages_to_cache=5)
    play(
        server,
        agent(chat_model(server, "claude"), budget=BUDGET, **place(late)),
        routine(3),
        pins=["No tabs."],
    )
    assert_accepted(server, BUDGET)


def test_added_instructions_and_tools_are_counted_from_the_first_call(server, place):
    app = agent(
        chat_model(server, "chat"), budget=BUDGET, **place(TodoListMiddleware(system_prompt=prose(900)))
    )
    app.invoke({"messages": [*chat(30), H()]}, CONFIG)
    assert_accepted(server, BUDGET)


def test_a_replaced_prompt_keeps_the_pins_and_valid_thinking(server, place):
    @dynamic_prompt
    def changing(request):
        return f"This is stage {len(request.state['messages']) // 3}."

    app = agent(chat_model(server, "claude"), budget=BUDGET, **place(changing))
    play(server, app, routine(4), pins=["No tabs."])
    assert_accepted(server, BUDGET)
    assert all("No tabs." in exchange.text and SYSTEM not in exchange.text for exchange in server.log)


@pytest.mark.parametrize("name", ["chat", "claude", "gemini"])
def test_messages_that_are_put_before_the_thread_stay(server, place, name):
    @wrap_model_call
    def profile(request, handler):
        front = [HumanMessage("Profile: I am Robin."), SystemMessage("Sign off."), H("I like tea.")]
        return handler(request.override(messages=[*front, *request.messages]))

    play(server, agent(chat_model(server, name), budget=BUDGET, **place(profile)), routine(14))
    assert_accepted(server, BUDGET)
    assert server.log[-1].prompt.tokens < max(exchange.prompt.tokens for exchange in server.log)
    for words in ("I am Robin.", "Sign off.", "I like tea."):
        assert [exchange.text.count(words) for exchange in server.log] == [1] * len(server.log)


@pytest.mark.parametrize("name", ["chat", "claude"])
@pytest.mark.parametrize("kind", [HumanMessage, H])
def test_an_appended_reminder_is_not_taken_for_the_question(server, place, name, kind):
    @wrap_model_call
    def remind(request, handler):
        return handler(request.override(messages=[*request.messages, kind(f"Reminder: {prose(300)}")]))

    app = agent(chat_model(server, name), budget=BUDGET, **place(remind))
    play(
        server, app, [Turn(FACT), Turn("Go through every module.", tuple(reads(400 + n) for n in range(12)))]
    )
    assert all("Go through every module." in exchange.text for exchange in server.log[1:])
    play(server, app, [Turn("Which rack does the staging database move to?")])
    assert_accepted(server, BUDGET)
    assert FACT in server.log[-1].text
    assert all("Reminder" in str(exchange.body["messages"][-1]) for exchange in server.log)


@pytest.mark.parametrize("name", ["chat", "claude"])
def test_a_question_that_is_rewritten_for_the_call(server, place, name):
    @wrap_model_call
    def retrieve(request, handler):
        *earlier, last = request.messages
        if isinstance(last, HumanMessage):
            last = HumanMessage(f"{prose(200)}\n{last.text}")
        return handler(request.override(messages=[*earlier, last]))

    session = [*routine(1), *(Turn(prose(400, n)) for n in range(10))]
    play(server, agent(chat_model(server, name), budget=BUDGET, **place(retrieve)), session)
    assert_accepted(server, BUDGET)


def test_middleware_can_make_calls_of_its_own(server, place):
    @wrap_model_call
    def guard(request, handler):
        request.model.bind(max_tokens=5).invoke([HumanMessage("Is this safe?")], {"tags": ["guard"]})
        return handler(request)

    play(
        server,
        agent(chat_model(server, "chat"), budget=BUDGET, **place(guard)),
        [Turn("Hi.")],
        pins=["No tabs."],
    )
    assert ["No tabs." in exchange.text for exchange in server.log] == [False, True]


def test_a_model_that_is_assigned_in_place_still_gets_a_view(server):
    @wrap_model_call
    def route(request, handler):
        with pytest.deprecated_call():
            request.model = chat_model(server, "claude")
        return handler(request)

    agent(chat_model(server, "chat"), budget=BUDGET, after=[route]).invoke(
        {"messages": [*chat(99), H()]}, CONFIG
    )
    assert_accepted(server, BUDGET)


def test_a_call_that_goes_round_the_view_is_logged(server, caplog):
    @wrap_model_call
    def bypass(request, handler):
        return chat_model(server, "chat").invoke(request.messages)

    play(server, agent(chat_model(server, "chat"), budget=BUDGET, after=[bypass]), [Turn("Hi.")])
    assert "answered without a view" in caplog.text


class Verdict(BaseModel):
    """The outcome of the review."""

    ship: bool = Field(description=prose(600))


@pytest.mark.parametrize("name", ["chat", "responses", "claude", "gemini"])
@pytest.mark.parametrize(
    "strategy", [ToolStrategy, ProviderStrategy, lambda schema: schema], ids=["tool", "provider", "auto"]
)
def test_structured_output(server, name, strategy):
    # Claude cannot be made to call a tool while it thinks.
    plain = {"model": "claude-sonnet-4-6", "thinking": None} if name == "claude" else {}
    app = create_agent(
        chat_model(server, name, **plain),
        TOOLS,
        response_format=strategy(Verdict),
        middleware=[MemoryMiddleware(budget=BUDGET)],
    )
    server.default, state = Reply('{"ship": true}'), {"messages": chat(30)}
    for _ in range(4):
        server.plan.clear()
        server.plan.append(Reply("", [("Verdict", {"ship": True})]))
        state = app.invoke(
            {
                "messages": [*state["messages"], H(prose(400))],
                "threadview_memory": state.get("threadview_memory", {}),
            }
        )
        assert state["structured_response"] == Verdict(ship=True)
    assert_accepted(server, BUDGET)


def test_messages_in_a_delta_channel(server):
    class State(AgentState):
        messages: Annotated[list, DeltaChannel(_messages_delta_reducer)]

    app = create_agent(
        chat_model(server, "claude"),
        TOOLS,
        state_schema=State,
        middleware=[MemoryMiddleware(budget=BUDGET)],
        checkpointer=InMemorySaver(),
    )
    play(server, app)
    assert_accepted(server, BUDGET)
    assert isinstance(app.channels["messages"], DeltaChannel)
    assert FACT in server.log[-1].text
