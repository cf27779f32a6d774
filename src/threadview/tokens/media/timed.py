"""A time limit for parsers of files that anyone may have made."""

import io
import time

SECONDS = 2.0
"""Processor time for one file. Real files take a small part of it, so their prices do not depend on it."""
_STEPS_BETWEEN_CHECKS = 16


class OutOfTime(BaseException):
    """Not an `Exception`, because parsers catch those and carry on."""


class TimedFile(io.BytesIO):
    """A file in memory that stops whoever reads it for too long."""

    def __init__(self, data: bytes) -> None:
        super().__init__(data)
        self._deadline = time.thread_time() + SECONDS
        self._reads = 0

    def check(self) -> None:
        if time.thread_time() > self._deadline:
            raise OutOfTime

    def read(self, size: int | None = -1, /) -> bytes:
        self._reads += 1
        if self._reads % _STEPS_BETWEEN_CHECKS == 0:
            self.check()
        return super().read(size)
