"""Read content blocks into an entry."""

from collections.abc import Sequence

from threadview.errors import InvalidInput
from threadview.formats.content.spelling import Block, BlockKind, Spelling
from threadview.thread.entry import Entry, Media, Reasoning, to_json


def read_content(entry: Entry, content: object, spelling: Spelling) -> Entry:
    """`entry` with `content`, which is a string, a list of blocks or `None`."""
    if isinstance(content, list | tuple):
        return _read_blocks(entry, content, spelling)
    if not isinstance(content, str | None):
        raise InvalidInput(f"its content is of type {type(content).__name__}, not text or a list of blocks")
    return entry._replace(text=content) if content else entry


def _read_blocks(entry: Entry, content: Sequence[object], spelling: Spelling) -> Entry:
    texts: list[str] = []
    media: list[Media] = []
    opaque: list[Block] = []
    calls, reasoning = list(entry.calls), entry.reasoning
    listed = {call.id for call in calls}  # LangChain has a call both in its content and in `tool_calls`.
    kind = None
    for block in map(spelling.fields, content):
        kind = spelling.kind(block)
        if kind in (BlockKind.TEXT, BlockKind.DOCUMENT):
            texts.append(spelling.text(block))
        elif kind is BlockKind.MEDIA:
            media.append(spelling.media(block))
        elif kind is BlockKind.CALL and (call := spelling.call(block)).id not in listed:
            calls.append(call)
        elif kind is BlockKind.RESULT:
            raise InvalidInput("it holds a tool's result as a block, where none can be")
        if kind in (BlockKind.DOCUMENT, BlockKind.OTHER):
            opaque += filter(None, [spelling.opaque(block, kind)])
        if kind is BlockKind.REASONING or entry.role == "assistant":
            reasoning = _joined(reasoning, spelling.reasoning(block, kind))
    filled = list(filter(str.strip, texts))
    return entry._replace(
        text="\n".join(filled),
        calls=tuple(calls),
        media=tuple(media),
        reasoning=reasoning,
        opaque=to_json(opaque) if opaque else "",
        blank_blocks=len(filled) < len(texts),
        empty_blocks="" in texts,
        ends_on_opaque=kind is BlockKind.OTHER,
    )


def _joined(first: Reasoning | None, second: Reasoning | None) -> Reasoning | None:
    if first is None or second is None:
        return first or second
    return Reasoning(
        first.text + second.text,
        first.signature + second.signature,
        thinking=first.thinking or second.thinking,
    )
