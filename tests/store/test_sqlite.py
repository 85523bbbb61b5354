"""The default store: one private file, with a worker in front of it."""

import asyncio
import signal
import sqlite3
import subprocess
import sys
from contextlib import closing

import pytest
from alembic.autogenerate import compare_metadata
from alembic.runtime.migration import MigrationContext
from sqlalchemy import event
from structlog.testing import capture_logs

from cornhill.model.terms import Status
from cornhill.store import reads, schema
from cornhill.store.database import migrate, open_sqlite
from cornhill.store.queries import (
    AuditOf,
    CandlesOf,
    ChangesOf,
    EventsAfter,
    FillsOf,
    FundingOf,
    Interval,
    LedgerOf,
    MarginHistoryOf,
    ObservationsOf,
    OrderById,
    OrdersOf,
    ReservationsOf,
    TradesOf,
)
from cornhill.venue import history
from cornhill.venue.history import MAX_QUESTIONS, HistoryUnavailable
from tests.support.store import SYMBOLS, asking, catch_up, projecting

TRADES = TradesOf(SYMBOLS[0], limit=1_000)


def raw_sql(directory, statement):
    with closing(sqlite3.connect(directory / "store.sqlite", isolation_level=None)) as database:
        return database.execute(statement).fetchall()


@pytest.mark.parametrize("is_deleted", [False, True])
def test_an_old_or_deleted_store_is_caught_up(trading, is_deleted):
    path = trading.directory / "store.sqlite"
    catch_up(trading.directory)
    old = path.read_bytes()
    trading.churn(200)
    catch_up(trading.directory)
    if is_deleted:
        path.unlink()
    else:
        path.write_bytes(old)
    with asking(trading) as store:
        assert store.all(TRADES) == trading.trades_in(SYMBOLS[0])
        assert store.history.sequence == trading.sequence
    assert list(trading.directory.glob("store.sqlite*")) == [path]  # whole in one file


def test_the_migrations_build_the_schema(tmp_path):
    with open_sqlite(tmp_path).connect() as connection:
        migrate(connection)
        assert compare_metadata(MigrationContext.configure(connection), schema.metadata) == []
    # Alembic compares neither primary keys, partial indexes nor table options.
    (tmp_path / "direct").mkdir()
    schema.metadata.create_all(open_sqlite(tmp_path / "direct"))
    ours = "type <> 'view' AND tbl_name <> 'alembic_version'"
    ddl = f"SELECT sql FROM sqlite_master WHERE {ours} ORDER BY name"
    assert raw_sql(tmp_path, ddl) == raw_sql(tmp_path / "direct", ddl)


def test_a_migration_that_fails_halfway_leaves_nothing(tmp_path):
    raw_sql(tmp_path, "CREATE TABLE candles (obstacle)")
    with open_sqlite(tmp_path).connect() as connection, pytest.raises(Exception, match="exists"):
        migrate(connection)
    assert raw_sql(tmp_path, "SELECT name FROM sqlite_master") == [("candles",)]


def test_a_broken_store_does_not_stop_start_up_and_is_retried(trading):
    path = trading.directory / "store.sqlite"
    path.write_bytes(b"not a database" * 100)
    with capture_logs() as logs, asking(trading) as store:
        assert not store.history.is_up
        assert "file is not a database" in logs[0]["reason"]
        path.unlink()
        assert store.all(TRADES) == trading.trades_in(SYMBOLS[0])


def test_a_locked_store_gives_no_answer_rather_than_a_stale_one(trading, monkeypatch):
    with asking(trading) as store:
        store.ask(TRADES)
        with closing(sqlite3.connect(trading.directory / "store.sqlite")) as other:
            other.execute("BEGIN IMMEDIATE")
            trading.churn(100)
            with monkeypatch.context() as patch:
                patch.setattr(history, "PATIENCE_SECONDS", 0.2)
                with pytest.raises(HistoryUnavailable, match="at command 213 of 313"):
                    store.ask(TRADES)
        assert store.all(TRADES) == trading.trades_in(SYMBOLS[0])


def test_the_server_never_imports_sqlalchemy():
    code = "import sys, cornhill.cli.serving; print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert "cornhill.venue.history" in modules
    assert {"sqlalchemy", "psycopg", "valkey"}.isdisjoint(modules)


