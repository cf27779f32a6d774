"""What reading a file has shown."""

from typing import NamedTuple


class Excerpt(NamedTuple):
    """Some of a text that may be too long to read in full."""

    text: str
    scale: float = 1.0
    """How many times as long the whole text is."""


class Page(NamedTuple):
    """One page of a PDF."""

    texts: tuple[Excerpt, ...]
    has_pictures: bool


class Contents(NamedTuple):
    """A field is empty if the file has no such thing, or if it could not be read."""

    size: int = 0
    pixels: tuple[int, int] | None = None
    seconds: float | None = None
    pages: int = 0
    sample: tuple[Page, ...] = ()
    """Some of the pages, spread through the document."""
    text: Excerpt | None = None
    """The text of an office document."""
