"""Price tool definitions and response schemas."""

import json
from collections.abc import Callable, Iterable, Mapping
from typing import NamedTuple

from threadview.formats.objects import JsonObject
from threadview.providers.facts import Family
from threadview.providers.own_tools import own_tool
from threadview.tokens.definitions import Definition, definitions
from threadview.tokens.render import render, render_format
from threadview.tokens.units import NOTHING, Count


class Toolset(NamedTuple):
    """What the tools of one request cost."""

    loaded: Count
    deferred: tuple[tuple[str, Count], ...]
    """The name and the price of each tool that is billed only where a message loads it."""
    sums_passes: bool
    """Whether the provider may run one of them itself, and bill several passes of the model as one."""


class ToolPrices:
    """`cost` is the model's framing by name, and `count` counts its text."""

    def __init__(self, family: Family, cost: Mapping[str, Count], count: Callable[[str], Count]) -> None:
        self._family, self._cost, self._count = family, cost, count

    def toolset(self, tools: Iterable[bytes]) -> Toolset:
        loaded, deferred, sums_passes = NOTHING, [], False
        for tool in tools:
            for definition in definitions(json.loads(tool)):
                if definition.deferred and self._family.defers_tools:
                    deferred.append((definition.name, self.definition(definition)))
                else:
                    loaded += self.definition(definition)
                if definition.parameters is None:
                    sums_passes |= own_tool(self._family.fit, definition.name).sums_passes
        loaded += self._cost["deferred"] * bool(deferred)
        return Toolset(loaded, tuple(deferred), sums_passes)

    def listed(self, tools: Iterable[JsonObject]) -> Count:
        """Tools that a message defines."""
        return sum((self.definition(found) for tool in tools for found in definitions(tool)), NOTHING)

    def definition(self, definition: Definition) -> Count:
        if definition.parameters is None:
            own = own_tool(self._family.fit, definition.name)
            return Count(own.estimate, own.upper)
        text, parameters, nested = render(self._family.schemas, definition)
        cost = self._cost
        structure = cost["definition"] + cost["parameter"] * parameters + cost["nested"] * nested
        return self._count(text) + self._count(definition.extras) + structure

    def response(self, response: bytes) -> Count:
        """A response format, given as JSON."""
        definition = definitions(json.loads(response))[0]
        if not definition.parameters:  # JSON mode adds nothing to the prompt.
            return NOTHING
        text = self._count(render_format(self._family.schemas, definition))
        return self._cost["schema"] + text.at(self._cost["schema_text"])
