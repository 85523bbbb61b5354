"""Trading hours: what a market's schedule says of any moment.

Time zones and calendars change from release to release, so they stay out of the core, which is only
told each session as it begins.
"""

from collections.abc import Iterator
from datetime import date, datetime, time, timedelta
from functools import cache
from typing import Any, NamedTuple, get_args
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from cornhill.model.commands import Define
from cornhill.model.errors import CornhillError
from cornhill.model.listing import Schedule, Weekday
from cornhill.model.terms import Session
from cornhill.model.times import MINUTE_NS, SECOND_NS, to_datetime

WORKING_WEEK = ("mon", "tue", "wed", "thu", "fri")
DAYS_SEARCHED = 400
ONE_DAY = timedelta(days=1)


class Span(NamedTuple):
    start_ns: int
    end_ns: int
    session: Session


def check_schedules(definition: Define) -> None:
    """Raises `CornhillError` for an unknown zone or calendar. A calendar takes a second to load."""
    for listing in definition.markets:
        if listing.schedule is not None:
            trading_hours(listing.schedule)


@cache
def trading_hours(schedule: Schedule) -> "TradingHours":
    return TradingHours(schedule)


class TradingHours:
    def __init__(self, schedule: Schedule) -> None:
        self._schedule = schedule
        self._holidays = set(schedule.holidays)
        if schedule.calendar is None:
            self._zone = _zone(schedule.time_zone or "UTC")
            self._week = [day in (schedule.days or WORKING_WEEK) for day in get_args(Weekday)]
        else:
            calendar = _calendar(schedule.calendar)
            self._zone = ZoneInfo(str(calendar.tz))
            self._week = [day == "1" for day in calendar.weekmask]

    def session_at(self, time_ns: int) -> Session:
        for span in self._spans_around(time_ns):
            if span.start_ns <= time_ns < span.end_ns:
                return span.session
        day = self._date(time_ns)
        is_holiday = self._week[day.weekday()] and not self._spans(day)
        return Session.HOLIDAY if is_holiday else Session.CLOSED

    def next_edge_ns(self, time_ns: int) -> int:
        """The session cannot change before this later time."""
        midnight_ns = self._at(self._date(time_ns) + ONE_DAY, time(0))
        edges = [edge for span in self._spans_around(time_ns) for edge in span[:2]]
        return min(edge for edge in [midnight_ns, *edges] if edge > time_ns)

    def next_open_ns(self, time_ns: int) -> int | None:
        today = self._date(time_ns)
        for days in range(DAYS_SEARCHED):
            for span in self._spans(today + days * ONE_DAY):
                if span.session is Session.OPEN and span.start_ns > time_ns:
                    return span.start_ns
        return None

    def _spans_around(self, time_ns: int) -> Iterator[Span]:
        today = self._date(time_ns)
        for day in (today - ONE_DAY, today, today + ONE_DAY):
            yield from self._spans(day)

    def _spans(self, day: date) -> list[Span]:
        """One trading day. A calendar's midday break is a pre-open, so day orders survive it."""
        edges = self._edges(day)
        if not edges:
            return []
        opens, *pause, closes = edges
        call = max(closes - self._schedule.closing_auction_minutes * MINUTE_NS, edges[-2])
        starts = [opens - self._schedule.pre_open_minutes * MINUTE_NS, opens, *pause, call]
        ends = [*starts[1:], closes]
        sessions = [Session.PRE_OPEN, Session.OPEN] * 3
        return [Span(*span) for span in zip(starts, ends, sessions, strict=False)]

    def _edges(self, day: date) -> list[int]:
        """The open, any break's start and end, and the close; nothing on a day without trading."""
        schedule = self._schedule
        if day in self._holidays:
            return []
        listed = None
        if schedule.calendar is not None:
            listed = _sessions(schedule.calendar, day.year).get(day)
            if listed is None or schedule.open is None:
                return [] if listed is None else listed.edges
        elif not self._week[day.weekday()]:
            return []
        assert schedule.open is not None
        assert schedule.close is not None
        opens = self._at(day, schedule.open)
        closes = self._at(day + ONE_DAY * (schedule.close < schedule.open), schedule.close)
        if listed is not None and listed.closes_early:
            closes = min(closes, listed.edges[-1])
        return [opens, closes] if opens < closes else []

    def _at(self, day: date, local: time) -> int:
        return int(datetime.combine(day, local, self._zone).timestamp()) * SECOND_NS

    def _date(self, time_ns: int) -> date:
        return to_datetime(time_ns).astimezone(self._zone).date()


def _zone(name: str) -> ZoneInfo:
    try:
        return ZoneInfo(name)
    except (ZoneInfoNotFoundError, ValueError, OSError):
        raise CornhillError(f"there is no time zone {name}: write it as in Europe/London") from None


class _Listed(NamedTuple):
    edges: list[int]
    closes_early: bool


def _calendar(name: str, **bounds: date) -> Any:
    import exchange_calendars  # it brings pandas, so only a venue that uses it waits for it

    try:
        return exchange_calendars.get_calendar(name, **bounds)
    except exchange_calendars.errors.InvalidCalendarName:
        detail = f"there is no calendar {name}: use a name of exchange_calendars, such as XNYS"
        raise CornhillError(detail) from None


@cache
def _sessions(name: str, year: int) -> dict[date, _Listed]:
    try:
        calendar = _calendar(name, start=date(year, 1, 1), end=date(year, 12, 31))
    except ValueError:  # its holidays for that year are not known, so it stays closed
        return {}
    times = calendar.schedule[["open", "break_start", "break_end", "close"]]
    return {
        day.date(): _Listed([at.value for at in row.dropna()], day in calendar.early_closes)
        for day, row in times.iterrows()
    }
