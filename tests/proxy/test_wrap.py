"""`Memory.wrap` on the real SDKs, and on frameworks that take a client."""

import asyncio
import copy
import gc
import inspect
import json
import logging
from collections import deque

import pytest
from PIL import Image

from tests.support.provider_server import Reply
from tests.support.proxy import MODELS, Agent, breaks, source_text
from threadview import ContextTooLarge, Memory, Monitor
from threadview.errors import InvalidInput
from threadview.thread import caches

BUDGET = 3_000

pytestmark = pytest.mark.filterwarnings("ignore:Inheritance class AiohttpClientSession")  # google-genai's.


_GEMINI_CLIENTS = []


@pytest.fixture(autouse=True)
async def _nothing_left_to_the_collector(request):
    """A Gemini client that is collected while open starts a task, on the event loop of any later test.

    So does a stream that an SDK has left unfinished.
    """
    yield
    while _GEMINI_CLIENTS:
        client = _GEMINI_CLIENTS.pop()
        client.close()
        await client.aio.aclose()
    if inspect.iscoroutinefunction(request.function):
        gc.collect()
        await asyncio.sleep(0)


def client_for(format, url, *, is_async=False, key="made-up"):
    if format == "gemini":
        from google import genai

        options = {"base_url": url, "retry_options": {"attempts": 1}}
        _GEMINI_CLIENTS.append(genai.Client(api_key=key, http_options=options))
        return _GEMINI_CLIENTS[-1]
    if format == "anthropic":
        from anthropic import Anthropic, AsyncAnthropic

        return (AsyncAnthropic if is_async else Anthropic)(base_url=url, api_key=key, max_retries=0)
    from openai import AsyncOpenAI, OpenAI

    return (AsyncOpenAI if is_async else OpenAI)(base_url=f"{url}/v1", api_key=key, max_retries=0)


def resource(client, format):
    if format == "anthropic":
        return client.messages
    return client.chat.completions if format == "openai" else client.responses


def begin(client, agent, *, stream=False, is_async=False):
    if agent.format != "gemini":
        return resource(client, agent.format).create(**agent.body(stream))
    body, models = agent.body(), (client.aio if is_async else client).models
    contents = body.pop("contents")
    method = models.generate_content_stream if stream else models.generate_content
    config = body | {"automatic_function_calling": {"disable": True}}
    return method(model=MODELS["gemini"], contents=contents, config=config)


async def call(client, agent, *, stream, is_async):
    reply = begin(client, agent, stream=stream, is_async=is_async)
    reply = await reply if inspect.isawaitable(reply) else reply
    if stream:
        assert [event async for event in reply] if is_async else list(reply)


async def close(client, format, is_async):
    closed = client.aio.aclose() if format == "gemini" and is_async else client.close()
    if inspect.isawaitable(closed):
        await closed


def long(agent, steps=12):
    for _ in range(steps):
        agent.read()
    return agent


@pytest.mark.parametrize("stream", [False, True])
@pytest.mark.parametrize("is_async", [False, True])
@pytest.mark.parametrize("format", MODELS)
async def test_a_long_task_fits_and_every_bill_is_learned(server, format, is_async, stream):
    monitor, agent = Monitor(), Agent(format)
    client = Memory(budget=BUDGET, monitor=monitor).wrap(client_for(format, server.url, is_async=is_async))
    for _ in range(16):
        before = copy.deepcopy(agent.messages)
        await call(client, agent, stream=stream, is_async=is_async)
        assert agent.messages == before
        agent.read()
    figures, bills = monitor.to_dict(), [exchange.prompt.tokens for exchange in server.log]
    assert max(bills) <= BUDGET
    assert figures["bills"]["billed"] == sum(bills)
    assert 1 <= breaks(server.log) == figures["trims"] <= 5
    assert len(monitor.threads) == 1

    server.window = 1_200
    await call(client, long(Agent(format, "Another task."), 5), stream=stream, is_async=is_async)
    await close(client, format, is_async)
    assert server.refusals
    assert server.log[-1].refusal is None


