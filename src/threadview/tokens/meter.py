"""Count the parts of a request for one model."""

import functools
from typing import Any, NamedTuple

from threadview.thread.entry import Entry
from threadview.tokens.families import RULES, Rules


class Count(NamedTuple):
    estimate: float
    upper: float


class Meter:
    def __init__(self, name: str) -> None:
        self.name = name
        self.rules = RULES.get(name.partition(":")[0], Rules())
        self.window: int | None = 128_000 if name.startswith("openai") else None
        self.hard_limit: int | None = None

    def text(self, text: str) -> Count:
        data = text.encode(errors="surrogatepass")
        plain = len(data) - len(data.translate(None, b"abcdefghijklmnopqrstuvwxyz "))
        tokens = plain / 4.5 + (len(data) - plain) * 0.75
        return Count(tokens, tokens * 1.25)

    def entry(self, entry: Entry, *, current_turn: bool) -> Count:
        calls = "".join(call.name + call.arguments for call in entry.calls)
        text = self.text(entry.text + entry.name + entry.opaque + calls)
        fixed = 5 + 12 * len(entry.calls) + 1600 * len(entry.media)
        return Count(text.estimate + fixed, text.upper + fixed)

    def request(
        self, *, tools: Any = None, response_format: Any = None, tool_choice: Any = None, thinking: Any = None
    ) -> Count:
        text = self.text("".join(str(part) for part in (tools, response_format) if part))
        return Count(text.estimate * 0.6 + 3, text.upper * 0.6 + 5)


def meter_for(model: str | object | None, counter: object | None = None) -> Meter:
    return _meter(model if isinstance(model, str) else "general")


_meter = functools.lru_cache(maxsize=64)(Meter)
