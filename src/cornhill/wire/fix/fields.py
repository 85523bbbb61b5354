"""A message's fields, written one after another. Each ends with the delimiter."""

from typing import Final, final

from librt.strings import BytesWriter
from mypy_extensions import mypyc_attr

from cornhill.model.numbers import Unit
from cornhill.model.times import TimeFormat
from cornhill.model.writing import write_integer
from cornhill.wire.fix.tables import LAST_TAG

SOH: Final = "\x01"

_OPENINGS: Final = [b"%d=" % tag for tag in range(LAST_TAG + 1)]
_TIMESTAMP: Final = TimeFormat("%Y%m%d-%H:%M:%S", 3)
"""To the millisecond, which is as fine as FIX 4.4 goes."""


@final
@mypyc_attr(acyclic=True)
class Fields:
    def __init__(self) -> None:
        self._out = BytesWriter()

    def add(self, fields: bytes) -> None:
        """Some that are already written."""
        self._out.write(fields)

    def text(self, tag: int, text: str) -> None:
        """Text from outside cannot smuggle in a field, and an empty one is left out."""
        if text:
            self.word(tag, text.replace(SOH, " "))

    def word(self, tag: int, word: str) -> None:
        """Text of our own, which is never empty and holds no delimiter."""
        self._open(tag).write(word.encode())
        self._close()

    def integer(self, tag: int, number: int) -> None:
        write_integer(self._open(tag), number)
        self._close()

    def decimal(self, tag: int, count: int, unit: Unit) -> None:
        unit.write(self._open(tag), count)
        self._close()

    def time(self, tag: int, time_ns: int) -> None:
        _TIMESTAMP.write(self._open(tag), time_ns)
        self._close()

    def as_bytes(self) -> bytes:
        return self._out.getvalue()

    def as_text(self) -> str:
        return self._out.getvalue().decode()

    def _open(self, tag: int) -> BytesWriter:
        self._out.write(_OPENINGS[tag] if tag <= LAST_TAG else b"%d=" % tag)
        return self._out

    def _close(self) -> None:
        self._out.append(ord(SOH))


def field(tag: int, text: str) -> str:
    fields = Fields()
    fields.text(tag, text)
    return fields.as_text()
