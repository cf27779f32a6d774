"""The ways of fitting a thread to a budget that `working_memory` compares.

Each takes a budget and the tools, and returns a function from the thread so far to the messages to send.
"""

import json
import time

from benchmarks.replay import turn_window
from tests.support import judge
from threadview import Memory

MASK = "[This old result was removed.]"
UNMASKED_RESULTS = 10


def threadview(budget, tools, times):
    """With default options. The CPU seconds of each view are added to `times`."""
    memory, state = Memory(budget=budget, model="openai:gpt-4o"), None

    def send(history):
        nonlocal state
        started = time.process_time()
        view = memory.view(history, state, tools=tools)
        times.append(time.process_time() - started)
        state = view.record({"prompt_tokens": judge.request_tokens(view.messages, tools)})
        return view.messages

    return send


def cliff(budget, tools, times):
    """CliffCompaction. It overcounts tools, as characters of JSON, so it is given that room back."""
    from cliffcompaction.config import Config
    from cliffcompaction.dialects.openai_chat import DIALECT
    from cliffcompaction.engine import Engine

    overcount = len(json.dumps(tools)) // 4 - judge.tool_tokens(tools) if tools else 0
    engine = Engine(Config(threshold_tokens=budget + overcount))
    plain = []

    def send(history):
        # It would count the timestamps, which are never sent to a provider.
        plain.extend(without(message, "timestamp") for message in history[len(plain) :])
        body = {"messages": list(plain), **({"tools": tools} if tools else {})}
        started = time.process_time()
        messages = engine.prepare(body, DIALECT).outgoing_body()["messages"]
        times.append(time.process_time() - started)
        return messages

    return send


def window(budget, tools, times):
    """The instructions, the question, and as many of the latest whole turns or steps as fit."""
    slide = turn_window(budget, tools)

    def send(history):
        if history[0]["role"] == "system":
            return slide(history)
        return slide([{"role": "system", "content": ""}, *history])[1:]

    return send


def masking(budget, tools, times):
    """All but the latest results are masked on every call. The window drops what still does not fit."""
    slide, masked = window(budget, tools, times), {}

    def send(history):
        results = [at for at, message in enumerate(history) if message["role"] == "tool"]
        for at in results[len(masked) : -UNMASKED_RESULTS]:
            masked[at] = history[at] | {"content": MASK}
        request = [masked.get(at, message) for at, message in enumerate(history)]
        excess = judge.request_tokens(request, tools) - budget
        for at in results[len(masked) : -1]:
            if excess <= 0:
                break
            request[at] = history[at] | {"content": MASK}
            excess -= judge.message_tokens(history[at]) - judge.message_tokens(request[at])
        return slide(request)

    return send


def without(message, field):
    return {key: value for key, value in message.items() if key != field}
