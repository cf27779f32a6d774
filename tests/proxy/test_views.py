"""Model calls through the proxy, judged by the strict mock."""

import copy
import gzip
import json
import logging
from datetime import datetime
from itertools import pairwise

import httpx2
import pytest
import zstandard

from tests.support.proxy import FORMATS, HTTP, Agent, breaks, messages_in, proxied
from threadview.proxy import bodies


@pytest.fixture
def log(caplog):
    caplog.set_level(logging.INFO, "threadview.proxy")
    return caplog


def thread_of(response):
    return response.headers["x-threadview"].split("; ")[1]


def sent(server):
    return [messages_in(exchange.body) for exchange in server.accepted]


@pytest.mark.parametrize("stream", [False, True])
@pytest.mark.parametrize("format", FORMATS)
def test_a_long_task_fits_and_its_prefix_holds(server, log, format, stream):
    with proxied(server.url, 3_000) as url:
        responses = Agent(format).work(url, 30, stream=stream)
    assert server.refusals == []
    assert max(exchange.prompt.tokens for exchange in server.accepted) <= 3_000
    assert 2 <= breaks(server.accepted) == log.text.count("compacted") <= 10
    assert len(set(map(thread_of, responses))) == 1
    lines = [record.message for record in log.records if record.name == "threadview.proxy"]
    for line, exchange in zip(lines, server.accepted, strict=True):
        assert f"billed {exchange.prompt.tokens:,} " in line
    assert "made-up-key" not in log.text
    assert "uses a lock" not in log.text


@pytest.mark.parametrize("stream", [False, True])
@pytest.mark.parametrize("format", FORMATS)
def test_an_overflow_is_retried_smaller_and_remembered(server, format, stream):
    server.window = 3_000
    with proxied(server.url, 50_000) as url:
        Agent(format).work(url, 25, stream=stream)
    assert 1 <= len(server.refusals) <= 2


def test_an_overflow_that_no_view_cures_is_the_providers_own_error(server):
    server.window = 10
    with proxied(server.url) as url:
        response = Agent("anthropic").read().read().post(url)
    assert response.status_code == 400
    assert response.json()["error"]["message"].startswith("prompt is too long")


def run_with(server, format, interruption):
    """What the thread itself is sent, when `interruption` is given a copy of it before each call."""
    agent, requests = Agent(format), []
    with proxied(server.url, 3_000) as url:
        for _ in range(20):
            interruption(copy.deepcopy(agent), url)
            agent.work(url, 1)
            requests.append(server.accepted[-1].body)
    return requests


def title(agent, url):
    agent.instructions = "Give this conversation a title. " * 150
    agent.work(url, 1)


def fork(agent, url):
    agent.read(900).work(url, 2)


def edit(agent, url):
    del agent.messages[-4 if len(agent.messages) > 4 else 1 :]
    agent.read(901).work(url, 1)


def sub_agent(agent, url):
    Agent(agent.format, instructions="You search.").read(902).work(url, 2)


def stranger(agent, url):
    agent.key, agent.instructions = "another-key", "Be brief. " * 300
    agent.work(url, 1)


@pytest.mark.parametrize("interruption", [title, fork, edit, sub_agent, stranger])
@pytest.mark.parametrize("format", ["openai", "anthropic"])
def test_other_requests_leave_a_threads_views_as_they_were(server, format, interruption):
    assert run_with(server, format, interruption) == run_with(server, format, lambda agent, url: None)


def test_a_request_that_is_sent_again_gets_the_same_view(server):
    agent = Agent("anthropic")
    with proxied(server.url, 3_000) as url:
        for _ in range(20):
            agent.post(url), agent.work(url, 1)
    assert sent(server)[::2] == sent(server)[1::2]


def test_a_fork_keeps_the_prefix_of_the_call_that_it_left_from(server):
    agent = Agent("anthropic")
    with proxied(server.url, 4_000) as url:
        agent.work(url, 30)
        main = server.accepted
        point = next(at for at in range(15, 29) if not breaks(main[at - 1 : at + 2]))
        del agent.messages[2 * point + 1 :]
        agent.read(900).work(url, 1)
    assert server.accepted[-1].prompt.cache_read == main[point].prompt.tokens


