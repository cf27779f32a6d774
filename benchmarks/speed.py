"""The time of one view, through each interface, beside `trim_messages` and beside doing nothing."""

import asyncio
import functools
import gc
import itertools
import random
import statistics
import time
import tracemalloc
from pathlib import Path

from langchain.agents import create_agent
from langchain_core.language_models import FakeListChatModel
from langchain_core.messages import HumanMessage, convert_to_messages, trim_messages
from langchain_core.messages.utils import count_tokens_approximately
from langgraph.checkpoint.serde.jsonplus import JsonPlusSerializer
from langgraph.graph import START, StateGraph

from benchmarks.common import median_ms, table
from tests.support.o200k import encoding
from threadview import Memory
from threadview.langgraph import MemoryMiddleware, ThreadState, model_node

SIZES = (10, 100, 1_000, 10_000, 100_000)
OPTIONS = {"budget": 4_000, "model": "openai:gpt-4o"}
_COMMON = "the of and to in that is for it with as was on be at by this we you not".split()  # noqa: SIM905
_SYLLABLES = [start + end for start in "bcdfghlmnprstv" for end in ("a", "er", "in", "o", "ul")]
_SEEDS = itertools.count(1)  # Counts and word lists are cached for the process, so no row repeats a question.


class Writer:
    """Seeded messages of 300 to 600 characters, with words as unevenly frequent as in real text."""

    def __init__(self, seed=0):
        self.random = random.Random(seed)
        self.words = _COMMON + [
            "".join(self.random.choices(_SYLLABLES, k=2 + n // 2_000 % 2)) for n in range(20_000)
        ]
        self.weights = list(itertools.accumulate(1 / rank for rank in range(1, len(self.words) + 1)))

    def text(self, words):
        return " ".join(self.random.choices(self.words, cum_weights=self.weights, k=words))

    def thread(self, size):
        return [
            {"role": ("user", "assistant")[n % 2], "content": self.text(self.random.randint(58, 115)) + "."}
            for n in range(size)
        ]

    def question(self, thread):
        """About an old message, so that recall has work to do."""
        rare = sorted(
            set(self.random.choice(thread)["content"].split()), key=lambda word: (-len(word), word)
        )[:4]
        return {"role": "user", "content": f"What did we decide about {' '.join(rare)}?"}


def tiktoken_counter(messages):
    return sum(4 + len(encoding().encode_ordinary(message.content)) for message in messages)


def trim(messages, counter):
    return trim_messages(
        messages, max_tokens=OPTIONS["budget"], token_counter=counter, start_on="human", include_system=True
    )


def turns_ms(thread, convert, call, repeats, prepare=lambda messages: messages):
    """The median time of `call` as a conversation goes on: each turn adds a reply and a question."""
    writer, messages, times = Writer(next(_SEEDS)), convert(thread), []
    for _ in range(repeats + 1):
        messages += convert([writer.question(thread)])
        times.append(median_ms(functools.partial(call, prepare(messages)), 1))
        messages += convert([{"role": "assistant", "content": writer.text(20)}])
    return statistics.median(times[1:])


def carrying(view):
    state = None

    def call(messages):
        nonlocal state
        state = view(messages, state).state

    return call


def views(size, runner):
    thread, repeats = Writer().thread(size), max(2, min(15, 50_000 // size))
    serializer = JsonPlusSerializer()
    time_it = functools.partial(turns_ms, thread, repeats=repeats)

    def reload(messages):
        return serializer.loads_typed(serializer.dumps_typed(messages))

    def in_loop(memory):
        return lambda messages, state: runner.run(memory.aview(messages, state))

    def uncounted(messages):
        Memory(**OPTIONS).meter()._counted.clear()
        return messages

    def cold(**options):
        return time_it(
            list,
            lambda messages: Memory(**OPTIONS, **options).view(messages),
            repeats=min(repeats, 3),
            prepare=uncounted,
        )

    return {
        "Warm, dicts": time_it(list, carrying(Memory(**OPTIONS).view)),
        "Warm, LangChain messages": time_it(convert_to_messages, carrying(Memory(**OPTIONS).view)),
        "Warm, LangChain messages, `aview`": time_it(
            convert_to_messages, carrying(in_loop(Memory(**OPTIONS)))
        ),
        "Warm, freshly loaded from a checkpoint": time_it(
            convert_to_messages, carrying(Memory(**OPTIONS).view), prepare=reload
        ),
        "Cold, dicts": cold(),
        "Cold, dicts, `recall=False`": cold(recall=False),
        "`trim_messages`, character count": time_it(
            convert_to_messages, lambda messages: trim(messages, count_tokens_approximately)
        ),
        "`trim_messages`, character count, dicts": time_it(
            list, lambda messages: trim(messages, count_tokens_approximately)
        ),
        "`trim_messages`, tiktoken": time_it(
            convert_to_messages, lambda messages: trim(messages, tiktoken_counter), repeats=min(repeats, 3)
        ),
    }


def graphs(size, runner):
    """Whole turns with an instant model and no checkpointer, so that storage is not what is measured."""
    thread, model = Writer().thread(size), FakeListChatModel(responses=["Noted."])

    def hand_built(node):
        return StateGraph(ThreadState).add_node("respond", node).add_edge(START, "respond").compile()

    def trimming(state):
        return {"messages": [model.invoke(trim(state["messages"], count_tokens_approximately))]}

    def turn(graph, *, sync=True):
        writer, state = Writer(next(_SEEDS)), {"messages": convert_to_messages(thread)}

        def ask():
            nonlocal state
            update = state | {
                "messages": [*state["messages"], HumanMessage(writer.question(thread)["content"])]
            }
            state = graph.invoke(update) if sync else runner.run(graph.ainvoke(update))

        ask()
        return median_ms(ask, max(2, min(15, 50_000 // size)))

    return {
        "`MemoryMiddleware`": turn(create_agent(model, middleware=[MemoryMiddleware(**OPTIONS)])),
        "`MemoryMiddleware`, async": turn(
            create_agent(model, middleware=[MemoryMiddleware(**OPTIONS)]), sync=False
        ),
        "`create_agent` sending everything": turn(create_agent(model)),
        "`model_node`": turn(hand_built(model_node(model, Memory(**OPTIONS)))),
        "`model_node`, async": turn(hand_built(model_node(model, Memory(**OPTIONS))), sync=False),
        "A node with `trim_messages`": turn(hand_built(trimming)),
        "A node that sends only the question": turn(
            hand_built(lambda state: {"messages": [model.invoke(state["messages"][-1:])]})
        ),
    }


async def longest_pause_ms(work):
    """How long `work` took, and the longest that the event loop went without running."""
    longest, started, task = 0.0, time.perf_counter(), asyncio.ensure_future(work)
    while not task.done():
        before = time.perf_counter()
        await asyncio.sleep(0.001)
        longest = max(longest, time.perf_counter() - before)
    task.result()
    return (
        f"{(time.perf_counter() - started) * 1000:,.0f} ms; longest event-loop pause {longest * 1000:,.0f} ms"
    )


def extremes(runner):
    writer, memory = Writer(), Memory(**OPTIONS)
    log = "\n".join(
        f"12:{n // 60 % 60:02}:{n % 60:02} worker-{n % 7} job {n} {writer.text(10)}" for n in range(125_000)
    )[:10_000_000]
    call = {"id": "a", "type": "function", "function": {"name": "logs", "arguments": "{}"}}
    big = [
        {"role": "user", "content": "Why did the job fail?"},
        {"role": "assistant", "content": None, "tool_calls": [call]},
        {"role": "tool", "tool_call_id": "a", "content": log},
    ]
    view = carrying(memory.view)
    figures = {"A 10 MB result, first view": f"{median_ms(functools.partial(view, big), 1):,.0f} ms"}
    for label in ("the next question, which indexes it", "later questions"):
        big += [{"role": "assistant", "content": "It timed out."}, writer.question([{"content": log[:999]}])]
        figures[f"A 10 MB result, {label}"] = f"{median_ms(functools.partial(view, big), 1):,.0f} ms"

    base = writer.thread(100)
    many = [
        [{"role": "user", "content": f"Thread {n}."}, *base[1:], writer.question(base)] for n in range(1_000)
    ]

    async def at_once():
        await asyncio.gather(*(memory.aview(thread) for thread in many))

    for label in ("cold", "warm"):
        figures[f"1,000 threads of 100 messages at once, {label}"] = runner.run(longest_pause_ms(at_once()))
    long = writer.thread(100_001)
    figures["One cold `aview` of 100,000 messages"] = runner.run(longest_pause_ms(memory.aview(long)))
    return figures | _held(writer)


def _held(writer):
    memory, base, figures = Memory(**OPTIONS), writer.thread(21), {}
    tracemalloc.start()
    for number in range(1, 10_001):
        memory.view([message | {"content": f"{number} {message['content']}"} for message in base])
        if number in (1_000, 5_000, 10_000):
            figures[f"Memory held after {number:,} threads of 21 messages"] = (
                f"{tracemalloc.get_traced_memory()[0] / 1e6:,.0f} MB"
            )
    tracemalloc.stop()
    return figures


def _by_size(measure, runner):
    results = {}
    for size in SIZES:
        results[size] = measure(size, runner)
        gc.collect()
    body = [
        [label, *(f"{results[size][label]:,.{int(results[size][label] < 100)}f}" for size in SIZES)]
        for label in results[SIZES[0]]
    ]
    return results, table(["Milliseconds, by messages", *(f"{size:,}" for size in SIZES)], body)


def run(data: Path) -> dict[str, str]:
    with asyncio.Runner() as runner:
        times, view_table = _by_size(views, runner)
        _, graph_table = _by_size(graphs, runner)
        limits = extremes(runner)
    ratios = [
        [peer, *(f"{times[size][peer] / times[size]['Warm, LangChain messages']:.1f}×" for size in SIZES)]
        for peer in ("`trim_messages`, character count", "`trim_messages`, tiktoken")
    ]
    return {
        "speed": table(
            ["A warm view is this many times faster than", *(f"{size:,} messages" for size in SIZES)], ratios
        ),
        "speed-views": view_table,
        "speed-graphs": graph_table,
        "speed-extremes": table(["Case", "Result"], [list(row) for row in limits.items()]),
    }
