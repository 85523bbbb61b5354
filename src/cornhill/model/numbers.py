"""Exact arithmetic, and the passage between integers and decimal text.

No function here rounds silently or depends on `decimal`'s ambient context.
"""

from decimal import Decimal
from fractions import Fraction
from typing import Final, final

from librt.strings import BytesWriter
from mypy_extensions import i64, mypyc_attr

from cornhill.model.errors import CornhillError
from cornhill.model.writing import write_digits

MAX_DIGITS: Final = 30
"""The most digits a number may have on either side of its point."""
WORD_DIGITS: Final = 18
"""So many always fit a machine word."""


def bounded(number: Decimal, name: str) -> Decimal:
    """Return `number` if it is finite and small enough to be cheap to compute with."""
    text = str(number)
    if not number.is_finite():
        raise CornhillError(f"{name} must be a finite number, not {text[:20]}")
    if len(text) > 2 * MAX_DIGITS + 4 or not -MAX_DIGITS <= number.adjusted() < MAX_DIGITS:
        raise CornhillError(f"{name} may have at most {MAX_DIGITS} digits each side of the point")
    return number


def plain(number: Decimal) -> str:
    """Write a bounded number in full, without an exponent."""
    return format(number, "f")


def product(large: int, small: int) -> int:
    """Return `large * small`.

    Compiled code multiplies through Python's big integers once a factor passes 2**30, as most
    sums of money do. Where the result provably fits a machine word, this skips that detour.
    """
    if -(1 << 16) < small < 1 << 16 and -(1 << 46) < large < 1 << 46:
        return int(i64(large) * i64(small))
    return large * small


def half_even(dividend: int, divisor: int) -> int:
    """The quotient by a positive divisor, rounded to the nearest; a tie goes to the even one."""
    quotient, remainder = divmod(2 * dividend + divisor, 2 * divisor)
    return quotient - 1 if remainder == 0 and quotient % 2 else quotient


def divided_up(dividend: int, divisor: int) -> int:
    """The quotient, toward plus infinity."""
    return -(-dividend // divisor)


@final
@mypyc_attr(acyclic=True)
class Unit:
    """A positive decimal that things are counted in, such as 0.01."""

    def __init__(self, size: Decimal | Fraction) -> None:
        exact = Fraction(size)
        decimals = 0
        while (exact * 10**decimals).denominator != 1:
            decimals += 1
        self.decimals = decimals
        self.scale: int = 10**decimals
        self.scaled_size = int(exact * self.scale)

    def count(self, number: Decimal, name: str = "a number") -> int | None:
        """How many of this unit make `number`; None unless that is a whole count.

        Raises `CornhillError` unless it is `bounded`.
        """
        numerator, denominator = _short_ratio(str(number))
        if not denominator:
            numerator, denominator = bounded(number, name).as_integer_ratio()
        dividend, divisor = numerator * self.scale, denominator * self.scaled_size
        return None if dividend % divisor else dividend // divisor

    def whole(self, number: Decimal) -> int:
        """The count, rounded down."""
        return Fraction(number) * self.scale // self.scaled_size

    def text(self, count: int) -> str:
        """`count` units as a plain decimal with no trailing zeros."""
        if count == 0:
            return "0"
        out = BytesWriter()
        self.write(out, count)
        return out.getvalue().decode()

    def write(self, out: BytesWriter, count: int) -> None:
        if count < 0:
            out.append(ord("-"))
            count = -count
        scaled = count if self.scaled_size == 1 else product(count, self.scaled_size)
        write_digits(out, scaled // self.scale, 1)
        part = scaled % self.scale
        if part:
            out.append(ord("."))
            write_digits(out, part, self.decimals)
            end: i64 = len(out)
            while out[end - 1] == ord("0"):
                end -= 1
            out.truncate(end)


def _short_ratio(text: str) -> tuple[int, int]:
    """What `as_integer_ratio` is slow to find, or zeros unless the text is short and plain."""
    if len(text) > WORD_DIGITS:
        return 0, 0
    numerator: i64 = 0
    denominator: i64 = 0
    for at in range(i64(len(text))):
        code: i64 = ord(text[at])
        if ord("0") <= code <= ord("9"):
            numerator, denominator = numerator * 10 + code - ord("0"), denominator * 10
        elif code == ord("."):
            denominator = 1
        else:
            return 0, 0
    return numerator, denominator or 1


@final
@mypyc_attr(acyclic=True)
class Rate:
    """A share of an amount, given in basis points."""

    def __init__(self, bps: Decimal | Fraction) -> None:
        share = Fraction(bps) / 10_000
        self.numerator = share.numerator
        self.denominator = share.denominator

    def rounded_up(self, amount: int) -> int:
        """The share, toward plus infinity: a fee rounds up, and a rebate toward zero."""
        if self.numerator == 0:
            return 0
        share = amount if self.numerator == 1 else product(amount, self.numerator)
        return (share + self.denominator - 1) // self.denominator

    def rounded_down(self, amount: int) -> int:
        return product(amount, self.numerator) // self.denominator
