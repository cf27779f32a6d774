"""A checkpointer that stores each message about once. docs/formats.md describes the format."""

from threadview.langgraph.saver.erasing import Erased
from threadview.langgraph.saver.format import DamagedThread
from threadview.langgraph.saver.paged import PagedSaver
from threadview.langgraph.saver.unpage import unpage

__all__ = ["DamagedThread", "Erased", "PagedSaver", "unpage"]
