"""Copies the journal into the tables.

Rows commit in one transaction with the cursor, which says how far they go. So after any crash the
store holds exactly the commands up to its cursor, and carries on from there.
"""

from functools import partial
from pathlib import Path

import msgspec
from sqlalchemy import Connection, delete, func, insert, inspect, select, update

from cornhill.journal.frames import START, JournalError, Position
from cornhill.journal.reader import durable_sequence, journal_id, read_frames
from cornhill.store import schema
from cornhill.store.accounts import records_of
from cornhill.store.candles import newest_candle
from cornhill.store.charts import Charts
from cornhill.store.database import Writer, connected, migrate, refusal
from cornhill.store.errors import StoreMoved, StoreRefused
from cornhill.store.outbox import read_catalog, stored_sequence
from cornhill.store.queries import Candle, Observed
from cornhill.store.rows import RowBuilder
from cornhill.store.runs import Row
from cornhill.store.schema import cursor, limits, orders

TRANSACTION_BYTES = 8 << 20
"""A transaction takes no more frames once it has this much: about 12,000 commands."""
MAX_REMEMBERED_ORDERS = 50_000
"""A change of an order that is not in memory first reads its record back."""

_PART_BYTES = 64 << 10
"""Frames are decoded this much at a time, which stays in the processor's cache."""


