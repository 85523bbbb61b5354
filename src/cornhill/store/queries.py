"""What can be asked of the store, and its answers. Each query names its answer in its base class.

The server imports this module, so it must not import SQLAlchemy. Prices are in pips, quantities in
lots, money in its asset's smallest unit, and a query's integers are from 0 to 2**63 - 1.
"""

from enum import StrEnum
from typing import Annotated, Final, Generic, TypeVar

from msgspec import Meta, Raw, Struct

from cornhill.model.events import Order, Trade
from cornhill.model.inputs import END
from cornhill.model.margin_reports import FundingReport
from cornhill.model.records import PreviousDay
from cornhill.model.streams import MarginMessage
from cornhill.model.terms import PostingKind, Status
from cornhill.model.times import DAY_NS, HOUR_NS, MINUTE_NS

MAX_PAGE: Final = 1_000
"""The most items on one page, whatever the query's limit."""
MAX_CHANGES: Final = 10_000
"""The most orders, fills and margin messages, together, in one answer to `ChangesOf`."""

RATE_TRIP: Final = "rate_trip"
VENUE_QUOTE: Final = "venue_quote"
BEST_QUOTE: Final = "best_quote"
FEED_STATUS: Final = "feed_status"
PUBLISHED_OBSERVATIONS: Final = {
    RATE_TRIP: "risk:guard:tripped",
    VENUE_QUOTE: "vfeeds:venue:quote",
    BEST_QUOTE: "vfeeds:bbo:updated",
    FEED_STATUS: "vfeeds:feed:status",
}
"""The kinds of observation that are also events, with their names."""
PUBLISHED_RECORDS: Final = {"limit": "risk:limit", "kill_switch": "risk:kill_switch"}
"""The kinds of audited record whose changes are also events, with their service and resource."""

EventId = Annotated[str, Meta(pattern=r"^[0-9]{1,18}(-[0-9]{1,19})?" + END)]
"""A command's sequence, then a number that rises among that command's events."""

Item = TypeVar("Item")
Answer = TypeVar("Answer")


class Interval(StrEnum):
    MINUTE = "1m"
    FIVE_MINUTES = "5m"
    QUARTER_HOUR = "15m"
    HOUR = "1h"
    FOUR_HOURS = "4h"
    DAY = "1d"


class Receiver(StrEnum):
    BUS = "bus"
    AUDIT = "audit"


INTERVAL_NS: Final = {
    Interval.MINUTE: MINUTE_NS,
    Interval.FIVE_MINUTES: 5 * MINUTE_NS,
    Interval.QUARTER_HOUR: 15 * MINUTE_NS,
    Interval.HOUR: HOUR_NS,
    Interval.FOUR_HOURS: 4 * HOUR_NS,
    Interval.DAY: DAY_NS,
}


def marks_of(symbol: str) -> str:
    """The series that holds the candles of a contract's mark. No market can have this name."""
    return f"{symbol}:mark"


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
    """The id of the trade or of the transfer, or a contract's symbol."""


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
    """Each list is in sequence order. If there were too many, all are empty."""

    orders: list[Order]
    fills: list[Fill]
    margin: list[MarginMessage]
    is_too_many: bool


# These answers are shown as they are, so their ids, times and amounts are already text.


class EventPage(Struct, Generic[Item], frozen=True):
    """Oldest first. `next` is null on the last page, and any item's id serves as `after` too."""

    items: list[Item]
    next: str | None


class OutboxEvent(Struct, frozen=True, gc=False):
    """`id` is its idempotency key."""

    id: str
    name: str
    data: Raw


class Reservation(Struct, frozen=True, gc=False):
    """What one change of an order reserved, converted to spent credit and released."""

    id: str
    time: str
    account: str
    order_id: str
    symbol: str
    currency: str
    reserved: str
    converted: str
    released: str


class AuditEntry(Struct, frozen=True, gc=False):
    """`before` and `after` are the record as the journal holds it, or null if there was none."""

    id: str
    sequence: int
    time: str
    actor: str
    kind: str
    key: str
    before: Raw
    after: Raw


class Observation(Struct, frozen=True, gc=False):
    """It happened `count` times in the second after `time`, which is the wall clock's."""

    id: str
    time: str
    count: int
    data: Raw


class DeadLetter(Struct, frozen=True, gc=False):
    """An event or audit entry that its receiver kept refusing."""

    receiver: Receiver
    id: str
    time: str
    reason: str
    replaying: bool
    item: Raw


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
    """What was last changed, filled or paid by the commands in (`after`, `until`]."""

    account: str
    after: int
    until: int


class IndexValuesOf(Paged[Page[tuple[int, int]]], frozen=True):
    """Each time and value from `start_ns` to `end_ns`, inclusive. The cursor is a sequence."""

    name: str
    start_ns: int | None = None
    end_ns: int | None = None


class MarginHistoryOf(Paged[Page[MarginMessage]], frozen=True):
    """The messages of one `type`, of an account or of all. A call or plan is as it last stood."""

    topic: str
    account: str | None = None
    symbol: str | None = None
    start_ns: int | None = None
    end_ns: int | None = None


class FundingOf(Paged[Page[FundingReport]], frozen=True):
    """The cursor is a round's time."""

    symbol: str
    start_ns: int | None = None
    end_ns: int | None = None


class PreviousDaysOf(Paged[Page[PreviousDay]], frozen=True):
    """The cursor is a date's ordinal."""

    symbol: str


class AuditOf(Paged[Page[AuditEntry]], frozen=True):
    """The cursor is an entry's id."""

    actor: str | None = None
    kind: str | None = None
    key: str | None = None


class ObservationsOf(Paged[Page[Observation]], frozen=True):
    """The cursor is an observation's id."""

    kind: str


class DeadLettersOf(Paged[Page[DeadLetter]], frozen=True):
    receiver: Receiver | None = None


class EventsAfter(Query[EventPage[OutboxEvent]], frozen=True):
    after: EventId = "0"
    limit: int = 100


class ReservationsOf(Query[EventPage[Reservation]], frozen=True):
    account: str
    order_id: int | None = None
    after: EventId = "0"
    limit: int = 100


# The two queries that write. Asking either twice does no more than asking once.


class Observed(Struct, array_like=True, gc=False):
    kind: str
    id: int
    time_ns: int
    count: int
    data: Raw


class Keep(Query[None], frozen=True):
    observations: list[Observed]


class Replay(Query[int], frozen=True):
    """Have a receiver's dead letters, or one of them, sent again. Answers how many."""

    receiver: Receiver
    item_id: str | None = None


Read = (
    OrderById
    | OrdersOf
    | FillsOf
    | TradesOf
    | LedgerOf
    | CandlesOf
    | DayOf
    | ChangesOf
    | IndexValuesOf
    | MarginHistoryOf
    | FundingOf
    | PreviousDaysOf
    | AuditOf
    | ObservationsOf
    | DeadLettersOf
    | EventsAfter
    | ReservationsOf
)
AnyQuery = Read | Keep | Replay
