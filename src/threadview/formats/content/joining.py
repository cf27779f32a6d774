"""Join the contents of several system messages."""

from collections.abc import Sequence
from typing import Any

from threadview.formats.content.spelling import BlockKind, Spelling


def join_contents(contents: Sequence[Any], spelling: Spelling) -> Any:
    """One string if all are strings. Otherwise every block stays apart, in order, with its cache marker."""
    contents = [content for content in contents if content]
    if all(isinstance(content, str) for content in contents):
        return "\n\n".join(contents)
    lists = [[content] if isinstance(content, str) else content for content in contents]
    blocks = [spelling.fields(block) for own in lists for block in own]
    return [
        block
        for block in blocks
        if spelling.kind(block) is not BlockKind.TEXT or spelling.text(block).strip()
    ]
