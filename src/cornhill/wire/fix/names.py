"""One account's ClOrdID chains. An order's first name is the core's; each later one is kept here.

An order keeps its newest name for as long as the core remembers it. Of the names that newer ones
have replaced, the account keeps the last `MAX_REPLACED`.
"""

from collections import deque
from typing import Final, final

from cornhill.model.codec import deletion
from cornhill.model.events import Order
from cornhill.model.fix import FixName

MAX_REPLACED: Final = 10_000


@final
class Names:
    def __init__(self, changes: list[object]) -> None:
        """`changes` takes the records and deletions for the journal."""
        self._changes = changes
        self._all: dict[str, FixName] = {}
        self._newest: dict[int, FixName] = {}  # by order
        self._replaced: deque[FixName] = deque()

    def find(self, name: str) -> FixName | None:
        return self._all.get(name)

    def of(self, order: Order) -> str:
        newest = self._newest.get(order.id)
        return order.terms.client_order_id if newest is None else newest.name

    def add(self, name: FixName) -> None:
        self._changes.append(name)
        self.restore(name)

    def restore(self, name: FixName) -> None:
        """In the order in which they were added."""
        self._all[name.name] = name
        replaced = self._newest.get(name.order_id)
        self._newest[name.order_id] = name
        if replaced is not None:
            self._replaced.append(replaced)
        if len(self._replaced) > MAX_REPLACED:
            oldest = self._replaced.popleft()
            if self._all.get(oldest.name) is oldest:
                self._drop(oldest)

    def forget(self, order_id: int) -> None:
        name = self._newest.pop(order_id, None)
        while name is not None and name.order_id == order_id:
            self._drop(name)
            name = self._all.get(name.previous)

    def _drop(self, name: FixName) -> None:
        del self._all[name.name]
        self._changes.append(deletion(name))
