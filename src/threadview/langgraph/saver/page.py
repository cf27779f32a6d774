"""A page as this process holds it. Its content never changes, and its key is a hash of that content."""

from collections.abc import Container, Iterable, Iterator
from dataclasses import dataclass
from typing import Any

from langgraph.checkpoint.serde.base import SerializerProtocol
from langgraph.checkpoint.serde.encrypted import EncryptedSerializer

from threadview.langgraph.saver.format import Payload
from threadview.langgraph.saver.snapshot import Snapshot


@dataclass(slots=True, eq=False)
class Page:
    key: bytes
    data: bytes
    """The stored bytes. They are kept so that a page which the database has lost can be written again."""
    children: "tuple[ListPage, ...]"
    weight: int
    """Bytes of memory, with those of its children."""
    is_new: bool
    """Whether it has never been written. `False` does not promise that it is still in the database."""

    def load(self, serde: SerializerProtocol) -> Any:
        """A new copy of what a page without children holds."""
        payload = Payload.decode(self.data)
        return serde.loads_typed((payload.kind, payload.body))


@dataclass(slots=True, eq=False)
class ListPage(Page):
    """A stretch of a message list: either the messages, or the pages that hold them."""

    height: int
    count: int
    first: str | int
    last: str | int
    """The labels of its first and last messages, by which it is looked up."""
    snapshot: Snapshot | None
    """`None` if the messages hold anything but plain data."""
    digest: bytes | None = None


def walk(pages: Iterable[Page], skip: Container[bytes] = ()) -> Iterator[Page]:
    """`pages` and all beneath them, children first. A page whose key is in `skip` is passed over whole."""
    for page in pages:
        if page.key not in skip:
            if page.children:
                yield from walk(page.children, skip)
            yield page


def plain_bytes(value: Any, serde: SerializerProtocol) -> tuple[str, bytes]:
    """`value` serialised for measuring and comparing only: a cipher gives different bytes each time."""
    return (serde.serde if isinstance(serde, EncryptedSerializer) else serde).dumps_typed(value)
