"""Claude from 4.6, Gemini, Bedrock and Mistral refuse a request that ends on the assistant's message.

Older Claude models go on from it, unless they are thinking. And a turn that Claude paused in its server
tools (`pause_turn`) must be sent back as the last message, with nothing added.
"""

from threadview.providers.rules.step import CONTINUE, Step
from threadview.providers.traits import Ending
from threadview.thread import server_blocks
from threadview.thread.entry import Entry
from threadview.thread.piece import Piece


def apply(pieces: list[Piece], step: Step) -> list[Piece]:
    entry = pieces[-1].entry
    if not step.last or entry.role != "assistant" or _may_end(entry, step):
        return pieces
    return [*pieces, CONTINUE]


def _may_end(entry: Entry, step: Step) -> bool:
    if step.provider.ending is Ending.ANY or (step.provider.maker == "anthropic" and is_paused(entry)):
        return True
    return step.provider.ending is Ending.PREFILL and not step.thinks and entry.text == entry.text.rstrip()


def is_paused(entry: Entry) -> bool:
    """Whether the reply stops in the middle of the provider's own work: on a server tool or a compaction."""
    if not (entry.ends_on_opaque and entry.opaque):
        return False
    last = server_blocks.blocks_in(entry)[-1]
    is_tool = bool(server_blocks.call_id(last) or server_blocks.result_id(last))
    return is_tool or last.get("type") == "compaction"
