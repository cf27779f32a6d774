"""Reading checkpoints as plain data.

LangGraph's own serialiser imports and calls the classes that a checkpoint names. Another application's
database must not run code here, and its classes are seldom installed anyway.
"""

import json
from typing import Any, NoReturn

import ormsgpack
from langgraph.checkpoint.serde import jsonplus

from threadview.errors import InvalidInput
from threadview.private_names import OVERWRITE


class _Sealed:
    """A pickled or encrypted value. It is an error only if it turns out to be needed."""

    def __init__(self, kind: str) -> None:
        self.kind = kind

    def __getitem__(self, key: object) -> NoReturn:
        raise InvalidInput(
            f"it is stored as {self.kind!r}, which only its own application can open. From there, save "
            "messages_to_dict(state['messages']) as JSON, and give that file"
        )


class PlainSerializer:
    """Gives each object as its fields. With `skim`, messages are `None`, which is much quicker."""

    def __init__(self, *, skim: bool = False) -> None:
        self._skim = skim

    def dumps_typed(self, obj: object) -> NoReturn:
        raise TypeError("This serialiser only reads.")

    def loads_typed(self, data: tuple[str, bytes]) -> Any:
        kind, body = data
        if kind == "msgpack":
            return self._unpack(body)
        if kind == "json":
            return json.loads(body)
        if kind in ("bytes", "bytearray"):
            return body
        return None if kind == "null" else _Sealed(kind)

    def _unpack(self, body: bytes) -> Any:
        return ormsgpack.unpackb(body, ext_hook=self._fields, option=ormsgpack.OPT_NON_STR_KEYS)

    def _fields(self, code: int, body: bytes) -> Any:
        if code == jsonplus.EXT_DELTA_SNAPSHOT:
            return self._unpack(body)
        # The codes above Pydantic's are for values, such as arrays, that no message is made of.
        if code > jsonplus.EXT_PYDANTIC_V2 or (self._skim and code == jsonplus.EXT_PYDANTIC_V2):
            return None
        _, name, fields, *_ = self._unpack(body)
        if name == "Overwrite":
            return {OVERWRITE: fields["value"]}
        return "**********" if name in ("SecretStr", "SecretBytes") else fields
