"""What each call would be sent without threadview: everything, or what `trim_messages` leaves."""

import json
from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from itertools import accumulate, takewhile
from typing import Any, NamedTuple

from threadview.insight.conversation import Conversation
from threadview.insight.validity import Validity
from threadview.thread.entry import Entry
from threadview.tokens.meter import meter_for


class SentRequest(NamedTuple):
    """One call's request, in estimated tokens."""

    tokens: int
    reused: int
    valid: bool
    has_question: bool
    """Whether it holds the current question."""
    kept: tuple[int, int] = (0, 0)
    """For `trim_messages`, the range of stored messages that it holds."""


class Baselines:
    """Both are counted as threadview's views are, from running totals, so no call reads the whole thread."""

    def __init__(self, conversation: Conversation, model: object, *, unseen: float = 0) -> None:
        """`unseen` is the tokens of instructions and tools that were sent but are not in the conversation."""
        meter, head = meter_for(model), conversation.head(model)
        self.lenient = meter.rules.lenient
        self._entries = entries = conversation.entries
        self._system = [piece.entry for piece in head.block.pieces]
        has_system = bool(self._system) or entries[0].role == "system"
        self._beside = meter.request(**conversation.schemas, has_system=has_system).estimate + unseen
        self._head = head.parts["instructions"].estimate + head.parts["pins"].estimate + self._beside
        self._users = [at for at, entry in enumerate(entries) if entry.role == "user"]
        past = [meter.entry(entry, current_turn=False).estimate for entry in entries]
        current = (
            meter.entry(entry, current_turn=True).estimate if entry.reasoning else tokens
            for entry, tokens in zip(entries, past, strict=True)
        )
        self._past, self._current = (
            list(accumulate(past, initial=0.0)),
            list(accumulate(current, initial=0.0)),
        )

    @property
    def fixed(self) -> float:
        """The tokens that every request has: instructions, pins and tools."""
        opening = sum(1 for _ in takewhile(lambda entry: entry.role == "system", self._entries))
        return self._head + self._past[opening]

    def whole(self, point: int) -> int:
        """The tokens of a request with all the messages before `point`."""
        return round(self._head + self._tokens(0, point, point))

    def size(self, position: int) -> float:
        """The tokens of one message. Past the end there is none."""
        return self._current[position + 1] - self._current[position] if position < len(self._entries) else 0

    def everything(self, points: Iterable[int]) -> Iterator[SentRequest]:
        validity, done = Validity(lenient=self.lenient), 0
        for point in points:
            valid = validity.extend(self._entries[done:point])
            reused = self._head + self._tokens(0, done, point) if done else 0
            yield SentRequest(self.whole(point), round(reused), valid, True)
            done = point

    def trimmed(self, points: Iterable[int], budgets: Iterable[int]) -> Iterator[SentRequest]:
        """LangChain's documented recipe, with the tools' tokens taken off its budget."""
        from langchain_core.messages import SystemMessage, trim_messages

        messages, sizes = self._langchain
        stored = int(self._entries[0].role == "system")
        texts = [entry.text for entry in (*self._system, *self._entries[:stored])]
        system = [SystemMessage("\n\n".join(texts))] if texts else []
        totals = list(accumulate(sizes, initial=0))
        known = dict(zip(map(id, [*messages, *system]), [*sizes, *map(_approximately, system)], strict=True))
        positions = {id(message): at for at, message in enumerate(messages)}
        front, before = self._head + self._past[stored], None
        for point, budget in zip(points, budgets, strict=True):
            end = point
            while end > stored and self._entries[end - 1].role not in ("user", "tool"):
                end -= 1
            # Nothing older than a budget's worth of messages can be kept, so the result is the same without.
            tail = max(bisect_left(totals, totals[end] - budget), stored)
            kept = trim_messages(
                [*system, *messages[tail:end]],
                max_tokens=budget - round(self._beside),
                token_counter=lambda some: sum(map(known.__getitem__, map(id, some))),
                strategy="last",
                include_system=True,
                start_on="human",
                end_on=("human", "tool"),
            )
            start = positions[id(kept[len(system)])] if len(kept) > len(system) else end
            shared = self._tokens(start, before[1], point) if before and before[0] == start else 0
            yield SentRequest(
                round(front + self._tokens(start, end, point)),
                round(front + shared) if before else 0,
                Validity(lenient=self.lenient).extend(self._entries[start:end]),
                start <= self.question(point) < end or self.question(point) < 0,
                (start, end),
            )
            before = start, end

    def question(self, point: int) -> int:
        """The position of the last user message that this call saw, or -1."""
        earlier = bisect_right(self._users, point - 1)
        return self._users[earlier - 1] if earlier else -1

    def _tokens(self, start: int, stop: int, point: int) -> float:
        turn = min(max(self.question(point), start), stop)
        return self._past[turn] - self._past[start] + self._current[stop] - self._current[turn]

    @cached_property
    def _langchain(self) -> tuple[Sequence[Any], list[int]]:
        messages = list(map(_as_langchain, self._entries))
        return messages, list(map(_approximately, messages))


def _approximately(message: Any) -> int:
    from langchain_core.messages.utils import count_tokens_approximately

    return count_tokens_approximately([message])


def _as_langchain(entry: Entry) -> Any:
    from langchain_core.messages import AIMessage, HumanMessage, SystemMessage, ToolMessage

    content: Any = entry.text + entry.opaque
    if entry.media:
        content = [{"type": "text", "text": content}, *({"type": "image"} for _ in entry.media)]
    name = entry.name or None
    if entry.role == "tool":
        return ToolMessage(content, tool_call_id=entry.call_id, name=name)
    if entry.role == "assistant":
        calls = [
            {"name": call.name, "args": _arguments(call.arguments), "id": call.id} for call in entry.calls
        ]
        return AIMessage(content, tool_calls=calls, name=name)
    return (SystemMessage if entry.role == "system" else HumanMessage)(content, name=name)


def _arguments(text: str) -> dict[str, Any]:
    try:
        parsed = json.loads(text)
    except (ValueError, RecursionError):
        parsed = None
    return parsed if isinstance(parsed, dict) else {"unparsed": text}
