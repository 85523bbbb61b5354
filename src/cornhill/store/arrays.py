"""Rows as one array for each column, in the binary form that PostgreSQL's `array_recv` reads.

The driver can write these too, but is not compiled for it, and would double the store's cost.
"""

from collections.abc import Sequence
from typing import Final, final

from librt.strings import BytesWriter, write_i32_be, write_i64_be

_BIGINT_OID: Final = 20
_TEXT_OID: Final = 25


@final
class Array:
    """Of `bigint`, or else of `text`."""

    def __init__(self, is_integer: bool, length: int) -> None:
        self._is_integer = is_integer
        self._data = BytesWriter()
        dimensions, has_nulls, first_index = 1, 0, 1
        oid = _BIGINT_OID if is_integer else _TEXT_OID
        for field in dimensions, has_nulls, oid, length, first_index:
            write_i32_be(self._data, field)

    def add(self, cell: object) -> None:
        if self._is_integer:
            assert isinstance(cell, int)
            write_i32_be(self._data, 8)
            write_i64_be(self._data, cell)
        else:
            text = (cell if isinstance(cell, str) else str(cell)).encode()
            write_i32_be(self._data, len(text))
            self._data.write(text)

    def data(self) -> bytes:
        return self._data.getvalue()


def arrays_of(rows: Sequence[tuple[object, ...]], are_integers: list[bool]) -> list[Array]:
    arrays = [Array(is_integer, len(rows)) for is_integer in are_integers]
    for row in rows:
        for index, array in enumerate(arrays):
            array.add(row[index])
    return arrays
