"""FIX's numbers and times, read from text."""

import re
from datetime import datetime
from functools import lru_cache
from typing import Final

from mypy_extensions import i64

from cornhill.model.numbers import WORD_DIGITS
from cornhill.model.times import LATEST_NS, SECOND_NS

_SECOND: Final = re.compile(r"(\d{4})(\d\d)(\d\d)-([01]\d|2[0-3]):(\d\d):([0-5]\d|60)", re.ASCII)
_LOOSE_TIME: Final = re.compile(
    r"(\d{4})-?(\d\d)-?(\d\d)[-T ]?(\d\d):?(\d\d):?(\d\d)[.,]?(\d{1,9})?", re.ASCII
)
_SECOND_LENGTH: Final = 17
_FRACTION_NS: Final = [SECOND_NS // int(10**digits) for digits in range(10)]


def natural(text: str) -> int:
    """A whole number with no sign, or -1 if the text is not one."""
    if not 0 < len(text) <= WORD_DIGITS:
        return -1
    number: i64 = 0
    for at in range(i64(len(text))):
        digit: i64 = ord(text[at]) - ord("0")
        if not 0 <= digit <= 9:
            return -1
        number = number * 10 + digit
    return number


def is_decimal(text: str) -> bool:
    """Digits with at most one point, and perhaps a minus. FIX has no plus and no exponent."""
    digits = points = 0
    for at in range(i64(len(text))):
        code: i64 = ord(text[at])
        if ord("0") <= code <= ord("9"):
            digits += 1
        elif code == ord("."):
            points += 1
    signs = 1 if text.startswith("-") else 0
    return digits > 0 and points <= 1 and signs + digits + points == len(text)


@lru_cache(maxsize=256)  # each of a message's times is read more than once
def read_time(text: str) -> int | None:
    """Nanoseconds since 1970 from `YYYYMMDD-HH:MM:SS`, with up to nine decimals."""
    second_ns = _read_second(text[:_SECOND_LENGTH])
    if second_ns is None or len(text) == _SECOND_LENGTH:
        return second_ns
    decimals = text[_SECOND_LENGTH + 1 :]
    fraction = natural(decimals)
    if text[_SECOND_LENGTH] != "." or fraction < 0 or len(decimals) > 9:
        return None
    return second_ns + fraction * _FRACTION_NS[len(decimals)]


def read_loose_time(text: str) -> int:
    """The first time in the text, in UTC, with FIX's separators, ISO's or none. Otherwise 0."""
    exact_ns = read_time(text)
    found = None if exact_ns is not None else _LOOSE_TIME.search(text)
    if found is not None:
        exact_ns = read_time("{}{}{}-{}:{}:{}.{}".format(*found.groups("0")))
    return exact_ns if exact_ns is not None and 0 < exact_ns < LATEST_NS else 0


@lru_cache(maxsize=256)
def _read_second(text: str) -> int | None:
    found = _SECOND.fullmatch(text)
    if found is None:
        return None
    year, month, day, hour, minute, second = found.groups()
    try:
        start = datetime.fromisoformat(f"{year}-{month}-{day}T{hour}:{minute}Z")
    except ValueError:
        return None
    return (int(start.timestamp()) + int(second)) * SECOND_NS
