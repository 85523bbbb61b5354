"""Connections to PostgreSQL: each is vetted, and each transaction names its environment."""

from collections.abc import Sequence
from typing import Any

import psycopg
from psycopg.adapt import Dumper
from psycopg.pq import Format
from sqlalchemy import BigInteger, ColumnElement, Connection, Engine, Table, create_engine, event
from sqlalchemy.dialects import postgresql

from cornhill.journal.postgres.connections import COMPRESS_QUICKLY, Unfit, driver_options, vet
from cornhill.store.arrays import Array, arrays_of
from cornhill.store.errors import StoreRefused
from cornhill.store.runs import Row

POOL_SIZE = 2
"""The most connections of one process."""

# Or a leader that is cut off in mid-transaction would keep its successor from the store's cursor.
_BOUND_LOCKS = "SET idle_in_transaction_session_timeout = '15s'"
_DIALECT = postgresql.dialect()  # type: ignore[no-untyped-call]


def open_postgres(url: str, environment: str) -> Engine:
    """Connecting raises `StoreRefused` if the server or the role will not do."""
    options = connection_options(url)
    engine = create_engine(
        "postgresql+psycopg://",
        creator=lambda: _connect(options),
        pool_size=POOL_SIZE,
        max_overflow=0,
        isolation_level="READ COMMITTED",
    )

    @event.listens_for(engine, "begin")
    def enter(connection: Connection) -> None:
        # It ends with the transaction, so a pooled connection carries nothing over.
        statement = "SELECT set_config('cornhill.environment', %s, true)"
        connection.exec_driver_sql(statement, (environment,))

    return engine


def connection_options(url: str) -> dict[str, Any]:
    try:
        return driver_options(url)
    except Unfit as unfit:
        raise _refused(unfit) from None


def as_query(table: Table, rows: Sequence[Row]) -> tuple[str, tuple[Array, ...]]:
    """A query that gives these rows, and its parameters.

    Row security rules out COPY. This is the next cheapest for the server, which parses nothing.
    """
    are_integers = [isinstance(column.type, BigInteger) for column in table.c]
    fields = [
        "unnest(%b::bigint[])" if is_integer else f"unnest(%b::text[])::{_type_of(column)}"
        for column, is_integer in zip(table.c, are_integers, strict=True)
    ]
    return f"SELECT {', '.join(fields)}", tuple(arrays_of(rows, are_integers))


def _type_of(column: ColumnElement[Any]) -> str:
    return column.type.compile(_DIALECT).partition(" COLLATE")[0]


class _ArrayDumper(Dumper):
    format = Format.BINARY

    def dump(self, obj: Array) -> bytes:
        return obj.data()


def _connect(options: dict[str, Any]) -> psycopg.Connection[Any]:
    # A plan that was prepared while a table was empty would go on scanning it.
    driver = psycopg.connect(**options, prepare_threshold=None)
    driver.adapters.register_dumper(Array, _ArrayDumper)
    try:
        vet(driver)
    except Unfit as unfit:
        driver.close()
        raise _refused(unfit) from None
    driver.execute(_BOUND_LOCKS)
    driver.execute(COMPRESS_QUICKLY)
    driver.commit()
    return driver


def _refused(unfit: Unfit) -> StoreRefused:
    return StoreRefused(f"CORNHILL_DATABASE_URL {unfit}")
