"""Keep a thread's views smaller for a while after its provider has refused one as too long."""

from typing import NamedTuple

FIRST_WAIT, LONGEST_WAIT = 8, 256
"""Calls before the ceiling starts to rise. The wait doubles each time that rising leads to a refusal."""
RISE = 1.25
"""Small enough that one smaller retry is accepted if the provider's limit is still there."""
_ABOVE_ANY_WINDOW = 20_000_000


class Ceiling(NamedTuple):
    """A limit on the raw bound of a request, below what the budget allows.

    A refusal may come from a lasting limit, such as a small window, or from one message that is later
    deleted. Only trying tells them apart, so the ceiling holds for some calls and then rises with each one.
    """

    tokens: float = 0.0
    """0 if there is no ceiling."""
    refused: float = 0.0
    """The raw bound of the request that was refused."""
    wait: int = 0
    calls: int = 0
    """Calls since the refusal."""

    @property
    def is_new(self) -> bool:
        """Whether the refused call is still being retried."""
        return bool(self.refused) and not self.calls

    def lowered(self, tokens: float, refused: float) -> "Ceiling":
        wait = self.wait * 2 if self.calls > self.wait else self.wait
        return Ceiling(tokens, refused, min(max(wait, FIRST_WAIT), LONGEST_WAIT))

    def after_a_call(self) -> "Ceiling":
        if not self.tokens:
            return self
        tokens = self.tokens * RISE if self.calls >= self.wait else self.tokens
        return Ceiling(tokens if tokens < _ABOVE_ANY_WINDOW else 0.0, self.refused, self.wait, self.calls + 1)

    def beside(self, fixed: float) -> "Ceiling":
        """An old ceiling gives way to instructions, pins and tools that have since outgrown it."""
        if self.is_new or not 0 < self.tokens <= fixed:
            return self
        return self._replace(tokens=fixed + self.tokens)