@pytest.mark.parametrize("format", ["openai", "openai-responses", "anthropic"])
def test_copies_and_helpers_of_a_wrapped_client_are_wrapped(server, format):
    monitor, body = Monitor(), long(Agent(format)).body()
    if format == "openai":
        body["tools"][0]["function"]["strict"] = True  # The helper takes no other kind.
    with client_for(format, server.url) as original:
        client = Memory(budget=BUDGET, monitor=monitor).wrap(original)
        calls = resource(client.with_options(timeout=30), format)
        assert calls.with_raw_response.create(**body).parse().usage
        with calls.with_streaming_response.create(**body) as response:
            assert response.parse().usage
        with calls.stream(**body) as events:
            events.until_done()
        assert isinstance(client, type(original))
        assert monitor.to_dict()["bills"]["calls"] == 3
        resource(original, format).create(**body)
    assert [exchange.prompt.tokens <= BUDGET for exchange in server.log] == [True, True, True, False]


def test_a_gemini_chat_is_wrapped_and_keeps_its_own_history(server):
    with client_for("gemini", server.url) as original:
        chat = Memory(budget=BUDGET).wrap(original).chats.create(model=MODELS["gemini"])
        gc.collect()  # The wrapped client has gone, and must not have closed the connections.
        for number in range(16):
            chat.send_message(source_text(number))
        assert len(chat.get_history()) == 32
        original.models.generate_content(model=MODELS["gemini"], contents=chat.get_history()[:-1])
    assert max(each.prompt.tokens for each in server.log[:-1]) <= BUDGET < server.log[-1].prompt.tokens


def test_geminis_interactions_are_left_as_they_are_with_a_warning(server, caplog):
    original = client_for("gemini", server.url)
    assert Memory(budget=BUDGET).wrap(original).interactions is original.interactions
    assert "Interactions API get no view" in caplog.text


def test_a_clouds_client_is_viewed_before_it_rewrites_the_request(server):
    import httpx2
    from anthropic import AnthropicBedrock

    seen = []

    def respond(request):
        seen.append(request)
        return httpx2.Response(200, json={"content": [], "usage": {"input_tokens": 2_000}})

    agent, http = long(Agent("anthropic"), 30), httpx2.Client(transport=httpx2.MockTransport(respond))
    keys = {"aws_access_key": "made-up", "aws_secret_key": "made-up", "aws_region": "us-east-1"}
    with AnthropicBedrock(**keys, base_url=server.url, http_client=http) as original:
        Memory(budget=BUDGET).wrap(original).with_options(timeout=30).messages.create(**agent.body())
    assert seen[0].url.path == f"/model/{MODELS['anthropic']}/invoke"
    assert len(seen[0].content) < len(json.dumps(agent.body())) / 3


def test_a_memory_keeps_states_across_clients_but_not_across_keys(server):
    monitor, agent = Monitor(), long(Agent("openai"))
    memory = Memory(budget=BUDGET, monitor=monitor)
    for key, threads in [("a", 1), ("a", 1), ("b", 2), ("a", 2)]:
        with client_for("openai", server.url, key=key) as original:
            begin(memory.wrap(original), agent.read())
        assert len(monitor.threads) == threads


def test_callers_do_not_share_summaries():
    prompts = []
    memory = Memory(budget=BUDGET, summarizer=lambda prompt: prompts.append(prompt) or "- Files were read.")
    body, counts = long(Agent("openai")).body(), []
    for caller in ("a", "a", "b"):
        memory.view_request(body, caller=caller)
        counts.append(len(prompts))
    assert 0 < counts[0] == counts[1] < counts[2]


def test_a_state_goes_when_its_thread_is_forgotten(server):
    monitor, agent = Monitor(), long(Agent("openai"))
    memory = Memory(budget=BUDGET, monitor=monitor)
    with memory.wrap(client_for("openai", server.url)) as client:
        for forget in (memory.clear, lambda: caches.forget(monitor.threads), lambda: None, lambda: None):
            begin(client, agent.read())
            forget()
    assert len(monitor.threads) == 3


def test_pins_go_with_every_call(server):
    with client_for("anthropic", server.url) as original:
        begin(Memory(budget=BUDGET).wrap(original, pins={"zone": "Times are in UTC."}), Agent("anthropic"))
    assert "Times are in UTC." in str(server.log[0].body["system"])


