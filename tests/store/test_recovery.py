"""Whatever happens to the store or its worker, history is whole, unavailable or refused."""

import asyncio
import shutil
import signal

import pytest
from sqlalchemy.exc import IntegrityError

from cornhill.model.codec import deletion, encode_batch, encode_entry
from cornhill.model.commands import MoveFunds, Tick
from cornhill.model.errors import CornhillError
from cornhill.store import projection, schema
from cornhill.store.errors import StoreRefused
from cornhill.store.queries import OrdersOf, TradesOf
from cornhill.store.rebuild import rebuild
from tests.support.store import (
    SYMBOLS,
    Trading,
    asking,
    catch_up,
    contents,
    projecting,
    rebuilt_contents,
    sql,
)

TRADES = TradesOf(SYMBOLS[0], limit=1_000)


pytestmark = pytest.mark.usefixtures("database")


def test_a_worker_killed_under_load_leaves_no_gap_and_no_duplicate(trading):
    with asking(trading) as store:
        for _ in range(2):
            trading.churn(800)
            asked = store.start_asking(TRADES)  # which sets the worker writing
            store.run(asyncio.sleep(0.01))
            store.signal_worker(signal.SIGKILL)
            trading.churn(100)
            assert store.all(TRADES) == trading.trades_in(SYMBOLS[0])  # waits for the restart
            assert asked.result().items[:50] == trading.trades_in(SYMBOLS[0])[:50]
        for account in trading.accounts:
            assert store.all(OrdersOf(account, limit=1_000)) == trading.orders_of(account)
    assert contents(trading.directory) == rebuilt_contents(trading.directory)


def test_a_transaction_that_fails_at_its_end_leaves_nothing(trading):
    catch_up(trading.directory)
    before = contents(trading.directory)
    trading.churn(200)
    trading.run(MoveFunds("test", "last", trading.accounts[0], "ETH", 1))
    trading.commit()
    obstacle = f"{len(before['audit']) + 1}, 0, 0, '', 'obstacle', '', '', ''"
    columns = ", ".join(schema.audit.c.keys())
    sql(trading.directory, f"INSERT INTO audit ({columns}) VALUES ({obstacle})")
    with pytest.raises(IntegrityError):
        catch_up(trading.directory)
    sql(trading.directory, "DELETE FROM audit WHERE kind = 'obstacle'")
    assert contents(trading.directory) == before


def test_the_rows_do_not_depend_on_where_transactions_end(trading, monkeypatch):
    trading.churn(1_000, longest_pause_ns=10**10)
    with monkeypatch.context() as patch, projecting(trading.directory) as store:
        patch.setattr(projection, "TRANSACTION_BYTES", 1)
        patch.setattr(projection, "MAX_REMEMBERED_ORDERS", 100)
        stops = []
        while store.advance():
            stops.append(store.sequence)
    assert len(stops) > 10
    assert contents(trading.directory) == rebuilt_contents(trading.directory)


def test_a_second_writer_changes_nothing(trading):
    with projecting(trading.directory) as first, projecting(trading.directory) as second:
        first.advance()
        with pytest.raises(CornhillError, match="something else has written"):
            second.advance()
    assert contents(trading.directory) == rebuilt_contents(trading.directory)


def test_forgotten_orders_stay_and_unknown_events_are_skipped(trading):
    catch_up(trading.directory)
    orders = contents(trading.directory)["orders"]
    entry = encode_entry(trading.sequence + 1, 0, Tick(), [deletion(trading.orders[1])])
    entry = entry.replace(b'[["order"', b'[["novelty","key",{"a":1}],["order"')
    trading.journal.append(1, encode_batch([entry], []))
    assert b"novelty" in entry
    assert rebuilt_contents(trading.directory)["orders"] == orders


def another_journal(trading, seed, commands):
    """A different journal, or with the same seed a fork of the same one, beside the same store."""
    catch_up(trading.directory)
    directory = trading.directory / "other" / trading.directory.name
    directory.mkdir(parents=True)
    other = Trading(directory, seed=seed)
    other.churn(commands, longest_pause_ns=5)
    for file in trading.directory.glob("store.sqlite"):
        shutil.copy(file, directory)
    return other


@pytest.mark.parametrize(
    ("seed", "commands", "problem"),
    [(1, 100, "is ahead of the journal"), (2, 300, "was built from another journal")],
)
def test_a_store_that_is_ahead_or_foreign_stops_start_up(trading, seed, commands, problem):
    other = another_journal(trading, seed, commands)
    before = contents(trading.directory)
    message = f"{problem}.*cornhill rebuild"
    with pytest.raises(CornhillError, match=message), asking(other):
        pass
    assert contents(other.directory) == before

    other.journal.close()
    assert rebuild(other.directory, print) == other.sequence
    assert len(contents(other.directory)["trades"]) == len(other.trades)


def test_a_store_of_a_journal_that_was_restored_and_has_grown_again_is_refused(trading):
    other = another_journal(trading, seed=1, commands=300)
    with pytest.raises(StoreRefused, match="does not match the journal at command 213"):
        catch_up(other.directory)


def test_a_store_of_a_newer_release_is_refused(trading):
    catch_up(trading.directory)
    [(version,)] = sql(trading.directory, "SELECT version_num FROM alembic_version")
    sql(trading.directory, "UPDATE alembic_version SET version_num = '999'")
    with pytest.raises(StoreRefused, match=r"newer release \(its schema is 999\)"):
        catch_up(trading.directory)
    sql(trading.directory, f"UPDATE alembic_version SET version_num = '{version}'")


def test_a_question_waits_for_its_own_command_and_holds_up_no_other(trading):
    with asking(trading) as store:
        early = store.start_asking(TRADES, commands_ahead=100)
        assert store.all(TRADES) == trading.trades_in(SYMBOLS[0])
        trading.churn(100)
        store.until(early.done)
        assert early.result().items == trading.trades_in(SYMBOLS[0])
