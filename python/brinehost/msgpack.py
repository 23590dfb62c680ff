"""MessagePack as Salt uses it. The standard library has none."""

from __future__ import annotations

import datetime
import os
import struct
from collections.abc import Iterable, Mapping
from typing import Any

CONSTANTS = {0xC0: None, 0xC2: False, 0xC3: True}
NUMBERS = {code: struct.Struct(">" + letter) for code, letter in enumerate("fdBHIQbhiq", start=0xCA)}
# The code of each kind's header, and the size of the length that follows it.
LENGTHS = {
    0xC4: (bytes, 1), 0xC5: (bytes, 2), 0xC6: (bytes, 4),
    0xC7: (None, 1), 0xC8: (None, 2), 0xC9: (None, 4),
    0xD9: (str, 1), 0xDA: (str, 2), 0xDB: (str, 4),
    0xDC: (list, 2), 0xDD: (list, 4),
    0xDE: (dict, 2), 0xDF: (dict, 4),
}
FIXED_EXTENSIONS = {0xD4: 1, 0xD5: 2, 0xD6: 4, 0xD7: 8, 0xD8: 16}


def pack(value: object) -> bytes:
    out = bytearray()
    _write(out, value)
    return bytes(out)


def _write(out: bytearray, value: object) -> None:
    if value is None or isinstance(value, bool):
        out.append(0xC0 if value is None else 0xC2 + value)
    elif isinstance(value, int):
        _write_integer(out, value)
    elif isinstance(value, float):
        out += struct.pack(">Bd", 0xCB, value)
    elif isinstance(value, str):
        encoded = value.encode(errors="surrogateescape")
        out += struct.pack(">BI", 0xDB, len(encoded)) + encoded
    elif isinstance(value, (bytes, bytearray)):
        out += struct.pack(">BI", 0xC6, len(value)) + value
    elif isinstance(value, Mapping):
        out += struct.pack(">BI", 0xDF, len(value))
        for key, item in value.items():
            _write(out, key)
            _write(out, item)
    elif isinstance(value, (datetime.date, os.PathLike, BaseException)) or type(value).__module__ == "ipaddress":
        _write(out, value.isoformat() if isinstance(value, datetime.date) else str(value))
    elif isinstance(value, Iterable):
        items = list(value)
        out += struct.pack(">BI", 0xDD, len(items))
        for item in items:
            _write(out, item)
    else:
        raise TypeError(f"a {type(value).__name__} cannot leave Python: use text, numbers, lists and dictionaries")


def _write_integer(out: bytearray, value: int) -> None:
    if -(2**63) <= value < 2**63:
        out += struct.pack(">Bq", 0xD3, value)
    elif 0 < value < 2**64:
        out += struct.pack(">BQ", 0xCF, value)
    else:
        _write(out, str(value))


class Reader:
    """Takes one value after another from bytes. EOFError means that a value is not whole yet."""

    def __init__(self, packed: bytes) -> None:
        self.packed = packed
        self.offset = 0

    def take(self, size: int) -> bytes:
        self.offset += size
        if self.offset > len(self.packed):
            raise EOFError("the packed value is cut short")
        return self.packed[self.offset - size : self.offset]

    def value(self) -> Any:
        code = self.take(1)[0]
        if code < 0x80 or code >= 0xE0:
            return code if code < 0x80 else code - 0x100
        if code < 0xC0:
            return self.content(*((dict, code & 15) if code < 0x90 else
                                  (list, code & 15) if code < 0xA0 else (str, code & 31)))
        if code in CONSTANTS:
            return CONSTANTS[code]
        if code in NUMBERS:
            return NUMBERS[code].unpack(self.take(NUMBERS[code].size))[0]
        if code in FIXED_EXTENSIONS:
            return self.content(None, FIXED_EXTENSIONS[code])
        if code not in LENGTHS:
            raise ValueError(f"{code:#x} starts no MessagePack value")
        kind, size = LENGTHS[code]
        return self.content(kind, int.from_bytes(self.take(size), "big"))

    def content(self, kind: type | None, length: int) -> Any:
        if kind is dict:
            pairs = [(self.value(), self.value()) for _ in range(length)]
            return {tuple(key) if isinstance(key, list) else key: item for key, item in pairs}
        if kind is list:
            return [self.value() for _ in range(length)]
        if kind is bytes:
            return self.take(length)
        # Salt's extension types, a time and a constant, hold text after their type byte.
        raw = self.take(length) if kind is str else self.take(length + 1)[1:]
        return raw.decode(errors="surrogateescape")


def unpack(packed: bytes) -> Any:
    return Reader(packed).value()
