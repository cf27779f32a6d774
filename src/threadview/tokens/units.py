"""The number that all counting is done in."""

from typing import NamedTuple


class Count(NamedTuple):
    """Tokens before calibration. The counts of a request's parts add up to the count of the request."""

    estimate: float
    """The most likely bill."""
    upper: float
    """A bound that the bill is very unlikely to pass."""

    def __add__(self, other: "Count") -> "Count":  # type: ignore[override]
        return Count(self.estimate + other.estimate, self.upper + other.upper)

    def __mul__(self, factor: float) -> "Count":  # type: ignore[override]
        return Count(self.estimate * factor, self.upper * factor)

    def at(self, rate: "Count") -> "Count":
        """The cost of this many things, at a rate that has an estimate and a bound of its own."""
        return Count(self.estimate * rate.estimate, self.upper * rate.upper)


NOTHING = Count(0.0, 0.0)
