"""What readers share: the file that they are given, what they return, and helpers for building it."""

from threadview.insight.readers.common.file import (
    JsonRecord,
    NoMessages,
    Relation,
    SavedThread,
    SourceFile,
    records_in,
)
from threadview.insight.readers.common.messages import (
    attach,
    compactions,
    last_model,
    skipped,
    stamped,
    tool_call,
)
from threadview.insight.readers.common.tree import Tree

__all__ = [
    "JsonRecord",
    "NoMessages",
    "Relation",
    "SavedThread",
    "SourceFile",
    "Tree",
    "attach",
    "compactions",
    "last_model",
    "records_in",
    "skipped",
    "stamped",
    "tool_call",
]
