"""A running summary of what has left the view: asking for it, checking it and keeping it small."""

from threadview.summary.summarizer import Summarizer

__all__ = ["Summarizer"]
