"""Environments share one PostgreSQL database, and none can see or touch another's rows."""

import sys
from datetime import date
from decimal import Decimal
from subprocess import PIPE, Popen

import psycopg
import pytest
from msgspec import Raw
from sqlalchemy import exc, inspect

from cornhill.model.commands import Define, SetIndexValue, SetPreviousDays
from cornhill.model.errors import CornhillError
from cornhill.model.records import PreviousDay
from cornhill.model.sources import Index, Method
from cornhill.model.terms import Side
from cornhill.model.times import HOUR_NS
from cornhill.store import deliveries, reads, schema
from cornhill.store.database import open_store
from cornhill.store.errors import StoreRefused
from cornhill.store.postgres import POOL_SIZE, connection_options
from cornhill.store.projection import Projection
from cornhill.store.queries import IndexValuesOf, Observed, Receiver
from tests.support.perpetual_store import PERP, wait, with_perpetual
from tests.support.services import PASSWORD, Postgres
from tests.support.store import SYMBOLS, asking, connected, sql
from tests.test_docs import ROOT, blocks

URL = "CORNHILL_DATABASE_URL"
DENIED = psycopg.errors.InsufficientPrivilege


@pytest.fixture(scope="module")
def url(postgres, tmp_path_factory):
    """A database in which the environments `red` and `blue` have rows in every table."""
    url = postgres.url(postgres.new_database())
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv(URL, url)
        for name in "red", "blue":
            fill(tmp_path_factory.mktemp("environment") / name)
    return url


def fill(directory):
    trading = with_perpetual(directory)
    for account, side in zip(trading.accounts, (Side.BUY, Side.SELL), strict=False):
        trading.place(account, side, 1, 20_000, PERP)
    wait(trading, 8 * HOUR_NS)
    trading.run(Define("test", indices=(Index(name="I", method=Method.MANUAL),)))
    trading.run(SetIndexValue("test", "I", 10**30))
    trading.run(SetPreviousDays("test", (PreviousDay(SYMBOLS[0], date.min, 200_000, Decimal(1)),)))
    trading.churn(100)
    with connected(directory) as connection:
        projection = Projection(connection, directory)
        projection.advance()
        with connection.begin():
            [(_, value)] = reads.answer(connection, IndexValuesOf("I", 0, 2**62)).items
            assert value == 10**30
            projection.keep([Observed("kind", 1, 1, 1, Raw(b"{}"))])
            deliveries.save_delivered(connection, Receiver.BUS, "1-0")
            deliveries.bury(connection, Receiver.BUS, "1-0", "{}", "refused")


def run(session, environment, statement, *values):
    """In a transaction that is undone. Returns the rows, or how many were changed."""
    with session.transaction(force_rollback=True):
        if environment is not None:
            session.execute("SELECT set_config('cornhill.environment', %s, true)", [environment])
        result = session.execute(statement, values)
        return result.fetchall() if result.description else result.rowcount


@pytest.mark.parametrize("table", schema.metadata.tables)
def test_a_table_shows_and_takes_only_the_rows_of_the_transactions_environment(url, table):
    everything = f"SELECT environment FROM {table}"
    columns = ", ".join(f'"{name}"' for name in schema.metadata.tables[table].c.keys())  # noqa: SIM118
    source = f"FROM json_populate_record(NULL::{table}, %s::json)"
    insert = f"INSERT INTO {table} ({columns}) SELECT {columns} {source}"
    with psycopg.connect(url, autocommit=True) as session:
        assert run(session, None, everything) == []
        assert set(run(session, "red", everything)) == {("red",)}
        [[row]] = run(session, "red", f"SELECT row_to_json(t)::text FROM {table} t LIMIT 1")

        # By now the session has had a context, and so gives '' where it has none.
        for stranger in None, "", "green":
            assert run(session, stranger, everything) == []
            assert run(session, stranger, f"UPDATE {table} SET environment = environment") == 0
            assert run(session, stranger, f"DELETE FROM {table}") == 0
        assert run(session, "green", insert, row) == 1
        for environment, *statement in [
            (None, insert, row),
            ("green", f"INSERT INTO {table} SELECT * {source}", row),
            ("blue", f"UPDATE {table} SET environment = 'green'"),
        ]:
            with pytest.raises(DENIED, match="row-level security"):
                run(session, environment, *statement)


def test_the_manuals_query_gives_the_fees_that_the_venue_has_taken(url):
    _, example = blocks(ROOT / "docs/store.md", "sql")
    naming, query = example.replace("'example'", "'red'").splitlines()
    with psycopg.connect(url) as session:
        session.execute(naming)
        [(_, fees)] = session.execute(query).fetchall()
    assert fees > 0


