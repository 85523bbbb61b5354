"""Health, and the operator's routes."""

from tests.gateway.floor import pick, sequence
from tests.support.sockets import market_socket, private_socket


def test_health_is_public_and_status_counts_the_sockets(floor):
    server = floor.server
    with market_socket(server, floor.symbol) as feed, private_socket(floor.ana):
        feed.receive()
        health = server.public.get("/v1/health").ok()
        status = server.ops.get("/v1/admin/status").ok()
    assert set(health) == {"status", "build", "compiled", "active_connections"}
    assert health["active_connections"] >= 3
    assert pick(status, "subscribers", "private_sockets") == (1, 1)


def test_a_transfer_happens_once_and_cannot_take_held_funds(floor):
    def transfer(id, amount, asset="USD"):
        body = {"id": id, "account": floor.ana.id, "asset": asset, "amount": amount}
        return floor.server.ops.post("/v1/admin/transfers", body)

    floor.ana.place("buy", 1, 100).ok()
    for _ in range(2):
        assert transfer("in", "0.5").ok()["balance"] == {"total": "100000.5", "held": "100"}
    assert transfer("in", "0.6").refusal == (409, "DuplicateTransfer")
    assert transfer("out", "-99900.50000001").refusal == (422, "InsufficientFunds")
    assert transfer("out", -99900.5).ok()["balance"] == {"total": "100", "held": "100"}
    assert transfer("fine", "0.000000001").refusal == (422, "WrongQuantity")
    assert transfer("none", "1", "NONE").refusal == (422, "WrongSetting")
    assert transfer("wei", "1e-18", "ETH").ok()["amount"] == "0.000000000000000001"

    balances = floor.server.ops.get(f"/v1/admin/balances/{floor.ana.id}").ok()["balances"]
    assert balances == floor.ana.get("/v1/account").ok()["balances"]


def test_a_new_asset_and_market_trade_at_once_and_cannot_be_relisted_on_other_terms(server):
    ops = server.ops
    listing = {"symbol": "SOL-USD", "kind": "spot", "base": "SOL", "quote": "USD"}
    listing |= {"tick": "0.01", "step": 1}
    assert ops.post("/v1/admin/markets", listing).refusal == (422, "WrongSetting")
    ops.post("/v1/admin/assets", {"name": "SOL", "decimals": 9}).ok()
    too_fine = ops.post("/v1/admin/markets", listing | {"step": "0.0000001"})
    assert too_fine.refusal == (422, "WrongSetting")

    market = ops.post("/v1/admin/markets", listing).ok()
    assert pick(market, "band_bps", "taker_fee_bps") == ("1000", "0")
    assert ops.post("/v1/admin/markets", listing).ok() == market
    assert ops.post("/v1/admin/markets", listing | {"step": 2}).refusal == (422, "WrongSetting")
    assert market in server.public.all("/v1/markets")
    server.trader("sol", SOL=1).place("sell", 1, 20, "SOL-USD").ok()
    assert server.public.get("/v1/markets/SOL-USD/book").ok()["asks"] == [["20", "1"]]


def test_a_snapshot_covers_everything_confirmed(floor):
    floor.ana.place("buy", 1, 100).ok()
    last = sequence(floor.server)
    assert floor.server.ops.post("/v1/admin/snapshot").ok() == {"sequence": last}
    assert list(floor.server.directory.glob(f"*{last}.snapshot"))


def test_the_wall_clock_cannot_be_moved(server):
    reply = server.ops.post("/v1/admin/clock", {"to": "2100-01-01T00:00:00Z"})
    assert reply.refusal == (422, "WrongSetting")
