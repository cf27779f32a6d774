"""How long a request asks its provider to keep the prompt cache."""

import re

from threadview.formats.format import with_extra_body
from threadview.formats.markers import markers_in
from threadview.formats.objects import Fields, RawMessages, field

_DURATION = re.compile(r"(\d{1,4})([mh])")
_SECONDS = {"m": 60, "h": 3_600}
_MARKED_MESSAGES = 4
"""A marker that covers the thread is on one of its last messages."""


def retention_of_settings(settings: Fields) -> int:
    """Seconds, or 0 if they do not say. `settings` are a request body, or what a chat model is bound with."""
    settings = with_extra_body(settings)
    return max(
        _seconds(settings.get("prompt_cache_retention")),
        _seconds(_ttl(settings.get("prompt_cache_options"))),
        _seconds(_ttl(settings.get("cache_control"))),
    )


def retention_of_markers(messages: RawMessages) -> int:
    """Seconds, or 0 if they do not say. A marker on the instructions alone keeps none of the thread."""
    markers = [marker for message in messages[-_MARKED_MESSAGES:] for marker in markers_in(message)]
    return max(map(retention_of_settings, markers), default=0)


def _ttl(options: object) -> object:
    return field(options, "ttl") if options else None


def _seconds(duration: object) -> int:
    match = _DURATION.fullmatch(duration) if isinstance(duration, str) else None
    return int(match[1]) * _SECONDS[match[2]] if match else 0
