"""Join the contents of several system messages."""

from collections.abc import Sequence
from typing import Any

from threadview.formats.content.spelling import Block, BlockKind, Spelling


def join_contents(contents: Sequence[Any], spelling: Spelling) -> str | list[Block]:
    """One string if all are strings. Otherwise every block stays apart, in order, with its cache marker."""
    contents = list(filter(None, contents))
    if all(isinstance(content, str) for content in contents):
        return "\n\n".join(contents)
    blocks: list[Block] = []
    for content in contents:
        blocks += map(spelling.fields, [content] if isinstance(content, str) else content)
    return [block for block in blocks if not _is_blank(block, spelling)]


def _is_blank(block: Block, spelling: Spelling) -> bool:
    return spelling.kind(block) is BlockKind.TEXT and not spelling.text(block).strip()
