"""A call's bill, in the same terms for every provider."""

from typing import Any, NamedTuple

from threadview.formats.objects import Fields, fields_of


class Usage(NamedTuple):
    input: int
    """All the input tokens, those read from and written to the cache included."""
    cached: int = 0
    """How many of them were read from the cache."""
    cache_write: int = 0
    """How many of them were written to the cache."""
    output: int = 0
    """Reasoning included."""
    summed: bool = False
    """Whether the provider ran its own tools, so that `input` may add up several passes over the request."""
    tells_cache: bool = False
    """Whether the bill has any count for the cache, even of zero. Without one, `cached` is not known."""


def tells_cache(usage: Fields) -> bool:
    """Whether `usage`, or the details inside it, has any count for the cache."""
    details = [fields_of(value) for key, value in usage.items() if value and str(key).endswith("details")]
    return any(
        isinstance(value, int) and "cache" in str(key).lower()
        for fields in (usage, *details)
        for key, value in fields.items()
    )


def tokens(usage: Fields, *path: str) -> int:
    """The count at `path`, or 0 if it is missing or is no believable number."""
    value: Any = usage
    for key in path:
        value = fields_of(value).get(key)
    return int(value) if isinstance(value, int | float) and value is not True and 0 < value < 1e9 else 0
