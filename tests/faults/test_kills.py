"""However the process ends, all that it confirmed is there at the next start."""

import random
import socket
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support.base_checks import base_checks
from tests.support.load import CONFIRMED, REJECTED, UNKNOWN, Load
from tests.support.rigs import is_in_use, wait_until, workers
from tests.support.samples import sized
from tests.support.server import cornhill
from tests.support.sockets import market_socket, private_socket

GOING_AWAY = 1001


def kill_while_trading(server, load, chance):
    with load.running():
        load.wait_for(chance.randint(50, 200))
        assert workers(server)
        server.kill()


def kill_during_a_snapshot(server, load, chance):
    lock = server.directory / "snapshot.lock"
    with load.running(), ThreadPoolExecutor() as pool:
        server.ops.post("/v1/admin/snapshot").ok()
        load.wait_for(50)
        lock.unlink()  # so that it reappears as the next snapshot begins
        pool.submit(server.ops.post, "/v1/admin/snapshot")
        wait_until(lock.exists)
        time.sleep(chance.uniform(0, 0.01))
        server.kill()


def kill_again_during_recovery(server, load, chance):
    kill_while_trading(server, load, chance)
    wait_until(lambda: not is_in_use(server))
    server.launch()
    wait_until(lambda: is_in_use(server))
    time.sleep(chance.uniform(0, 0.03))
    server.kill()


@pytest.mark.parametrize("seed", range(sized(1, 10)))
def test_kill_9_loses_nothing_reuses_no_id_and_leaves_no_worker(serve, seed):
    server, chance = serve(), random.Random(seed)
    load = Load(server, seed)
    kills = [kill_while_trading, kill_again_during_recovery, kill_during_a_snapshot]
    for kill in kills * sized(1, 7):
        kill(server, load, chance)
        wait_until(lambda: not workers(server))
        server.start()
        found = base_checks(load)

    assert len(found["trades"]) > 20
    assert all(load.requests(outcome) for outcome in (CONFIRMED, REJECTED, UNKNOWN))
    assert server.stop() == 0
    verified = cornhill("verify", "--data", server.data)
    assert verified.returncode == 0, verified.stderr


def test_a_kill_at_rest_changes_no_answer(serve):
    server = serve()
    load = Load(server)
    load.run(200)

    def answers():
        ticker = server.public.get("/v1/markets/ETH-USD/ticker").ok()
        return base_checks(load), ticker | {"time": None}

    before = answers()
    server.kill()
    server.start()
    assert answers() == before


def test_sigterm_under_load_answers_what_it_began_and_exits_0_whoever_is_connected(serve):
    server = serve()
    load = Load(server)
    for _ in range(sized(1, 20)):
        with (
            load.running(),
            market_socket(server, "BTC-USD") as deaf,
            private_socket(load.traders[1].client) as private,
            socket.create_connection(("127.0.0.1", server.port)) as slow,
        ):
            slow.sendall(b"GET /v1/hea")
            load.wait_for(150)
            server.process.terminate()
            assert server.process.wait(timeout=8) == 0  # sooner than it would give up draining
            assert [feed.rest()[1].code for feed in (deaf, private)] == [GOING_AWAY] * 2
        assert not workers(server)
        assert '"error"' not in server.log.read_text()
        server.start()
        accounts = base_checks(load)["accounts"]
        placed = {o["client_order_id"] for account in accounts for o in account["orders"].values()}
        confirmed = [r.body for r in load.requests(CONFIRMED) if r.kind == "place"]
        assert placed == {terms["client_order_id"] for terms in confirmed}


def test_sigterm_waits_for_a_body_that_is_still_arriving(serve):
    server = serve()
    body = b'{"id": "late", "account": "7", "asset": "USD", "amount": "5"}'
    head = f"POST /v1/admin/transfers HTTP/1.1\r\nHost: x\r\nContent-Length: {len(body)}\r\n"
    head += f"Authorization: Bearer {server.ops.token}\r\nExpect: 100-continue\r\n\r\n"
    with socket.create_connection(("127.0.0.1", server.port)) as client:
        client.sendall(head.encode())
        assert client.recv(100).startswith(b"HTTP/1.1 100")
        server.process.terminate()
        wait_until(lambda: "stopping" in server.log.read_text())
        time.sleep(0.2)
        client.sendall(body)
        assert client.recv(100).startswith(b"HTTP/1.1 200")
    assert server.process.wait() == 0


SIGTERM_AT_THE_FIRST_FORK = """
import os, signal
from cornhill.cli.app import main

os.register_at_fork(after_in_parent=lambda: signal.raise_signal(signal.SIGTERM))
main()
"""


def test_sigterm_during_start_up_exits_0_even_where_python_ignores_exceptions(serve):
    server = serve()
    server.kill()
    server.command = [sys.executable, "-c", SIGTERM_AT_THE_FIRST_FORK]
    server.launch()
    assert server.process.wait(timeout=30) == 0
    assert server.log.read_text() == ""
    wait_until(lambda: not workers(server))
