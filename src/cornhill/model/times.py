"""Time is an integer of nanoseconds since 1970, and RFC 3339 in UTC when written."""

from datetime import UTC, datetime, timedelta
from functools import lru_cache
from typing import Final, final

from librt.strings import BytesWriter
from mypy_extensions import i64, mypyc_attr

from cornhill.model.errors import CornhillError
from cornhill.model.writing import write_digits

SECOND_NS: Final = 1_000_000_000
MINUTE_NS: Final = 60 * SECOND_NS
HOUR_NS: Final = 60 * MINUTE_NS
DAY_NS: Final = 24 * HOUR_NS

NEVER_NS: Final = (1 << 62) - 1
"""Later than any time the exchange accepts."""

LATEST_NS: Final = 52_960 * DAY_NS
"""The start of 2115."""

_KEPT_SECONDS: Final = 1024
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


@final
@mypyc_attr(acyclic=True)
class TimeFormat:
    """A time's second as `strftime` writes `pattern`, and then so many decimals."""

    def __init__(self, pattern: str, decimals: i64) -> None:
        self._pattern = pattern + "."
        self._decimals = decimals
        self._last_decimal_ns: int = SECOND_NS // 10 ** int(decimals)
        self._seconds: dict[int, bytes] = {}

    def write(self, out: BytesWriter, time_ns: int) -> None:
        seconds = time_ns // SECOND_NS
        text = self._seconds.get(seconds)
        if text is None:
            if len(self._seconds) >= _KEPT_SECONDS:
                self._seconds.clear()
            text = self._seconds[seconds] = to_datetime(time_ns).strftime(self._pattern).encode()
        out.write(text)
        write_digits(out, time_ns % SECOND_NS // self._last_decimal_ns, self._decimals)


_RFC_3339: Final = TimeFormat("%Y-%m-%dT%H:%M:%S", 6)


@lru_cache(maxsize=64)  # a command's time is in each of its reports
def to_text(time_ns: int) -> str:
    """With microseconds, which is as fine as the exchange's clocks go."""
    out = BytesWriter()
    _RFC_3339.write(out, time_ns)
    out.append(ord("Z"))
    return out.getvalue().decode()
