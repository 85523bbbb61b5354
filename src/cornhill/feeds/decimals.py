"""The passage between a venue's decimal text and the integers of feed events.

Nothing is rounded: a number that 12 decimals cannot hold is refused, like any other garbage.
"""

import re
from decimal import Decimal
from typing import Final

from mypy_extensions import mypyc_attr

from cornhill.feeds.events import DECIMALS
from cornhill.model.errors import CornhillError
from cornhill.model.numbers import MAX_DIGITS, Unit

_UNIT: Final = Unit(Decimal(f"1e-{DECIMALS}"))
_POWERS: Final[list[int]] = [10**power for power in range(DECIMALS + 1)]
_NUMBER: Final = re.compile(
    rf"[-+]?(\d{{1,{MAX_DIGITS}}}\.?|\d{{0,{MAX_DIGITS}}}\.\d{{1,{MAX_DIGITS}}})([eE][-+]?\d\d?)?",
    re.ASCII,
)


@mypyc_attr(native_class=False)
class Unreadable(ValueError):
    """Something that a venue sent. The message never quotes it."""


def from_text(text: str) -> int:
    """Read `12.5`, `-.5` or `1e-05`. Raises `Unreadable`."""
    whole, _, part = text.partition(".")
    digits = whole + part
    if len(part) <= DECIMALS and len(whole) <= MAX_DIGITS and digits.isascii() and digits.isdigit():
        return int(digits) * _POWERS[DECIMALS - len(part)]
    return _from_rare_text(text)


def to_text(number: int) -> str:
    """A plain decimal with no trailing zeros."""
    return _UNIT.text(number)


def to_decimal(number: int) -> Decimal:
    return Decimal(to_text(number))


def _from_rare_text(text: str) -> int:
    if _NUMBER.fullmatch(text) is None:
        raise Unreadable("a number is not a decimal")
    try:
        number = _UNIT.count(Decimal(text))
    except CornhillError as error:
        raise Unreadable(str(error)) from None
    if number is None:
        raise Unreadable(f"a number has more than {DECIMALS} decimals")
    return number
