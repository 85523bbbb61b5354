"""What trading produces. Amounts of money are in their asset's smallest unit.

One command's events hold each changed record once, whole, as it stands when the command ends, in
the order in which they were first touched. After that an event never changes.
"""

from typing import Any, ClassVar, Final, final

from mypy_extensions import mypyc_attr

from cornhill.model.codes import Code
from cornhill.model.json_writer import JsonWriter
from cornhill.model.message import Message, write_message
from cornhill.model.orders import Place
from cornhill.model.terms import PostingKind, Reason, Side, Status

FEES: Final = "fees"
"""The account that collects fees and pays rebates."""
OUTSIDE: Final = "outside"
"""The other side of every transfer, so that each asset's balances sum to zero."""
CLEARING: Final = "clearing"
"""The other side of gains and losses on contracts. It holds what is yet to be realized."""
INSURANCE: Final = "insurance"
"""The fund that pays for deficits. It is never negative."""
DEBT: Final = "debt"
"""Pays the deficits that the fund cannot: its negative balance is what the venue owes."""


@final
@mypyc_attr(acyclic=True, free_list_len=1)
class Order(Message):
    """An order as it stands. `terms` is what was first asked; amends change the fields here."""

    FIELDS: ClassVar[dict[str, Any]] = {
        "id": int,
        "terms": Place,
        "price_pips": int,
        "quantity_lots": int,
        "created_ns": int,
        "updated_ns": int,
        "sequence": int,
        "status": Status,
        "reason": Reason | Code,
        "filled_lots": int,
        "filled_value": int,
        "fees": int,
        "rank": int,
        "lot_hold": int,
        "lot_credit": int,
        "book_pips": int,
        "shown_lots": int,
        "expire_ns": int,
    }

    def __init__(
        self,
        id: int,
        terms: Place,
        price_pips: int,
        quantity_lots: int,
        created_ns: int,
        updated_ns: int,
        sequence: int,
        status: Status,
        reason: Reason | Code | None,
        filled_lots: int,
        filled_value: int,
        fees: int,
        rank: int,
        lot_hold: int,
        lot_credit: int,
        book_pips: int,
        shown_lots: int,
        expire_ns: int,
    ) -> None:
        self.id = id
        self.terms = terms
        self.price_pips = price_pips
        self.quantity_lots = quantity_lots
        self.created_ns = created_ns
        self.updated_ns = updated_ns
        self.sequence = sequence  # of the last command that changed it
        self.status = status
        self.reason = reason  # a code if the gate refused it when it triggered
        self.filled_lots = filled_lots
        self.filled_value = filled_value
        self.fees = fees
        self.rank = rank  # its turn in its queue, or among its account's finished orders
        self.lot_hold = lot_hold  # funds held for each remaining lot
        self.lot_credit = lot_credit  # credit reserved for each remaining lot
        self.book_pips = book_pips  # where it rests, which for a peg is not its limit; or 0
        self.shown_lots = shown_lots  # what the public sees of it
        self.expire_ns = expire_ns  # or 0

    def write(self, out: JsonWriter) -> None:
        out.integer(self.id)
        write_message(out, self.terms)
        out.integer(self.price_pips)
        out.integer(self.quantity_lots)
        out.integer(self.created_ns)
        out.integer(self.updated_ns)
        out.integer(self.sequence)
        out.text(self.status)
        out.value(self.reason)
        out.integer(self.filled_lots)
        out.integer(self.filled_value)
        out.integer(self.fees)
        out.integer(self.rank)
        out.integer(self.lot_hold)
        out.integer(self.lot_credit)
        out.integer(self.book_pips)
        out.integer(self.shown_lots)
        out.integer(self.expire_ns)

    @property
    def is_dry_run(self) -> bool:
        """One that is only being checked has no id, and is judged as if nothing were hidden."""
        return self.id == 0

    @property
    def is_working(self) -> bool:
        return self.status is Status.OPEN or self.status is Status.WAITING

    @property
    def remaining_lots(self) -> int:
        return self.quantity_lots - self.filled_lots if self.is_working else 0

    def revised(self, time_ns: int, sequence: int) -> "Order":
        """A copy for the command `sequence` to change."""
        return Order(
            self.id,
            self.terms,
            self.price_pips,
            self.quantity_lots,
            self.created_ns,
            time_ns,
            sequence,
            self.status,
            self.reason,
            self.filled_lots,
            self.filled_value,
            self.fees,
            self.rank,
            self.lot_hold,
            self.lot_credit,
            self.book_pips,
            self.shown_lots,
            self.expire_ns,
        )


@final
@mypyc_attr(acyclic=True)
class Trade(Message):
    """One match. `value` and both fees are in the quote asset; a negative fee is a rebate."""

    FIELDS: ClassVar[dict[str, Any]] = {
        "id": int,
        "symbol": str,
        "time_ns": int,
        "price_pips": int,
        "quantity_lots": int,
        "value": int,
        "taker_side": Side,
        "taker_account": str,
        "taker_order_id": int,
        "taker_fee": int,
        "maker_account": str,
        "maker_order_id": int,
        "maker_fee": int,
    }

    def __init__(
        self,
        id: int,
        symbol: str,
        time_ns: int,
        price_pips: int,
        quantity_lots: int,
        value: int,
        taker_side: Side,
        taker_account: str,
        taker_order_id: int,
        taker_fee: int,
        maker_account: str,
        maker_order_id: int,
        maker_fee: int,
    ) -> None:
        self.id = id
        self.symbol = symbol
        self.time_ns = time_ns
        self.price_pips = price_pips
        self.quantity_lots = quantity_lots
        self.value = value
        self.taker_side = taker_side
        self.taker_account = taker_account
        self.taker_order_id = taker_order_id
        self.taker_fee = taker_fee
        self.maker_account = maker_account
        self.maker_order_id = maker_order_id
        self.maker_fee = maker_fee

    def write(self, out: JsonWriter) -> None:
        out.integer(self.id)
        out.text(self.symbol)
        out.integer(self.time_ns)
        out.integer(self.price_pips)
        out.integer(self.quantity_lots)
        out.integer(self.value)
        out.text(self.taker_side)
        out.text(self.taker_account)
        out.integer(self.taker_order_id)
        out.integer(self.taker_fee)
        out.text(self.maker_account)
        out.integer(self.maker_order_id)
        out.integer(self.maker_fee)


