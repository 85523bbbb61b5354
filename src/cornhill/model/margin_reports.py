"""What the exchange tells of positions and margin, in plain decimal text."""

from typing import Literal

from msgspec import Struct

from cornhill.model.margin import (
    CallState,
    MarginCall,
    MarginModel,
    MarginTerms,
    Obligation,
    Outcome,
    Plan,
    PlanState,
    Settlement,
    Window,
    account_of,
    isolated_symbol,
)
from cornhill.model.market import Market
from cornhill.model.numbers import Unit, plain
from cornhill.model.terms import Side
from cornhill.model.times import to_text


class PositionReport(Struct, gc=False):
    """`quantity` is negative for a short. Its margins are standard ones, whatever the model.

    `liquidation_price` is the mark at which the wallet would breach if nothing else moved. An
    option has none, and nor has a position that no price could liquidate.
    """

    account: str
    symbol: str
    quantity: str
    entry_price: str | None
    mark_price: str
    notional: str
    unrealized: str
    realized: str
    initial_margin: str
    maintenance_margin: str
    liquidation_price: str | None
    isolated_cash: str | None


class CallReport(Struct, gc=False):
    """A margin call, with the figures at its last change. `symbol` names an isolated position."""

    id: str
    account: str
    currency: str
    symbol: str | None
    state: CallState
    deadline: str
    equity: str
    initial_margin: str
    maintenance_margin: str


class LiquidationReport(Struct, gc=False):
    id: str
    account: str
    symbol: str
    side: Side
    quantity: str
    filled: str
    shortfall: str
    mark_price: str
    state: PlanState
    attempts: int
    started_at: str


class MarginReport(Struct, gc=False):
    """One currency's figures, or with a `symbol` one isolated position's.

    `required` is initial margin with working orders, which a new order's equity must cover.
    """

    account: str
    currency: str
    symbol: str | None
    model: MarginModel
    cash: str
    equity: str
    initial_margin: str
    required: str
    maintenance_margin: str
    withdrawable: str
    call: CallReport | None
    liquidation: LiquidationReport | None


class TermsReport(Struct):
    """A market that `leverage` does not name has its own, and rates of 0 leave each its own."""

    model: MarginModel
    initial_margin_bps: str
    maintenance_margin_bps: str
    leverage: dict[str, str]


class AccountMargin(Struct):
    id: str
    trader: str
    terms: TermsReport
    margin: list[MarginReport]


class PositionChange(Struct, gc=False):
    """`cost` has the position's sign. `realized` counts from when it was opened."""

    account: str
    symbol: str
    quantity: str
    cost: str
    realized: str


class DeleveragingReport(Struct, gc=False):
    """A trade off the book, with no fee. `liquidation` is null unless it was this account's."""

    account: str
    symbol: str
    side: Side
    quantity: str
    price: str
    liquidation: str | None
    time: str


class FundingPayment(Struct, gc=False):
    """`amount` is negative if the account paid, and `quantity` if it was short."""

    account: str
    symbol: str
    quantity: str
    currency: str
    amount: str
    rate: str
    mark_price: str
    time: str


class SettlementPayment(Struct, gc=False):
    """`amount` is negative if the account paid. A `daily` one has no quantity or price."""

    account: str
    symbol: str
    currency: str
    amount: str
    outcome: Literal[Outcome, "daily"]
    time: str
    quantity: str | None = None
    price: str | None = None


class ObligationReport(Struct, gc=False):
    """The account receives `amount` of `asset` and makes `payment`. A seller's are negative."""

    id: str
    account: str
    symbol: str
    asset: str
    amount: str
    currency: str
    payment: str
    delivered: bool


class ContractFigures(Struct, kw_only=True):
    """`funding_rate` is what the samples so far come to. A silent index has no price."""

    stage: Literal["open", "expiring", "settled"] | None = None
    mark_price: str | None = None
    index_price: str | None = None
    open_interest: str | None = None
    funding_rate: str | None = None
    next_funding_at: str | None = None
    settlement_price: str | None = None


class FundingReport(Struct, gc=False):
    """One round. `rate`, the mean `premium` and the `cap` are shares of notional."""

    symbol: str
    time: str
    rate: str
    premium: str
    cap: str
    mark_price: str
    samples: int


class SettlementReport(Struct, gc=False):
    """There is no price if there was neither a position nor an observation."""

    symbol: str
    price: str | None
    observations: int
    time: str


class WaitingReport(Struct):
    index: str
    expiry: str
    observations: int


class WaitingSettlement(WaitingReport):
    symbols: list[str]


class InsuranceReport(Struct):
    """`budget` is what the fund may still spend today on prices past bankruptcy."""

    currency: str
    balance: str
    budget: str
    debt: str


class DebtReport(Struct):
    """The part of an account's deficit that the fund could not pay."""

    account: str
    currency: str
    amount: str


class Breach(Struct, gc=False):
    """`symbol` names an isolated position."""

    account: str
    symbol: str | None
    equity: str
    maintenance_margin: str


class ShockReport(Struct):
    """`liquidated` wallets would breach, and `accounts` has those that fall shortest.

    `deficit` is their negative equity. The fund pays it as far as today's budget goes, and the rest
    is `deleveraged`: taken from the gains of opposite positions.
    """

    move: str
    currency: str
    liquidated: int
    accounts: list[Breach]
    deficit: str
    fund_loss: str
    deleveraged: str


def terms_report(terms: MarginTerms) -> TermsReport:
    leverage = {symbol: plain(each) for symbol, each in sorted(terms.leverage.items())}
    initial, maintenance = plain(terms.initial_margin_bps), plain(terms.maintenance_margin_bps)
    return TermsReport(terms.model, initial, maintenance, leverage)


def call_report(call: MarginCall, unit: Unit) -> CallReport:
    return CallReport(
        id=str(call.id),
        account=account_of(call.owner),
        currency=call.currency,
        symbol=isolated_symbol(call.owner),
        state=call.state,
        deadline=to_text(call.deadline_ns),
        equity=unit.text(call.equity),
        initial_margin=unit.text(call.initial),
        maintenance_margin=unit.text(call.maintenance),
    )


def liquidation_report(plan: Plan, market: Market) -> LiquidationReport:
    return LiquidationReport(
        id=str(plan.id),
        account=account_of(plan.owner),
        symbol=plan.symbol,
        side=plan.side,
        quantity=market.lot.text(plan.lots),
        filled=market.lot.text(plan.filled_lots),
        shortfall=market.quote_unit.text(plan.shortfall),
        mark_price=market.pip.text(plan.mark_pips),
        state=plan.state,
        attempts=plan.attempts,
        started_at=to_text(plan.started_ns),
    )


def settlement_report(settled: Settlement, market: Market) -> SettlementReport:
    price = market.pip.text(settled.price_pips) if settled.price_pips else None
    return SettlementReport(settled.symbol, price, settled.observations, to_text(settled.time_ns))


def waiting_report(window: Window) -> WaitingReport:
    return WaitingReport(window.index, to_text(window.ends_ns), window.count)


def obligation_report(owed: Obligation, market: Market) -> ObligationReport:
    return ObligationReport(
        id=str(owed.id),
        account=owed.account,
        symbol=owed.symbol,
        asset=owed.asset,
        amount=market.base_unit.text(owed.amount),
        currency=owed.currency,
        payment=market.quote_unit.text(owed.payment),
        delivered=owed.is_delivered,
    )
