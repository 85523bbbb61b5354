"""The database itself: choosing it, migrating it and writing many rows at once.

Every query is written for one environment. On SQLite the file holds no other; on PostgreSQL row
security hides the others.
"""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import chain, islice
from pathlib import Path
from typing import Any

from sqlalchemy import URL, Connection, Engine, NullPool, Table, create_engine, event, inspect, text
from sqlalchemy.exc import DBAPIError

from cornhill.journal.location import URL_VARIABLE, postgres_id
from cornhill.model.errors import CornhillError
from cornhill.store import SQLITE_NAME
from cornhill.store.errors import StoreRefused
from cornhill.store.runs import Row
from cornhill.store.schema import REVISION

_MIGRATION_LOCK = int.from_bytes(b"cornhill")
_ROWS_PER_STATEMENT = 50
_PRAGMAS = [
    "page_size = 8192",  # of a new file; each page written is two system calls
    "journal_mode = WAL",
    "synchronous = NORMAL",  # a power cut may lose commits, which the journal gives again
    "cache_size = -16384",  # in KiB
    "temp_store = MEMORY",
    "secure_delete = OFF",  # some builds zero what is freed, and nothing here is secret
    "wal_autocheckpoint = 2048",  # in pages; the journal's sync may have to wait for this many
]


def open_store(directory: Path) -> Engine:
    """The store of the environment that lives in `directory`. A cluster's nodes share one."""
    shared = os.environ.get(URL_VARIABLE) if postgres_id(directory) else None
    if url := os.environ.get("CORNHILL_DATABASE_URL") or shared:
        from cornhill.store.postgres import open_postgres  # its driver is slow to import

        return open_postgres(url, directory.name)
    return open_sqlite(directory)


@contextmanager
def connected(directory: Path) -> Iterator[Connection]:
    """For a command, to which any fault of the database is a `CornhillError`."""
    engine = open_store(directory)
    try:
        with engine.connect() as connection:
            yield connection
    except DBAPIError as error:
        cause = str(error.orig).partition("\n")[0]
        raise CornhillError(f"the store failed: {cause}. Mend it, and try again.") from None
    finally:
        engine.dispose()


def open_sqlite(directory: Path) -> Engine:
    path = directory / SQLITE_NAME
    os.close(os.open(path, os.O_CREAT, 0o600))  # SQLite gives its side files the same mode
    engine = create_engine(
        URL.create("sqlite", database=str(path)),
        poolclass=NullPool,
        connect_args={"timeout": 5, "isolation_level": None},
    )

    @event.listens_for(engine, "connect")
    def configure(driver: Any, _: object) -> None:
        for pragma in _PRAGMAS:
            driver.execute(f"PRAGMA {pragma}")

    # Left to itself the driver runs DDL outside transactions, and a crash could split a migration.
    event.listen(engine, "begin", lambda connection: connection.exec_driver_sql("BEGIN"))
    return engine


def is_shared(connection: Connection) -> bool:
    """Whether this is PostgreSQL, where other environments have rows in the same tables."""
    return connection.dialect.name == "postgresql"


def migrate(connection: Connection) -> None:
    with connection.begin():
        if is_shared(connection):
            connection.exec_driver_sql(f"SELECT pg_advisory_xact_lock({_MIGRATION_LOCK})")
        has_version = inspect(connection).has_table("alembic_version")
        found = connection.scalar(text("SELECT * FROM alembic_version")) if has_version else None
        if found not in [None, *map(str, range(1, REVISION + 1))]:
            problem = f"was written by a newer release (its schema is {found})"
            raise refusal(connection, problem, "Run that release")
        if found != str(REVISION):
            _upgrade(connection)


def _upgrade(connection: Connection) -> None:
    from alembic import command  # slow to import, and seldom needed
    from alembic.config import Config

    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", "cornhill.store:migrations")
    command.upgrade(config, "head")


def refusal(connection: Connection, problem: str, fix: str) -> StoreRefused:
    store = connection.engine.url.database or "this environment's store in PostgreSQL"
    return StoreRefused(f"{store} {problem}. Nothing was changed. {fix}.")


class Writer:
    """Inserts tuples in a table's column order, with amounts as text.

    A row whose key exists changes the `updating` columns, and is an error if there are none.
    """

    def __init__(self, connection: Connection, table: Table, updating: Sequence[str] = ()) -> None:
        quote = connection.dialect.identifier_preparer.quote
        key = [column.name for column in table.primary_key]
        key = ["environment", *key] if is_shared(connection) else key
        changes = ", ".join(f"{name} = excluded.{name}" for name in map(quote, updating))
        self._connection = connection
        self._table = table
        self._into = f"INTO {table.name} ({', '.join(map(quote, table.c.keys()))})"
        self._on_conflict = (
            f"ON CONFLICT ({', '.join(map(quote, key))}) DO UPDATE SET {changes}" if changes else ""
        )

    def write(self, rows: Sequence[Row]) -> None:
        if rows:
            (self._write_columns if is_shared(self._connection) else self._write_values)(rows)

    def _write_columns(self, rows: Sequence[Row]) -> None:
        from cornhill.store.postgres import as_query

        source, columns = as_query(self._table, rows)
        self._connection.exec_driver_sql(
            f"INSERT {self._into} {source} {self._on_conflict}", columns
        )

    def _write_values(self, rows: Sequence[Row]) -> None:
        """A statement costs as much as a row, so each takes many."""
        width, most = len(self._table.c), len(rows) - len(rows) % _ROWS_PER_STATEMENT
        for count, some in (_ROWS_PER_STATEMENT, rows[:most]), (1, rows[most:]):
            if some:
                source = ", ".join([f"({', '.join('?' * width)})"] * count)
                values = chain.from_iterable(some)
                # An error ends the transaction anyway, so SQLite need not be able to undo less.
                self._connection.exec_driver_sql(
                    f"INSERT OR FAIL {self._into} VALUES {source} {self._on_conflict}",
                    [tuple(islice(values, width * count)) for _ in range(len(some) // count)],
                )
