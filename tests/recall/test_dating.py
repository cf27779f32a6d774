"""Messages without timestamps are dated by the day on which they came in."""

import json
from datetime import datetime, timedelta

import pytest
from langchain.agents import create_agent
from langchain_core.language_models import FakeListChatModel
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, StateGraph

from threadview import Memory
from threadview.langgraph import MemoryMiddleware, ThreadState, model_node
from threadview.recall import Arrivals

FIRST_DAY = datetime(2024, 5, 3, 12)
OPTIONS = {"budget": 500, "model": "openai:gpt-4o"}
DISHES = ["soup", "stew", "rice"]


@pytest.fixture
def on_day(monkeypatch):
    def set_clock(number):
        monkeypatch.setattr("time.time", (FIRST_DAY + timedelta(days=number)).timestamp)

    return set_clock


def week_of(on_day, say):
    """Three days, a week apart."""
    for week, dish in enumerate(DISHES):
        on_day(7 * week)
        say(f"I cooked {dish}.")
        for n in range(12):
            say(f"Please look at ticket PAY-{week}{n}, which has been open for far too long by now.")


class Chat:
    def __init__(self):
        self.thread, self.state, self.memory = [], None, Memory(**OPTIONS)

    def say(self, text):
        self.thread.append({"role": "user", "content": text})
        view = self.memory.view(self.thread, self.state)
        self.state = json.loads(json.dumps(view.state))
        self.thread.append({"role": "assistant", "content": "Right."})
        return "\n".join(message["content"] for message in view.messages)


def dated(sent, day, dish):
    """Whether the dish stands under that day's heading."""
    return f"I cooked {dish}." in sent.partition(f"\n{day} May 2024\n")[2].partition(" May 2024\n")[0]


def test_a_question_about_a_day_finds_what_came_in_on_it(on_day):
    chat = Chat()
    week_of(on_day, chat.say)
    assert dated(chat.say("What did I cook on 10 May?"), 10, "stew")
    assert all(message.keys() == {"role", "content"} for message in chat.thread)
    assert dated(chat.memory.search(chat.thread, chat.state, query="soup"), 3, "soup")


@pytest.mark.parametrize("kind", ["middleware", "node"])
def test_graphs_carry_the_days(on_day, kind):
    sent = []

    class Model(FakeListChatModel):
        def _call(self, messages, *args, **settings):
            sent.append("\n".join(message.text for message in messages))
            return "Right."

    model, saver = Model(responses=[""]), InMemorySaver()
    if kind == "middleware":
        graph = create_agent(model, middleware=[MemoryMiddleware(**OPTIONS)], checkpointer=saver)
    else:
        builder = StateGraph(ThreadState).add_node("respond", model_node(model, Memory(**OPTIONS)))
        graph = builder.add_edge(START, "respond").compile(checkpointer=saver)

    def say(text):
        return graph.invoke({"messages": [text]}, {"configurable": {"thread_id": "t"}})

    week_of(on_day, say)
    stored = say("What did I cook on 10 May?")["messages"]
    assert dated(sent[-1], 10, "stew") and not any(message.additional_kwargs for message in stored)


def test_a_thread_that_came_in_on_one_day_gets_no_date(on_day):
    chat = Chat()
    week_of(lambda _: on_day(0), chat.say)
    sent = chat.say("When did I cook stew?")
    assert "I cooked stew." in sent and "2024" not in sent


def test_the_days_follow_their_messages_when_earlier_ones_are_deleted(on_day):
    chat = Chat()
    week_of(on_day, chat.say)
    del chat.thread[4:10]
    assert dated(chat.say("When did I cook stew?"), 10, "stew")


def test_turns_that_were_added_without_a_call_are_not_given_a_day(on_day):
    chat = Chat()
    week_of(on_day, chat.say)
    chat.thread += [{"role": "user", "content": "I baked bread."}, {"role": "assistant", "content": "Nice."}]
    week_of(lambda _: on_day(30), chat.say)
    assert (
        "Date unknown\n" in chat.say("When did I cook rice, and bake bread?").partition("I baked bread.")[0]
    )


def test_another_threads_days_are_not_used(on_day):
    chat, other = Chat(), Chat()
    week_of(on_day, chat.say)
    other.thread = [message | {"content": f"So: {message['content']}"} for message in chat.thread]
    other.state = chat.state
    assert "2024" not in other.say("When did I cook stew?")


def test_years_of_days_stay_small_and_true(on_day):
    chat = Chat()
    for day in range(700):
        on_day(day)
        chat.say(f"Day {day}.")
    assert len(chat.state["arrivals"]) < 2_000
    arrivals = Arrivals.load(chat.state["arrivals"])
    for day in range(700):
        first, last = arrivals.period(2 * day)
        assert first <= FIRST_DAY.toordinal() + day <= last <= first + (0 if day > 640 else 20)


@pytest.mark.parametrize("damaged", [None, 7, "x", "1:2", "0:-5:0:0 1:1:0:0", "0:ffffffff:0:0 1:1:0:0"])
def test_damaged_days_are_only_lost(on_day, damaged):
    chat = Chat()
    week_of(on_day, chat.say)
    chat.state["arrivals"] = damaged
    assert "I cooked stew." in chat.say("When did I cook stew?")
