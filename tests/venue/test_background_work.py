"""The store and the snapshots are kept up beside trading, and their faults never stop it."""

import os
import re
import signal
from contextlib import closing
from pathlib import Path

from cornhill.journal.disk import OS_DISK
from cornhill.venue import history, snapshotter
from cornhill.venue.verification import verify
from tests.support.base_checks import base_checks
from tests.support.load import UNKNOWN, Load
from tests.support.rigs import RiggedServer, wait_until, workers


def test_trading_goes_on_while_the_store_is_killed_or_broken_and_history_catches_up(
    tmp_path, monkeypatch
):
    with RiggedServer(tmp_path) as server:
        load = Load(server)
        ana = load.traders[0].client
        with load.running():
            load.wait_for(50)
            [first] = workers(server)
            os.kill(first, signal.SIGKILL)
            load.wait_for(100)
        wait_until(lambda: set(workers(server)) - {first} and server.venue.history.is_up)
        base_checks(load)

        [second] = workers(server)
        os.kill(second, signal.SIGSTOP)
        for path in server.directory.glob("store.sqlite*"):
            path.write_bytes(b"not a database" * 1000)
        os.kill(second, signal.SIGKILL)
        load.run(100)
        with monkeypatch.context() as patch:
            patch.setattr(history, "PATIENCE_SECONDS", 1.0)
            assert ana.get("/v1/fills").refusal == (503, "HistoryUnavailable")
        assert not server.ops.get("/v1/admin/status").ok()["store_up"]
        assert ana.get("/v1/orders").status == 200

        for path in sorted(server.directory.glob("store.sqlite*"), reverse=True):
            path.unlink(missing_ok=True)
        wait_until(lambda: server.venue.history.is_up)
        base_checks(load)
        assert not load.requests(UNKNOWN)


def test_snapshots_follow_the_journals_growth_even_after_one_is_stopped(tmp_path, monkeypatch):
    monkeypatch.setattr(snapshotter, "START_UP_BYTES", 30_000)
    monkeypatch.setattr(snapshotter, "CHECK_SECONDS", 0.02)
    monkeypatch.setattr(snapshotter, "RETRY_SECONDS", 0.02)
    with RiggedServer(tmp_path) as server:
        load, seen = Load(server), set()

        def snapshots_seen():
            seen.update(server.directory.glob("*.snapshot"))
            return len(seen)

        assert snapshots_seen() == 0
        with closing(OS_DISK.wait_for_lock(server.directory / "snapshot.lock")):
            load.run(150)
            [builder] = wait_until(lambda: workers(server, snapshotter.__name__))
            wait_until(lambda: is_waiting_for_a_lock(builder))
            os.kill(builder, signal.SIGTERM)
            wait_until(lambda: builder not in workers(server))
        with load.running():
            wait_until(lambda: snapshots_seen() >= 2)
        before = base_checks(load)
        server.stop()
        assert not workers(server)
        assert "damaged" not in verify(server.directory)
        server.start()
        assert base_checks(load) == before


def is_waiting_for_a_lock(pid):
    return re.search(rf"-> FLOCK +\w+ +WRITE +{pid} ", Path("/proc/locks").read_text())
