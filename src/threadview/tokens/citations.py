"""What Claude adds to a document that it may cite. The figures are read from recorded bills."""

import re
from collections.abc import Mapping

from threadview.formats.objects import Fields
from threadview.tokens.units import Count

INSTRUCTIONS = Count(510, 600)
"""Billed once a request, but counted for each message with such documents, since any may be the first."""
_MARK = Count(14, 20)
_SENTENCE_END = re.compile(r"[.!?]\s|[。!?]|\n\n")


def are_enabled(block: Fields) -> bool:
    setting = block.get("citations")
    return isinstance(setting, Mapping) and bool(setting.get("enabled"))


def marks(text: str) -> Count:
    """The marks that number each sentence of `text`."""
    return _MARK * (sum(1 for _ in _SENTENCE_END.finditer(text)) + 1)
