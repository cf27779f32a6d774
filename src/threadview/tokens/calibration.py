"""Learn from each bill how far a meter's counts are from the provider's."""

import math
from typing import Any, NamedTuple

from threadview.tokens.meter import Count, Meter

HEADROOM = 1.04
"""A bill above the bound moves the bound this far past the bill."""
FORGETTING = 0.25
"""The share of a widening that each lower bill takes back."""
SMALL = 256
"""Below this, a large excess is more likely a hidden prompt than a costlier tokenizer."""


class Calibration(NamedTuple):
    """What one thread's bills have shown. It is stored in the thread's state.

    The bound narrows only by anchoring. Its factor never falls below 1, because a margin that one kind of
    text did not need may be needed by the next.
    """

    model: str
    scale: float = 1.0
    """Billed tokens for each estimated one."""
    bound: float = 1.0
    extra: float = 0.0
    """A request's bound is its raw one times `bound`, plus this."""
    billed: int = 0
    estimate: float = 0.0
    upper: float = 0.0
    """The anchor: the last bill, or 0, and the raw count of its request."""
    doubt: float = 0.0
    """What the bound adds to a low bill until a second one shows that the server is not truncating."""
    ceiling: float = 0.0
    """The largest raw bound to send, once the provider has refused a request; else 0."""

    @classmethod
    def load(cls, data: object, meter: Meter) -> "Calibration":
        fresh = cls(f"{meter.name} with a counter" if meter.exact else meter.name)
        if not isinstance(data, list | tuple) or len(data) != len(fresh) or data[0] != fresh.model:
            return fresh
        if not all(isinstance(number, int | float) and 0 <= number < 1e9 for number in data[1:]):
            return fresh
        stored = cls(*data)
        return stored if stored.scale > 0 and 1 <= stored.bound <= 5 else fresh

    def dump(self) -> list[Any]:
        return list(self)

    def count(self, raw: Count, *, extends: bool) -> tuple[int, int]:  # type: ignore[override]
        """The estimate and the bound of a request. `extends`: the last one learned from is its prefix."""
        added, added_upper = raw.estimate - self.estimate, raw.upper - self.upper
        # Less margin than before means that reasoning has dropped out of the bill, by an uncertain amount.
        if extends and self.billed and 0 <= added + 1e-6 <= added_upper + 2e-6:
            estimate = self.billed + added * self.scale
            upper = self.billed + self.doubt + added_upper * self.bound
        else:
            estimate, upper = raw.estimate * self.scale, raw.upper * self.bound + self.extra
        return round(min(estimate, upper)), math.ceil(upper - 1e-6)

    def allowance(self, budget: int) -> float:
        """The largest raw bound that fits `budget` without the help of the anchor."""
        return min((budget - self.extra) / self.bound, self.ceiling or math.inf)

    def fits(self, raw: Count, budget: int, *, extends: bool) -> bool:
        """Whether the request is within the budget and below any size that the provider has refused."""
        return self.count(raw, extends=extends)[1] <= budget and raw.upper <= (self.ceiling or math.inf)

    def learn(self, raw: Count, billed: int | None, *, meter: Meter) -> "Calibration":
        if billed is None or not _credible(raw, billed, meter):
            return self._replace(billed=0)
        needed = billed * HEADROOM if billed > raw.upper else raw.upper
        factor = min(needed / raw.upper, 1.5 if raw.upper < SMALL else 4.0)
        bound = max(factor, self.bound - (self.bound - factor) * FORGETTING)
        extra = max(needed - raw.upper * bound, self.extra * (1 - FORGETTING))
        ratio, change = billed / raw.estimate, raw.estimate - self.estimate
        follows = self.billed and abs(change) > 1 and (billed - self.billed) / change >= 0.7 * ratio
        doubt = 0.0 if follows or ratio > 0.98 else raw.estimate - billed
        scale = self.scale + (min(ratio, 4.0) - self.scale) * raw.estimate / (raw.estimate + SMALL)
        return Calibration(self.model, scale, bound, extra, billed, *raw, doubt, self.ceiling)

    def overflowed(self, raw: Count, fixed: float = 0.0, keep: float = 0.75) -> "Calibration":
        """After a refusal as too long: allow `keep` of what the request had beyond its `fixed` part."""
        return self._replace(billed=0, ceiling=fixed + (raw.upper - fixed) * keep)


def _credible(raw: Count, billed: int, meter: Meter) -> bool:
    """Whether the bill is for this whole request, not cut, short of cached tokens, or a sum of many calls."""
    if meter.hard_limit and meter.window and max(billed, raw.upper) >= meter.window:
        return billed > raw.upper and billed <= meter.window
    # A known tokenizer leaves little doubt; an unknown one may well be thriftier than the general count.
    least = 0.6 if meter.family.fit or meter.exact else 0.3
    return 0 < raw.estimate * least <= billed <= raw.upper * 4 + 600
