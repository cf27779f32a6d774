"""What reading a file has shown."""

from typing import NamedTuple


class TextSample(NamedTuple):
    """Some of a text that may be too long to read in full."""

    text: str
    scale: float = 1.0
    """How many times as long the whole text is."""


class PdfPage(NamedTuple):
    """One page of a PDF."""

    texts: tuple[TextSample, ...]
    has_pictures: bool


class Contents(NamedTuple):
    """A field is empty if the file has no such thing, or if it could not be read."""

    size: int = 0
    pixels: tuple[int, int] | None = None
    seconds: float | None = None
    pages: int = 0
    sample: tuple[PdfPage, ...] = ()
    """Some of the pages, spread through the document."""
    text: TextSample | None = None
    """The text of an office document."""
