"""The records and reports of derivatives. Money is in the currency's smallest unit.

A **wallet** is what margin is measured on: an account's cash and positions in one currency, or one
isolated position with its own cash. Its `owner` in the ledger is the account's id, and for an
isolated position `ACCOUNT:SYMBOL`.
"""

from decimal import Decimal
from enum import StrEnum
from typing import Annotated, Literal

from msgspec import Meta, Struct

from cornhill.model.inputs import Input, Name, require
from cornhill.model.terms import Side


class MarginModel(StrEnum):
    CROSS = "cross"
    ISOLATED = "isolated"
    SPAN = "span"
    PORTFOLIO = "portfolio"


class MarginTerms(Input, frozen=True, kw_only=True):
    """How one account is margined. No rate here can lower a contract's own."""

    account: str
    model: MarginModel = MarginModel.CROSS
    initial_margin_bps: Decimal = Decimal(0)
    maintenance_margin_bps: Decimal = Decimal(0)
    leverage: Annotated[dict[Name, Decimal], Meta(max_length=10_000)] = {}
    """The most that the trader wants in each market: initial margin is at least its inverse."""

    def check(self) -> None:
        require(
            0 <= self.maintenance_margin_bps <= self.initial_margin_bps <= 10_000,
            "maintenance_margin_bps must be from 0 to initial_margin_bps, and that at most 10000",
        )
        require(
            all(1 <= each <= 10_000 for each in self.leverage.values()), "leverage is 1 to 10000"
        )


class RecentMoves(Struct, frozen=True):
    """The id, symbol and amount of an account's last margin transfers. Kept to spot a repeat."""

    account: str
    moves: tuple[tuple[str, str, int], ...]


# Prices.


class Mark(Struct, frozen=True, array_like=True, gc=False):
    """A future's or perpetual's mark, and a perpetual's funding samples so far.

    `ema` is in units of 10^-12, and samples in units of 10^-18. Every sample after `sampled_ns`
    equals `sample`, so a still market writes nothing.
    """

    symbol: str
    price_pips: int
    ema: int
    sample: int
    sample_sum: int
    samples: int
    sampled_ns: int
    funding_ns: int


class OptionMark(Struct, frozen=True, array_like=True, gc=False):
    """An option's model price, and the volatility behind it in millionths."""

    symbol: str
    price_pips: int
    volatility: int


class OptionRisk(Struct, frozen=True, array_like=True, gc=False):
    """One unit's Greeks in units of 10^-12, and its gain in each scenario in pips."""

    symbol: str
    delta: int
    gamma: int
    vega: int
    span: tuple[int, ...]
    portfolio: tuple[int, ...]


class Priced(Struct, frozen=True):
    """When the options on an index were last priced."""

    index: str
    time_ns: int
    valid_until_ns: int


class Pulse(Struct, frozen=True):
    """The next second at which marks and liquidations move. There is none while nothing would."""

    due_ns: int


class FundingRound(Struct, frozen=True):
    """A report. The mean `premium`, the `cap` and the `rate` are in units of 10^-10."""

    symbol: str
    time_ns: int
    mark_pips: int
    samples: int
    premium: int
    cap: int
    rate: int


# Distress.


class CallState(StrEnum):
    OPEN = "open"
    ACKNOWLEDGED = "acknowledged"
    MET = "met"
    ESCALATED = "escalated"
    EXPIRED = "expired"


class MarginCall(Struct, frozen=True, gc=False):
    """With the figures at its last change. An escalated one stays while the breach lasts."""

    id: int
    owner: str
    currency: str
    state: CallState
    deadline_ns: int
    equity: int
    initial: int
    maintenance: int


class PlanState(StrEnum):
    PENDING = "pending"
    SUBMITTED = "submitted"
    FILLED = "filled"
    FAILED = "failed"
    CANCELLED = "cancelled"


class Plan(Struct, frozen=True, gc=False):
    """The liquidation of one position. `side`, `lots`, `shortfall` and the mark are as it began."""

    id: int
    owner: str
    currency: str
    symbol: str
    side: Side
    lots: int
    shortfall: int
    mark_pips: int
    started_ns: int
    state: PlanState = PlanState.PENDING
    attempts: int = 0
    filled_lots: int = 0


