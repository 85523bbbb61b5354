"""The bodies of the messages that tell of orders. Every tag and value is the stock dictionary's."""

from fractions import Fraction
from functools import lru_cache
from typing import Final, final

from cornhill.model.codes import Code
from cornhill.model.events import Order, Trade
from cornhill.model.market import PIPS_PER_TICK, Market
from cornhill.model.numbers import Unit, half_even, product
from cornhill.model.orders import Place
from cornhill.model.reports import Problem
from cornhill.model.shape import Shape
from cornhill.model.terms import OrderType, Status
from cornhill.wire.fix import dialect, tags
from cornhill.wire.fix.fields import Fields, field
from cornhill.wire.fix.message import Message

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
_ABSOLUTE: Final = "3"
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
        shared = Fields()
        shared.integer(tags.ORDER_ID, order.id)
        shared.text(tags.CL_ORD_ID, name)
        _add_terms(shared, order, market)
        shared.time(tags.TRANSACT_TIME, order.updated_ns)
        self._shared = shared.as_bytes()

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
        more = Fields()
        more.decimal(tags.LAST_QTY, trade.quantity_lots, market.lot)
        more.decimal(tags.LAST_PX, trade.price_pips, market.pip)
        fee = trade.maker_fee if is_maker else trade.taker_fee
        more.decimal(tags.COMMISSION, fee, market.quote_unit)
        more.word(tags.COMM_TYPE, _ABSOLUTE)
        more.word(tags.LAST_LIQUIDITY_IND, "1" if is_maker else "2")
        is_last = not self._leaves() and self.order.status is Status.FILLED
        status = _FILLED if is_last else _PARTIALLY_FILLED
        return self._report(str(trade.id) + id_suffix, "F", status, self._leaves(), more.as_text())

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
        report, lot = Fields(), self.market.lot
        report.add(self._shared)
        report.text(tags.EXEC_ID, exec_id)
        report.word(tags.EXEC_TYPE, exec_type)
        report.word(tags.ORD_STATUS, status)
        report.decimal(tags.ORDER_QTY, self.quantity_lots, lot)
        report.decimal(tags.LEAVES_QTY, leaves, lot)
        report.decimal(tags.CUM_QTY, self.filled_lots, lot)
        self._add_average(report)
        report.add(more.encode())
        return report.as_text()

    def _add_average(self, report: Fields) -> None:
        market, dividend = self.market, self.filled_value * PIPS_PER_TICK
        divisor = product(market.tick_value, self.filled_lots) or 1
        if dividend % divisor:
            fine_pips = half_even(dividend * _AVERAGE_SCALE, divisor)
            report.decimal(tags.AVG_PX, fine_pips, _fine_pip(market))
        else:
            report.decimal(tags.AVG_PX, dividend // divisor, market.pip)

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
    fields = Fields()
    _add_terms(fields, order, market)
    return fields.as_text()


def _add_terms(fields: Fields, order: Order, market: Market) -> None:
    placed = order.terms
    fields.word(tags.ACCOUNT, placed.account)
    fields.word(tags.SYMBOL, placed.symbol)
    fields.word(tags.SIDE, _SIDES[placed.side])
    fields.word(tags.ORD_TYPE, _order_type(placed))
    if placed.shape is not None:
        _add_shape(fields, order, placed.shape, market)
    elif placed.post_only:
        fields.word(tags.EXEC_INST, dialect.POST_ONLY)
    if order.price_pips:
        fields.decimal(tags.PRICE, order.price_pips, market.pip)
    fields.word(tags.TIME_IN_FORCE, _TIMES_IN_FORCE[placed.time_in_force])


def _order_type(placed: Place) -> str:
    is_market = placed.type is OrderType.MARKET
    if placed.shape is not None and placed.shape.trigger_pips is not None:
        return dialect.STOP if is_market else dialect.STOP_LIMIT
    if placed.shape is not None and placed.shape.peg is not None:
        return dialect.PEGGED
    return dialect.MARKET if is_market else dialect.LIMIT


def _add_shape(fields: Fields, order: Order, shape: Shape, market: Market) -> None:
    instructions = [dialect.POST_ONLY] if order.terms.post_only else []
    if shape.trigger_pips is not None:
        fields.decimal(tags.STOP_PX, shape.trigger_pips, market.pip)
        if order.is_working:
            fields.word(tags.WORKING_INDICATOR, "N" if order.status is Status.WAITING else "Y")
    elif shape.peg is not None:
        instructions.append(_PEGS[shape.peg])
        fields.decimal(tags.PEG_OFFSET_VALUE, shape.peg_offset_pips, market.pip)
        if order.book_pips:
            fields.decimal(tags.PEGGED_PRICE, order.book_pips, market.pip)
    if shape.reduce_only:
        instructions.append(dialect.REDUCE_ONLY)
    if shape.hidden or shape.display_lots is not None:
        fields.decimal(tags.MAX_FLOOR, shape.display_lots or 0, market.lot)
    if order.expire_ns:
        fields.time(tags.EXPIRE_TIME, order.expire_ns)
    fields.text(tags.EXEC_INST, " ".join(instructions))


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
