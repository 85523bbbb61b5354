"""What can be asked of the store, and its answers. Each query names its answer in its base class.

The server imports this module, so it must not import SQLAlchemy. Prices are in pips, quantities in
lots, money in its asset's smallest unit, and a query's integers are from 0 to 2**63 - 1.
"""

from enum import StrEnum
from typing import Final, Generic, TypeVar

from msgspec import Struct

from cornhill.model.events import Order, Trade
from cornhill.model.ledger import PostingKind
from cornhill.model.terms import Status
from cornhill.model.times import DAY_NS, HOUR_NS, MINUTE_NS

MAX_PAGE: Final = 1_000
"""The most items on one page, whatever the query's limit."""
MAX_CHANGES: Final = 10_000
"""The most orders and fills, together, in one answer to `ChangesOf`."""

Item = TypeVar("Item")
Answer = TypeVar("Answer")


class Interval(StrEnum):
    MINUTE = "1m"
    FIVE_MINUTES = "5m"
    QUARTER_HOUR = "15m"
    HOUR = "1h"
    FOUR_HOURS = "4h"
    DAY = "1d"


INTERVAL_NS: Final = {
    Interval.MINUTE: MINUTE_NS,
    Interval.FIVE_MINUTES: 5 * MINUTE_NS,
    Interval.QUARTER_HOUR: 15 * MINUTE_NS,
    Interval.HOUR: HOUR_NS,
    Interval.FOUR_HOURS: 4 * HOUR_NS,
    Interval.DAY: DAY_NS,
}


# Answers.


class Page(Struct, Generic[Item], frozen=True):
    items: list[Item]
    next: int | None
    """The `after` of the next page; None on the last."""


class Fill(Struct, frozen=True):
    """One account's side of a trade."""

    trade: Trade
    is_maker: bool
    sequence: int
    """Of the command that made the trade."""


class LedgerEntry(Struct, frozen=True):
    id: int
    time_ns: int
    asset: str
    amount: int
    """Signed from the account's side."""
    kind: PostingKind
    reference: str
    """The id of the trade or of the transfer."""


class Candle(Struct, frozen=True, gc=False):
    start_ns: int
    open_pips: int
    high_pips: int
    low_pips: int
    close_pips: int
    quantity_lots: int
    value: int
    trades: int


class Changes(Struct, frozen=True):
    """Each list is in sequence order. If there were too many, both are empty."""

    orders: list[Order]
    fills: list[Fill]
    is_too_many: bool


# Queries.


class Query(Struct, Generic[Answer], frozen=True, tag=True):
    pass


class Paged(Query[Answer], frozen=True, kw_only=True):
    after: int | None = None
    """The `next` of the page before, which was read in the same direction."""
    limit: int = 100
    newest_first: bool = False

    @property
    def page_size(self) -> int:
        return max(1, min(self.limit, MAX_PAGE))


class OrderById(Query[Order | None], frozen=True):
    """None unless the order is this account's."""

    account: str
    order_id: int


class OrdersOf(Paged[Page[Order]], frozen=True):
    """The cursor is an order id."""

    account: str
    symbol: str | None = None
    status: Status | None = None
    client_order_id: str | None = None


class FillsOf(Paged[Page[Fill]], frozen=True):
    account: str
    symbol: str | None = None
    order_id: int | None = None


class TradesOf(Paged[Page[Trade]], frozen=True):
    """The cursor is a trade id."""

    symbol: str


class LedgerOf(Paged[Page[LedgerEntry]], frozen=True):
    """The cursor is an entry's id."""

    account: str
    asset: str | None = None


class CandlesOf(Paged[Page[Candle]], frozen=True):
    """Every interval from the market's first trade to `now_ns`, with no gap.

    One without a trade repeats the last close. `start_ns` and `end_ns` narrow the range to the
    intervals that hold them and those between. The cursor counts intervals since 1970.
    """

    symbol: str
    interval: Interval
    now_ns: int
    start_ns: int | None = None
    end_ns: int | None = None


class DayOf(Query[Candle | None], frozen=True):
    """One candle for the 1,440 minutes that end with that of `now_ns`; None if nothing traded."""

    symbol: str
    now_ns: int


class ChangesOf(Query[Changes], frozen=True):
    """The orders last changed, and the fills made, by the commands in (`after`, `until`]."""

    account: str
    after: int
    until: int


AnyQuery = OrderById | OrdersOf | FillsOf | TradesOf | LedgerOf | CandlesOf | DayOf | ChangesOf
