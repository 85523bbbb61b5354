"""Builds with other rules, and with a bug, meet the same data."""

import subprocess

from tests.support.base_checks import base_checks
from tests.support.load import Load
from tests.support.rigs import BUG, edited_build, wait_until, workers
from tests.support.server import CORNHILL
from tests.support.sockets import market_socket, private_socket

OTHER_RULES = [
    ("model/entries.py", "\nRULES = ", "\nRULES = 100 + "),
    ("model/numbers.py", "share = Fraction(bps) / 10_000", "share = Fraction(bps) / 5_000"),
    ("core/book/matching.py", "maker = level.front()", "maker = level.last"),
]
"""Fees double, and the newest order at a price trades first."""


def verdict(server, command):
    arguments = [*command, "verify", "--data", server.data]
    return subprocess.run(arguments, stdout=subprocess.PIPE, text=True, check=True).stdout


def sequence(server):
    return server.ops.get("/v1/admin/status").ok()["sequence"]


def test_a_build_with_other_rules_finds_a_crashed_directory_as_it_was(serve, tmp_path):
    server = serve()
    load = Load(server)
    load.run(200)
    ana, ben, *_ = traders = load.traders
    for trader in traders:
        trader.cancel_all()
    queue = [t.place_order("ETH-USD", "sell", "1", "200").answer["order"]["id"] for t in traders]
    ana.amend_order(queue[0], "2", "200")
    queue.append(queue.pop(0))
    before, last_of_old = base_checks(load), sequence(server)
    server.kill()
    wait_until(lambda: not workers(server))
    for path in server.directory.glob("store.sqlite*"):
        path.unlink()  # so that the other build must also derive the history

    server.command = edited_build(tmp_path, *OTHER_RULES)
    server.start()
    assert base_checks(load) == before
    deposit, placed = ben.log[0], ben.log[-1]
    server.ops.post("/v1/admin/transfers", deposit.body).ok()
    assert ben.client.post("/v1/orders", placed.body).ok() == placed.answer
    assert base_checks(load) == before

    fills = server.trader("eve", USD=2000).place("buy", 5, 200, "ETH-USD").ok()["fills"]
    makers = {f["trade_id"]: f["order_id"] for t in traders for f in t.client.all("/v1/fills")}
    assert [makers[fill["trade_id"]] for fill in fills] == queue[::-1]
    assert fills[-1]["fee"] == "0.2"

    new = f"commands {last_of_old + 1} to {sequence(server)} (rules"
    assert f"commands 1 to {last_of_old} (rules" in verdict(server, server.command)
    assert new in verdict(server, CORNHILL)


def test_an_exception_halfway_through_a_match_stores_and_sends_none_of_it(serve, tmp_path):
    server = serve(command=edited_build(tmp_path, BUG))
    load = Load(server)
    ana, ben, *_ = load.traders
    for quantity in ("0.0005", "0.0013"):
        ana.place_order("BTC-USD", "sell", quantity, "100")
    with market_socket(server, "BTC-USD") as public, private_socket(ana.client) as private:
        public.receive()
        before = base_checks(load)
        assert ben.client.place("buy", 1, 100).refusal == (503, "OutcomeUnknown")
        assert [feed.rest()[0] for feed in (public, private)] == [[], []]
    assert server.process.wait() == 1
    assert "ZeroDivisionError" in server.log.read_text()
    assert server.log.read_text().splitlines()[-1].startswith("cornhill: stopped")

    server.start()  # with the same bug
    assert base_checks(load) == before
    assert ben.place_order("BTC-USD", "buy", "0.0005", "100").answer["fills"]
    base_checks(load)
