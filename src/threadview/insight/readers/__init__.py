"""One module for each program whose saved sessions are read.

To add a program, write a module here with the three names of `ProgramReader`; it is found without being
listed. `mini_swe_agent.py` is the shortest to start from, and `common/` has what readers share.
"""

import pkgutil
from functools import cache
from importlib import import_module
from typing import Protocol, cast

from threadview.formats.objects import JsonObject
from threadview.insight.readers.common import SavedThread, SourceFile


class ProgramReader(Protocol):
    NAME: str
    """The program, as its users call it."""

    def recognises(self, record: JsonObject) -> bool:
        """Whether only this program writes such a line, or such an item of a list."""

    def read(self, file: SourceFile) -> list[SavedThread]:
        """The conversations in the file."""


@cache
def readers() -> list[ProgramReader]:
    names = [module.name for module in pkgutil.iter_modules(__path__) if not module.ispkg]
    return [cast(ProgramReader, import_module(f"{__name__}.{name}")) for name in names]
