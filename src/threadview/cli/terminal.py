"""Making text safe to write to a terminal."""

import re

# Control codes, the overrides that reorder a line, and lone surrogates, which cannot be encoded.
_ACTIVE = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")

_OPTIONS = {"`budget`": "--budget", 'oversize="excerpt"': "--oversize excerpt"}


def one_line(error: Exception) -> str:
    """The library's error, with any argument that it names spelt as an option."""
    line = " ".join(str(error).splitlines())
    for argument, option in _OPTIONS.items():
        line = line.replace(argument, option)
    return inert(line)


def inert(text: str) -> str:
    """`text` with escape codes and other control characters spelled out. Newlines and tabs are kept.

    Each character is made harmless by itself, so a streamed reply can be passed fragment by fragment.
    """
    return _ACTIVE.sub(lambda match: ascii(match[0])[1:-1], text.replace("\r\n", "\n"))