def test_a_worker_that_stays_silent_is_replaced(trading, monkeypatch):
    monkeypatch.setattr("cornhill.venue.history.BACKSTOP_SECONDS", 0.05)
    monkeypatch.setattr("cornhill.venue.history.PATIENCE_SECONDS", 30)
    with asking(trading) as store:
        store.signal_worker(signal.SIGSTOP)
        monkeypatch.setattr("cornhill.venue.history.STUCK_SECONDS", 2)
        assert store.all(TRADES) == trading.trades_in(SYMBOLS[0])


def test_a_stuck_worker_holds_only_so_many_questions_even_if_their_askers_left(trading):
    with asking(trading) as store:
        store.signal_worker(signal.SIGSTOP)
        for _ in range(MAX_QUESTIONS):
            store.start_asking(TRADES).cancel()
        with pytest.raises(HistoryUnavailable, match="questions are already waiting"):
            store.ask(TRADES)
        store.signal_worker(signal.SIGKILL)
        store.until(lambda: not store.history.is_up)
        assert store.all(TRADES) == trading.trades_in(SYMBOLS[0])
    with pytest.raises(HistoryUnavailable, match="not running"):
        asyncio.run(store.history.ask(TRADES, 0))


@pytest.mark.parametrize(
    ("query", "key"),
    [
        (OrderById("a", 1), "rowid=?"),
        (OrdersOf("a", "s", Status.OPEN, after=1, newest_first=True), "account=? AND id<?"),
        (OrdersOf("a", client_order_id="c", newest_first=True), "AND client_order_id=?"),
        (FillsOf("a", "s", after=1), "account=? AND id>?"),
        (FillsOf("a", after=1, newest_first=True), "account=? AND id<?"),
        (FillsOf("a", order_id=1, after=1), "taker_order_id=? AND id>?"),
        (FillsOf("a", "s", 1, newest_first=True), "maker_order_id=?"),
        (TradesOf("s", after=1), "symbol=? AND id>?"),
        (LedgerOf("a", "ETH", after=1), "account=? AND id>?"),
        (CandlesOf("s", Interval.MINUTE, 0), "symbol=? AND interval_ns=?"),
        (ChangesOf("a", 1, 2), "account=? AND sequence>? AND sequence<?"),
        (ChangesOf("a", 1, 2), "account=? AND (sequence,place)>(?,?)"),
        (MarginHistoryOf("call", "a", "s", 1, 2, after=1), "account=? AND topic=? AND id>?"),
        (MarginHistoryOf("call", newest_first=True), "topic=?"),
        (FundingOf("s", 1, 2), "symbol=? AND id>? AND id<?"),
        (AuditOf(kind="limit", after=1), "kind=? AND id>?"),
        (ObservationsOf("k", after=1), "kind=? AND id>?"),
        (EventsAfter("1-1"), "(sequence,place)>(?,?)"),
        (EventsAfter("1-1"), "kind=? AND (sequence,id)>(?,?)"),
        (ReservationsOf("a", 1, "1-1"), "account=? AND (sequence,place)>(?,?)"),
    ],
)
def test_no_query_scans_or_sorts_a_table(tmp_path, query, key):
    plan = []

    def explain(connection, cursor, statement, values, *_):
        plan.extend(row[3] for row in cursor.execute(f"EXPLAIN QUERY PLAN {statement}", values))

    with open_sqlite(tmp_path).connect() as connection:
        schema.metadata.create_all(connection)
        connection.execute(schema.orders.insert().values((1, "a", "s", "", "open", 1, "")))
        event.listen(connection, "before_cursor_execute", explain)
        reads.answer(connection, query)
    assert any(key in step for step in plan), plan
    steps = [step for step in plan if step not in ("SCAN cursor", "SCAN definitions")]
    assert not any("SCAN" in step or "TEMP B-TREE" in step for step in steps), plan


def test_only_the_owner_can_read_the_files(trading):
    with projecting(trading.directory):
        files = list(trading.directory.glob("store.sqlite*"))
        assert [file.stat().st_mode & 0o777 for file in files] == [0o600] * 3
        assert raw_sql(trading.directory, "PRAGMA journal_mode") == [("wal",)]
