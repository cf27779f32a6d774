"""Which part of a thread a record is about."""

from collections.abc import Collection, Mapping
from typing import Literal, NamedTuple

from threadview.errors import InvalidInput


class ToolResults(NamedTuple):
    """What the application has said about its tools' results, by the tools' names."""

    kept: tuple[str, ...] = ()
    dropped: tuple[str, ...] = ()

    @classmethod
    def of(cls, option: Mapping[str, Literal["keep", "drop"]] | None) -> "ToolResults":
        option = {} if option is None else option
        if not isinstance(option, Mapping) or not all(
            isinstance(name, str) and choice in ("keep", "drop") for name, choice in option.items()
        ):
            raise InvalidInput(
                f'`tool_results` is {option!r}. Map each tool\'s name to "keep" or "drop", such as '
                '{"load_policy": "keep", "web_search": "drop"}.'
            )
        kept = sorted(name for name, choice in option.items() if choice == "keep")
        return cls(tuple(kept), tuple(sorted(option.keys() - kept)))


class Scope(NamedTuple):
    cut: int
    """Messages before this position have left the view."""
    stop: int
    """The length of the thread at the compaction. Later messages do not change the record."""
    in_view: Collection[int] = ()
    """Messages before `cut` that the view holds all the same, such as the question of a long turn."""
    shortened: Collection[int] = ()
    """Messages from `cut` on that the view does not hold whole."""
    tools: ToolResults = ToolResults()

    def has_left(self, position: int) -> bool:
        return position < self.cut and position not in self.in_view

    def shows_whole(self, position: int) -> bool:
        return not self.has_left(position) and position not in self.shortened

    def recency(self, position: int, half_life: float) -> float:
        """1 for the latest message, falling to a half `half_life` messages back, and slowly from there."""
        return half_life / (half_life + self.stop - position)
