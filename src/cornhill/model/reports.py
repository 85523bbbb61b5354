"""What the exchange tells its users, in plain decimal text, by any protocol or the library."""

from enum import StrEnum

from msgspec import Struct

from cornhill.model.codes import Code
from cornhill.model.definition import Scope
from cornhill.model.terms import OrderType, Reason, Side, Status, TimeInForce


class Liquidity(StrEnum):
    MAKER = "maker"
    TAKER = "taker"


class OrderReport(Struct, gc=False):
    """An order as it stands. `remaining` is what still works, so 0 once it has finished."""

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
    reason: Reason | None
    created_at: str
    updated_at: str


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


class BalanceReport(Struct, gc=False):
    """`total` includes `held`."""

    total: str
    held: str


class UsageReport(Struct):
    reserved: str
    spent: str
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


class MarketReport(Struct):
    symbol: str
    kind: str
    base: str
    quote: str
    tick: str
    step: str
    max_quantity: str | None
    maker_fee_bps: str
    taker_fee_bps: str
    band_bps: str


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
