"""The messages that the WebSockets push. Each has a `type`."""

from msgspec import Struct

from cornhill.model.reports import BookReport, FillReport, OrderReport, Problem, TradeReport

# Public.


class SnapshotMessage(BookReport, tag="snapshot"):
    pass


class BookMessage(BookReport, tag="book"):
    """The levels that one command changed. A quantity of 0 deletes its level."""


class TradeMessage(TradeReport, tag="trade"):
    seq: int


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


class BalanceMessage(Struct, tag="balance", gc=False):
    sequence: int
    asset: str
    total: str
    held: str


class Resumed(Struct, tag="resumed"):
    """Everything missed has been sent, and what follows is live."""

    sequence: int
