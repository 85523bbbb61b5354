"""A relay's worker: it carries the store's events, or its audit journal, to one receiver in order.

An outage of either side ends the process, and the next worker carries on from the cursor, for as
long as that takes. An item is passed over only once it is safe among the dead letters.
"""

import os
import sys
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any, Generic, TypeVar, cast

import msgspec
from sqlalchemy import Connection

from cornhill.store import deliveries
from cornhill.store.database import open_store
from cornhill.store.outbox import stored_sequence
from cornhill.store.queries import AuditEntry, OutboxEvent, Receiver
from cornhill.venue.history_worker import NICENESS
from cornhill.venue.receivers import AuditEndpoint, Bus, Refused, Target
from cornhill.venue.relays import Delivered, Endpoint
from cornhill.venue.workers import Inbox, work

GATHER_SECONDS = 0.02
REFUSAL_PAUSES_SECONDS = (0.0, 0.1, 0.4)
"""Before each try of an item on its own. One that is refused every time is a dead letter."""
REPLAYS_AT_ONCE = 100

Item = TypeVar("Item", OutboxEvent, AuditEntry)


def main(inbox: Inbox) -> None:
    directory, receiver = Path(sys.argv[1]), Receiver(sys.argv[2])
    endpoint = cast(Endpoint, Endpoint.of(receiver))
    target: Target[Any] = (Bus if receiver is Receiver.BUS else AuditEndpoint)(endpoint, directory)
    os.nice(NICENESS)
    with open_store(directory).connect() as connection:
        courier = Courier(connection, receiver, target)
        while True:
            report, has_more = courier.deliver()
            print(msgspec.json.encode((report, has_more)).decode(), flush=True)
            if not has_more:
                time.sleep(GATHER_SECONDS)
            inbox.get()  # never without word: a stalled server may no longer be the leader
            while not inbox.empty():
                inbox.get()


class Courier(Generic[Item]):
    """No transaction is ever open while it waits for the receiver."""

    def __init__(self, connection: Connection, receiver: Receiver, target: Target[Item]) -> None:
        self._connection = connection
        self._receiver = receiver
        self._target: Target[Item] = target

    def deliver(self) -> tuple[Delivered, bool]:
        """Send one batch, and then dead letters if none follows. Says whether more is waiting."""
        after = self._target.last_id(self._sql(deliveries.last_delivered))
        with self._connection.begin():
            stored = stored_sequence(self._connection)
            items, completed = self._target.read(self._connection, after)
        if items:
            self._send(items, after)
        has_more = completed is not None or self._replay()
        sequence = stored if completed is None else completed
        return Delivered(sequence, self._sql(deliveries.count_dead_letters)), has_more

    def _send(self, items: list[Item], after: str) -> None:
        """A batch that is refused is halved until the items to blame stand alone."""
        until = items[-1].id
        send = partial(self._target.send, items, after, until)
        if len(items) == 1:
            if not self._insist(send, items[0]):
                self._target.send([], after, until)
        else:
            try:
                send()
            except Refused:
                half = len(items) // 2
                self._send(items[:half], after)
                self._send(items[half:], items[half - 1].id)
        self._sql(deliveries.save_delivered, until)

    def _replay(self) -> bool:
        texts = self._sql(deliveries.items_to_replay, REPLAYS_AT_ONCE)
        for text in texts:
            item = msgspec.json.decode(text, type=self._target.item_type)
            if self._insist(partial(self._target.send_again, item), item):
                self._sql(deliveries.remove_dead_letter, item.id)
        return len(texts) == REPLAYS_AT_ONCE

    def _insist(self, send: Callable[[], None], item: Item) -> bool:
        """Whether the receiver took it. If not, it is now a dead letter."""
        for pause in REFUSAL_PAUSES_SECONDS:
            time.sleep(pause)
            try:
                send()
            except Refused as refused:
                reason = str(refused)
            else:
                return True
        self._sql(deliveries.bury, item.id, msgspec.json.encode(item).decode(), reason)
        return False

    def _sql(self, statement: Callable[..., Any], *arguments: object) -> Any:
        with self._connection.begin():
            return statement(self._connection, self._receiver, *arguments)


if __name__ == "__main__":
    work(main)
