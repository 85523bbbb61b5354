"""The messages that the WebSockets push. Each has a `type`."""

from msgspec import Struct

from cornhill.model.reports import BookReport, FillReport, OrderReport, Problem, TradeReport
from cornhill.model.terms import Phase

# Public.


class SnapshotMessage(BookReport, tag="snapshot"):
    pass


class BookMessage(BookReport, tag="book"):
    """The levels that one command changed. A quantity of 0 deletes its level."""


class TradeMessage(TradeReport, tag="trade"):
    seq: int


class PhaseMessage(Struct, tag="phase"):
    """Sent when a market's phase changes, and in pre-open when its indicative price does."""

    symbol: str
    phase: Phase
    indicative_price: str | None = None


class Heartbeat(Struct, tag="heartbeat"):
    time: str


class ErrorMessage(Struct, tag="error"):
    """A message that could not be acted on, and had no id to answer."""

    error: Problem


# Private. `sequence` is the venue's number for the command that caused the message.


class OrderMessage(Struct, tag="order", gc=False):
    sequence: int
    order: OrderReport


class FillMessage(Struct, tag="fill", gc=False):
    sequence: int
    fill: FillReport


class BalanceMessage(Struct, tag="balance", gc=False, omit_defaults=True):
    sequence: int
    asset: str
    total: str
    held: str
    credit: str = "0"


class Resumed(Struct, tag="resumed"):
    """Everything missed has been sent, and what follows is live."""

    sequence: int
