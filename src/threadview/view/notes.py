"""Notes that the model keeps for itself. They are bounded, and stay in the user's role."""

from collections.abc import Mapping

from threadview.recall import Measure
from threadview.thread.labels import bullet, label

_SHARE = 0.15
"""Of the room after the head. When the notes outgrow it, the newest are shown."""


def render_notes(notes: Mapping[str, str], room: float, measure: Measure) -> str:
    """The labelled notes, within their share of `room`."""
    if not notes:
        return ""
    lines: list[str] = []
    tokens = room * _SHARE - measure(label("model_notes", ""))
    for key, text in reversed(list(notes.items())):
        line = bullet(f"{key}: {text}")
        if (size := measure(line) + 1) <= tokens:
            tokens -= size
            lines.insert(0, line)
    return label("model_notes", "\n".join(lines)) if lines else ""