class Deleveraged(Struct, frozen=True, gc=False):
    """A report: what a failed plan closed against one opposite holder. `side` is `account`'s.

    With a `plan` of 0, it is a leg of a hedge that deleveraging had broken.
    """

    plan: int
    symbol: str
    account: str
    counterparty: str
    side: Side
    lots: int
    price_pips: int


class Budget(Struct, frozen=True):
    """An insurance fund's balance as the day began, with the day's transfers, and its spending."""

    currency: str
    opening: int
    spent: int


# Expiry.


class Window(Struct, frozen=True):
    """An index's observations in the 30 minutes up to `ends_ns`, counted as far as `counted_ns`."""

    index: str
    ends_ns: int
    counted_ns: int
    stage: Literal["waiting", "open", "ended"] = "waiting"
    total: int = 0
    count: int = 0


class Settlement(Struct, frozen=True):
    """A contract has settled. Its price is 0 if there was neither a position nor an observation."""

    symbol: str
    price_pips: int
    observations: int
    time_ns: int


class Notice(Struct, frozen=True):
    """A holder's wish to exercise lots at the next 08:00 UTC, or to abandon them at expiry."""

    account: str
    symbol: str
    action: Literal["exercise", "abandon"]
    lots: int


Outcome = Literal["settled", "exercised", "assigned", "lapsed", "refused"]
"""`refused` is an early exercise that did not happen: the lots are still held."""


class Closeout(Struct, frozen=True, gc=False):
    """A report: signed `lots` of a position ended off the book, at a settlement price."""

    account: str
    symbol: str
    outcome: Outcome
    lots: int
    price_pips: int
    cash: int


class Obligation(Struct, frozen=True):
    """The account will receive `amount` of `asset` and make `payment`; or, if negative, deliver.

    One that is delivered is then deleted.
    """

    id: int
    account: str
    symbol: str
    asset: str
    amount: int
    currency: str
    payment: int
    is_delivered: bool = False


class Split(Struct, frozen=True):
    """Every `old` units of an index's underlying become `new`. Kept to spot a repeat."""

    id: str
    index: str
    new: int
    old: int


MarginRecord = (
    MarginTerms
    | RecentMoves
    | Mark
    | OptionMark
    | OptionRisk
    | Priced
    | Pulse
    | MarginCall
    | Plan
    | Budget
    | Window
    | Settlement
    | Notice
    | Obligation
    | Split
)
MarginReport = FundingRound | Deleveraged | Closeout


def account_of(owner: str) -> str:
    return owner.partition(":")[0]


def isolated_symbol(owner: str) -> str | None:
    return owner.partition(":")[2] or None


# Commands.


class SetMarginTerms(Struct, frozen=True):
    """A trader may choose leverage, and between cross and isolated. The rest is an operator's."""

    actor: str
    terms: MarginTerms
    is_operator: bool = False


class MoveMargin(Struct, frozen=True):
    """Adds cash to an isolated position, or takes it back if `amount` is negative."""

    account: str
    symbol: str
    amount: int
    id: str = ""


class AcknowledgeCall(Struct, frozen=True):
    account: str
    id: int


class PriceOptions(Struct, frozen=True):
    """One pricing cycle's stamp for an index, with the values that have moved."""

    index: str
    marks: tuple[OptionMark, ...] = ()
    risks: tuple[OptionRisk, ...] = ()
    valid_until_ns: int = 0
    """When these prices go stale; by default, in five seconds."""


class GiveNotice(Struct, frozen=True):
    """Replaces the account's notice in that market. One of 0 lots withdraws it."""

    notice: Notice


class Settle(Struct, frozen=True):
    """Approves the settlement of an expired contract, adding observations in units of 10^-12."""

    actor: str
    symbol: str
    observations: tuple[int, ...] = ()


class Deliver(Struct, frozen=True):
    actor: str
    obligation: int


class ApplySplit(Struct, frozen=True):
    actor: str
    split: Split


MarginCommand = (
    SetMarginTerms
    | MoveMargin
    | AcknowledgeCall
    | PriceOptions
    | GiveNotice
    | Settle
    | Deliver
    | ApplySplit
)
