"""A working order's life: it rests, loses quantity and finishes.

Every way out of the book leads through `Working.leave`, so every one releases the order's hold and
reservation.
"""

from typing import final

from mypy_extensions import mypyc_attr

from cornhill.core.accounts import Account
from cornhill.core.book.book import Book
from cornhill.core.book.ladder import Level
from cornhill.core.ledger.balances import Purse
from cornhill.core.risk.credit import Line
from cornhill.core.step import Step
from cornhill.model.events import Order
from cornhill.model.numbers import product
from cornhill.model.terms import Reason, Side, Status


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

    def purse(self, side: Side) -> Purse:
        """The purse that an order on this side pays from."""
        return self.quote if side is Side.BUY else self.base


@final
@mypyc_attr(acyclic=True)
class Working:
    """A working order's place in its queue, and its latest record."""

    def __init__(self, order: Order, seat: Seat) -> None:
        self.order = order
        self.seat = seat
        self.level: Level | None = None
        self.previous: Working | None = None
        self.next: Working | None = None

    def revise(self, step: Step) -> Order:
        """The record for this command to change. Earlier ones were published, and stay as is."""
        if self.order.sequence != step.sequence:
            self.order = self.order.revised(step.time_ns, step.sequence)
            step.events.append(self.order)
        return self.order

    def rest(self, step: Step) -> None:
        """Go to the back of the queue, holding funds and credit for what remains."""
        order, market = self.order, self.seat.book.market
        order.rank = step.next_rank()
        order.lot_credit = market.lot_value(order.price_pips)
        order.lot_hold = market.lot_hold(order.terms.side, order.price_pips)
        self.enter()

    def enter(self) -> None:
        order, seat = self.order, self.seat
        seat.book.own(order.terms.side).append(self)
        seat.purse(order.terms.side).held += product(order.lot_hold, order.remaining_lots)
        seat.line.reserve(product(order.lot_credit, order.remaining_lots), 1)

    def leave(self) -> None:
        order = self.order
        self.seat.book.own(order.terms.side).remove(self)
        self.release(order.remaining_lots, orders=1)

    def release(self, lots: int, orders: int = 0) -> None:
        """Free the funds and credit of lots that are about to fill or vanish."""
        order, seat = self.order, self.seat
        seat.purse(order.terms.side).held -= product(order.lot_hold, lots)
        seat.line.reserve(-product(order.lot_credit, lots), -orders)

    def cancel(self, step: Step, reason: Reason) -> None:
        self.revise(step)
        self.leave()
        self.finish(step, Status.CANCELLED, reason)

    def finish(self, step: Step, status: Status, reason: Reason | None) -> None:
        """End an order that is not in the book."""
        self.order.status = status
        self.order.reason = reason
        self.seat.account.retire(step, self.order)
