"""FIX's numbers and times, read from text and written to it."""

import re
from datetime import datetime
from functools import lru_cache
from typing import Final

from mypy_extensions import i64

from cornhill.model.times import LATEST_NS, SECOND_NS, to_datetime

_MAX_DIGITS: Final = 18
_MILLISECOND_NS: Final = 1_000_000
_SECOND: Final = re.compile(r"(\d{4})(\d\d)(\d\d)-(\d\d):(\d\d):([0-5]\d|60)", re.ASCII)
_LOOSE_TIME: Final = re.compile(
    r"(\d{4})-?(\d\d)-?(\d\d)[-T ]?(\d\d):?(\d\d):?(\d\d)[.,]?(\d{1,9})?", re.ASCII
)
_SECOND_LENGTH: Final = 17
_FRACTION_NS: Final = [SECOND_NS // int(10**digits) for digits in range(10)]


def natural(text: str) -> int:
    """A whole number with no sign, or -1 if the text is not one."""
    if not 0 < len(text) <= _MAX_DIGITS:
        return -1
    number: i64 = 0
    for character in text:
        digit: i64 = ord(character) - ord("0")
        if not 0 <= digit <= 9:
            return -1
        number = number * 10 + digit
    return number


def is_decimal(text: str) -> bool:
    """Digits with at most one point, and perhaps a minus. FIX has no plus and no exponent."""
    digits = points = 0
    for character in text:
        if ord("0") <= ord(character) <= ord("9"):
            digits += 1
        elif ord(character) == ord("."):
            points += 1
    signs = 1 if text.startswith("-") else 0
    return digits > 0 and points <= 1 and signs + digits + points == len(text)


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


def write_time(time_ns: int) -> str:
    """To the millisecond, which is as fine as FIX 4.4 goes."""
    return _write_millisecond(time_ns // _MILLISECOND_NS)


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


@lru_cache(maxsize=256)
def _write_millisecond(milliseconds: int) -> str:
    return f"{_write_second(milliseconds // 1000)}.{str(1000 + milliseconds % 1000)[1:]}"


@lru_cache(maxsize=256)
def _write_second(seconds: int) -> str:
    return to_datetime(seconds * SECOND_NS).strftime("%Y%m%d-%H:%M:%S")
