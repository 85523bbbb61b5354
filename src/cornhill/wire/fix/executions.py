"""The bodies of the messages that tell of orders. Every tag and value is the stock dictionary's."""

from fractions import Fraction
from functools import lru_cache
from typing import Final, final

from cornhill.model.codes import Code
from cornhill.model.events import Order, Trade
from cornhill.model.market import PIPS_PER_TICK, Market
from cornhill.model.numbers import Unit, half_even, product
from cornhill.model.reports import Problem
from cornhill.model.shape import Shape
from cornhill.model.terms import OrderType, Status
from cornhill.wire.fix import dialect, tags
from cornhill.wire.fix.codec import field
from cornhill.wire.fix.message import Message
from cornhill.wire.fix.values import write_time

# ExecType. OrdStatus has the same values for the same things.
NEW: Final = "0"
CANCELED: Final = "4"
REPLACED: Final = "5"
REJECTED: Final = "8"
EXPIRED: Final = "C"
RESTATED: Final = "D"
ORDER_STATUS: Final = "I"
_PARTIALLY_FILLED: Final = "1"
_FILLED: Final = "2"

_SIDES: Final = {side: code for code, side in dialect.SIDES.items()}
_TIMES_IN_FORCE: Final = {each: code for code, each in dialect.TIMES_IN_FORCE.items()}
_PEGS: Final = {peg: code for code, peg in dialect.PEGS.items()}
_ENDS: Final = {Status.FILLED: _FILLED, Status.CANCELLED: CANCELED, Status.EXPIRED: EXPIRED}

_OTHER: Final = 99
_ORDER_REASONS: Final = {
    Code.UNKNOWN_SYMBOL: 1,
    Code.EXCHANGE_CLOSED: 2,
    Code.ORDER_EXCEEDS_LIMIT: 3,
    Code.UNKNOWN_ORDER: 5,
    Code.DUPLICATE_ORDER: 6,
    Code.WRONG_ORDER_TYPE: 11,
    Code.WRONG_TIME_IN_FORCE: 11,
    Code.WRONG_EXEC_INST: 11,
    Code.WRONG_QUANTITY: 13,
    Code.ODD_LOT: 13,
    Code.MIXED_LOT: 13,
}
_CANCEL_REASONS: Final = {Code.TOO_LATE: 0, Code.UNKNOWN_ORDER: 1, Code.DUPLICATE_ORDER: 6}
_AVERAGE_SCALE: Final = 1_000_000


