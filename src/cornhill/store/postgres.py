"""Connections to PostgreSQL: each is vetted, and each transaction names its environment."""

from typing import Any

import psycopg
from sqlalchemy import Connection, Engine, create_engine, event

from cornhill.journal.postgres.connections import Unfit, driver_options, vet
from cornhill.store.errors import StoreRefused

POOL_SIZE = 2
"""The most connections of one process."""

# Or a leader that is cut off in mid-transaction would keep its successor from the store's cursor.
_BOUND_LOCKS = "SET idle_in_transaction_session_timeout = '15s'"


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


def _connect(options: dict[str, Any]) -> psycopg.Connection[Any]:
    # A plan that was prepared while a table was empty would go on scanning it.
    driver = psycopg.connect(**options, prepare_threshold=None)
    try:
        vet(driver)
    except Unfit as unfit:
        driver.close()
        raise _refused(unfit) from None
    driver.execute(_BOUND_LOCKS)
    driver.commit()
    return driver


def _refused(unfit: Unfit) -> StoreRefused:
    return StoreRefused(f"CORNHILL_DATABASE_URL {unfit}")
