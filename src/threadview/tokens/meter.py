"""Count the parts of a request for one model."""

import functools
import json
from collections.abc import Callable
from typing import Any

import orjson

from threadview.errors import InvalidInput
from threadview.providers import families
from threadview.providers.facts import Framing
from threadview.providers.traits import rules_for
from threadview.thread.entry import Call, Entry, Reasoning
from threadview.tokens.counters import template_framing, text_counter
from threadview.tokens.media import count_media
from threadview.tokens.models import Model, identify
from threadview.tokens.render import render, render_format
from threadview.tokens.schemas import Options, Same, definitions, options_of
from threadview.tokens.text import Count, vocabulary

__all__ = ["Count", "Meter", "meter_for"]

REMEMBERED = 16_384
"""Counts that a meter keeps, by hash and not by text: names and recalled passages come again and again."""
LONGEST_REPLY = 16_384
BUILT_IN_TOOL = 700 + 1500j
"""A guess at the instructions that come with a provider's own tool, which are not published."""


def _pair(count: Count) -> complex:
    return complex(*count)


def _times(left: complex, right: complex) -> complex:
    return complex(left.real * right.real, left.imag * right.imag)


def _size(arguments: str) -> int:
    try:
        return len(parsed) if isinstance(parsed := orjson.loads(arguments), dict) else 1
    except ValueError:
        return 1