def test_pins_are_never_lost(server):
    agent = Agent("openai-responses")
    with Memory(budget=BUDGET).wrap(client_for(agent.format, server.url), pins=iter(["In UTC."])) as client:
        begin(client, agent)
        begin(client, agent.read())
        with pytest.raises(InvalidInput, match="previous_response_id"):
            client.responses.create(**agent.body(), previous_response_id="resp_1")
    assert ["In UTC." in exchange.text for exchange in server.log] == [True, True]


def test_no_room_is_our_error_and_held_history_is_a_warning(server, caplog):
    agent = Agent("openai-responses", instructions="Be careful. " * 200)
    with Memory(budget=100).wrap(client_for(agent.format, server.url)) as client:
        with pytest.raises(ContextTooLarge, match="budget of 100"):
            begin(client, agent)
        with caplog.at_level(logging.WARNING):
            client.responses.create(**agent.body(), previous_response_id="resp_1")
    assert len(server.log) == 1
    assert "sent whole" in caplog.text


def test_what_cannot_be_wrapped_is_named(server):
    memory = Memory(budget=BUDGET)
    with pytest.raises(InvalidInput, match="Cannot wrap a str"):
        memory.wrap("gpt-4o")
    with (
        memory.wrap(client_for("openai", server.url)) as client,
        pytest.raises(InvalidInput, match="already"),
    ):
        memory.wrap(client)


def read(path: str) -> str:
    """Read a file."""
    return source_text(int(path))


def check_framework(server, monitor, history):
    assert server.refusals == []
    assert len(server.log) == monitor.to_dict()["bills"]["calls"] == 21
    assert max(exchange.prompt.tokens for exchange in server.log) <= BUDGET
    assert 1 <= breaks(server.log) == monitor.to_dict()["trims"]
    assert history == [source_text(number) for number in range(20)]


@pytest.fixture
def reading(server):
    server.plan.extend(Reply(calls=[("read", {"path": str(number)})]) for number in range(20))
    return server


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore:Model .* is deprecated")
@pytest.mark.parametrize("format", MODELS)
async def test_pydantic_ai_runs_with_its_history_untouched(reading, format):
    import pydantic_ai
    from pydantic_ai.models import anthropic, google, openai
    from pydantic_ai.providers.anthropic import AnthropicProvider
    from pydantic_ai.providers.google import GoogleProvider
    from pydantic_ai.providers.openai import OpenAIProvider

    monitor = Monitor()
    client = Memory(budget=BUDGET, monitor=monitor).wrap(client_for(format, reading.url, is_async=True))
    kind, provider, argument = {
        "openai": (openai.OpenAIChatModel, OpenAIProvider, "openai_client"),
        "openai-responses": (openai.OpenAIResponsesModel, OpenAIProvider, "openai_client"),
        "anthropic": (anthropic.AnthropicModel, AnthropicProvider, "anthropic_client"),
        "gemini": (google.GoogleModel, GoogleProvider, "client"),
    }[format]
    agent = pydantic_ai.Agent(kind(MODELS[format], provider=provider(**{argument: client})), tools=[read])
    result = await agent.run("Read each file.")
    await close(client, format, is_async=True)
    parts = [part for message in result.all_messages() for part in message.parts]
    check_framework(reading, monitor, [part.content for part in parts if part.part_kind == "tool-return"])


@pytest.mark.slow
@pytest.mark.parametrize("stream", [False, True])
async def test_the_agents_sdk_runs_with_its_session_untouched(reading, stream):
    import agents

    agents.set_tracing_disabled(True)
    monitor, session = Monitor(), agents.SQLiteSession("review")
    original = client_for("openai-responses", reading.url, is_async=True)
    async with Memory(budget=BUDGET, monitor=monitor).wrap(original) as client:
        model = agents.OpenAIResponsesModel("gpt-5.1", client)
        agent = agents.Agent("Reviewer", model=model, tools=[agents.function_tool(read)])
        if stream:
            run = agents.Runner.run_streamed(agent, "Read each file.", session=session, max_turns=30)
            assert [event async for event in run.stream_events()]
        else:
            await agents.Runner.run(agent, "Read each file.", session=session, max_turns=30)
    items = await session.get_items()
    session.close()
    check_framework(reading, monitor, [item["output"] for item in items if "output" in item])


