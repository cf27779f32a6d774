"""Pins: facts that the application wants in every view."""

from collections.abc import Iterable, Mapping
from typing import TypeAlias

from threadview.errors import InvalidInput

Pins: TypeAlias = Mapping[str, str | None] | Iterable[str]


def merge_pins(old: Pins | None, new: Pins | None) -> dict[str, str]:
    """A key's new text replaces the old, and `None` removes it. A pin from a list is its own key."""
    return {key: text for key, text in (_keyed(old) | _keyed(new)).items() if text}


def _keyed(pins: Pins | None) -> dict[str, str | None]:
    if isinstance(pins, str):
        pins = [pins]
    if not isinstance(pins, Iterable | None):
        raise InvalidInput(f"`pins` is {pins!r}. Pass {{key: text}} or a list of strings.")
    pairs = list(pins.items()) if isinstance(pins, Mapping) else [(text, text) for text in pins or ()]
    for key, text in pairs:
        if not isinstance(key, str) or not isinstance(text, str | None):
            raise InvalidInput(f"The pin {key!r} is not text. Pass {{key: text}}, with None to remove a key.")
    return dict(pairs)