@final
@mypyc_attr(acyclic=True)
class Balance(Message):
    """What an account owns of an asset, held funds included.

    `credit` is the part of `total` that comes from credit markets and has not been settled by a
    transfer. It is negative for what the account owes, and never pays for a prefunded order.
    """

    FIELDS: ClassVar[dict[str, Any]] = {"account": str, "asset": str, "total": int, "credit": int}

    def __init__(self, account: str, asset: str, total: int, credit: int = 0) -> None:
        self.account = account
        self.asset = asset
        self.total = total
        self.credit = credit

    def write(self, out: JsonWriter) -> None:
        out.text(self.account)
        out.text(self.asset)
        out.integer(self.total)
        out.integer(self.credit)


@final
@mypyc_attr(acyclic=True)
class Position(Message):
    """Signed lots, long being positive, their signed cost, and the gain realized since it opened.

    One that ends a command flat is then deleted.
    """

    FIELDS: ClassVar[dict[str, Any]] = {
        "account": str,
        "symbol": str,
        "lots": int,
        "cost": int,
        "realized": int,
    }

    def __init__(self, account: str, symbol: str, lots: int, cost: int, realized: int) -> None:
        self.account = account
        self.symbol = symbol
        self.lots = lots
        self.cost = cost
        self.realized = realized

    def write(self, out: JsonWriter) -> None:
        out.text(self.account)
        out.text(self.symbol)
        out.integer(self.lots)
        out.integer(self.cost)
        out.integer(self.realized)


@final
@mypyc_attr(acyclic=True)
class Payment(Message):
    """A report: a positive amount moved between two of the ledger's owners, for a contract."""

    FIELDS: ClassVar[dict[str, Any]] = {
        "payer": str,
        "payee": str,
        "asset": str,
        "amount": int,
        "kind": PostingKind,
        "symbol": str,
        "lots": int,
    }

    def __init__(
        self,
        payer: str,
        payee: str,
        asset: str,
        amount: int,
        kind: PostingKind,
        symbol: str,
        lots: int,
    ) -> None:
        self.payer = payer
        self.payee = payee
        self.asset = asset
        self.amount = amount
        self.kind = kind
        self.symbol = symbol  # or empty, for a whole wallet's deficit
        self.lots = lots  # what is left of the position that gained or lost it, if one did

    def write(self, out: JsonWriter) -> None:
        out.text(self.payer)
        out.text(self.payee)
        out.text(self.asset)
        out.integer(self.amount)
        out.text(self.kind)
        out.text(self.symbol)
        out.integer(self.lots)


@final
@mypyc_attr(acyclic=True)
class Spent(Message):
    """The credit that an account has spent today through one connection."""

    FIELDS: ClassVar[dict[str, Any]] = {
        "account": str,
        "connection": str,
        "currency": str,
        "amount": int,
        "customer": str,
    }

    def __init__(
        self, account: str, connection: str, currency: str, amount: int, customer: str = ""
    ) -> None:
        self.account = account
        self.connection = connection
        self.currency = currency
        self.amount = amount
        self.customer = customer  # when it was spent, so that moving a trader refunds nothing

    def write(self, out: JsonWriter) -> None:
        out.text(self.account)
        out.text(self.connection)
        out.text(self.currency)
        out.integer(self.amount)
        out.text(self.customer)


@final
@mypyc_attr(acyclic=True)
class Rejected(Message):
    """The command changed nothing. `order` is the order that stood in its way, if one did."""

    FIELDS: ClassVar[dict[str, Any]] = {"code": Code, "detail": str, "order": Order}

    def __init__(self, code: Code, detail: str, order: Order | None = None) -> None:
        self.code = code
        self.detail = detail
        self.order = order

    def write(self, out: JsonWriter) -> None:
        out.text(self.code)
        out.text(self.detail)
        write_message(out, self.order)


def unknown_symbol(symbol: str) -> Rejected:
    return Rejected(Code.UNKNOWN_SYMBOL, f"there is no market {symbol}")


def unknown_order(order_id: int | str) -> Rejected:
    return Rejected(Code.UNKNOWN_ORDER, f"this account has no order {order_id}")


def too_late(order: Order) -> Rejected:
    return Rejected(Code.TOO_LATE, f"order {order.id} is already {order.status}", order)


@final
@mypyc_attr(acyclic=True)
class Unchanged(Message):
    """The command was a retry, or asked for what already holds. This is the order as it stands."""

    FIELDS: ClassVar[dict[str, Any]] = {"order": Order}

    def __init__(self, order: Order) -> None:
        self.order = order

    def write(self, out: JsonWriter) -> None:
        write_message(out, self.order)


@final
@mypyc_attr(acyclic=True)
class Deleted(Message):
    """The record of this kind and key is no longer part of the state."""

    FIELDS: ClassVar[dict[str, Any]] = {"kind": str, "key": str}

    def __init__(self, kind: str, key: str) -> None:
        self.kind = kind
        self.key = key

    def write(self, out: JsonWriter) -> None:
        out.text(self.kind)
        out.text(self.key)
