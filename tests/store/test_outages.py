"""PostgreSQL or Valkey stops, loses a reply or returns from an old dump, under a real server.

Trading goes on, and afterwards the store and the stream each hold everything exactly once.
"""

import json
import subprocess
from contextlib import closing

import pytest

from tests.support.base_checks import base_checks
from tests.support.load import UNKNOWN, Load
from tests.support.receivers import audit_sink
from tests.support.rigs import wait_until
from tests.support.services import PASSWORD, LossyProxy

STREAM = "cornhill:test:events"


@pytest.fixture
def database(postgres, bus, monkeypatch):
    name = postgres.new_database()
    monkeypatch.setenv("CORNHILL_DATABASE_URL", postgres.url(name))
    monkeypatch.setenv("CORNHILL_BUS_URL", bus.url)
    return name


def status(server):
    return server.ops.get("/v1/admin/status").ok()


def converges(server, bus):
    """Without a question or an order to prompt it."""
    wait_until(lambda: status(server)["store_up"] and status(server)["bus_lag"] == 0)
    events = server.ops.all("/v1/events")
    wait_until(lambda: bus.client.xlen(STREAM) >= len(events))
    entries = [fields for _, fields in bus.client.xrange(STREAM)]
    assert [entry | {"data": json.loads(entry["data"])} for entry in entries] == events
    trade_ids = [int(e["data"]["trade_id"]) for e in events if e["name"].endswith("executed")]
    symbols = [market["symbol"] for market in server.public.all("/v1/markets")]
    trades = [each for name in symbols for each in server.public.all(f"/v1/markets/{name}/trades")]
    assert trade_ids == list(range(1, len(trades) + 1))


def test_postgresql_is_away_at_start_up_and_crashes_under_load(serve, postgres, bus, database):
    with postgres.stopped():
        server = serve()
        load = Load(server)
        load.run(50)
        assert not status(server)["store_up"]
    converges(server, bus)
    with load.running():
        load.wait_for(30)
        with postgres.stopped():
            load.wait_for(50)
    converges(server, bus)
    base_checks(load)
    assert not load.requests(UNKNOWN)

    commands = subprocess.check_output(["pgrep", "-a", "-P", str(server.process.pid)], text=True)
    assert "relay_worker" in commands
    assert "worker ended" in server.log.read_text()
    assert PASSWORD not in commands + server.log.read_text()
    assert not list(server.directory.glob("store.sqlite*"))


def test_postgresql_loses_a_commit_reply_and_returns_from_an_old_dump(
    serve, postgres, bus, database, monkeypatch
):
    with closing(LossyProxy(postgres.port)) as proxy, audit_sink() as sink:
        monkeypatch.setenv("CORNHILL_DATABASE_URL", postgres.url(database, port=proxy.port))
        monkeypatch.setenv("CORNHILL_AUDIT_URL", sink.url)
        server = serve()
        load = Load(server)
        load.run(50)
        converges(server, bus)
        dump = postgres.dump(database)

        proxy.lose_reply(b"INSERT INTO orders", b"COMMIT")
        load.run(50)
        wait_until(lambda: proxy.lost)
        converges(server, bus)

        events = server.ops.all("/v1/events")
        postgres.restore(database, dump)
        reply = server.ops.get("/v1/events?limit=1000")
        assert reply.status == 503 or reply.ok()["items"] == events  # never the dump's
        load.run(20)
        converges(server, bus)
        base_checks(load)
        wait_until(lambda: status(server)["audit_lag"] == 0)
        # The endpoint may hear an entry twice, and then the same each time.
        unique = list({json.dumps(entry): entry for entry in sink.items}.values())
        assert unique == server.ops.all("/v1/admin/audit")


def test_valkey_crashes_under_load_and_returns_from_an_old_dump(serve, bus, database):
    server = serve()
    load = Load(server)
    load.run(50)
    converges(server, bus)
    bus.client.save()
    with load.running():
        load.wait_for(50)
        with bus.stopped():
            load.wait_for(50)
            wait_until(lambda: status(server)["bus_lag"] > 0)
    converges(server, bus)
    with bus.stopped():  # and this time no new event shows the relay what was lost
        pass
    converges(server, bus)
    assert status(server)["dead_letters"] == 0
    assert not load.requests(UNKNOWN)
