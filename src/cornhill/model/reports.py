"""What the exchange tells its users, in plain decimal text, by any protocol or the library."""

from typing import Generic, TypeVar

from msgspec import Struct

from cornhill.model.codes import Code
from cornhill.model.definition import Scope
from cornhill.model.listing import Listing
from cornhill.model.margin_reports import ContractFigures, MarginReport
from cornhill.model.terms import (
    Liquidity,
    OrderType,
    Peg,
    Phase,
    PostingKind,
    Side,
    Status,
    TimeInForce,
)

Item = TypeVar("Item")


class OrderReport(Struct, gc=False, omit_defaults=True):
    """An order as it stands. `remaining` is what still works, so 0 once it has finished.

    A stop that the gate refused when it triggered has the code as its `reason`. The fields after
    `updated_at` appear only where they apply: a parked peg has no `pegged_price`.
    """

    id: str
    client_order_id: str | None
    symbol: str
    side: Side
    type: OrderType
    time_in_force: TimeInForce
    post_only: bool
    price: str | None
    quantity: str
    filled: str
    remaining: str
    filled_value: str
    fees: str
    status: Status
    reason: str | None
    created_at: str
    updated_at: str
    expire_at: str | None = None
    display_quantity: str | None = None
    hidden: bool = False
    trigger_price: str | None = None
    peg: Peg | None = None
    pegged_price: str | None = None
    cross_type: str | None = None
    counterparty: str | None = None
    reduce_only: bool = False
    liquidation: str | None = None


class FillReport(Struct, gc=False):
    """One side of a trade. The fee is in the quote asset, and negative for a rebate."""

    trade_id: str
    order_id: str
    symbol: str
    side: Side
    price: str
    quantity: str
    fee: str
    liquidity: Liquidity
    time: str


class Result(Struct, gc=False):
    """An order after a command, with the fills that the command gave it."""

    order: OrderReport
    fills: list[FillReport]


class Problem(Struct, omit_defaults=True, gc=False):
    """An RFC 9457 problem. `order` is the order that stood in the way, if one did."""

    title: str
    status: int
    code: Code
    detail: str
    number: int | None = None
    order: OrderReport | None = None
    retry_after: float | None = None


class Decision(Struct):
    """The gate would admit the order. `original` is the order that it would only repeat.

    `cost` is its quantity at its price, or what the displayed book would fill of a market order,
    and `fee` the taker's fee on that. `margin` is a contract's wallet with that much working.
    """

    accepted: bool = True
    original: OrderReport | None = None
    cost: str | None = None
    fee: str | None = None
    margin: MarginReport | None = None


class BalanceReport(Struct, gc=False, omit_defaults=True):
    """`total` includes `held`, and `credit`: what is due, or owed, from credit markets.

    The cash of isolated positions counts as held. Unrealized gains are no part of it.
    """

    total: str
    held: str
    credit: str = "0"


class UsageReport(Struct):
    """`used` is the sum of the other amounts. `spent` is today's, corrections included."""

    used: str
    reserved: str
    spent: str
    debt: str
    open_orders: int


class LimitReport(Struct):
    """A limit that applies to the caller, and how much of it is used."""

    scope: Scope
    id: str
    currency: str
    notional: str
    order_notional: str
    open_orders: int
    available: str
    usage: UsageReport


class AccountReport(Struct):
    id: str
    trader: str
    label: str
    balances: dict[str, BalanceReport]
    limits: list[LimitReport]
    margin: list[MarginReport]


PriceLevel = tuple[str, str]


class BookReport(Struct):
    """Levels as [price, quantity], best first. `seq` is that of the market's last feed message."""

    symbol: str
    seq: int
    bids: list[PriceLevel]
    asks: list[PriceLevel]
    checksum: int


class TradeReport(Struct, gc=False):
    """A public trade. `side` is the taker's."""

    trade_id: str
    symbol: str
    price: str
    quantity: str
    side: Side
    time: str


class Items(Struct, Generic[Item]):
    """`next` is null on the last page."""

    items: list[Item]
    next: str | None = None


class BatchItem(Struct, omit_defaults=True):
    """Either an order with its fills, or an error."""

    order: OrderReport | None = None
    fills: list[FillReport] | None = None
    error: Problem | None = None


class DeadManReport(Struct):
    cancel_at: str | None


class LedgerReport(Struct):
    """`amount` is signed from the account's side. `reference` is a trade's or transfer's id.

    For a contract's payment it is the symbol.
    """

    id: str
    time: str
    asset: str
    amount: str
    kind: PostingKind
    reference: str


class MarketReport(Listing, frozen=True, kw_only=True, forbid_unknown_fields=False):
    """A market's listing, and how it stands. `phase` is the stricter of its own and the venue's."""

    phase: Phase
    indicative_price: str | None
    reference_price: str | None
    previous_close: str | None
    contract: ContractFigures | None = None


class CandleReport(Struct):
    """`volume` is in the base asset, and `value` in the quote."""

    time: str
    open: str
    high: str
    low: str
    close: str
    volume: str
    value: str
    trades: int


class Ticker(ContractFigures):
    """The best prices, the last trade and the past 24 hours. What does not exist is null."""

    symbol: str
    time: str
    phase: Phase
    indicative_price: str | None
    bid: str | None
    bid_size: str | None
    ask: str | None
    ask_size: str | None
    last: str | None
    open: str | None = None
    high: str | None = None
    low: str | None = None
    volume: str = "0"
    value: str = "0"
    trades: int = 0
