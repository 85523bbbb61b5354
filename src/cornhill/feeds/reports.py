"""Outside quotes, index values and feeds' health, as others read them. An empty side is null."""

from typing import Literal

from msgspec import Struct

from cornhill.feeds.decimals import to_text
from cornhill.model import times
from cornhill.model.records import IndexValue

FeedState = Literal["up", "degraded", "down"]


class ConsolidatedQuote(Struct, tag="quote", frozen=True, gc=False):
    """The best prices over every outside venue. `time` is when they last changed, if ever."""

    symbol: str
    bid: str | None = None
    bid_size: str | None = None
    bid_venues: tuple[str, ...] = ()
    ask: str | None = None
    ask_size: str | None = None
    ask_venues: tuple[str, ...] = ()
    time: str | None = None


class VenueQuote(Struct, frozen=True, gc=False):
    """`crossed` says that it is left out of the consolidated quote, which it would cross."""

    symbol: str
    feed: str
    venue: str
    bid: str | None = None
    bid_size: str | None = None
    ask: str | None = None
    ask_size: str | None = None
    crossed: bool = False
    venue_time: str | None = None
    received_time: str | None = None


class FeedHealth(Struct, tag="health", frozen=True):
    """The counts are since the feed's definition, or its worker, last changed."""

    feed: str
    state: FeedState = "down"
    reason: str | None = None
    in_gap: bool = False
    messages: int = 0
    garbled: int = 0
    gaps: int = 0
    cross_alerts: int = 0
    reconnections: int = 0
    latency_seconds: float | None = None
    """From the venue's stamp to our receipt: the mean of the last second that had a quote."""


class IndexLevel(Struct, tag="index", frozen=True):
    """`value` is null while the index is silent. A manual one has no `valid_until`."""

    name: str
    value: str | None = None
    time: str | None = None
    valid_until: str | None = None


def index_level(name: str, last: IndexValue | None, now_ns: int) -> IndexLevel:
    if last is None or last.valid_until_ns <= now_ns:
        return IndexLevel(name)
    until = None if last.valid_until_ns == times.NEVER_NS else times.to_text(last.valid_until_ns)
    return IndexLevel(name, to_text(last.value), times.to_text(last.time_ns), until)
