"""One environment's connection to the journal's database.

A statement that returns has committed on the primary and on its synchronous standbys. One that
raises `JournalUnreachable` may or may not have, and the next connects again. None waits for ever.
"""

import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from typing import Any, Final

import psycopg

from cornhill.journal.frames import JournalError, JournalUnreachable
from cornhill.journal.location import URL_VARIABLE
from cornhill.journal.postgres.connections import COMPRESS_QUICKLY, Unfit, driver_options, vet

PATIENCE_SECONDS: Final = 3
SLOW_SECONDS: Final = 600
"""The patience of a connection that carries whole snapshots or segments."""

_DURABILITY: Final = """
    SELECT current_setting('fsync'), current_setting('synchronous_commit'),
           current_setting('synchronous_standby_names')
"""
_SET: Final = (
    "SELECT set_config(key, value, false) FROM unnest(%s::text[], %s::text[]) s(key, value)"
)
_SESSION: Final = {
    "client_min_messages": "warning",
    "default_transaction_isolation": "read committed",
    # A plan that was prepared while a table was empty would go on scanning it.
    "enable_seqscan": "off",
    "enable_bitmapscan": "off",
    "jit": "off",
}


class Database:
    def __init__(self, environment: str, patience_seconds: int = PATIENCE_SECONDS) -> None:
        self.environment = environment
        self._patience_seconds = patience_seconds
        self._driver: _Driver | None = None
        self._turn = threading.RLock()

    def run(self, statement: str, *values: object) -> list[Any]:
        """Outside `transaction` it is one of its own, so a node that stalls holds no lock."""
        with self._connected() as driver:
            cursor = driver.only_cursor.execute(statement, values or None, binary=bool(values))
            return cursor.fetchall() if cursor.rownumber is not None else []

    @contextmanager
    def transaction(self) -> Iterator[None]:
        with self._connected() as driver, driver.transaction():
            yield

    def close(self) -> None:
        with self._turn:
            if self._driver is not None:
                self._driver.close()
                self._driver = None

    @contextmanager
    def _connected(self) -> Iterator["_Driver"]:
        with self._turn:
            try:
                driver = self._driver or self._connect()
                yield driver
                if driver.warning is not None:
                    # If its wait for a standby is cancelled, a commit succeeds with a warning.
                    raise psycopg.OperationalError(driver.warning)
            except Unfit as unfit:
                self.close()
                raise JournalError(f"{URL_VARIABLE} {unfit}") from None
            except psycopg.Error as error:
                self.close()
                cause = " ".join(str(error).partition("\n")[0].split())
                raise JournalUnreachable(
                    f"The journal's database failed: {cause}. Check it, and {URL_VARIABLE}."
                ) from ConnectionError(cause)

    def _connect(self) -> "_Driver":
        if not (url := os.environ.get(URL_VARIABLE)):
            raise Unfit(
                f"is not set, and the journal of {self.environment} is in PostgreSQL: set it"
            )
        driver = self._driver = _Driver.connect(**driver_options(url), autocommit=True)
        driver.patience_seconds = self._patience_seconds
        vet(driver)
        settings = _SESSION | {
            "cornhill.environment": self.environment,
            "synchronous_commit": _durable_commit(driver),  # so that no reload can lower it
            "transaction_timeout": f"{self._patience_seconds + 1}s",  # ends what we gave up on
        }
        driver.execute(_SET, (list(settings), list(settings.values())))
        driver.execute(COMPRESS_QUICKLY)
        driver.add_notice_handler(driver.hear)
        return driver


class _Driver(psycopg.Connection[Any]):
    patience_seconds = PATIENCE_SECONDS
    warning: str | None = None

    @cached_property
    def only_cursor(self) -> psycopg.Cursor[Any]:
        """A new one for each statement would look up every parameter's adapter again."""
        return self.cursor()

    def wait(self, gen: Any, interval: float = 0.1, timeout: float | None = None) -> Any:
        return super().wait(gen, interval, timeout or self.patience_seconds)

    def hear(self, notice: psycopg.errors.Diagnostic) -> None:
        self.warning = notice.message_primary


def _durable_commit(driver: _Driver) -> str:
    [(fsync, commit, standbys)] = driver.execute(_DURABILITY).fetchall()
    if fsync != "on":
        raise Unfit("leads to a server with fsync off, which confirms too early: turn it on")
    if commit == "off" or (standbys and commit not in ("on", "remote_apply")):
        raise Unfit(
            f"has synchronous_commit = {commit}, which confirms a commit before it is durable: "
            "set it to on"
        )
    return "remote_apply" if commit == "remote_apply" else "on"
