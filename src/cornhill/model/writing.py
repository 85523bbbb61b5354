"""Numbers written straight into a buffer, with no string made for each on the way.

An order is decided in a microsecond, and would spend ten more having its answers spelt out.
"""

from typing import Final

from librt.strings import BytesWriter, read_u32_le, write_u32_le
from mypy_extensions import i64, u8, u64

_LARGEST: Final = (1 << 62) - 1
_FOUR_DIGITS: Final = b"".join([b"%04d" % number for number in range(10_000)])


def write_integer(out: BytesWriter, number: int) -> None:
    if number < 0:
        out.append(ord("-"))
        number = -number
    write_digits(out, number, 1)


def write_digits(out: BytesWriter, number: int, width: i64) -> None:
    """Write a number that is not negative, with zeros before it up to `width`."""
    if number > _LARGEST:
        out.write(str(number).zfill(width).encode())
    else:
        _write_word(out, u64(number), width)


def _write_word(out: BytesWriter, number: u64, width: i64) -> None:
    if number >= 10_000 or width > 4:
        _write_word(out, number // 10_000, width - 4)
    if number >= 1000 or width >= 4:
        write_u32_le(out, read_u32_le(_FOUR_DIGITS, i64(number % 10_000 * 4)))
        return
    if number >= 100 or width == 3:
        out.append(u8(ord("0") + number // 100))
    if number >= 10 or width >= 2:
        out.append(u8(ord("0") + number // 10 % 10))
    out.append(u8(ord("0") + number % 10))
