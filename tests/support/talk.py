"""A conversation with a summarising memory, in which every view is judged."""

import json
import re
import threading

from tests.support import judge
from threadview import Memory, Summarizer

FILLER = "Tell me more about the weather and the garden, if you would be so kind."
REPLY = "The weather is mild and the garden grows well."


def facts(prompt):
    """A summariser that keeps every marked fact that it is shown."""
    return " ".join(dict.fromkeys(re.findall(r"FACT: [^.\n]*\.", prompt))) or "Small talk."


class Talk:
    """`summarise` can be swapped at any time. `prompts` has every prompt that it was given."""

    def __init__(self, summarise=facts, budget=1_000, *, seconds=10, window=None, **options):

        self.summarise, self.budget = summarise, budget
        self.prompts, self.history, self.views = [], [], []
        self.state = None
        self.stateless = self.hurried = False
        summarizer = Summarizer(self._ask, seconds=seconds, window=window)
        self.options = {"model": "openai:gpt-4o", "recall": False, "summarizer": summarizer} | options
        self.restart()

    def _ask(self, prompt):
        self.prompts.append(prompt)
        return self.summarise(prompt)

    def restart(self):
        self.memory = Memory(budget=self.budget, **self.options)

    def view(self):
        view = self.memory.view(self.history, None if self.stateless else self.state)
        size = judge.request_tokens(view.messages)
        assert size <= self.budget
        assert not judge.problems(view.messages)
        self.state = json.loads(json.dumps(view.record({"prompt_tokens": size})))
        self.views.append(view)
        if not self.hurried:
            finish_background_calls()
        return view

    def say(self, *texts):
        for text in texts:
            self.history.append({"role": "user", "content": text})
            self.view()
            self.history.append({"role": "assistant", "content": REPLY})

    def chat(self, turns):
        self.say(*[FILLER] * turns)

    def step(self, result):
        name = f"call_{len(self.history)}"
        call = {"id": name, "type": "function", "function": {"name": "fetch", "arguments": "{}"}}
        self.history += [
            {"role": "assistant", "content": "", "tool_calls": [call]},
            {"role": "tool", "tool_call_id": name, "content": result},
        ]
        self.view()

    def until_compacted(self):
        self.chat(1)
        while not self.report.compacted:
            self.chat(1)

    @property
    def report(self):
        return self.views[-1].report

    @property
    def summary(self):
        first = judge.text_of(self.views[-1].messages[0])
        return first if first.startswith("<earlier_summary>") else ""


def finish_background_calls():
    """A real model call takes long enough for a quick summariser to finish beside it."""
    for thread in threading.enumerate():
        if thread.name == "threadview":
            thread.join(5)