@pytest.mark.parametrize("format", ["openai", "anthropic"])
def test_editing_a_message_that_has_left_the_view_costs_nothing(server, format):
    plain, edited = Agent(format), Agent(format, key="another-key")
    with proxied(server.url, 4_000) as url:
        plain.work(url, 33)
        before = edited.work(url, 30)[-1]
        result = json.dumps(edited.messages[4]).replace("# file 3", "# file x")
        edited.messages[4] = json.loads(result)
        after = edited.work(url, 3)[-1]
    assert edited.messages != plain.messages
    assert sent(server)[-3:] == sent(server)[30:33]
    assert thread_of(after) == thread_of(before)


@pytest.mark.parametrize("where", ["after", "inside"])
def test_a_client_with_a_moving_reminder_keeps_its_thread_and_its_prefix(server, where):
    agent, names = Agent("openai"), []
    with proxied(server.url, 6_000) as url:
        for step in range(50):
            reminded, reminder = copy.deepcopy(agent), f"It is 12:{step:02}."
            if where == "after":
                reminded.say(reminder)
            else:
                reminded.messages[-1]["content"] += reminder
            names.append(thread_of(reminded.post(url)))
            agent.read()
    views = sent(server)[20:]
    # The reminder goes, and so does what was recalled for it.
    misses = sum(later[: len(earlier) - 2] != earlier[:-2] for earlier, later in pairwise(views))
    assert (server.refusals, len(set(names[2:]))) == ([], 1)
    assert misses <= 5
    assert max(exchange.prompt.tokens for exchange in server.accepted) <= 6_000


@pytest.mark.parametrize(("encoding", "compress"), [("gzip", gzip.compress), ("zstd", zstandard.compress)])
def test_a_compressed_body_gets_a_view_and_the_same_limit(server, monkeypatch, encoding, compress):
    monkeypatch.setattr(bodies, "LARGEST", 2**20)
    agent, headers = Agent("openai-responses"), {"content-encoding": encoding}
    for _ in range(12):
        agent.read()
    with proxied(server.url) as url:
        long, huge = (
            HTTP.post(url + agent.path(), content=compress(body), headers=headers)
            for body in (json.dumps(agent.body()).encode(), b" " * 2**21)
        )
    assert (long.status_code, huge.status_code) == (200, 413)
    assert server.accepted[0].prompt.tokens <= 2_000


def test_after_the_clients_own_compaction_a_new_thread_begins(server):
    with proxied(server.url, 3_000) as url:
        before = Agent("openai").work(url, 12)
        compacted = Agent("openai", "Summary so far: twelve files were read.")
        whole = compacted.body()
        after = compacted.work(url, 2)
    assert server.accepted[-2].body == whole
    assert thread_of(before[-1]) != thread_of(after[0]) == thread_of(after[1])


def test_conversations_that_open_alike_get_names_of_their_own(server):
    first, second = Agent("openai"), Agent("openai")
    with proxied(server.url) as url:
        first.post(url), second.post(url)
        names = [thread_of(agent.read(number).post(url)) for number, agent in enumerate((first, second))]
    assert names[0] != names[1]


def test_a_caller_with_another_key_gets_none_of_the_state(server):
    agent = Agent("openai")
    with proxied(server.url, 3_000) as url:
        known = agent.work(url, 12)[-1]
        agent.key = "another-key"
        assert thread_of(agent.post(url)) != thread_of(known)


def test_what_no_library_models_goes_on_exactly(server):
    odd = {"seed": 10**30 + 1, "metadata": {"cut": "\ud83d"}}
    agent = Agent("openai")
    for _ in range(12):
        agent.read()
    with proxied(server.url) as url:
        response = HTTP.post(url + agent.path(), content=json.dumps(agent.body() | odd))
    assert response.status_code == 200
    assert server.accepted[0].prompt.tokens <= 2_000
    assert {key: server.accepted[0].body[key] for key in odd} == odd


