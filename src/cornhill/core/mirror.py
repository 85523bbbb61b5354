"""Keeps a state equal to another engine's, from that one's events alone. No trading rule runs here.

It is `restore`, one command at a time, so a follower takes over with nothing to rebuild.
"""

from typing import final

from cornhill.core.accounts import Account
from cornhill.core.book.working import Working
from cornhill.core.restore import restore_record, watch_wallets
from cornhill.core.risk.credit import Line
from cornhill.core.state import State
from cornhill.model.codec import identity, is_record
from cornhill.model.entries import Event
from cornhill.model.errors import ensure
from cornhill.model.events import Deleted, Order
from cornhill.model.records import Counters


@final
class Mirror:
    """Until `finish`, nothing else may change the state."""

    def __init__(self, state: State) -> None:
        self.state = state
        self.lines: dict[str, Line] = {}  # by the key of their `Spent`
        self.oldest: dict[int, Account] = {}  # by the id of the finished order that goes next
        for account in state.accounts.values():
            self._note_oldest(account)

    def apply(self, sequence: int, time_ns: int, events: list[Event]) -> None:
        """Take in one command. Its orders come last, since they name the other records."""
        state = self.state
        state.step.begin(time_ns)
        ensure(state.step.sequence == sequence, "no command is missed")
        orders: list[Order] = []
        forgotten: list[int] = []
        for event in events:
            if isinstance(event, Order):
                orders.append(event)
            elif isinstance(event, Deleted) and event.kind == "order":
                forgotten.append(int(event.key))
            elif isinstance(event, Deleted):
                self._delete(event.kind, event.key)
            elif is_record(event):
                restore_record(state, event)
        self._put_orders(orders)
        for order_id in forgotten:
            account = self.oldest.pop(order_id)
            account.client_ids.pop(account.finished.popleft().terms.client_order_id, None)
            self._note_oldest(account)

    def finish(self, counters: Counters) -> None:
        """Leave the state ready for an engine to run the next command."""
        state = self.state
        state.step.resume(counters)
        for book in state.books.values():
            book.pegged_to = None
            book.own_best.clear()
        watch_wallets(state)

    def _delete(self, kind: str, key: str) -> None:
        state = self.state
        if kind == "spent":
            if key not in self.lines:
                self.lines = {identity(each.spent)[1]: each for each in state.credit.lines.values()}
            self.lines[key].reset(0)
        elif kind == "position":
            account, _, symbol = key.partition("/")
            state.clearing.holding(account, state.clearing.contracts[symbol]).position = None
        else:
            state.delete(state.records[kind, key])

    def _put_orders(self, orders: list[Order]) -> None:
        """An account keeps its orders by id. A queue keeps them by rank, as do the finished."""
        if len(orders) > 1:
            orders.sort(key=lambda order: order.id)
        moved = [each for each in map(self._put_order, orders) if each is not None]
        if len(moved) > 1:
            moved.sort(key=lambda working: working.order.rank)
        for working in moved:
            if working.order.is_working:
                working.enter()
            else:
                self._retire(working)

    def _put_order(self, order: Order) -> Working | None:
        """Returns it unless it has kept its place."""
        state, terms = self.state, order.terms
        account = state.accounts[terms.account]
        seat = state.seat(account, terms.connection, terms.symbol)
        assert seat is not None
        working = account.working.get(order.id)
        before = None if working is None else working.order
        stays = before is not None and before.rank == order.rank
        if working is None:
            working = Working(order, seat)
            working.admit(state.step)
        elif stays:
            working.release(working.order.remaining_lots, 1)
            working.order, working.seat = order, seat
            working.release(-order.remaining_lots, -1)
        else:
            working.leave()
            working.order, working.seat = order, seat
        is_new_expiry = before is None or before.expire_ns != order.expire_ns
        if order.is_working and order.expire_ns and is_new_expiry:
            state.watch_expiry(order)
        return None if stays else working

    def _retire(self, working: Working) -> None:
        order, seat = working.order, working.seat
        del seat.account.working[order.id]
        seat.account.remember(order)
        self._note_oldest(seat.account)
        working.dismiss(self.state.step)

    def _note_oldest(self, account: Account) -> None:
        if account.finished:
            self.oldest[account.finished[0].id] = account
