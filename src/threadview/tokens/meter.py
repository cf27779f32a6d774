"""Count the parts of a request for one model."""

import copy
import functools
from collections.abc import Callable
from typing import Any

import orjson

from threadview.errors import InvalidInput
from threadview.providers import families
from threadview.providers.facts import Framing
from threadview.providers.traits import rules_for
from threadview.thread.entry import Call, Entry
from threadview.tokens import citations
from threadview.tokens.blocks import count_blocks
from threadview.tokens.counters import template_framing, text_counter
from threadview.tokens.media import Charges, count_media, key_of
from threadview.tokens.models import Model, identify
from threadview.tokens.reasoning import count_reasoning
from threadview.tokens.schemas import Options, Same, options_of
from threadview.tokens.text import vocabulary
from threadview.tokens.tools import ToolPrices, Toolset
from threadview.tokens.units import NOTHING, Count

__all__ = ["Count", "Meter", "meter_for"]

REMEMBERED = 16_384
"""Counts that a meter keeps, by hash and not by text: names and recalled passages come again and again."""
LONGEST_REPLY = 16_384
NAME = Count(1, 2)
"""What a speaker's name adds beside its own text."""


class Meter:
    """Counts text, messages and tools as one model's provider bills them. Get one from `meter_for`."""

    def __init__(self, model: Model, counter: object = None, framing: Framing | None = None) -> None:
        window, self.family = families.look_up(model.name)
        self.name = model.name
        self.rules = rules_for(model.name, one_system_message=model.one_system_message)
        self.cache_seconds = self.family.cache_seconds
        self.window = min(filter(None, (window, model.window)), default=None)
        self.reply = model.reply
        self.exact = counter is not None
        self.hard_limit = (
            self.window - self.reply_room(self.window) if self.window and model.truncates else None
        )
        """The most input that is safe with a server that cuts a longer prompt without saying so."""
        self.has_server_tools = False
        """Whether the request offers a tool that the provider runs itself. See `knowing`."""
        self._options = model.options
        self._count: Callable[[str], Count] = self._estimate if counter is None else text_counter(counter)
        framing, slack = template_framing(
            counter, self._count, framing or families.framing_of(self.family), self.family.slack
        )
        self._cost = {
            name: Count(cost, max(cost + extra, 0))
            for name, cost, extra in zip(Framing._fields, framing, slack, strict=True)
        }
        self._tools = ToolPrices(self.family, self._cost, self.text)
        self._deferred: dict[str, Count] = {}
        self._charges: dict[str, Count] = {}
        self._counted: dict[int, Count] = {}
        self._request = functools.lru_cache(maxsize=32)(self._count_request)
        self._toolset = functools.lru_cache(maxsize=32)(self._count_tools)
        self._variant = functools.lru_cache(maxsize=64)(self._make_variant)

    def knowing(self, tools: Any = None, charges: Charges = ()) -> "Meter":
        """The meter for the messages of one request, whose cost can depend on more than themselves.

        A message may load one of the request's deferred `tools`, or link to a file whose cost earlier bills
        have shown (`charges`). The same facts give the same object, so that counts can be kept.
        """
        if not (tools or charges or self._options.tools):
            return self
        given = options_of(tools, None, None, None).tools
        _, deferred, sums_passes = self._toolset((self._options.tools or ()) if given is None else given)
        return self._variant(deferred, sums_passes, charges) if deferred or sums_passes or charges else self

    def reply_room(self, window: int) -> int:
        """The part of a window to leave for the reply."""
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
        return (self._counted.get(hash(text)) or self.text(text)).upper

    def entry(self, entry: Entry, *, current_turn: bool) -> Count:
        """One message. `current_turn` says that it comes after the last user message."""
        # Every view runs this, so it adds plain numbers, which is faster than adding counts.
        estimate, upper = self._cost[entry.role]
        parts = [self.text(entry.text)]
        if entry.role == "tool":  # Its name is counted with its call.
            parts.append(self._fields(entry.text))
        elif entry.name:
            parts += self.text(entry.name), NAME
        if entry.calls:
            parts.append(self._calls(entry.calls))
        if entry.opaque or entry.reasoning or entry.media:
            parts += self._beyond_text(entry, current_turn)
        for likely, most in parts:
            estimate += likely
            upper += most
        return Count(estimate if estimate > 0 else 0.0, upper)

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

    def _make_variant(
        self, deferred: tuple[tuple[str, Count], ...], sums_passes: bool, charges: Charges
    ) -> "Meter":
        variant = copy.copy(self)
        variant._deferred, variant.has_server_tools, variant._charges = (
            dict(deferred),
            sums_passes,
            dict(charges),
        )
        return variant

    def _fields(self, text: str) -> Count:
        """What the fields of JSON add or save, for a provider that rewrites them in a form of its own."""
        cost = self._cost["field"]
        return NOTHING if cost == NOTHING else cost * text.count('":')

    def _calls(self, calls: tuple[Call, ...]) -> Count:
        cost = self._cost
        estimate, upper = cost["parallel"] + cost["parallel_call"] * len(calls) if len(calls) > 1 else NOTHING
        each, argument, name_rate, text_rate = (
            cost["call"],
            cost["argument"],
            cost["call_name"],
            cost["arguments_text"],
        )
        for call in calls:
            name, text, fields = self.text(call.name), self.text(call.arguments), self._fields(call.arguments)
            size = _number_of_arguments(call.arguments)
            estimate += each.estimate + argument.estimate * size + fields.estimate
            estimate += name_rate.estimate * name.estimate + text_rate.estimate * text.estimate
            upper += each.upper + argument.upper * size + fields.upper
            upper += name_rate.upper * name.upper + text_rate.upper * text.upper
        return Count(estimate, upper)

    def _beyond_text(self, entry: Entry, current_turn: bool) -> list[Count]:
        parts = []
        if entry.opaque:
            parts.append(count_blocks(entry, self.text, self._tools, self._deferred))
        if entry.reasoning is not None:
            rule = self.family.resent
            parts.append(count_reasoning(entry.reasoning, rule, self.text, current_turn=current_turn))
        for media in entry.media:
            parts.append(count_media(media, self.family.rates, self.text, in_result=entry.role == "tool"))
            if self._charges:
                parts.append(self._charges.get(key_of(media), NOTHING))
        if any(media.cited for media in entry.media):
            parts.append(citations.INSTRUCTIONS)
        return parts

    def _count_request(self, given: Options, has_system: bool) -> Count:
        tools, response, forced, thinking = (
            own if option is None else option for option, own in zip(given, self._options, strict=True)
        )
        cost = self._cost
        total = cost["request"] + cost["no_system"] * (not has_system) + cost["thinking"] * bool(thinking)
        if isinstance(tools, tuple) and tools:
            total += cost["tools"] + cost["forced"] * bool(forced) + self._toolset(tools).loaded
            total += cost["tools_no_system"] * (not has_system)
        if isinstance(response, bytes):
            try:
                total += self._tools.response(response)
            except _MALFORMED as error:
                raise _malformed("The response format", error) from error
        return total

    def _count_tools(self, tools: tuple[bytes, ...]) -> Toolset:
        try:
            return self._tools.toolset(tools)
        except _MALFORMED as error:
            raise _malformed("A tool", error) from error


_MALFORMED = (AttributeError, LookupError, RecursionError, TypeError)


def _malformed(what: str, error: Exception) -> InvalidInput:
    return InvalidInput(
        f"{what} is malformed or nested too deeply ({error}). "
        "Give it as a JSON schema in the provider's form."
    )


def _number_of_arguments(arguments: str) -> int:
    try:
        return len(parsed) if isinstance(parsed := orjson.loads(arguments), dict) else 1
    except ValueError:
        return 1


def meter_for(model: str | object | None, counter: object | None = None) -> Meter:
    """The meter for a name or a chat model. The same facts give the same object."""
    facts = _named(model) if model is None or isinstance(model, str) else identify(model)
    return _meter(facts, None if counter is None else Same(counter))


_named = functools.lru_cache(maxsize=256)(identify)


@functools.lru_cache(maxsize=64)
def _meter(model: Model, counter: Same | None) -> Meter:
    return Meter(model, None if counter is None else counter.value)
