"""Choosing what goes on pages, and putting references in its place. No I/O."""

from typing import Any, NamedTuple

from langgraph.checkpoint.serde.base import SerializerProtocol

from threadview.langgraph.saver import format, page_cache
from threadview.langgraph.saver.page import Page, plain_bytes
from threadview.langgraph.saver.page_cache import PageCache


class _Blank(NamedTuple):
    """A reference that is yet to be filled in, and what it will stand for."""

    reference: dict[str, Any]
    value: Any


class Packing:
    """Two steps, so that a write with nothing large in it needs no cache and no query."""

    def __init__(self, values: list[Any], serde: SerializerProtocol) -> None:
        self._serde = serde
        self._lists: list[_Blank] = []
        self._wholes: list[_Blank] = []
        self.values = [self._without_large(format.replace(value, self._without_list)) for value in values]
        """What to store. The references in it are blank until `fill` is called."""

    @property
    def needs_pages(self) -> bool:
        return bool(self._lists or self._wholes)

    def fill(self, cache: PageCache) -> list[Page]:
        """Fill in the references, and return the pages that they name."""
        named: list[Page] = []
        for reference, items in self._lists:
            pages, tail = cache.cut(items)
            reference |= format.list_reference([page.key for page in pages], tail, len(items))
            named += pages
        for reference, value in self._wholes:
            page = cache.page_for(value)
            reference |= format.value_reference(page.key)
            named.append(page)
        return named

    def _without_list(self, found: Any) -> Any:
        if format.is_reference(found):
            return format.escape(found)
        items = found.copy()
        return _blank(self._lists, items) if page_cache.fills_a_page(items, self._serde) else items

    def _without_large(self, value: Any, depth: int = format.SEARCH_DEPTH) -> Any:
        """Large parts of a dict get a page each, so that a change to one does not store the others again."""
        if format.is_reference(value) or not self._is_large(value):
            return value
        earlier = len(self._wholes)
        rest = format.map_parts(value, lambda part: self._without_large(part, depth - 1)) if depth else value
        # A page holds no references, and savers look for LangGraph's snapshots by their type.
        if format.references([value]) or type(value) is format.DeltaSnapshot:
            return rest
        if len(self._wholes) > earlier and not self._is_large(rest):
            return rest
        del self._wholes[earlier:]
        return _blank(self._wholes, value)

    def _is_large(self, value: Any) -> bool:
        if value is None or isinstance(value, int | float):
            return False
        # Other named tuples may be LangGraph's own markers, which only the inner saver can store.
        if isinstance(value, tuple) and type(value) not in (tuple, format.DeltaSnapshot):
            return False
        return len(plain_bytes(value, self._serde)[1]) >= page_cache.PAGE_BYTES


def _blank(blanks: list[_Blank], value: Any) -> dict[str, Any]:
    blanks.append(_Blank({format.TAG: format.VERSION}, value))
    return blanks[-1].reference
