"""Learn from each bill how far a meter's counts are from the provider's."""

import math
from collections.abc import Mapping
from typing import Any, NamedTuple

from threadview.tokens.meter import Count, Meter


class Calibration(NamedTuple):
    model: str
    bound: float = 1.0
    billed: int = 0
    estimate: float = 0.0
    upper: float = 0.0
    ceiling: float = 0.0

    @classmethod
    def load(cls, data: object, meter: Meter) -> "Calibration":
        if isinstance(data, list) and len(data) == len(cls._fields) and data[0] == meter.name:
            return cls(*data)
        return cls(meter.name)

    def dump(self) -> list[Any]:
        return list(self)

    def count(self, raw: Count, *, extends: bool) -> tuple[int, int]:
        if extends and self.billed and raw.upper >= self.upper:
            upper = self.billed + (raw.upper - self.upper) * self.bound
            return round(self.billed + raw.estimate - self.estimate), math.ceil(upper)
        return round(raw.estimate), math.ceil(raw.upper * self.bound)

    def allowance(self, budget: int) -> float:
        return min(budget / self.bound - 1e-6, self.ceiling or math.inf)

    def fits(self, raw: Count, budget: int, *, extends: bool) -> bool:
        """Whether the request is within the budget and below any size that the provider has refused."""
        return self.count(raw, extends=extends)[1] <= budget and raw.upper <= (self.ceiling or math.inf)

    def learn(self, raw: Count, billed: int | None, *, meter: Meter) -> "Calibration":
        if billed is None or not raw.estimate / 3 <= billed <= raw.upper * 3:
            return self._replace(billed=0)
        bound = max(self.bound, billed / raw.upper * 1.03)
        return self._replace(bound=bound, billed=billed, estimate=raw.estimate, upper=raw.upper)

    def overflowed(self, raw: Count) -> "Calibration":
        return self._replace(billed=0, ceiling=raw.upper * 0.75)


def billed_tokens(usage: object) -> int | None:
    def field(name: str) -> Any:
        return usage.get(name) if isinstance(usage, Mapping) else getattr(usage, name, None)

    tokens = field("prompt_tokens") or field("input_tokens")
    return tokens if isinstance(tokens, int) and tokens > 0 else None
