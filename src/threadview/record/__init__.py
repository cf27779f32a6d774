"""The record of what a compaction takes out: what the user said, what was done, and what is in use.

It is derived from the thread with no model call, and knows no tool by name.
"""

from threadview.record.ledger import Ledger
from threadview.record.record import Record, essential_tokens, write_record
from threadview.record.scope import Scope, ToolResults

__all__ = ["Ledger", "Record", "Scope", "ToolResults", "essential_tokens", "write_record"]
