"""Bybit's candles. An interval that the store lacks is joined from a shorter one."""

from itertools import groupby
from typing import Final, Literal

from msgspec import structs

from cornhill.model.times import MINUTE_NS
from cornhill.store.queries import INTERVAL_NS, MAX_PAGE, Candle, CandlesOf, Interval
from cornhill.venue.venue import Venue

Span = Literal["1", "3", "5", "15", "30", "60", "120", "240", "360", "720", "D"]
"""In minutes, or a day."""

_DAY_MINUTES: Final = 1440


def span_ns(span: Span) -> int:
    return MINUTE_NS * (_DAY_MINUTES if span == "D" else int(span))


async def candles(venue: Venue, series: str, span: Span, numbers: range) -> list[Candle]:
    """Newest first, of the intervals with these numbers, which count from 1970."""
    length_ns = span_ns(span)
    part = max(
        (i for i in Interval if length_ns % INTERVAL_NS[i] == 0), key=INTERVAL_NS.__getitem__
    )
    start_ns, end_ns = numbers.start * length_ns, numbers.stop * length_ns - 1
    query = CandlesOf(series, part, venue.now_ns(), start_ns, end_ns, limit=MAX_PAGE)
    parts: list[Candle] = []
    while numbers:
        page = await venue.ask(query)
        parts += page.items
        if page.next is None:
            break
        query = structs.replace(query, after=page.next)
    groups = groupby(parts, lambda each: each.start_ns // length_ns)
    return [_joined(number * length_ns, list(group)) for number, group in groups][::-1]


def _joined(start_ns: int, parts: list[Candle]) -> Candle:
    """A part without a trade only repeats an older price, so it counts only if all are so."""
    parts = [each for each in parts if each.trades] or parts
    return Candle(
        start_ns,
        parts[0].open_pips,
        max(each.high_pips for each in parts),
        min(each.low_pips for each in parts),
        parts[-1].close_pips,
        sum(each.quantity_lots for each in parts),
        sum(each.value for each in parts),
        sum(each.trades for each in parts),
    )