def test_the_migrations_build_the_schema_with_the_environment_first(url, monkeypatch, tmp_path):
    monkeypatch.setenv(URL, url)
    with connected(tmp_path) as connection:
        found = inspect(connection)
        assert set(found.get_table_names()) == {*schema.metadata.tables, "alembic_version"}
        for name, table in schema.metadata.tables.items():
            assert [c["name"] for c in found.get_columns(name)] == ["environment", *table.c.keys()]
            key = found.get_pk_constraint(name)["constrained_columns"]
            assert key == ["environment", *table.primary_key.columns.keys()]
            assert {i["name"]: i["column_names"] for i in found.get_indexes(name)} == {
                index.name: ["environment", *index.columns.keys()] for index in table.indexes
            }


def test_the_pool_is_capped_and_its_connections_keep_no_context(url, monkeypatch, tmp_path):
    monkeypatch.setenv(URL, url)
    engine = open_store(tmp_path / "red")
    with engine.begin() as connection:
        assert connection.execute(schema.cursor.select()).all()
    held = [engine.raw_connection() for _ in range(POOL_SIZE)]
    assert [each.execute("SELECT * FROM cursor").fetchall() for each in held] == [[]] * POOL_SIZE
    monkeypatch.setattr(engine.pool, "_timeout", 0.01)
    with pytest.raises(exc.TimeoutError):
        engine.connect()
    for each in held:
        each.close()
    engine.dispose()


MIGRATOR = """
import sys, pathlib
from cornhill.store.database import migrate, open_store
with open_store(pathlib.Path("any")).connect() as connection:
    print(flush=True), sys.stdin.read(), migrate(connection)
"""


def test_workers_that_start_together_migrate_once(postgres, monkeypatch, tmp_path):
    monkeypatch.setenv(URL, postgres.url(postgres.new_database()))
    workers = [Popen([sys.executable, "-c", MIGRATOR], stdin=PIPE, stdout=PIPE) for _ in range(2)]
    for worker in workers:
        worker.stdout.readline()
    for worker in workers:
        worker.stdin.close()
    assert [worker.wait() for worker in workers] == [0, 0]
    assert sql(tmp_path, "SELECT * FROM alembic_version") == [(str(schema.REVISION),)]


@pytest.mark.parametrize("rights", ["SUPERUSER", "BYPASSRLS", "IN ROLE admin"])
def test_a_role_that_can_bypass_row_security_is_refused(postgres, monkeypatch, tmp_path, rights):
    role = f"may_{rights.split()[-1].lower()}"
    postgres.as_admin(f"CREATE ROLE {role} LOGIN {rights}")
    monkeypatch.setenv(URL, postgres.url("postgres", role))
    with pytest.raises(StoreRefused, match="can bypass row security"):
        sql(tmp_path, "SELECT 1")


def test_a_database_that_is_not_unicode_is_refused(postgres, monkeypatch, tmp_path):
    database = postgres.new_database("ENCODING 'LATIN1' TEMPLATE template0")
    monkeypatch.setenv(URL, postgres.url(database))
    with pytest.raises(StoreRefused, match="UTF8"):
        sql(tmp_path, "SELECT 1")


def test_an_old_postgresql_stops_start_up(trading, monkeypatch):
    with Postgres.running(17) as old:
        monkeypatch.setenv(URL, old.url(old.new_database()))
        with pytest.raises(CornhillError, match="PostgreSQL 17: upgrade"), asking(trading):
            pass


@pytest.mark.parametrize(
    "url",
    [
        f"mysql://ana:{PASSWORD}@127.0.0.1/db",
        f"postgresql://ana:a@{PASSWORD}@127.0.0.1/db",
        f"postgresql://ana:{PASSWORD}/a@127.0.0.1/db",
        f"postgresql://ana:%{PASSWORD}@127.0.0.1/db",
        f"postgresql://ana:{PASSWORD}@127.0.0.1/db?sslmode=require",
    ],
)
def test_a_bad_url_is_refused_without_being_quoted(url):
    with pytest.raises(StoreRefused, match=URL) as refused:
        connection_options(url)
    assert PASSWORD not in str(refused.value)


def test_only_a_local_server_goes_unverified_by_default():
    urls = ["postgresql:///db", "postgresql://[::1]/db", "postgresql://localhost,db.invalid/db"]
    modes = [connection_options(url)["sslmode"] for url in urls]
    assert modes == ["disable", "disable", "verify-full"]
    assert connection_options("postgresql:///db?service=prod")["sslmode"] == "verify-full"