def test_what_extra_body_adds_is_part_of_the_request(server):
    import openai

    agent = Agent("openai")
    for _ in range(12):
        agent.read()
    with openai.OpenAI(base_url=f"{server.url}/v1", api_key="made-up") as client:
        extra = {"messages": agent.messages, "user": "robin", "seed": openai.omit}
        Memory(budget=2_000).wrap(client).chat.completions.create(
            model="gpt-4.1-mini", messages=[], seed=1, extra_body=extra
        )
    assert server.accepted[0].prompt.tokens <= 2_000
    assert (server.accepted[0].body["user"], "seed" in server.accepted[0].body) == ("robin", False)


def test_anthropics_tool_runner_sends_its_whole_history_and_so_gets_views(reading):
    from anthropic import beta_tool

    monitor, question = Monitor(), {"role": "user", "content": "Read each file."}
    with Memory(budget=BUDGET, monitor=monitor).wrap(client_for("anthropic", reading.url)) as client:
        client.with_options(timeout=60).beta.messages.tool_runner(
            model=MODELS["anthropic"], max_tokens=99, messages=[question], tools=[beta_tool(read)]
        ).until_done()
    assert reading.refusals == []
    assert len(reading.log) == monitor.to_dict()["bills"]["calls"] == 21
    assert max(exchange.prompt.tokens for exchange in reading.log) <= BUDGET


def body_with_a_file(folder):
    """With one of the SDK's own tools, and an image that the SDK has to read."""
    from anthropic import beta_tool

    Image.new("RGB", (280, 280)).save(path := folder / "chart.png")
    agent = long(Agent("anthropic"))
    agent.say([{"type": "image", "source": {"type": "base64", "media_type": "image/png", "data": path}}])
    return agent.body() | {"tools": [beta_tool(read)]}


@pytest.mark.parametrize("is_async", [False, True])
async def test_anthropics_client_takes_files_and_any_kind_of_list(server, tmp_path, is_async):
    body = body_with_a_file(tmp_path)
    body |= {"messages": deque(body["messages"]), "tools": iter([tool.to_dict() for tool in body["tools"]])}
    client = Memory(budget=BUDGET).wrap(client_for("anthropic", server.url, is_async=is_async))
    reply = client.messages.create(**body)
    if is_async:
        await reply
    await close(client, "anthropic", is_async)
    prompt = server.accepted[0].prompt
    assert prompt.tokens <= BUDGET
    assert (prompt.tools, prompt.images) == (["read"], 1)


def test_view_request_takes_anthropics_own_tools_and_files(server, tmp_path):
    view = Memory(budget=BUDGET).view_request(body_with_a_file(tmp_path))
    with client_for("anthropic", server.url) as client:
        client.beta.messages.create(**view.request)
    prompt = server.accepted[0].prompt
    assert prompt.tokens <= view.report.upper <= BUDGET
    assert (prompt.tools, prompt.images) == (["read"], 1)


def test_a_bill_that_the_providers_own_tools_inflated_teaches_nothing():
    import httpx2
    import openai

    def size_after(billed):
        usage = {"input_tokens": billed, "input_tokens_details": {"cached_tokens": 0}}
        reply = {"output": [{"type": "web_search_call", "id": "ws_1"}], "usage": usage}
        sizes = []

        def respond(request):
            sizes.append(len(request.content))
            return httpx2.Response(200, json=reply)

        agent = long(Agent("openai-responses"), 6)
        http = httpx2.Client(transport=httpx2.MockTransport(respond))
        with openai.OpenAI(base_url="http://127.0.0.1/v1", api_key="made-up", http_client=http) as original:
            client = Memory(budget=BUDGET).wrap(original)
            for _ in range(2):
                begin(client, agent.read())
        return sizes[-1]

    assert size_after(3_500) == size_after(2_100)


def test_a_thread_that_the_server_would_hold_is_refused_before_anything_is_sent(server):
    from anthropic import AnthropicError

    with client_for("anthropic", server.url) as original:
        with pytest.raises(AnthropicError, match="with the full `messages`"):
            Memory(budget=BUDGET).wrap(original).beta.messages.thread(model=MODELS["anthropic"], max_tokens=9)
        original.beta.messages.thread(model=MODELS["anthropic"], max_tokens=9)
    assert not server.log
