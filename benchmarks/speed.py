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

from benchmarks.common import median_ms, rows, table
from tests.support.o200k import encoding
from threadview import Memory
from threadview.langgraph import MemoryMiddleware, ThreadState, model_node

SIZES = (10, 100, 1_000, 10_000, 100_000)
OPTIONS = {"budget": 4_000, "model": "openai:gpt-4o"}
_SEEDS = itertools.count(1)  # Counts and word lists are cached for the process, so no row repeats a reply.
CHATS = ("locomo", "realtalk", "beam")


class Chats:
    """Real conversations, one after another, with the questions that their data sets ask about them."""

    def __init__(self, data, names=CHATS):
        self.texts, self.questions = [], []
        for chat in (chat for name in names for chat in rows(data, name)):
            start = len(self.texts)
            positions = {message["id"]: at for at, message in enumerate(chat["messages"], start)}
            self.texts += [message["content"] for message in chat["messages"]]
            self.questions += [
                (min(evidence), question["question"])
                for question in chat["questions"]
                if (evidence := [positions[name] for name in question["evidence"] if name in positions])
            ]

    def thread(self, size):
        """Past the end of the chats, they begin again."""
        texts = itertools.islice(itertools.cycle(self.texts), size)
        return [{"role": ("user", "assistant")[n % 2], "content": text} for n, text in enumerate(texts)]

    def turns(self, size):
        """Without end: a question about the first `size` messages, so that recall has work, and a reply."""
        chance = random.Random(next(_SEEDS))
        questions = [text for evidence, text in self.questions if evidence < size]
        replies = [text for text in self.texts[size % len(self.texts) :] if len(text) < 300]
        for question in itertools.cycle(chance.sample(questions, len(questions))):
            yield (
                {"role": "user", "content": question},
                {"role": "assistant", "content": chance.choice(replies)},
            )


def tiktoken_counter(messages):
    return sum(4 + len(encoding().encode_ordinary(message.content)) for message in messages)


def trim(messages, counter):
    return trim_messages(
        messages, max_tokens=OPTIONS["budget"], token_counter=counter, start_on="human", include_system=True
    )


def turns_ms(chats, size, convert, call, repeats, prepare=lambda messages: messages):
    """The median CPU time of `call` as a conversation goes on: each turn adds a reply and a question."""
    messages, times = convert(chats.thread(size)), []
    for question, reply in itertools.islice(chats.turns(size), repeats + 1):
        messages += convert([question])
        prepared, started = prepare(messages), time.process_time()
        call(prepared)
        times.append((time.process_time() - started) * 1000)
        messages += convert([reply])
    return statistics.median(times[1:])


def carrying(view):
    state = None

    def call(messages):
        nonlocal state
        state = view(messages, state).state

    return call


def views(chats, size, runner):
    repeats = max(3, min(25, 250_000 // size))
    serializer = JsonPlusSerializer()
    time_it = functools.partial(turns_ms, chats, size, repeats=repeats)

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
        "Warm, LangChain messages, a budget of 2,000": time_it(
            convert_to_messages, carrying(Memory(**OPTIONS | {"budget": 2_000}).view)
        ),
        "Warm, LangChain messages, `recall=False`": time_it(
            convert_to_messages, carrying(Memory(**OPTIONS, recall=False).view)
        ),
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


def graphs(chats, size, runner):
    """Whole turns with an instant model and no checkpointer, so that storage is not what is measured."""
    thread, model = chats.thread(size), FakeListChatModel(responses=["Noted."])

    def hand_built(node):
        return StateGraph(ThreadState).add_node("respond", node).add_edge(START, "respond").compile()

    def trimming(state):
        return {"messages": [model.invoke(trim(state["messages"], count_tokens_approximately))]}

    def turn(graph, *, sync=True):
        turns, state = chats.turns(size), {"messages": convert_to_messages(thread)}

        def ask():
            nonlocal state
            update = state | {"messages": [*state["messages"], HumanMessage(next(turns)[0]["content"])]}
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


def extremes(chats, runner):
    memory, texts = Memory(**OPTIONS), itertools.cycle(" ".join(text[:60].split()) for text in chats.texts)
    log = "\n".join(
        f"12:{n // 60 % 60:02}:{n % 60:02} worker-{n % 7} job {n} {next(texts)}" for n in range(125_000)
    )[:10_000_000]
    call = {"id": "a", "type": "function", "function": {"name": "logs", "arguments": "{}"}}
    big = [
        {"role": "user", "content": "Why did the job fail?"},
        {"role": "assistant", "content": None, "tool_calls": [call]},
        {"role": "tool", "tool_call_id": "a", "content": log},
    ]
    view = carrying(memory.view)
    figures = {"A 10 MB result, first view": f"{median_ms(functools.partial(view, big), 1):,.0f} ms"}

    def ask():
        question = {"role": "user", "content": f"What did job {len(big) * 7_001} report?"}
        big.extend([{"role": "assistant", "content": "It timed out."}, question])
        view(big)

    for label, repeats in (("the next question, which indexes it", 1), ("later questions", 5)):
        figures[f"A 10 MB result, {label}"] = f"{median_ms(ask, repeats):,.0f} ms"

    base, turns = chats.thread(100), chats.turns(100)
    many = [[{"role": "user", "content": f"Thread {n}."}, *base[1:], next(turns)[0]] for n in range(1_000)]

    async def at_once():
        await asyncio.gather(*(memory.aview(thread) for thread in many))

    for label in ("cold", "warm"):
        figures[f"1,000 threads of 100 messages at once, {label}"] = runner.run(longest_pause_ms(at_once()))
    long = chats.thread(100_001)
    figures["One cold `aview` of 100,000 messages"] = runner.run(longest_pause_ms(memory.aview(long)))
    return figures | _held(chats)


def _held(chats):
    memory, base, figures = Memory(**OPTIONS), chats.thread(21), {}
    tracemalloc.start()
    for number in range(1, 10_001):
        memory.view([message | {"content": f"{number} {message['content']}"} for message in base])
        if number in (1_000, 5_000, 10_000):
            figures[f"Memory held after {number:,} threads of 21 messages"] = (
                f"{tracemalloc.get_traced_memory()[0] / 1e6:,.0f} MB"
            )
    tracemalloc.stop()
    return figures


def _by_size(measure, chats, runner):
    results = {}
    for size in SIZES:
        results[size] = measure(chats, size, runner)
        gc.collect()
    body = [
        [label, *(f"{results[size][label]:,.{int(results[size][label] < 100)}f}" for size in SIZES)]
        for label in results[SIZES[0]]
    ]
    return results, table(["Milliseconds, by messages", *(f"{size:,}" for size in SIZES)], body)


def run(data: Path) -> dict[str, str]:
    chats = Chats(data)
    with asyncio.Runner() as runner:
        times, view_table = _by_size(views, chats, runner)
        _, graph_table = _by_size(graphs, chats, runner)
        limits = extremes(chats, runner)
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
