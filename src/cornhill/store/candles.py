"""Reads candles. Quiet intervals have no rows and are filled in here, a page at a time."""

from typing import Any, cast

from sqlalchemy import Connection, Select, select

from cornhill.model.times import DAY_NS, HOUR_NS, MINUTE_NS, NEVER_NS
from cornhill.store.charts import extended, flat
from cornhill.store.queries import INTERVAL_NS, Candle, CandlesOf, DayOf, Page
from cornhill.store.schema import candles

_start = candles.c.start_ns


def candle_page(connection: Connection, query: CandlesOf) -> Page[Candle]:
    interval_ns = INTERVAL_NS[query.interval]
    oldest = _first(connection, _series(query.symbol, interval_ns).order_by(_start))
    if oldest is None:
        return Page([], None)
    numbers = _numbers(query, oldest.start_ns)
    if not numbers:
        return Page([], None)
    shown = numbers[: query.page_size]
    first, last = sorted([shown[0], shown[-1]])
    items = _gap_free(connection, query.symbol, interval_ns, first, last)
    return Page(
        items[::-1] if query.newest_first else items,
        shown[-1] if len(numbers) > len(shown) else None,
    )


def day_summary(connection: Connection, query: DayOf) -> Candle | None:
    """Joins the whole hours of the day with the minutes at its two ends: at most 83 rows."""
    end_ns = (min(query.now_ns, NEVER_NS) // MINUTE_NS + 1) * MINUTE_NS
    start_ns = end_ns - DAY_NS
    hours_start_ns, hours_end_ns = start_ns + -start_ns % HOUR_NS, end_ns - end_ns % HOUR_NS
    day = None
    for part in [
        *_between(connection, query.symbol, MINUTE_NS, start_ns, hours_start_ns - 1),
        *_between(connection, query.symbol, HOUR_NS, hours_start_ns, hours_end_ns - 1),
        *_between(connection, query.symbol, MINUTE_NS, hours_end_ns, end_ns - 1),
    ]:
        day = extended(day, part, start_ns)
    return day


def newest_candle(
    connection: Connection, symbol: str, interval_ns: int, until_ns: int = NEVER_NS
) -> Candle | None:
    series = _series(symbol, interval_ns)
    return _first(connection, series.where(_start <= until_ns).order_by(_start.desc()))


def _numbers(query: CandlesOf, oldest_ns: int) -> range:
    """The intervals still to be read, counted from 1970, in the order asked for."""
    interval_ns = INTERVAL_NS[query.interval]
    end_ns = query.now_ns if query.end_ns is None else min(query.end_ns, query.now_ns)
    first, last = max(oldest_ns, query.start_ns or 0) // interval_ns, end_ns // interval_ns
    if query.newest_first:
        return range(last if query.after is None else min(last, query.after - 1), first - 1, -1)
    return range(first if query.after is None else max(first, query.after + 1), last + 1)


def _gap_free(
    connection: Connection, symbol: str, interval_ns: int, first: int, last: int
) -> list[Candle]:
    first_ns, last_ns = first * interval_ns, last * interval_ns
    traded = {c.start_ns: c for c in _between(connection, symbol, interval_ns, first_ns, last_ns)}
    candle = cast(Candle, newest_candle(connection, symbol, interval_ns, first_ns))
    items = []
    for start_ns in range(first_ns, last_ns + 1, interval_ns):
        candle = traded.get(start_ns) or flat(start_ns, candle.close_pips)
        items.append(candle)
    return items


def _between(
    connection: Connection, symbol: str, interval_ns: int, first_ns: int, last_ns: int
) -> list[Candle]:
    wanted = _series(symbol, interval_ns).where(_start.between(first_ns, last_ns))
    return [Candle(*row) for row in connection.execute(wanted.order_by(_start))]


def _first(connection: Connection, statement: Select[*tuple[Any, ...]]) -> Candle | None:
    row = connection.execute(statement.limit(1)).first()
    return None if row is None else Candle(*row)


def _series(symbol: str, interval_ns: int) -> Select[*tuple[Any, ...]]:
    return select(*candles.c[Candle.__struct_fields__]).where(
        candles.c.symbol == symbol, candles.c.interval_ns == interval_ns
    )
