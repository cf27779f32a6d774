"""Stored values as plain data that can be changed and written back.

LangGraph's serialiser imports and calls the classes that a value names. They may not be installed here, and
what it made of them would not always be written back as it was. So objects stay in their serialised form.
"""

import json
from dataclasses import dataclass
from typing import Any

import ormsgpack
from langgraph.checkpoint.serde import jsonplus
from langgraph.checkpoint.serde.base import SerializerProtocol
from langgraph.checkpoint.serde.encrypted import EncryptedSerializer

from threadview.errors import InvalidInput

_OPTIONS = ormsgpack.OPT_NON_STR_KEYS


@dataclass(frozen=True, slots=True)
class RawObject:
    """A message, a `Send`, a dataclass or any other object, still serialised."""

    code: int
    data: bytes

    def contents(self) -> Any:
        """Its fields or arguments, or `None` for one that holds no text, such as an array."""
        if self.code == jsonplus.EXT_DELTA_SNAPSHOT:
            return _unpack(self.data)
        # The others are a module's name, a class's name, the contents, and perhaps a method's name.
        return _unpack(self.data)[2] if self.code <= jsonplus.EXT_PYDANTIC_V2 else None

    def with_contents(self, contents: Any) -> "RawObject":
        if self.code == jsonplus.EXT_DELTA_SNAPSHOT:
            return RawObject(self.code, _pack(contents))
        module, name, _, *method = _unpack(self.data)
        return RawObject(self.code, _pack([module, name, contents, *method]))


class RawCodec:
    """Reads and writes what `serde` does, with its cipher if it has one."""

    def __init__(self, serde: SerializerProtocol) -> None:
        self._cipher = serde.cipher if isinstance(serde, EncryptedSerializer) else None

    def loads(self, kind: str, data: bytes) -> Any:
        plain_kind, _, cipher_name = kind.partition("+")
        if cipher_name and self._cipher:
            kind, data = plain_kind, self._cipher.decrypt(cipher_name, data)
        if kind == "msgpack":
            return _unpack(data)
        if kind == "json":
            return json.loads(data)
        if kind in ("null", "bytes", "bytearray"):
            return None
        remedy = (
            "Use the application's own saver, with its key" if cipher_name else "Delete the thread instead"
        )
        raise InvalidInput(f"Nothing was erased: the thread has values stored as {kind!r}. {remedy}.")

    def dumps(self, kind: str, value: Any) -> tuple[str, bytes]:
        """`value`, stored in the same way as the one of type `kind` that it replaces."""
        plain_kind, _, cipher_name = kind.partition("+")
        data = json.dumps(value, ensure_ascii=False).encode() if plain_kind == "json" else _pack(value)
        if cipher_name and self._cipher:
            cipher_name, data = self._cipher.encrypt(data)
            return f"{plain_kind}+{cipher_name}", data
        return kind, data


def _unpack(data: bytes) -> Any:
    return ormsgpack.unpackb(data, ext_hook=RawObject, option=_OPTIONS)


def _pack(value: Any) -> bytes:
    options = _OPTIONS | ormsgpack.OPT_PASSTHROUGH_DATACLASS
    return ormsgpack.packb(value, default=lambda raw: ormsgpack.Ext(raw.code, raw.data), option=options)