def test_history_that_the_server_holds_is_passed_on_whole(server, log):
    agent = Agent("openai-responses").read().read()
    with proxied(server.url, 100) as url:
        response = agent.post(url, previous_response_id="resp_1")
    assert sent(server) == [agent.messages]
    for said in (response.headers["x-threadview"], log.text):
        assert "passed" in said
        assert "previous_response_id" in said


def test_a_request_that_cannot_be_read_is_left_to_the_provider(server):
    with proxied(server.url) as url:
        response = Agent("openai").post(url, messages=[7])
    assert server.log[0].body["messages"] == [7]
    assert response.json()["error"]["message"] == server.refusals[0]
    assert response.headers["x-threadview"].startswith("passed; ")


@pytest.mark.parametrize("format", FORMATS)
def test_a_budget_with_no_room_is_an_error_in_the_providers_form(server, format):
    with proxied(server.url, 100) as url:
        response = Agent(format, instructions="Be careful. " * 200).post(url)
    error = response.json()["error"]
    assert (response.status_code, server.log) == (400, [])
    assert "a budget of 100 tokens. Raise --budget to" in error["message"]
    assert error.get("type", error.get("status")) == (
        "INVALID_ARGUMENT" if format == "gemini" else "invalid_request_error"
    )


def test_bodies_past_the_limits_are_refused(server, monkeypatch):
    monkeypatch.setattr(bodies, "LARGEST", 2**20)
    with proxied(server.url) as url:
        deep = HTTP.post(f"{url}/v1/messages", content=b'{"messages":' + b"[" * 100_000)
        large = HTTP.post(f"{url}/v1/messages", content=b" " * (2**20 + 1))
        chunked = HTTP.post(f"{url}/v1/messages", content=iter([b" " * 2**19] * 3))
    assert (deep.status_code, large.status_code, chunked.status_code, server.log) == (400, 413, 413, [])
    assert "200 levels" in deep.text
    assert "1 MiB" in large.text


def test_a_dry_run_changes_nothing_and_says_what_it_would_save(server, log):
    agent, expected = Agent("anthropic"), []
    with proxied(server.url, 3_000, dry_run=True) as url:
        for _ in range(20):
            expected.append(agent.body())
            agent.work(url, 1)
        assert Agent("anthropic", instructions="Be careful. " * 2_000).post(url).status_code == 200
        health = HTTP.get(f"{url}/threadview/health").json()
    assert [exchange.body for exchange in server.accepted[:20]] == expected
    assert health["calls"] == log.text.count("would send") == 20
    assert health["sent_tokens"] < 20 * 3_000 < health["whole_tokens"]


@pytest.mark.parametrize("format", FORMATS)
def test_no_marker_names_a_tool_that_the_model_lacks(server, format):
    agent = Agent(format, "Check this log.\n" + "A line of the log, which goes on.\n" * 900)
    with proxied(server.url) as url:
        agent.work(url, 12)
    assert all("search_thread" not in each.text and "read_message" not in each.text for each in server.log)


def test_turns_are_dated_by_the_day_on_which_they_came(server, monkeypatch):
    thread = []
    chatter = [f"Look at ticket PAY-{n}, which has been open for far too long by now." for n in range(20)]
    with (
        proxied(server.url, 400) as url,
        httpx2.Client(timeout=HTTP.timeout, headers={"authorization": "Bearer made-up"}) as client,
    ):
        for day, texts in [(3, ["I cooked soup."]), (10, [*chatter, "When did I cook soup?"])]:
            monkeypatch.setattr("time.time", datetime(2024, 5, day, 12).timestamp)
            for text in texts:
                thread.append({"role": "user", "content": text})
                client.post(f"{url}/v1/chat/completions", json={"model": "gpt-4o", "messages": thread})
                thread.append({"role": "assistant", "content": "Right."})
    assert "3 May 2024\nuser: I cooked soup." in server.accepted[-1].body["messages"][-2]["content"]