class Meter:
    """Inside, a count is a complex number, estimate + upper * 1j, so that one sum adds both."""

    def __init__(self, model: Model, counter: object = None, framing: Framing | None = None) -> None:
        window, self.family = families.look_up(model.name)
        self.name = model.name
        self.rules = rules_for(model.name)
        self.cache_seconds = self.family.cache_seconds
        self.window = min(filter(None, (window, model.window)), default=None)
        self.reply = model.reply
        self.exact = counter is not None
        # Ollama cuts a longer prompt without saying so.
        truncates = self.name.startswith("ollama:") and self.window
        self.hard_limit = truncates - self.reply_room(truncates) if truncates else None
        self._options = model.options
        self._count: Callable[[str], Count] = self._estimate if counter is None else text_counter(counter)
        framing, slack = template_framing(
            counter, self._count, framing or families.framing_of(self.family), self.family.slack
        )
        self._cost = {
            name: complex(cost, max(cost + extra, 0))
            for name, cost, extra in zip(Framing._fields, framing, slack, strict=True)
        }
        self._counted: dict[int, Count] = {}
        self._request = functools.lru_cache(maxsize=32)(self._count_request)

    def reply_room(self, window: int) -> int:
        return min(self.reply, window // 2) if self.reply else min(LONGEST_REPLY, window // 4)

    def thinks(self, thinking: Any) -> bool:
        """Whether the model is set to think, by a request's `thinking` or else by its own settings."""
        return bool(
            self._options.thinking if thinking is None else options_of(None, None, None, thinking).thinking
        )

    def text(self, text: str) -> Count:
        if (count := self._counted.get(key := hash(text))) is None:
            if len(self._counted) >= REMEMBERED:
                self._counted.clear()
            count = self._counted[key] = self._count(text)
        return count

    def measure(self, text: str) -> float:
        """The bound on a text's tokens, which is what room is held against."""
        return self.text(text).upper

    def entry(self, entry: Entry, *, current_turn: bool) -> Count:
        """One message. `current_turn` says that it comes after the last user message."""
        total = self._cost[entry.role] + complex(*self.text(entry.text))
        if entry.role == "tool":  # Its name is counted with its call.
            total += self._fields(entry.text)
        elif entry.name:
            total += _pair(self.text(entry.name)) + (1 + 2j)
        if entry.calls:
            total += self._calls(entry.calls)
        if entry.opaque:
            total += _pair(self.text(entry.opaque))
        if entry.reasoning is not None:
            total += self._reasoning(entry.reasoning, current_turn)
        for media in entry.media:
            total += _pair(count_media(media, self.family.rates, self.text))
        return Count(max(total.real, 0.0), total.imag)

    def request(
        self,
        *,
        tools: Any = None,
        response_format: Any = None,
        tool_choice: Any = None,
        thinking: Any = None,
        has_system: bool = False,
    ) -> Count:
        """Everything but the messages. What is left as `None` is taken from the chat model's own settings."""
        return self._request(options_of(tools, response_format, tool_choice, thinking), has_system)

    def _estimate(self, text: str) -> Count:
        return vocabulary(self.family.vocabulary).count(text)

    def _fields(self, text: str) -> complex:
        return self._cost["field"] and self._cost["field"] * text.count('":')

    def _calls(self, calls: tuple[Call, ...]) -> complex:
        cost = self._cost
        total = cost["parallel"] + cost["parallel_call"] * len(calls) if len(calls) > 1 else 0j
        for call in calls:
            total += cost["call"] + cost["argument"] * _size(call.arguments) + self._fields(call.arguments)
            total += _times(cost["call_name"], _pair(self.text(call.name)))
            total += _times(cost["arguments_text"], _pair(self.text(call.arguments)))
        return total

    def _reasoning(self, reasoning: Reasoning, current_turn: bool) -> complex:
        rule = self.family.resent
        spans = ("always", "turn") if current_turn else ("always",)
        if rule.may_be_billed not in spans and not rule.text_too:
            return 0j
        text = _pair(self.text(reasoning.text))
        if reasoning.tokens and (rule.envelope or reasoning.signature or not reasoning.text):
            # Some models report reasoning tokens rounded down to a multiple of 64.
            rounded = 64 * (reasoning.tokens % 64 == 0)
            hidden = complex(reasoning.tokens + rounded / 2, reasoning.tokens * 1.02 + rounded + 8)
        else:
            signed = max(0, reasoning.signature - rule.envelope) / rule.characters
            hidden = complex(signed, signed * 1.35 + 40 * bool(reasoning.signature and rule.envelope))
        if not rule.text_too:
            hidden = complex(max(hidden.real, text.real), max(hidden.imag, text.imag + 6))
        billed = complex(hidden.real * (rule.billed in spans), hidden.imag * (rule.may_be_billed in spans))
        return billed + text * rule.text_too

    def _count_request(self, given: Options, has_system: bool) -> Count:
        tools, response, forced, thinking = (
            own if option is None else option for option, own in zip(given, self._options, strict=True)
        )
        cost = self._cost
        total = cost["request"] + cost["no_system"] * (not has_system) + cost["thinking"] * bool(thinking)
        try:
            if isinstance(tools, tuple) and tools:
                total += cost["tools"] + cost["forced"] * bool(forced) + sum(map(self._tool, tools))
                total += cost["tools_no_system"] * (not has_system)
            if isinstance(response, bytes):
                total += self._response(response)
        except (AttributeError, RecursionError, TypeError) as error:
            raise InvalidInput(
                f"A tool or the response format is malformed or nested too deeply ({error}). "
                "Give each as a JSON schema in the provider's form."
            ) from error
        return Count(total.real, total.imag)

    def _tool(self, tool: bytes) -> complex:
        cost, total = self._cost, 0j
        for definition in definitions(json.loads(tool)):
            if definition.parameters is None:
                total += BUILT_IN_TOOL + _pair(self.text(tool.decode()))
                continue
            text, parameters, nested = render(self.family.schemas, definition)
            total += _pair(self.text(text)) + cost["definition"]
            total += cost["parameter"] * parameters + cost["nested"] * nested
        return total

    def _response(self, response: bytes) -> complex:
        definition = definitions(json.loads(response))[0]
        if not definition.parameters:  # JSON mode adds nothing to the prompt.
            return 0j
        text = _pair(self.text(render_format(self.family.schemas, definition)))
        return self._cost["schema"] + _times(self._cost["schema_text"], text)


def meter_for(model: str | object | None, counter: object | None = None) -> Meter:
    """The meter for a name or a chat model. The same facts give the same object."""
    facts = _named(model) if model is None or isinstance(model, str) else identify(model)
    return _meter(facts, None if counter is None else Same(counter))


_named = functools.lru_cache(maxsize=256)(identify)


@functools.lru_cache(maxsize=64)
def _meter(model: Model, counter: Same | None) -> Meter:
    return Meter(model, None if counter is None else counter.value)
