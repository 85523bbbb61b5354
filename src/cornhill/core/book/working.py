"""A working order's life: it waits or rests, loses quantity and finishes.

Between `enter` and `leave` an order holds its funds or margin, its credit and an open-order
slot. Every way out leads through `leave`, so every one releases them.
"""

from typing import Any, final

from mypy_extensions import mypyc_attr

from cornhill.core.accounts import Account
from cornhill.core.book.book import Book
from cornhill.core.book.ladder import Level
from cornhill.core.ledger.balances import Purse
from cornhill.core.margin.wallets import Holding
from cornhill.core.risk.credit import Line
from cornhill.core.step import Step
from cornhill.model.codes import Code
from cornhill.model.events import Order
from cornhill.model.numbers import product
from cornhill.model.terms import OrderType, Reason, Side, Status


@final
@mypyc_attr(acyclic=True)
class Seat:
    """Everything that an account's orders touch in one market, looked up once."""

    def __init__(
        self, account: Account, connection: str, book: Book, base: Purse, quote: Purse, line: Line
    ) -> None:
        self.account = account
        self.connection = connection
        self.book = book
        self.base = base
        self.quote = quote
        self.line = line
        self.holding: Holding | None = None  # in a contract
        self.cleared = -1  # the `State.revision` at which its standing was last found good

    def purse(self, side: Side) -> Purse:
        """The purse that an order on this side pays from."""
        return self.quote if side is Side.BUY else self.base


@final
@mypyc_attr(acyclic=True, free_list_len=1)
class Working:
    """A working order's place in its queue, and its latest record."""

    def __init__(self, order: Order, seat: Seat) -> None:
        self.order = order
        self.seat = seat
        self.key: Any = order.id  # as one object, or compiled code would make one for each look-up
        self.level: Level | None = None
        self.previous: Working | None = None
        self.next: Working | None = None
        self.margined_lots = 0  # what its holding counts of it
        self.lot_cost = 0  # and at what cost for each: see `Holding.cost_of`

    @property
    def holding(self) -> Holding:
        """Of an order in a contract."""
        assert self.seat.holding is not None
        return self.seat.holding

    def signed(self, lots: int) -> int:
        """Positive for a buy."""
        return lots if self.order.terms.side is Side.BUY else -lots

    def admit(self, step: Step) -> None:
        """Become one of the account's orders."""
        order, book = self.order, self.seat.book
        self.seat.account.admit(self)
        if self.seat.holding is not None:
            self.seat.holding.admit(self)
        if order.terms.shape is not None:
            step.shaped_orders += 1
            if order.terms.type is OrderType.PEGGED:
                if not book.pegs:
                    book.pegged_to = None
                book.pegs[order.id] = self

    def revise(self, step: Step) -> Order:
        """The record for this command to change. Earlier ones were published, and stay as is."""
        if self.order.sequence != step.sequence:
            self.order = self.order.revised(step.time_ns, step.sequence)
            step.events.append(self.order)
        return self.order

    def rest(self, step: Step, price_pips: int) -> None:
        """Go to the back of the queue at this price; at 0, wait outside the book."""
        order = self.order
        order.rank = step.next_rank()
        order.book_pips = price_pips
        order.shown_lots = self._slice() if price_pips else 0
        self.enter()

    def refill(self, step: Step) -> None:
        """Show an iceberg's next slice, at the back of its level."""
        self.leave()
        self.rest(step, self.order.book_pips)

    def enter(self) -> None:
        order, seat = self.order, self.seat
        terms, lots = order.terms, order.remaining_lots
        if order.book_pips:
            seat.book.own(terms.side).append(self, order.book_pips, order.shown_lots > 0)
        elif order.status is Status.WAITING:
            assert terms.shape is not None
            seat.book.stops(terms.side).append(self, terms.shape.trigger_pips or 0, True)
        self._reserve(lots, 1)

    def leave(self) -> None:
        order, book = self.order, self.seat.book
        if order.book_pips:
            book.own(order.terms.side).remove(self)
        elif order.status is Status.WAITING:
            book.stops(order.terms.side).remove(self)
        self.release(order.remaining_lots, orders=1)

    def park(self) -> None:
        """Leave the book, but keep what it reserves."""
        order = self.order
        if order.book_pips:
            self.seat.book.own(order.terms.side).remove(self)
            order.book_pips = 0

    def release(self, lots: int, orders: int = 0) -> None:
        """Free the funds and credit of lots that are about to fill or vanish."""
        self._reserve(-lots, -orders)

    def _reserve(self, lots: int, orders: int) -> None:
        order, seat = self.order, self.seat
        if seat.holding is None:
            seat.purse(order.terms.side).hold(product(order.lot_hold, lots))
        else:
            seat.holding.add(self, lots)
        seat.line.reserve(product(order.lot_credit, lots), orders)

    def reduce(self, step: Step, lots: int) -> None:
        """Lose some of what remains, keeping its place. An iceberg loses its reserve first."""
        order = self.revise(step)
        self.release(lots)
        order.quantity_lots -= lots
        order.shown_lots = min(order.shown_lots, order.remaining_lots)

    def cancel(self, step: Step, reason: Reason | Code) -> None:
        self.revise(step)
        self.leave()
        self.finish(step, Status.EXPIRED if reason is Reason.EXPIRED else Status.CANCELLED, reason)

    def finish(self, step: Step, status: Status, reason: Reason | Code | None) -> None:
        """End an order that has left, or never entered."""
        order = self.order
        order.status = status
        order.reason = reason
        order.lot_hold = order.lot_credit = order.book_pips = order.shown_lots = 0
        self.seat.account.retire(step, self)
        self.dismiss(step)

    def dismiss(self, step: Step) -> None:
        """Undo `admit`, but for the account, which remembers a finished order."""
        order = self.order
        if self.seat.holding is not None:
            self.seat.holding.retire(self)
        if order.terms.shape is not None:
            step.shaped_orders -= 1
            self.seat.book.pegs.pop(order.id, None)

    def _slice(self) -> int:
        lots, shape = self.order.remaining_lots, self.order.terms.shape
        if self.seat.book.market.is_dark:
            return 0
        if shape is None:
            return lots
        return 0 if shape.hidden else min(lots, shape.display_lots or lots)
