"""What readers share: the file that they are given, what they return, and helpers for building it."""

from threadview.insight.readers.common.file import File, Kind, Record, Saved, records_in
from threadview.insight.readers.common.messages import (
    attach,
    compactions,
    counted,
    last_model,
    skipped,
    stamped,
    tool_call,
)
from threadview.insight.readers.common.tree import Tree

__all__ = [
    "File",
    "Kind",
    "Record",
    "Saved",
    "Tree",
    "attach",
    "compactions",
    "counted",
    "last_model",
    "records_in",
    "skipped",
    "stamped",
    "tool_call",
]
