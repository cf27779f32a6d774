"""The record of what a compaction takes out: what the user said, what was done, and what is in use.

It is derived from the thread with no model call, and knows no tool by name.

- Reading a call: `ledger` keeps an `action` for each. `envelope`, `tables` and `rows` read its result,
  `outcome` says how it ended, and `touches` what it did to files.
- What still holds: `standing`, `todo`, `currency`, and `files` with `passages`.
- Choosing: `words` orders what the user said, and `observations` tells it from a program's text. `call_lines`
  and `file_lines` offer lines, `attention` weighs them, and `choose` takes the best.
- Writing: `record`, and `work` for the part on tool calls.
"""

from threadview.record.ledger import Ledger
from threadview.record.observations import is_from_a_program
from threadview.record.record import Record, essential_tokens, write_record
from threadview.record.scope import Scope, ToolResults

__all__ = [
    "Ledger",
    "Record",
    "Scope",
    "ToolResults",
    "essential_tokens",
    "is_from_a_program",
    "write_record",
]
