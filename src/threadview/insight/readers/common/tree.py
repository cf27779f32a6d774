"""A session in which the user went back and tried again is a tree. One path through it is a thread."""

from collections.abc import Callable
from functools import partial
from typing import Generic, TypeVar

from threadview.insight.conversation import Conversation
from threadview.insight.readers.common.file import Relation, SavedThread

T = TypeVar("T")


class Tree(Generic[T]):
    """Nodes are numbered as they are added. A parent is added before its children, so no path can loop."""

    def __init__(self) -> None:
        self.nodes: list[T] = []
        self._parents: list[int | None] = []

    def add(self, node: T, parent: int | None) -> int:
        self.nodes.append(node)
        self._parents.append(parent)
        return len(self.nodes) - 1

    def saved(self, current: int | None, read: Callable[[list[T]], Conversation]) -> SavedThread:
        """The thread that ends at node `current`, with every other branch beside it."""

        def read_to(end: int | None) -> Conversation:
            return read(self._path(end))

        ends = sorted(set(range(len(self.nodes))).difference(self._parents, [current]))
        branches = [
            SavedThread(partial(read_to, end), f"branch-{number}", kind=Relation.BRANCH)
            for number, end in enumerate(ends, 1)
        ]
        return SavedThread(partial(read_to, current), beside=branches)

    def _path(self, at: int | None) -> list[T]:
        path = []
        while at is not None:
            path.append(self.nodes[at])
            at = self._parents[at]
        return path[::-1]
