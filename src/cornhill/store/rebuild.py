"""Makes the derived tables again from the journal, and keeps what lives only in SQL.

If it is interrupted, the store is merely behind, and the next server or rebuild carries on.
"""

from collections.abc import Callable
from contextlib import closing
from pathlib import Path

from sqlalchemy import Connection, delete, select, update

from cornhill.journal.disk import OS_DISK
from cornhill.journal.reader import durable_sequence, journal_id
from cornhill.model.errors import CornhillError
from cornhill.store.database import connected, migrate
from cornhill.store.deliveries import last_delivered, save_delivered
from cornhill.store.projection import Projection
from cornhill.store.queries import Receiver
from cornhill.store.schema import DERIVED, cursor, deliveries, observations


def rebuild(directory: Path, on_progress: Callable[[int], None]) -> int:
    """Returns the last command in the store."""
    lock = OS_DISK.try_lock(directory)
    if lock is None:
        raise CornhillError(f"{directory} is in use. Nothing was changed. Stop its server first.")
    with closing(lock), connected(directory) as connection:
        return _rebuild(connection, directory, on_progress)


def _rebuild(connection: Connection, directory: Path, on_progress: Callable[[int], None]) -> int:
    migrate(connection)
    with connection.begin():
        _clear(connection, directory)
    projection = Projection(connection, directory)
    while projection.advance():
        on_progress(projection.sequence)
    with connection.begin():
        # A journal that was restored from a backup will give out its later ids again.
        last_id = connection.execute(select(cursor.c.last_audit_id)).scalar_one()
        if int(last_delivered(connection, Receiver.AUDIT)) > last_id:
            save_delivered(connection, Receiver.AUDIT, str(last_id))
    return projection.sequence


def _clear(connection: Connection, directory: Path) -> None:
    if connection.scalar(select(cursor.c.journal_id)) not in (None, journal_id(directory)):
        connection.execute(delete(deliveries))  # they count another journal's items
    end = durable_sequence(directory)
    connection.execute(
        update(observations).where(observations.c.sequence > end).values(sequence=end)
    )
    for table in DERIVED:
        connection.execute(delete(table))
