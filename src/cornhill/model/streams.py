"""The messages that the WebSockets push. Each has a `type`."""

from msgspec import Struct

from cornhill.model.margin_reports import (
    CallReport,
    ContractFigures,
    DeleveragingReport,
    FundingPayment,
    LiquidationReport,
    ObligationReport,
    PositionReport,
    SettlementPayment,
)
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


class ContractMessage(ContractFigures, tag="contract"):
    """Each replaces the last."""

    symbol: str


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


class PositionMessage(Struct, tag="position", gc=False):
    """Sent when its size, cost or isolated cash changes, and not when only the mark moves."""

    sequence: int
    position: PositionReport


class CallMessage(Struct, tag="call", gc=False):
    sequence: int
    call: CallReport


class LiquidationMessage(Struct, tag="liquidation", gc=False):
    sequence: int
    liquidation: LiquidationReport


class DeleveragingMessage(Struct, tag="deleveraging", gc=False):
    sequence: int
    deleveraging: DeleveragingReport


class FundingMessage(Struct, tag="funding", gc=False):
    sequence: int
    funding: FundingPayment


class SettlementMessage(Struct, tag="settlement", gc=False):
    sequence: int
    settlement: SettlementPayment


class ObligationMessage(Struct, tag="obligation", gc=False):
    sequence: int
    obligation: ObligationReport


MarginMessage = (
    CallMessage
    | LiquidationMessage
    | DeleveragingMessage
    | FundingMessage
    | SettlementMessage
    | ObligationMessage
)
"""Those that the store keeps. Each holds its report under the name of its `type`."""


class Resumed(Struct, tag="resumed"):
    """Everything missed has been sent, and what follows is live."""

    sequence: int
