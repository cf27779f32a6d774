"""The storage behind the index."""

from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray


class Table:
    """Columns of numbers that grow at the end in constant time."""

    def __init__(self, **columns: DTypeLike) -> None:
        self._columns = {name: np.zeros(0, kind) for name, kind in columns.items()}
        self.rows = 0

    @property
    def size(self) -> int:
        return sum(column.nbytes for column in self._columns.values())

    def __getitem__(self, name: str) -> NDArray[Any]:
        return self._columns[name][: self.rows]

    def extend(self, count: int, **values: Any) -> None:
        """Add `count` rows. Columns without values get zeros."""
        start, end = self.rows, self.rows + count
        for name, column in self._columns.items():
            if end > len(column):
                column = self._columns[name] = np.resize(column, (end + end // 4 + 16, *column.shape[1:]))
            column[start:end] = values.get(name, 0)
        self.rows = end
