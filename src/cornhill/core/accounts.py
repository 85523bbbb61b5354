"""An account's orders: all that work, and the last to finish.

Finished orders are remembered so that a retry finds its original and a late cancel is told so.
"""

from collections import deque
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, Final, final

from cornhill.core.step import Step
from cornhill.model.codec import deletion
from cornhill.model.events import Order
from cornhill.model.records import AccountOwner, ApiKey

if TYPE_CHECKING:
    from cornhill.core.book.working import Seat, Working

REMEMBERED_ORDERS: Final = 10_000


@final
class Account:
    def __init__(self, owner: AccountOwner) -> None:
        self.last_seat: Seat | None = None
        self.working: dict[int, Working] = {}  # in order of id
        self.finished: deque[Order] = deque()  # oldest first
        self.remember: Callable[[Order], None] = self.finished.append
        self.client_ids: dict[str, int] = {}
        self.seats: dict[str, Seat] = {}  # by symbol, for the connection that last used each
        self.keys: dict[str, ApiKey] = {}
        self.plans = 0  # while any of its pooled wallets is being liquidated, it takes no order
        self.id = owner.account
        self.trader = owner.trader
        self.label = owner.label

    def admit(self, working: "Working") -> None:
        self.working[working.key] = working
        self.name(working.order, working.key)

    def forget_seats(self) -> None:
        self.seats.clear()
        self.last_seat = None

    def name(self, order: Order, key: Any) -> None:
        if order.terms.client_order_id:
            self.client_ids[order.terms.client_order_id] = key

    def retire(self, step: Step, working: "Working") -> None:
        working.order.rank = step.next_rank()
        del self.working[working.key]
        self.remember(working.order)
        if len(self.finished) > REMEMBERED_ORDERS:
            self._forget_oldest(step)

    def forget_before(self, step: Step, time_ns: int) -> None:
        while self.finished and self.finished[0].updated_ns < time_ns:
            self._forget_oldest(step)

    def find(self, order_id: int) -> Order | None:
        working = self.working.get(order_id)
        if working is not None:
            return working.order
        # An order is mostly asked after just as it finishes, so an index would not pay its way.
        for order in reversed(self.finished):
            if order.id == order_id:
                return order
        return None

    def find_by_client_id(self, client_order_id: str) -> Order | None:
        order_id = self.client_ids.get(client_order_id)
        return None if order_id is None else self.find(order_id)

    def _forget_oldest(self, step: Step) -> None:
        order = self.finished.popleft()
        if order.terms.client_order_id:
            del self.client_ids[order.terms.client_order_id]
        step.events.append(deletion(order))
