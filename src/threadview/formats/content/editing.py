"""Edit content blocks so that they read as a changed entry, touching only what differs."""

from collections import deque
from collections.abc import Sequence
from typing import Any

from threadview.formats.content.spelling import Block, BlockKind, Spelling
from threadview.formats.content.texts import TextHolder, share_text
from threadview.thread.entry import Call, Entry, to_json

_SERVER_WORK = (
    *("web_search_call", "file_search_call", "code_interpreter_call", "image_generation_call", "mcp_call"),
    *("server_tool_call", "server_tool_result"),
)
"""OpenAI refuses these without their id, and with it unless the reasoning before them is sent too."""


def edit_content(content: Any, before: Entry, after: Entry, spelling: Spelling) -> Any:
    """`content`, a string, a list of blocks or `None` that reads as `before`, made to read as `after`."""
    if isinstance(content, list | tuple):
        return edit_blocks(content, before, after, spelling) or ""
    return content if after.text == before.text else after.text


def edit_blocks(content: Sequence[Any], before: Entry, after: Entry, spelling: Spelling) -> list[Any]:
    """`after` may keep fewer calls than `before`, but only the first ones. No block is modified."""
    return _Editor(content, before, after, spelling).edited()


def loses_reasoning(before: Entry, after: Entry) -> bool:
    return before.reasoning is not None and after.reasoning is None


class _Editor:
    """Goes through the blocks in order, and hands out the changed entry's texts, calls and media to them."""

    def __init__(self, content: Sequence[Any], before: Entry, after: Entry, spelling: Spelling) -> None:
        self._content, self._before, self._after, self._spelling = content, before, after, spelling
        self._reasoning_needs_next = spelling.reasoning_needs_next or before.maker == "openai"
        self._blocks = [spelling.fields(block) for block in content]
        self._kinds = [spelling.kind(block) for block in self._blocks]
        holders = [
            TextHolder(spelling.text(block), kind is BlockKind.DOCUMENT and before.role != "tool")
            for block, kind in zip(self._blocks, self._kinds, strict=True)
            if kind in (BlockKind.TEXT, BlockKind.DOCUMENT)
        ]
        self._opening, texts, self._closing = share_text(holders, before.text, after.text)
        self._texts = deque(texts)
        self._media = deque(after.media)
        self._calls: dict[str, deque[tuple[Call, Call]]] = {}
        for old, new in zip(before.calls, after.calls, strict=False):
            self._calls.setdefault(old.id, deque()).append((old, new))

    def edited(self) -> list[Any]:
        """The new content. Call this once."""
        kept: list[Any] = []
        kinds: list[BlockKind] = []
        for given, block, kind in zip(self._content, self._blocks, self._kinds, strict=True):
            if (edited := self._edit(block, kind)) is not None:
                kept.append(given if edited == block else edited)
                kinds.append(kind)
                continue
            while self._reasoning_needs_next and kinds and kinds[-1] is BlockKind.REASONING:
                del kept[-1], kinds[-1]
        if self._closing:
            kept.insert(self._place_for_closing(kinds), self._spelling.new_text(self._closing))
        if self._opening:
            kept.insert(0, self._spelling.new_text(self._opening))
        return kept

    def _place_for_closing(self, kinds: list[BlockKind]) -> int:
        """Text goes before the calls, unless that would part a reasoning block from its successor."""
        if BlockKind.CALL in kinds and not self._reasoning_needs_next:
            return kinds.index(BlockKind.CALL)
        return len(kinds)

    def _edit(self, block: Block, kind: BlockKind) -> Block | None:
        """The block as it is to be sent, or `None` if it is left out."""
        unsigned = loses_reasoning(self._before, self._after)
        if unsigned and self._reasoning_needs_next and block.get("type") in _SERVER_WORK:
            return None
        edited: Block | None
        match kind:
            case BlockKind.TEXT | BlockKind.DOCUMENT:
                edited = self._text(block, kind)
            case BlockKind.CALL:
                edited = self._call(block)
            case BlockKind.MEDIA:
                edited = self._medium(block)
            case BlockKind.REASONING:
                edited = None if unsigned else block
            case _:
                edited = block if self._keeps_opaque(block) else None
        return self._spelling.unsigned(edited, kind) if unsigned and edited is not None else edited

    def _keeps_opaque(self, block: Block) -> bool:
        kept = self._after.opaque
        if not kept or kept == self._before.opaque:
            return bool(kept)
        return to_json(self._spelling.opaque(block, BlockKind.OTHER) or {}) in kept

    def _text(self, block: Block, kind: BlockKind) -> Block | None:
        spelling = self._spelling
        text, old = self._texts.popleft(), spelling.text(block)
        if not text.strip() and (text != old or not self._after.blank_blocks):
            return None
        if kind is BlockKind.DOCUMENT and not self._after.opaque and spelling.opaque(block, kind):
            return spelling.new_text(text)  # There is no room for its title and the like.
        return block if text == old else spelling.with_text(block, text)

    def _call(self, block: Block) -> Block | None:
        waiting = self._calls.get(self._spelling.call_id(block))
        if not waiting:
            return None
        old, new = waiting.popleft()
        return block if new == old else self._spelling.with_call(block, new)

    def _medium(self, block: Block) -> Block | None:
        if not self._media or self._media[0] != self._spelling.media(block):
            return None
        self._media.popleft()
        return block
