"""One message as it will be sent, and what was done to it."""

from typing import Any, Literal, NamedTuple

from threadview.thread.entry import Entry

Fate = Literal["sent", "repaired", "excerpted", "masked", "recalled", "recorded", "summarised", "left out"]
Note = Literal["record", "recall", "summary", "notes", "repair"]

IT_FITS = "it fits"


class Piece(NamedTuple):
    position: int | None
    """Where the original is stored; `None` for a message that threadview adds."""
    entry: Entry
    fate: Fate = "sent"
    reason: str = IT_FITS
    kept: tuple[tuple[int, int], ...] | None = None
    """The ranges of the original text that are shown, unless all of it is."""
    notes: tuple[tuple[Note, str], ...] = ()
    """The texts in this message that threadview wrote, each with what it is for."""

    def repaired(self, reason: str, **changes: Any) -> "Piece":
        """This piece with `changes` to its entry, which a provider needs for `reason`."""
        entry = self.entry._replace(**changes) if changes else self.entry
        if self.fate == "repaired" and reason not in self.reason:
            reason = f"{self.reason}; {reason}"
        return self._replace(entry=entry, fate="repaired", reason=reason)


def note(*texts: tuple[Note, str]) -> Piece:
    """A message of our own. It takes the user's role, so that it never has a system message's authority."""
    return Piece(None, Entry("user", "\n".join(text for _, text in texts)), notes=texts)
