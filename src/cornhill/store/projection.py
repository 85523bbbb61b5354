"""Copies the journal into the tables.

Rows commit in one transaction with the cursor, which says how far they go. So after any crash the
store holds exactly the commands up to its cursor, and carries on from there.
"""

from functools import partial
from pathlib import Path

import msgspec
from sqlalchemy import Connection, insert, select, update

from cornhill.journal.frames import START, JournalError, Position
from cornhill.journal.reader import durable_sequence, journal_id, read_frames
from cornhill.model.entries import Change
from cornhill.model.errors import CornhillError
from cornhill.store import schema
from cornhill.store.candles import newest_candle
from cornhill.store.database import Writer, migrate, refusal
from cornhill.store.queries import Candle
from cornhill.store.rows import RowBuilder
from cornhill.store.schema import cursor

TRANSACTION_BYTES = 8 << 20
"""A transaction takes no more frames once it has this much: about 25,000 commands."""


class Projection:
    """After any exception, open another."""

    def __init__(self, connection: Connection, directory: Path) -> None:
        """Migrates the database. Raises `StoreRefused` unless it can follow this journal."""
        self._connection = connection
        self._directory = directory
        migrate(connection)
        with connection.begin():
            self._position, last_ledger_id = self._read_cursor()
            definitions = [
                Change(kind, key, msgspec.Raw(record))
                for kind, key, record in connection.execute(select(schema.definitions))
            ]
        self._check_position()
        self._builder = RowBuilder(definitions, last_ledger_id, partial(newest_candle, connection))
        self._definitions = Writer(connection, schema.definitions, updating=["record"])
        self._orders = Writer(connection, schema.orders, updating=["status", "sequence", "record"])
        self._trades = Writer(connection, schema.trades)
        self._fills = Writer(connection, schema.fills)
        self._ledger = Writer(connection, schema.ledger)
        self._candles = Writer(connection, schema.candles, updating=Candle.__struct_fields__[1:])

    @property
    def sequence(self) -> int:
        return self._position.sequence

    def advance(self) -> bool:
        """Commit at most one transaction of new frames. Returns whether more may be waiting."""
        end, size = self._position, 0
        for frame in read_frames(self._directory, self._position):
            self._builder.add(frame.payload)
            end, size = frame.end, size + len(frame.payload)
            if size >= TRANSACTION_BYTES:
                break
        if size:
            self._commit(end)
        return size >= TRANSACTION_BYTES

    def _commit(self, end: Position) -> None:
        with self._connection.begin():
            self._move_cursor(end)
            rows = self._builder.take()
            self._definitions.write(rows.definitions)
            self._orders.write(rows.orders)
            self._trades.write(rows.trades)
            self._fills.write(rows.fills)
            self._ledger.write(rows.ledger)
            self._candles.write(rows.candles)
        self._position = end

    def _move_cursor(self, end: Position) -> None:
        moved = self._connection.execute(
            update(cursor)
            .where(cursor.c.sequence == self.sequence)
            .values(_cursor_values(end, self._builder.last_ledger_id))
        )
        if moved.rowcount != 1:
            raise CornhillError(
                f"the store's cursor is no longer at command {self.sequence}: something else has "
                "written to the store. Nothing was changed. Run one server on a data directory."
            )

    def _read_cursor(self) -> tuple[Position, int]:
        ours = journal_id(self._directory)
        row = self._connection.execute(select(cursor)).one_or_none()
        if row is None:
            self._connection.execute(
                insert(cursor).values(journal_id=ours, **_cursor_values(START, 0))
            )
            return START, 0
        if row.journal_id != ours:
            ids = f"{row.journal_id.hex()}, not {ours.hex()}"
            raise refusal(self._connection, f"was built from another journal ({ids})")
        return msgspec.json.decode(row.position, type=Position), row.last_ledger_id

    def _check_position(self) -> None:
        durable = durable_sequence(self._directory)
        if self.sequence > durable:
            reach = f"it holds command {self.sequence} and the journal ends at {durable}"
            raise refusal(self._connection, f"is ahead of the journal: {reach}")
        try:
            read_frames(self._directory, self._position)
        except JournalError as error:
            if isinstance(error.__cause__, OSError):
                raise  # the disk's fault, not the store's
            problem = f"does not match the journal at command {self.sequence}"
            raise refusal(self._connection, problem) from error


def _cursor_values(position: Position, last_ledger_id: int) -> dict[str, object]:
    return {
        "sequence": position.sequence,
        "position": msgspec.json.encode(position).decode(),
        "last_ledger_id": last_ledger_id,
    }
