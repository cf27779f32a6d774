"""What a model's tokens cost, from the offline table in `genai-prices` or from the user.

The table takes a while to load, so it is imported only when a price is first asked for.
"""

import functools
import math
import sys
from dataclasses import asdict, dataclass
from datetime import UTC, datetime
from typing import TYPE_CHECKING, NamedTuple

from threadview.errors import InvalidInput

if TYPE_CHECKING:
    from genai_prices.data_snapshot import DataSnapshot
    from genai_prices.types import ModelPrice

_MILLION = 1_000_000
_UNPRICED = ("general", "ollama:")


@dataclass(frozen=True)
class Prices:
    """US dollars for a million tokens."""

    input: float
    output: float = 0.0
    cache_read: float | None = None
    """By default, the price of `input`."""
    cache_write: float | None = None
    """By default, the price of `input`."""

    def __post_init__(self) -> None:
        for name, price in asdict(self).items():
            if price is not None and not (isinstance(price, int | float) and 0 <= price < math.inf):
                raise InvalidInput(
                    f"The {name} price is {price!r}. Give dollars for a million tokens, as in 2.5."
                )

    def dollars(self, tokens: float, *, cached: float = 0, written: float = 0, output: float = 0) -> float:
        """The cost of a call. Its input `tokens` include those read from the cache and `written` to it."""
        read_price = self.input if self.cache_read is None else self.cache_read
        write_price = self.input if self.cache_write is None else self.cache_write
        plain = max(tokens - cached - written, 0)
        total = plain * self.input + cached * read_price + written * write_price + output * self.output
        return total / _MILLION


class _Tier(NamedTuple):
    """The prices for prompts of more than `start` tokens."""

    start: int
    prices: Prices


def show_dollars(amount: float) -> str:
    """To the cent, or to a hundredth of a cent for an amount under ten cents."""
    digits = 4 if 0 < abs(amount) < 0.1 else 2
    return f"{'-' * (amount < 0)}${abs(amount):,.{digits}f}"


def prices_for(model: str, tokens: float = 0, *, hour_cache: bool = False) -> Prices | None:
    """Today's list prices for a call of `tokens` to `model`, or `None` if the table lacks it.

    Some models charge more for every token of a long prompt, and Claude more for an hour in its cache.
    """
    tiers = _tiers(model, hour_cache)
    return next((tier.prices for tier in tiers if tokens > tier.start or not tier.start), None)


def load_table() -> "DataSnapshot":
    from genai_prices.data_snapshot import get_snapshot

    return get_snapshot()


def needs_loading(model: str) -> bool:
    """Whether `prices_for` would first have to load the table, which an event loop should not wait for."""
    return not model.startswith(_UNPRICED) and "genai_prices.data" not in sys.modules


@functools.lru_cache(maxsize=256)
def _tiers(model: str, hour_cache: bool) -> list[_Tier]:
    """The prices above each size of prompt, largest first."""
    listed = _listed(model)
    fields = {} if listed is None else vars(listed)
    if fields.get("input_mtok") is None:
        return []
    write = "cache_write_1h_mtok" if hour_cache and fields.get("cache_write_1h_mtok") else "cache_write_mtok"
    columns = [_steps(fields.get(name)) for name in ("input_mtok", "output_mtok", "cache_read_mtok", write)]

    def above(start: int) -> Prices:
        base, output, read, written = (
            next((price for edge, price in reversed(steps) if edge <= start), None) for steps in columns
        )
        return Prices(base or 0.0, output or 0.0, read, written)

    starts = sorted({start for steps in columns for start, _ in steps}, reverse=True)
    return [_Tier(start, above(start)) for start in starts]


def _steps(price: object) -> list[tuple[int, float]]:
    """One of the table's prices, as the size of prompt above which each of its rates holds."""
    from genai_prices.types import TieredPrices

    if isinstance(price, TieredPrices):
        return [(0, float(price.base)), *((tier.start, float(tier.price)) for tier in price.tiers)]
    return [] if price is None else [(0, float(str(price)))]


def _listed(model: str) -> "ModelPrice | None":
    """`model` is "provider:name". A gateway may serve another maker's model under OpenAI's protocol."""
    if model.startswith(_UNPRICED):
        return None
    provider, _, name = model.partition(":")
    for host in (provider, None) if name else (None,):
        try:
            _, found = load_table().find_provider_model(name or model, None, host, None)
        except LookupError:
            continue
        return found.get_prices(datetime.now(UTC))
    return None
