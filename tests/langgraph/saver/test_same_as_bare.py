"""Random work on two threads, through the bare saver and through two PagedSavers that share a database."""

import copy
import itertools
import os
import uuid
from datetime import UTC, datetime

import pytest
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    invariant,
    precondition,
    rule,
    run_state_machine_as_test,
)
from langchain_core.messages import AIMessage, HumanMessage, RemoveMessage, ToolMessage
from langgraph.graph.message import REMOVE_ALL_MESSAGES
from langgraph.types import Command, interrupt

from tests.support.savers import graph, history_of, on
from threadview.langgraph.saver import PagedSaver, unpage

EXAMPLES = int(os.environ.get("SAVER_EXAMPLES", 10))
MAKERS = [
    lambda name: HumanMessage("same text", id=name),
    lambda name: HumanMessage(name * 2000, id=name, custom={"deep": [1]}),
    lambda name: AIMessage([{"type": "text", "text": name}], id=name, additional_kwargs={"n": 1}),
    lambda name: AIMessage("", id=name, tool_calls=[{"name": "f", "args": {"a": [name]}, "id": name}]),
    lambda name: ToolMessage(
        "r", id=name, tool_call_id=name, artifact=(1, {2}, datetime(2026, 1, 1, tzinfo=UTC))
    ),
    lambda name: ToolMessage("r", id=name, tool_call_id=name, artifact=(1, 2.0)),
]
CHANGES = [
    lambda message: setattr(message, "content", [*message.content[:3], "!"]),
    lambda message: message.additional_kwargs.update(n=True),
    lambda message: message.response_metadata.setdefault("seen", []).append(1),
    lambda message: [call["args"]["a"].append(0) for call in getattr(message, "tool_calls", ())],
    lambda message: getattr(message, "custom", {"deep": []})["deep"].append(2),
    lambda message: setattr(message, "added", "extra"),
]
batches = st.lists(st.sampled_from(MAKERS), min_size=1, max_size=14)
changes = st.sampled_from(CHANGES)
numbers = st.integers(0, 60)


def node(state, config):
    messages, plan = state["messages"], config["configurable"].get("__plan")
    if messages[-1].content == "wait":
        interrupt("go on?")
    written = plan(messages) if plan else []
    return {"messages": [*written, AIMessage("Noted.", id=f"re-{messages[-1].id}")]}


def exactly(value):
    """`==` takes 1 for True."""
    return repr(value)


class Machine(RuleBasedStateMachine):
    def __init__(self, inner):
        super().__init__()
        self.inner = inner
        self.savers = [PagedSaver(inner), PagedSaver(inner, cache_bytes=50_000)]
        self.bare = graph(inner, node)
        self.paged = graph(self.savers[0], node)
        self.prefix, self.thread = uuid.uuid4().hex, 0
        self.names = (f"m{number}" for number in itertools.count())
        self.handed_out = []

    @property
    def sides(self):
        return [(self.bare, f"{self.prefix}-bare{self.thread}"), (self.paged, f"{self.prefix}-{self.thread}")]

    def both(self, action):
        expected, got = (action(compiled, thread) for compiled, thread in self.sides)
        assert exactly(got) == exactly(expected)
        self.handed_out = [*self.handed_out[-1:], (got, exactly(got))]

    def turn(self, messages, plan=None, **options):
        def invoke(compiled, thread):
            given = {"messages": copy.deepcopy(messages)}
            return compiled.invoke(given, on(thread, __plan=plan), **{"durability": "sync", **options})[
                "messages"
            ]

        self.both(invoke)

    def question(self, text="?"):
        return [HumanMessage(text, id=next(self.names))]

    def state(self):
        return self.bare.get_state(on(self.sides[0][1]))

    @rule(makers=batches, durability=st.sampled_from(["sync", "async", "exit"]))
    def say(self, makers, durability):
        self.turn([make(next(self.names)) for make in makers], durability=durability)

    @rule(at=numbers, change=changes)
    def edit_in_a_node(self, at, change):
        def plan(messages):
            change(message := messages[at % len(messages)])
            return [message]

        self.turn(self.question(), plan)

    @rule(start=numbers, step=st.integers(1, 9), count=st.integers(1, 5))
    def remove(self, start, step, count):
        self.turn(
            self.question(),
            lambda messages: [
                RemoveMessage(id=m.id) for m in messages[start % len(messages) :: step][:count]
            ],
        )

    @rule(backwards=st.booleans())
    def resend_everything(self, backwards):
        messages = self.state().values.get("messages", [])[:: -1 if backwards else 1]
        self.turn([RemoveMessage(id=REMOVE_ALL_MESSAGES), *messages, *self.question()])

    @rule()
    def pause_and_resume(self):
        self.turn(self.question("wait"))
        self.paged = graph(PagedSaver(self.inner), node)
        self.both(lambda compiled, thread: compiled.invoke(Command(resume=True), on(thread))["messages"])

    @precondition(lambda self: self.state().values.get("messages"))
    @rule(at=numbers, change=changes, write_back=st.booleans())
    def edit_outside(self, at, change, write_back):
        for compiled, thread in self.sides:
            messages = compiled.get_state(on(thread)).values["messages"]
            change(messages[at % len(messages)])
            if write_back:
                compiled.update_state(on(thread), {"messages": messages}, as_node="node")

    @precondition(lambda self: self.state().values)
    @rule(back=st.integers(1, 8))
    def fork(self, back):
        question = self.question()

        def invoke(compiled, thread):
            past = list(compiled.get_state_history(on(thread, checkpoint_ns=""), limit=back))[-1]
            return compiled.invoke({"messages": copy.deepcopy(question)}, past.config)["messages"]

        self.both(invoke)

    @rule(saver=st.integers(0, 1), thread=st.sampled_from([0, 0, 0, 1]))
    def switch(self, saver, thread):
        self.paged, self.thread = graph(self.savers[saver], node), thread

    @rule(saver=st.integers(0, 1))
    def delete_and_send_again(self, saver):
        messages = self.state().values.get("messages", [])
        self.inner.delete_thread(self.sides[0][1])
        self.savers[saver].delete_thread(self.sides[1][1])
        self.turn([*messages, *self.question()])

    @rule(saver=st.integers(0, 1))
    def prune(self, saver):
        PagedSaver(self.inner).prune([self.sides[0][1]])
        self.savers[saver].prune([self.sides[1][1]])

    @invariant()
    def a_warm_and_a_cold_read_agree_with_the_bare_saver(self):
        expected = exactly(self.state().values)
        for compiled in (self.paged, graph(PagedSaver(self.inner), node)):
            assert exactly(compiled.get_state(on(self.sides[1][1])).values) == expected
        assert all(exactly(state) == before for state, before in self.handed_out)

    def teardown(self):
        (_, bare), (_, paged) = self.sides
        expected = exactly(history_of(self.bare, bare))
        assert exactly(history_of(graph(PagedSaver(self.inner), node), paged)) == expected
        unpage(self.savers[0], [paged])
        assert exactly(history_of(self.bare, paged)) == expected


@pytest.mark.slow
def test_no_difference_from_the_bare_saver(inner, small_pages):
    limits = settings(settings.get_profile("quick"), max_examples=EXAMPLES, stateful_step_count=15)
    run_state_machine_as_test(lambda: Machine(inner), settings=limits)
