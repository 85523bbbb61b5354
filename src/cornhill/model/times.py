"""Time is an integer of nanoseconds since 1970, and RFC 3339 in UTC when written."""

from datetime import UTC, datetime, timedelta
from functools import lru_cache
from typing import Final

from cornhill.model.errors import CornhillError

SECOND_NS: Final = 1_000_000_000
MINUTE_NS: Final = 60 * SECOND_NS
HOUR_NS: Final = 60 * MINUTE_NS
DAY_NS: Final = 24 * HOUR_NS

NEVER_NS: Final = (1 << 62) - 1
"""Later than any time the exchange accepts."""

LATEST_NS: Final = 52_960 * DAY_NS
"""The start of 2115."""

_EPOCH: Final = datetime(1970, 1, 1, tzinfo=UTC)


def to_ns(moment: datetime, name: str = "a time") -> int:
    if moment.tzinfo is None:
        raise CornhillError(f"{name} needs a time zone, as in 2027-01-04T00:00:00Z")
    time_ns = (moment - _EPOCH) // timedelta(microseconds=1) * 1_000
    if not 0 <= time_ns < LATEST_NS:
        raise CornhillError(f"{name} must lie between the years 1970 and 2114")
    return time_ns


def to_datetime(time_ns: int) -> datetime:
    return _EPOCH + timedelta(microseconds=time_ns // 1_000)


def to_text(time_ns: int) -> str:
    """RFC 3339 with microseconds, which is as fine as the exchange's clocks go."""
    microseconds = str(1_000_000 + time_ns % SECOND_NS // 1_000)[1:]
    return f"{_second_text(time_ns // SECOND_NS)}.{microseconds}Z"


@lru_cache(maxsize=1024)
def _second_text(seconds: int) -> str:
    return (_EPOCH + timedelta(seconds=seconds)).strftime("%Y-%m-%dT%H:%M:%S")
