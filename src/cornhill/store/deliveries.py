"""What the relays keep: how far each receiver has got, and its dead letters.

Each function that writes does so with its first statement, which SQLite needs of a transaction
that may have to wait for another.
"""

import time

from sqlalchemy import ColumnElement, Connection, delete, func, select, update

from cornhill.store.database import Writer
from cornhill.store.queries import Receiver, Replay
from cornhill.store.schema import dead_letters, deliveries


def last_delivered(connection: Connection, receiver: Receiver) -> str:
    wanted = select(deliveries.c.last_id).where(deliveries.c.receiver == receiver)
    return connection.scalar(wanted) or "0"


def save_delivered(connection: Connection, receiver: Receiver, last_id: str) -> None:
    Writer(connection, deliveries, updating=["last_id"]).write([(str(receiver), last_id)])


def bury(connection: Connection, receiver: Receiver, item_id: str, item: str, reason: str) -> None:
    writer = Writer(connection, dead_letters, updating=["id", "reason", "is_replaying"])
    writer.write([(str(receiver), item_id, time.time_ns(), item, reason, False)])


def count_dead_letters(connection: Connection, receiver: Receiver) -> int:
    return connection.execute(select(func.count()).where(*_letters(receiver))).scalar_one()


def mark_for_replay(connection: Connection, query: Replay) -> int:
    wanted = _letters(query.receiver, query.item_id)
    marked = connection.execute(update(dead_letters).where(*wanted).values(is_replaying=True))
    return marked.rowcount


def items_to_replay(connection: Connection, receiver: Receiver, limit: int) -> list[str]:
    wanted = select(dead_letters.c.item).where(*_letters(receiver), dead_letters.c.is_replaying)
    return list(connection.scalars(wanted.order_by(dead_letters.c.id).limit(limit)))


def remove_dead_letter(connection: Connection, receiver: Receiver, item_id: str) -> None:
    connection.execute(delete(dead_letters).where(*_letters(receiver, item_id)))


def _letters(receiver: Receiver, item_id: str | None = None) -> list[ColumnElement[bool]]:
    of_receiver = dead_letters.c.receiver == receiver
    return [of_receiver] if item_id is None else [of_receiver, dead_letters.c.item_id == item_id]