class Projection:
    """After any exception, open another."""

    def __init__(self, connection: Connection, directory: Path) -> None:
        """Migrates the database. Raises `StoreRefused` unless it can follow this journal."""
        self._connection = connection
        self._directory = directory
        migrate(connection)
        with connection.begin():
            self._position, last_ledger_id, last_audit_id = self._read_cursor()
            catalog = read_catalog(connection)
            last_order_id = connection.scalar(select(func.max(orders.c.id))) or 0
        self._check_position()
        self._builder = RowBuilder(
            catalog,
            last_ledger_id,
            last_audit_id,
            last_order_id,
            Charts(partial(newest_candle, connection)),
            self._stored_orders,
        )
        self._definitions = Writer(connection, schema.definitions, updating=["record"])
        self._limits = Writer(connection, limits, updating=["sequence", "record"])
        self._new_orders = Writer(connection, orders)
        self._changed_orders = Writer(connection, orders, updating=["status", "sequence", "record"])
        self._order_changes = Writer(connection, schema.order_changes)
        self._trades = Writer(connection, schema.trades)
        self._fills = Writer(connection, schema.fills)
        self._postings = Writer(connection, schema.postings)
        self._candles = Writer(connection, schema.candles, updating=Candle.__struct_fields__[1:])
        self._outbox = Writer(connection, schema.outbox)
        self._audit = Writer(connection, schema.audit)
        self._index_values = Writer(connection, schema.index_values)
        self._previous_days = Writer(connection, schema.previous_days, updating=["record"])
        changing = ["sequence", "time_ns", "message"]
        self._margin_history = Writer(connection, schema.margin_history, updating=changing)
        self._funding_rounds = Writer(connection, schema.funding_rounds)
        self._observations = Writer(connection, schema.observations, updating=["count"])

    @property
    def sequence(self) -> int:
        return self._position.sequence

    def advance(self) -> bool:
        """Commit at most one transaction of new frames. Returns whether more may be waiting."""
        end, size, added = self._position, 0, 0
        part: list[bytes] = []
        for frame in read_frames(self._directory, self._position):
            part.append(frame.payload)
            end, size = frame.end, size + len(frame.payload)
            if size >= TRANSACTION_BYTES:
                break
            if size - added >= _PART_BYTES:
                self._builder.add(part)
                part, added = [], size
        if size:
            self._builder.add(part)
            self._commit(end)
        return size >= TRANSACTION_BYTES

    def keep(self, observations: list[Observed]) -> None:
        """In the caller's transaction. They go after the journal's end, where no reader is yet."""
        end = durable_sequence(self._directory)
        self._observations.write(
            [(o.kind, o.id, end, o.time_ns, o.count, str(o.data, "utf-8")) for o in observations]
        )

    def check(self) -> None:
        """In the caller's transaction. A dump can be restored under an open connection."""
        if stored_sequence(self._connection) != self.sequence:
            raise self._moved()

    def _commit(self, end: Position) -> None:
        with self._connection.begin():
            self._move_cursor(end)
            rows = self._builder.take(MAX_REMEMBERED_ORDERS)
            self._definitions.write(list(rows.definitions.values()))
            self._write_limits(rows.limits)
            self._changed_orders.write(list(rows.changed_orders.values()))
            self._new_orders.write(list(rows.new_orders.values()))
            self._order_changes.write(rows.order_changes.rows())
            self._trades.write(rows.trades)
            self._fills.write(rows.fills.rows())
            self._postings.write(rows.postings.rows())
            self._candles.write(rows.candles)
            self._outbox.write(rows.outbox.rows())
            self._audit.write(rows.audit)
            self._index_values.write(rows.index_values)
            self._previous_days.write(list(rows.previous_days.values()))
            self._margin_history.write(list(rows.margin_history.values()))
            self._funding_rounds.write(rows.funding_rounds)
        self._position = end

    def _write_limits(self, rows: dict[str | None, Row | None]) -> None:
        self._limits.write([row for row in rows.values() if row is not None])
        for removed in [key for key, row in rows.items() if row is None]:
            self._connection.execute(delete(limits).where(limits.c.key == removed))

    def _stored_orders(self, ids: set[int]) -> list[str]:
        with self._connection.begin():
            rows = records_of(self._connection, orders, ids)
            self.check()
        return [row.record for row in rows]

    def _move_cursor(self, end: Position) -> None:
        values = _cursor_values(end, self._builder.last_ledger_id, self._builder.last_audit_id)
        moved = self._connection.execute(
            update(cursor).where(cursor.c.sequence == self.sequence).values(values)
        )
        if moved.rowcount != 1:
            raise self._moved()

    def _moved(self) -> StoreMoved:
        return StoreMoved(
            f"the store's cursor is no longer at command {self.sequence}: something else has "
            "written to the store. Nothing was changed. Run one server for each environment."
        )

    def _read_cursor(self) -> tuple[Position, int, int]:
        ours = journal_id(self._directory)
        row = self._connection.execute(select(cursor)).one_or_none()
        if row is None:
            first = _cursor_values(START, 0, 0)
            self._connection.execute(insert(cursor).values(journal_id=ours, **first))
            return START, 0, 0
        if row.journal_id != ours:
            raise refusal(
                self._connection,
                f"was built from another journal ({row.journal_id.hex()}, not {ours.hex()})",
                "Use another store or environment name, or replace it with cornhill rebuild",
            )
        position = msgspec.json.decode(row.position, type=Position)
        return position, row.last_ledger_id, row.last_audit_id

    def _check_position(self) -> None:
        durable = durable_sequence(self._directory)
        if self.sequence > durable:
            reach = f"it holds command {self.sequence} and the journal ends at {durable}"
            raise self._refusal(f"is ahead of the journal: {reach}")
        try:
            read_frames(self._directory, self._position)
        except JournalError as error:
            if isinstance(error.__cause__, OSError):
                raise  # the disk's fault, not the store's
            problem = f"does not match the journal at command {self.sequence}"
            raise self._refusal(problem) from error

    def _refusal(self, problem: str) -> StoreRefused:
        return refusal(self._connection, problem, "If the journal is right, run cornhill rebuild")


def stored_position(directory: Path) -> Position:
    """How far the store has read this directory's journal. It changes nothing."""
    with connected(directory) as connection:
        if not inspect(connection).has_table(cursor.name):
            return START
        ours = select(cursor.c.position).where(cursor.c.journal_id == journal_id(directory))
        position = connection.scalar(ours)
    return START if position is None else msgspec.json.decode(position, type=Position)


def _cursor_values(
    position: Position, last_ledger_id: int, last_audit_id: int
) -> dict[str, object]:
    return {
        "sequence": position.sequence,
        "position": msgspec.json.encode(position).decode(),
        "last_ledger_id": last_ledger_id,
        "last_audit_id": last_audit_id,
    }
