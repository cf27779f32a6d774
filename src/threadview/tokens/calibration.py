"""Learn from each bill how far a meter's counts are from the provider's."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

from threadview.tokens.ceiling import Ceiling
from threadview.tokens.media import Charges, charged
from threadview.tokens.meter import Count, Meter

HEADROOM = 1.04
"""A bill above the bound moves the bound this far past the bill."""
FORGETTING = 0.25
"""The share of a widening that each lower bill takes back."""
SMALL = 256
"""Below this, a large excess is more likely a hidden prompt than a costlier tokenizer."""
SEVERAL_PASSES = 1.5
"""With a tool that the provider runs itself, a bill this many times the bound is taken as a sum of passes."""
_ROUNDING = 1e-6  # Sums of floats may differ by this much and still be the same count.
_LARGEST_FACTOR = 4.0  # No tokenizer is costlier than this many times our count.
_LARGEST_SMALL_FACTOR = 1.5  # The same for a request below `SMALL`.
_LONGEST_HIDDEN_PROMPT = 600


class Calibration(NamedTuple):
    """What one thread's bills have shown. It is stored in the thread's state.

    A *raw* count is the meter's. The *anchor* is the last bill: a request that only adds to that one is
    counted as the bill plus what it adds, which is the only way in which the bound narrows. The bound's
    factor never falls below 1, because a margin that one kind of text did not need may be needed by
    the next.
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
    ceiling: Ceiling = Ceiling()
    charges: Charges = ()
    """What files that could not be read turned out to cost. `Meter.knowing` adds them to its counts."""
    outsized: bool = False
    """Whether the last bill was many times its bound. One such bill is a fluke; two in a row are believed."""

    @classmethod
    def load(cls, data: object, meter: Meter) -> "Calibration":
        """What `dump` gave, or a fresh calibration if that is damaged or is for another model."""
        fresh = cls(f"{meter.name} with a counter" if meter.exact else meter.name)
        if not isinstance(data, list | tuple) or len(data) not in (9, 10) or data[0] != fresh.model:
            return fresh
        try:
            *figures, ceiling = _numbers(data[1:9])
            rare = data[9] if len(data) == 10 else {}
            stored = cls(fresh.model, *figures)._replace(
                ceiling=Ceiling(ceiling, *_numbers(rare.get("refusal", ()))),
                charges=tuple([(str(key), Count(*_numbers(cost))) for key, *cost in rare.get("charges", ())]),
                outsized=bool(rare.get("outsized")),
            )
        except (AttributeError, TypeError, ValueError):
            return fresh
        return stored if stored.scale > 0 and 1 <= stored.bound <= 5 else fresh

    def dump(self) -> list[Any]:
        """As JSON: the model and eight numbers, then an object with what few threads have, if any."""
        rare: dict[str, Any] = {}
        if self.ceiling.refused or self.ceiling.calls:
            rare["refusal"] = list(self.ceiling[1:])
        if self.charges:
            rare["charges"] = [[key, *cost] for key, cost in self.charges]
        if self.outsized:
            rare["outsized"] = True
        return [*self[:8], self.ceiling.tokens, *([rare] if rare else [])]

    def count(self, raw: Count, *, extends: bool) -> tuple[int, int]:  # type: ignore[override]
        """The estimate and the bound of a request. `extends`: the last one learned from is its prefix."""
        added, added_upper = raw.estimate - self.estimate, raw.upper - self.upper
        # Less margin than before means that reasoning has dropped out of the bill, by an uncertain amount.
        if extends and self.billed and -_ROUNDING <= added <= added_upper + _ROUNDING:
            estimate = self.billed + added * self.scale
            upper = self.billed + self.doubt + added_upper * self.bound
        else:
            estimate, upper = raw.estimate * self.scale, raw.upper * self.bound + self.extra
        return round(min(estimate, upper)), math.ceil(upper - _ROUNDING)

    def allowance(self, budget: int) -> float:
        """The largest raw bound that fits `budget` without the help of the anchor."""
        return min((budget - self.extra) / self.bound, self.ceiling.tokens or math.inf)

    def fits(self, raw: Count, budget: int, *, extends: bool) -> bool:
        """Whether the request is within the budget and below any size that the provider has refused."""
        _, upper = self.count(raw, extends=extends)
        return upper <= budget and raw.upper <= (self.ceiling.tokens or math.inf)

    def is_capped(self, budget: int) -> bool:
        """Whether an earlier refusal allows less than `budget` does."""
        return 0 < self.ceiling.tokens < (budget - self.extra) / self.bound

    def rules_out(self, raw: Count, budget: int) -> bool:
        """Whether a request is too large to try, even when nothing smaller can be made.

        Only a new call can undo an inflated bill or an old refusal, so those must not stop it.
        """
        return raw.upper > budget + _ROUNDING or (self.ceiling.is_new and raw.upper >= self.ceiling.refused)

    def beside(self, fixed: float) -> "Calibration":
        """The calibration for a request whose instructions, pins and tools take `fixed` tokens."""
        return self._replace(ceiling=self.ceiling.beside(fixed)) if self.ceiling.tokens else self

    def learn(
        self, raw: Count, billed: int | None, *, meter: Meter, unread: Sequence[str] = ()
    ) -> "Calibration":
        """After a call that was accepted. `unread`: its `unread_files` that no earlier bill has covered."""
        known = self._replace(ceiling=self.ceiling.after_a_call()) if self.ceiling.tokens else self
        if billed is None:
            return known._replace(billed=0)
        if unread and billed > self.count(raw, extends=False)[1]:
            # The files are to blame, so the rest of the thread keeps its room.
            excess = Count(1, HEADROOM) * (billed - raw.estimate)
            known, raw = known._replace(charges=charged(self.charges, unread, excess)), raw + excess
        outsized = billed > raw.upper * _LARGEST_FACTOR + _LONGEST_HIDDEN_PROMPT
        if (outsized and not self.outsized) or not _is_whole(raw, billed, meter):
            return known._replace(billed=0, outsized=outsized)
        return known._anchored(raw, billed, outsized)

    def overflowed(self, raw: Count, fixed: float = 0.0, keep: float = 0.75) -> "Calibration":
        """After a refusal as too long: allow `keep` of what the request had beyond its `fixed` part."""
        ceiling = self.ceiling.lowered(fixed + (raw.upper - fixed) * keep, raw.upper)
        return self._replace(billed=0, ceiling=ceiling)

    def _anchored(self, raw: Count, billed: int, outsized: bool) -> "Calibration":
        """With `billed` as the anchor, and the factors moved towards it."""
        # The bound widens at once, by its factor as far as that is believable and then by `extra`.
        needed = billed * HEADROOM if billed > raw.upper else raw.upper
        factor = min(needed / raw.upper, _LARGEST_SMALL_FACTOR if raw.upper < SMALL else _LARGEST_FACTOR)
        bound = max(factor, self.bound - (self.bound - factor) * FORGETTING)
        extra = max(needed - raw.upper * bound, self.extra * (1 - FORGETTING))
        # The larger the request, the more its bill says about the tokenizer.
        ratio = min(billed / raw.estimate, _LARGEST_FACTOR)
        scale = self.scale + (ratio - self.scale) * raw.estimate / (raw.estimate + SMALL)
        doubt = self._doubt(raw, billed)
        return Calibration(
            self.model, scale, bound, extra, billed, *raw, doubt, self.ceiling, self.charges, outsized
        )

    def _doubt(self, raw: Count, billed: int) -> float:
        """A low bill may be for a truncated prompt, until bills are seen to grow with the request."""
        ratio, change = billed / raw.estimate, raw.estimate - self.estimate
        follows = self.billed and abs(change) > 1 and (billed - self.billed) / change >= 0.7 * ratio
        return 0.0 if follows or ratio > 0.98 else raw.estimate - billed


def looks_summed(billed: int, upper: int, meter: Meter, unread: Sequence[str]) -> bool:
    """Whether a bill seems to add up several passes of the model, though its usage does not say so.

    A provider that runs a tool itself reads the prompt again after each use. Where a file that could not be
    read explains the bill as well, the file is blamed, because that keeps the next call within its budget.
    """
    return meter.has_server_tools and billed > upper * SEVERAL_PASSES and not unread


def _numbers(values: Sequence[Any]) -> Sequence[Any]:
    """`values`, if each is a believable number of tokens. Anything else raises."""
    for value in values:
        if not 0 <= value < 1e10:
            raise ValueError(value)
    return values


def _is_whole(raw: Count, billed: int, meter: Meter) -> bool:
    """Whether the bill is for the whole request, and not for a truncated one or for its uncached part."""
    if meter.hard_limit and meter.window and max(billed, raw.upper) >= meter.window:
        return billed > raw.upper and billed <= meter.window
    # A known tokenizer leaves little doubt; an unknown one may well be thriftier than the general count.
    least = 0.6 if meter.family.fit or meter.exact else 0.3
    return 0 < raw.estimate * least <= billed
