"""Whatever happens to the store or its worker, history is whole, unavailable or refused."""

import asyncio
import shutil
import signal
import sqlite3
import subprocess
import sys
from contextlib import closing, contextmanager

import pytest
from alembic.autogenerate import compare_metadata
from alembic.runtime.migration import MigrationContext
from structlog.testing import capture_logs

from cornhill.model.codec import deletion, encode_batch, encode_entry
from cornhill.model.commands import Tick
from cornhill.model.errors import CornhillError
from cornhill.store import projection, schema
from cornhill.store.database import StoreRefused, migrate, open_sqlite
from cornhill.store.projection import Projection
from cornhill.store.queries import OrdersOf, TradesOf
from cornhill.venue import history
from cornhill.venue.history import MAX_QUESTIONS, HistoryUnavailable
from tests.support.store import SYMBOLS, Trading, asking

TRADES = TradesOf(SYMBOLS[0], limit=1_000)


@pytest.fixture
def trading(tmp_path):
    trading = Trading(tmp_path)
    trading.churn(200)
    return trading


@contextmanager
def projecting(directory):
    with open_sqlite(directory).connect() as connection:
        yield Projection(connection, directory)


def catch_up(directory):
    with projecting(directory) as store:
        while store.advance():
            pass


def sql(directory, statement):
    with closing(sqlite3.connect(directory / "store.sqlite", isolation_level=None)) as database:
        return database.execute(statement).fetchall()


def tables(directory):
    return {name: sql(directory, f"SELECT * FROM {name}") for name in schema.metadata.tables}


def rebuilt_tables(directory):
    (directory / "store.sqlite").unlink()
    catch_up(directory)
    return tables(directory)


def test_a_worker_killed_under_load_leaves_no_gap_and_no_duplicate(trading):
    with asking(trading) as store:
        for _ in range(2):
            trading.churn(2_000)
            asked = store.start_asking(TRADES)  # which sets the worker writing
            store.run(asyncio.sleep(0.01))
            store.signal_worker(signal.SIGKILL)
            trading.churn(100)
            assert store.all(TRADES) == trading.trades_in(SYMBOLS[0])  # waits for the restart
            assert asked.result().items[:50] == trading.trades_in(SYMBOLS[0])[:50]
        for account in trading.accounts:
            assert store.all(OrdersOf(account, limit=1_000)) == trading.orders_of(account)
    assert tables(trading.directory) == rebuilt_tables(trading.directory)


def test_a_transaction_that_fails_at_its_end_leaves_nothing(trading):
    catch_up(trading.directory)
    before = tables(trading.directory)
    trading.churn(200)
    fault = "CREATE TRIGGER fault BEFORE INSERT ON candles BEGIN SELECT RAISE(FAIL, 'full'); END"
    sql(trading.directory, fault)
    with pytest.raises(Exception, match="full"):
        catch_up(trading.directory)
    assert tables(trading.directory) == before


def test_the_rows_do_not_depend_on_where_transactions_end(trading, monkeypatch):
    trading.churn(1_000, longest_pause_ns=10**10)
    with monkeypatch.context() as patch, projecting(trading.directory) as store:
        patch.setattr(projection, "TRANSACTION_BYTES", 1)
        stops = []
        while store.advance():
            stops.append(store.sequence)
    assert len(stops) > 10
    assert tables(trading.directory) == rebuilt_tables(trading.directory)


def test_a_second_writer_changes_nothing(trading):
    with projecting(trading.directory) as first, projecting(trading.directory) as second:
        first.advance()
        with pytest.raises(CornhillError, match="something else has written"):
            second.advance()
    assert tables(trading.directory) == rebuilt_tables(trading.directory)


def test_forgotten_orders_stay_and_unknown_events_are_skipped(trading):
    catch_up(trading.directory)
    orders = tables(trading.directory)["orders"]
    entry = encode_entry(trading.sequence + 1, 0, Tick(), [deletion(trading.orders[1])])
    entry = entry.replace(b'[["order"', b'[["novelty","key",{"a":1}],["order"')
    trading.journal.append(1, encode_batch([entry], []))
    assert b"novelty" in entry
    assert rebuilt_tables(trading.directory)["orders"] == orders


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


def another_journal(trading, directory, seed, commands):
    """A different journal, or with the same seed a fork of the same one, beside the same store."""
    catch_up(trading.directory)
    directory.mkdir()
    other = Trading(directory, seed=seed)
    other.churn(commands, longest_pause_ns=5)
    shutil.copy(trading.directory / "store.sqlite", directory)
    return other


@pytest.mark.parametrize(
    ("seed", "commands", "problem"),
    [(1, 100, "is ahead of the journal"), (2, 300, "was built from another journal")],
)
def test_a_store_that_is_ahead_or_foreign_stops_start_up(trading, seed, commands, problem):
    other = another_journal(trading, trading.directory / "other", seed, commands)
    message = f"other/store.sqlite {problem}.*Delete this file"
    with pytest.raises(CornhillError, match=message), asking(other):
        pass
    assert tables(other.directory) == tables(trading.directory)


def test_a_store_of_a_journal_that_was_restored_and_has_grown_again_is_refused(trading):
    other = another_journal(trading, trading.directory / "other", seed=1, commands=300)
    with pytest.raises(StoreRefused, match="does not match the journal at command 213"):
        catch_up(other.directory)


def test_a_store_of_a_newer_release_is_refused(trading):
    catch_up(trading.directory)
    sql(trading.directory, "UPDATE alembic_version SET version_num = '999'")
    with pytest.raises(StoreRefused, match=r"newer release \(its schema is 999\)"):
        catch_up(trading.directory)


def test_the_migrations_build_the_schema(tmp_path):
    with open_sqlite(tmp_path).connect() as connection:
        migrate(connection)
        assert compare_metadata(MigrationContext.configure(connection), schema.metadata) == []
    # Alembic compares neither primary keys, partial indexes nor table options.
    (tmp_path / "direct").mkdir()
    schema.metadata.create_all(open_sqlite(tmp_path / "direct"))
    ddl = "SELECT sql FROM sqlite_master WHERE tbl_name <> 'alembic_version' ORDER BY name"
    assert sql(tmp_path, ddl) == sql(tmp_path / "direct", ddl)


def test_a_migration_that_fails_halfway_leaves_nothing(tmp_path):
    sql(tmp_path, "CREATE TABLE candles (obstacle)")
    with open_sqlite(tmp_path).connect() as connection, pytest.raises(Exception, match="exists"):
        migrate(connection)
    assert sql(tmp_path, "SELECT name FROM sqlite_master") == [("candles",)]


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


def test_a_question_waits_for_its_own_command_and_holds_up_no_other(trading):
    with asking(trading) as store:
        early = store.start_asking(TRADES, commands_ahead=100)
        assert store.all(TRADES) == trading.trades_in(SYMBOLS[0])
        trading.churn(100)
        store.until(early.done)
        assert early.result().items == trading.trades_in(SYMBOLS[0])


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


def test_the_server_never_imports_sqlalchemy():
    code = "import sys, cornhill.venue.history; print('sqlalchemy' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", code]) == b"False\n"
