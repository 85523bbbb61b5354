"""The database itself: opening it, migrating it and writing many rows at once."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from alembic import command
from alembic.config import Config
from alembic.runtime.migration import MigrationContext
from alembic.script import ScriptDirectory
from sqlalchemy import URL, Connection, Engine, NullPool, Table, create_engine, event
from sqlalchemy.dialects import postgresql, sqlite

from cornhill.model.errors import CornhillError

FILE_NAME = "store.sqlite"

_PRAGMAS = [
    "journal_mode = WAL",
    "synchronous = NORMAL",  # a power cut may lose commits, which the journal gives again
    "cache_size = -65536",  # in KiB
    "temp_store = MEMORY",
    "secure_delete = OFF",  # some builds zero what is freed, and nothing here is secret
    "wal_autocheckpoint = 16384",  # in pages; a page written many times is then copied once
]


class StoreRefused(CornhillError):
    """Using this store would give wrong answers, and trying again will not help."""


def open_sqlite(directory: Path) -> Engine:
    path = directory / FILE_NAME
    os.close(os.open(path, os.O_CREAT, 0o600))  # SQLite gives its side files the same mode
    engine = create_engine(
        URL.create("sqlite", database=str(path)),
        poolclass=NullPool,
        connect_args={"timeout": 1, "isolation_level": None},
    )

    @event.listens_for(engine, "connect")
    def configure(driver: Any, _: object) -> None:
        for pragma in _PRAGMAS:
            driver.execute(f"PRAGMA {pragma}")

    # Left to itself the driver runs DDL outside transactions, and a crash could split a migration.
    event.listen(engine, "begin", lambda connection: connection.exec_driver_sql("BEGIN"))
    return engine


def migrate(connection: Connection) -> None:
    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", "cornhill.store:migrations")
    known = {script.revision for script in ScriptDirectory.from_config(config).walk_revisions()}
    with connection.begin():
        found = MigrationContext.configure(connection).get_current_revision()
        if found is not None and found not in known:
            raise refusal(connection, f"was written by a newer release (its schema is {found})")
        command.upgrade(config, "head")


def refusal(connection: Connection, problem: str) -> StoreRefused:
    return StoreRefused(
        f"{connection.engine.url.database} {problem}. Delete this file and any -wal and -shm "
        "file beside it, and start again: history is then rebuilt from the journal."
    )


class Writer:
    """Inserts tuples in a table's column order, by a statement that is compiled once.

    A row whose key exists changes the `updating` columns, and is an error if there are none.
    Values skip SQLAlchemy's conversions, so the driver's parameters must be positional.
    """

    def __init__(self, connection: Connection, table: Table, updating: Sequence[str] = ()) -> None:
        insert = (sqlite if connection.dialect.name == "sqlite" else postgresql).insert(table)
        if updating:
            insert = insert.on_conflict_do_update(
                index_elements=table.primary_key,
                set_={name: insert.excluded[name] for name in updating},
            )
        self._connection = connection
        self._sql = str(insert.compile(connection))

    def write(self, rows: Sequence[tuple[object, ...]]) -> None:
        if rows:
            self._connection.exec_driver_sql(self._sql, rows)
