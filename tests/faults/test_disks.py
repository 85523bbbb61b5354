"""Nothing is seen before it is durable, whatever the disk does."""

import random
import resource
import sqlite3
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from cornhill.journal.reader import read_frames
from cornhill.venue.verification import verify
from tests.support.base_checks import base_checks
from tests.support.load import UNKNOWN, Load
from tests.support.rigs import RiggedServer, wait_until, workers
from tests.support.samples import sized
from tests.support.sockets import market_socket, private_socket


@pytest.mark.parametrize("seed", range(sized(1, 5)))
def test_a_power_loss_at_any_step_of_a_commit_keeps_all_that_was_confirmed(tmp_path, seed):
    chance = random.Random(seed)
    with RiggedServer(tmp_path) as server:
        load = Load(server, seed)
        for round in range(sized(3, 12)):
            server.disk.longest_write = chance.choice([None, 300])
            with load.running():
                load.wait_for(chance.randint(30, 100))
                # Between two syncs a commit writes the mark, then its frame.
                with server.disk.holding_syncs() as is_syncing:
                    is_syncing.wait()
                    server.disk.halt_at_step = server.disk.steps + round % 3
                assert "halted" in str(server.wait_for_failure())
            server.lose_power(chance)
            server.start()
            base_checks(load)
    assert "whole" in verify(server.directory)


def test_short_writes_are_no_fault_and_a_failed_sync_confirms_nothing(tmp_path):
    with RiggedServer(tmp_path) as server:
        load = Load(server)
        server.disk.longest_write = 97
        with load.running():
            load.wait_for(100)
            assert not load.requests(UNKNOWN)
            server.disk.syncs_until_failure = 0
            assert "Input/output error" in str(server.wait_for_failure())
        server.lose_power(random.Random(0))
        server.start()
        base_checks(load)


def test_while_its_sync_is_held_nothing_reveals_a_command(tmp_path):
    with RiggedServer(tmp_path) as server, ThreadPoolExecutor(32) as pool:
        ana, ben, ops = server.trader("ana", BTC=1), server.trader("ben", USD=100), server.ops
        resting = ana.place("sell", 1, 100).ok()["order"]["id"]
        ben.get("/v1/fills").ok()
        public, private = market_socket(server, "BTC-USD"), private_socket(ana)
        public.receive()
        before = ops.get("/v1/admin/status").ok()

        def first_message(connect, *arguments):
            with connect(*arguments) as feed:
                return feed.receive()

        def items(client, path):
            return len(client.all(path)) == 1

        def error(reply):
            return reply.refusal[1]

        market = "/v1/markets/BTC-USD"
        shows_the_trade = {
            "retry": lambda: ben.place("buy", 1, 100, client_order_id="x").ok()["order"],
            "duplicate": lambda: error(ben.place("buy", 1, 9, client_order_id="x")),
            "no funds": lambda: error(ben.place("buy", 1, 9)) == "InsufficientFunds",
            "too late": lambda: error(ana.delete(f"/v1/orders/{resting}")) == "TooLate",
            "order": lambda: ana.get(f"/v1/orders/{resting}").ok()["status"] == "filled",
            "open orders": lambda: not ana.all("/v1/orders"),
            "client id": lambda: items(ben, "/v1/orders?client_order_id=x"),
            "account": lambda: ben.get("/v1/account").ok()["balances"]["BTC"]["total"] == "1",
            "balances": lambda: ops.get(f"/v1/admin/balances/{ben.id}").ok()["balances"],
            "fills": lambda: items(ben, "/v1/fills"),
            "ledger": lambda: items(ben, "/v1/ledger?asset=BTC"),
            "book": lambda: not ben.get(f"{market}/book").ok()["asks"],
            "trades": lambda: items(ben, f"{market}/trades"),
            "candles": lambda: ben.all(f"{market}/candles"),
            "ticker": lambda: ben.get(f"{market}/ticker").ok()["last"] == "100",
            "public feed": lambda: public.receive()["type"] == "trade",
            "private feed": lambda: private.receive()["type"] == "fill",
            "snapshot": lambda: not first_message(market_socket, server, "BTC-USD")["asks"],
            "resumption": lambda: first_message(private_socket, ben, "?after=0")["fill"],
        }
        with public, private:
            with server.disk.holding_syncs() as is_syncing:
                answers = {"reply": pool.submit(shows_the_trade["retry"])}
                is_syncing.wait()
                wait_until(lambda: status(ops)["queue_room"] < before["queue_room"])
                answers |= {name: pool.submit(ask) for name, ask in shows_the_trade.items()}
                time.sleep(0.6)  # several of the store's looks at the journal
                assert [name for name, answer in answers.items() if answer.done()] == []
                assert status(ops)["sequence"] == before["sequence"]
                assert stored_trades(server) == 0
            assert [name for name, answer in answers.items() if not answer.result()] == []
        assert stored_trades(server) == 1


def status(ops):
    return ops.get("/v1/admin/status").ok()


def stored_trades(server):
    with closing(sqlite3.connect(server.directory / "store.sqlite")) as store:
        return store.execute("SELECT count(*) FROM trades").fetchone()[0]


FAILING_SYNC = """
import errno, os, pathlib, sys
from cornhill.cli.app import main

switch, real_sync = pathlib.Path(sys.argv.pop(1)), os.fdatasync

def sync(descriptor):
    if switch.exists() and os.readlink(f"/proc/self/fd/{descriptor}").endswith(".journal"):
        switch.unlink()
        raise OSError(errno.EIO, os.strerror(errno.EIO))
    real_sync(descriptor)

os.fdatasync = sync
main()
"""


def fail_one_sync(server):
    (server.data / "fail").touch()


def run_out_of_room(server):
    """The kernel cuts short the write that passes this size, and refuses the next."""
    *_, last = read_frames(server.directory)
    size = last.end.offset + 20_000
    resource.prlimit(server.process.pid, resource.RLIMIT_FSIZE, (size, size))


@pytest.mark.parametrize(
    ("fault", "cause"), [(fail_one_sync, "Input/output error"), (run_out_of_room, "too large")]
)
def test_a_disk_error_leaves_outcomes_unknown_and_ends_the_process_with_one_line(
    serve, tmp_path, fault, cause
):
    server = serve(command=[sys.executable, "-c", FAILING_SYNC, tmp_path / "data" / "fail"])
    load = Load(server)
    with load.running():
        load.wait_for(100)
        fault(server)
        assert server.process.wait() == 1
    *earlier, line = server.log.read_text().splitlines()
    assert all('"log.level":"info"' in each for each in earlier)
    assert line.startswith("cornhill: stopped")
    assert cause in line
    assert not workers(server)
    assert any(request.answer for request in load.requests(UNKNOWN))

    server.start()
    load.run(50)
    base_checks(load)