@final
class Executions:
    """Writes one order's reports in turn, keeping count of what it had filled by each."""

    def __init__(self, order: Order, market: Market, name: str) -> None:
        self.order = order
        self.market = market
        self.filled_lots = order.filled_lots
        self.filled_value = order.filled_value
        self.quantity_lots = order.quantity_lots
        self._terms = (
            f"37={order.id}\x01{field(tags.CL_ORD_ID, name)}{terms(order, market)}"
            f"60={write_time(order.updated_ns)}\x01"
        )

    def rewind(self, fills: list[Trade]) -> None:
        """To before its last fills, which are yet to be reported."""
        for trade in fills:
            self.filled_lots -= trade.quantity_lots
            self.filled_value -= trade.value

    def placed(self) -> str:
        """It may have lost quantity since, without trading."""
        self.quantity_lots = self.order.terms.quantity_lots
        report = self.working(NEW, "")
        self.quantity_lots = self.order.quantity_lots
        return report

    def working(self, exec_type: str, more: str, id_suffix: str = "") -> str:
        status = _PARTIALLY_FILLED if self.filled_lots else NEW
        exec_id = self._id(exec_type) + id_suffix
        return self._report(exec_id, exec_type, status, self._leaves(), more)

    def fill(self, trade: Trade, id_suffix: str) -> str:
        market, is_maker = self.market, trade.maker_order_id == self.order.id
        self.filled_lots += trade.quantity_lots
        self.filled_value += trade.value
        more = (
            f"32={market.lot.text(trade.quantity_lots)}\x0131={market.pip.text(trade.price_pips)}\x01"
            f"12={market.quote_unit.text(trade.maker_fee if is_maker else trade.taker_fee)}\x01"
            f"13=3\x01851={'1' if is_maker else '2'}\x01"
        )
        is_last = not self._leaves() and self.order.status is Status.FILLED
        status = _FILLED if is_last else _PARTIALLY_FILLED
        return self._report(f"{trade.id}{id_suffix}", "F", status, self._leaves(), more)

    def ended(self, more: str) -> str:
        status = order_status(self.order)
        return self._report(self._id(status), status, status, 0, more + self._reason())

    def standing(self, more: str) -> str:
        """FIX gives every status report the ExecID 0."""
        order = self.order
        more += self._reason()
        return self._report("0", ORDER_STATUS, order_status(order), order.remaining_lots, more)

    def duplicated(self, exec_id: str, problem: Problem) -> str:
        """The rejection of another order under this one's name, which must not seem to end it."""
        order, more = self.order, _order_refusal(problem)
        return self._report(exec_id, REJECTED, order_status(order), order.remaining_lots, more)

    def _report(self, exec_id: str, exec_type: str, status: str, leaves: int, more: str) -> str:
        lot = self.market.lot
        quantity = lot.text(self.quantity_lots)
        return (
            f"{self._terms}17={exec_id}\x01150={exec_type}\x0139={status}\x0138={quantity}\x01"
            f"151={quantity if leaves == self.quantity_lots else lot.text(leaves)}\x01"
            f"{self._progress()}{more}"
        )

    def _progress(self) -> str:
        market, lots = self.market, self.filled_lots
        if not lots:
            return "14=0\x016=0\x01"
        dividend, divisor = self.filled_value * PIPS_PER_TICK, product(market.tick_value, lots)
        if dividend % divisor:
            average = _fine_pip(market).text(half_even(dividend * _AVERAGE_SCALE, divisor))
        else:
            average = market.pip.text(dividend // divisor)
        return f"14={market.lot.text(lots)}\x016={average}\x01"

    def _leaves(self) -> int:
        return self.quantity_lots - self.filled_lots

    def _id(self, exec_type: str) -> str:
        return f"{self.order.sequence}-{self.order.id}-{exec_type}"

    def _reason(self) -> str:
        order = self.order
        return "" if order.reason is None or order.is_working else f"58={order.reason}\x01"


def order_status(order: Order) -> str:
    if order.is_working:
        return _PARTIALLY_FILLED if order.filled_lots else NEW
    return _ENDS[order.status]


def terms(order: Order, market: Market) -> str:
    """All but its quantity."""
    placed, shape = order.terms, order.terms.shape
    price = f"44={market.pip.text(order.price_pips)}\x01" if order.price_pips else ""
    if shape is not None:
        kind = _shape(order, shape, market)
    elif placed.post_only:
        kind = f"40={dialect.LIMIT}\x0118={dialect.POST_ONLY}\x01"
    else:
        kind = "40=2\x01" if price else "40=1\x01"
    return (
        f"1={placed.account}\x0155={placed.symbol}\x0154={_SIDES[placed.side]}\x01{kind}{price}"
        f"59={_TIMES_IN_FORCE[placed.time_in_force]}\x01"
    )


def _shape(order: Order, shape: Shape, market: Market) -> str:
    pip, is_market = market.pip, order.terms.type is OrderType.MARKET
    instructions = [dialect.POST_ONLY] if order.terms.post_only else []
    if shape.trigger_pips is not None:
        text = f"40={dialect.STOP if is_market else dialect.STOP_LIMIT}\x01"
        text += f"99={pip.text(shape.trigger_pips)}\x01"
        if order.is_working:
            text += f"636={'N' if order.status is Status.WAITING else 'Y'}\x01"
    elif shape.peg is not None:
        instructions.append(_PEGS[shape.peg])
        text = f"40={dialect.PEGGED}\x01211={pip.text(shape.peg_offset_pips)}\x01"
        if order.book_pips:
            text += f"839={pip.text(order.book_pips)}\x01"
    else:
        text = f"40={dialect.MARKET if is_market else dialect.LIMIT}\x01"
    if shape.reduce_only:
        instructions.append(dialect.REDUCE_ONLY)
    if shape.hidden or shape.display_lots is not None:
        text += f"111={market.lot.text(shape.display_lots or 0)}\x01"
    if order.expire_ns:
        text += f"126={write_time(order.expire_ns)}\x01"
    return text + field(tags.EXEC_INST, " ".join(instructions))


def no_order(request: Message, exec_id: str, exec_type: str, problem: Problem) -> str:
    """For an order that was rejected, or one that cannot be found. 7 is an undisclosed side."""
    return (
        f"37=NONE\x01{echo(request, tags.CL_ORD_ID, tags.ORDER_QTY, tags.PRICE)}"
        f"{field(tags.SYMBOL, request.get(tags.SYMBOL) or '[N/A]')}"
        f"54={request.get(tags.SIDE) or '7'}\x0117={exec_id}\x01150={exec_type}\x01"
        f"39={REJECTED}\x01151=0\x0114=0\x016=0\x01{_order_refusal(problem)}"
    )


def cancel_reject(request: Message, order: Order | None, problem: Problem) -> str:
    original = request.get(tags.ORIG_CL_ORD_ID) or "NONE"
    return (
        f"37={'NONE' if order is None else order.id}\x01"
        f"{echo(request, tags.CL_ORD_ID)}{field(tags.ORIG_CL_ORD_ID, original)}"
        f"39={REJECTED if order is None else order_status(order)}\x01"
        f"434={1 if request.type == 'F' else 2}\x01"
        f"102={_CANCEL_REASONS.get(problem.code, _OTHER)}\x01{explanation(problem)}"
    )


def explanation(problem: Problem) -> str:
    """The catalog's name alone is in Text, for programs. The detail is in EncodedText."""
    detail = problem.detail.replace("\x01", " ")[:300]
    return f"58={problem.code}\x01354={len(detail.encode())}\x01355={detail}\x01"


def echo(request: Message, *echoed: int) -> str:
    return "".join([field(tag, request.get(tag)) for tag in echoed])


def _order_refusal(problem: Problem) -> str:
    return f"103={_ORDER_REASONS.get(problem.code, _OTHER)}\x01{explanation(problem)}"


@lru_cache(maxsize=1024)
def _fine_pip(market: Market) -> Unit:
    return Unit(Fraction(market.listing.tick) / (PIPS_PER_TICK * _AVERAGE_SCALE))
