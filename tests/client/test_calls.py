import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta
from decimal import Decimal

import pytest

from cornhill.client import Client, Code, CornhillError, Refusal, Unreachable, calls
from cornhill.client.terms import Changes, Terms
from cornhill.model.requests import AmendRequest, OrderRequest
from tests.support.certificates import Authority, TlsServer


def test_an_order_is_checked_placed_amended_filled_and_cancelled(venue, connect, other):
    client = connect(venue.url)
    assert client.check("BTC-USD", "buy", 2, 100).accepted
    order = client.place("BTC-USD", "buy", Decimal("2E0"), "99.5").order
    assert client.amend(order.id, price=100).order.price == "100"
    other.place("BTC-USD", "sell", "0.5", type="market")

    assert client.book("BTC-USD", depth=1).bids == [("100", "1.5")]
    assert [(fill.quantity, fill.liquidity) for fill in client.fills()] == [("0.5", "maker")]
    assert client.account().balances["USD"].held == "150"
    assert client.ledger("BTC", newest_first=True, limit=1)[0].amount == "0.5"
    assert client.ticker("BTC-USD").last == "100"
    assert client.trades("BTC-USD", newest_first=True, limit=1)[0].quantity == "0.5"
    assert client.candles("BTC-USD", start=venue.now - timedelta(hours=1))[-1].close == "100"
    assert client.dead_man(5) is not None
    assert client.cancel(order.id).order == client.order(order.id)
    with pytest.raises(Refusal) as refused:
        client.cancel(order.id)
    assert refused.value.problem.code is Code.TOO_LATE


def test_a_perpetual_is_listed_and_gives_a_position(venue, connect, other):
    client = connect(venue.url)
    assert {market.kind for market in client.markets()} >= {"perpetual", "spot"}
    assert client.market("BTC-PERP").step == Decimal("0.001")
    other.place("BTC-PERP", "buy", 3, 100)
    client.place("BTC-PERP", "sell", 3, 100)
    assert [(each.symbol, each.quantity) for each in client.positions()] == [("BTC-PERP", "-3")]


def test_a_bot_chooses_its_margin_and_reads_its_funding(relay, connect, other, pay_funding):
    client = connect(relay.url)
    assert client.choose_margin("isolated", {"BTC-PERP": 5}).leverage == {"BTC-PERP": "5"}
    assert client.choose_margin().model == "isolated"
    other.place("BTC-PERP", "sell", 1, 100)
    client.place("BTC-PERP", "buy", 1, 100)
    before = Decimal(client.positions()[0].isolated_cash)
    relay.lose_reply(b"POST /v1/margin")  # and it still moves once
    assert Decimal(client.move_margin("BTC-PERP", 7).isolated_cash) == before + 7
    pay_funding()
    assert {each.symbol for each in client.funding_payments()} == {"BTC-PERP"}


def test_a_bot_reads_a_chain_and_its_greeks_and_gives_notice(venue, other, name):
    chain = {"index": "BTC", "quote": "USD", "tick": "0.01", "step": "1", "volatility": "0.5"}
    chain |= {"expiries": ["2028-01-07T08:00:00Z"], "strikes": ["100"], "rights": ["call"]}
    venue.operator.request("POST", "/v1/admin/chains", chain | {"style": "american"})
    client = venue.trader(name)
    [call] = client.chain("BTC")
    other.place(call.symbol, "sell", 2, call.mark_price)
    client.place(call.symbol, "buy", 2, call.mark_price)
    assert [float(each.delta) for each in client.greeks()] == [pytest.approx(2 * float(call.delta))]
    assert [each.quantity for each in client.give_notice(call.symbol, "exercise", 1)] == ["1"]
    assert client.give_notice(call.symbol, "exercise", 0) == []


def test_a_batch_stands_or_falls_by_item_and_lists_cross_pages(venue, connect, monkeypatch):
    monkeypatch.setattr(calls, "PAGE_SIZE", 2)
    client, order = connect(venue.url), {"symbol": "BTC-USD", "side": "buy", "quantity": 1}
    bad, *items = client.place_batch({**order, "price": price} for price in ["0.001", *"12345"])
    assert bad.error.code is Code.MISMATCH_PRICE_TICKSIZE
    assert client.orders() == [item.order for item in items]
    assert [order.price for order in client.orders(newest_first=True, limit=3)] == [*"543"]
    assert [order["price"] for order in client.items("/v1/orders", symbol="BTC-USD")] == [*"12345"]
    orders, is_complete = client.cancel_all("BTC-USD")
    assert (len(orders), is_complete) == (5, True)


def test_a_label_picks_another_account(venue, connect):
    account = connect(venue.url, account="hedge").account()
    assert (account.label, account.balances["USD"].total) == ("hedge", "0")


def test_no_id_or_path_can_reach_another_route_or_host(venue, connect):
    client = connect(venue.url)
    order = client.place("BTC-USD", "buy", 1, 1).order
    for id in ("", "?symbol=BTC-USD", "../orders"):
        with pytest.raises(CornhillError, match=r"empty|UnknownOrder"):
            client.cancel(id)
    with pytest.raises(CornhillError, match="begin it with /"):
        client.request("GET", "v1/health")
    assert client.orders() == [order]


@pytest.mark.parametrize("addresses", ["localhost:8400", "http://", "http://localhost/v1", []])
def test_a_bad_address_is_refused_with_an_example(addresses):
    with pytest.raises(CornhillError, match=r"http://127\.0\.0\.1:8400"):
        Client(addresses)


def test_threads_share_a_blocking_client(other):
    with ThreadPoolExecutor(4) as pool:
        results = pool.map(lambda price: other.place("BTC-USD", "buy", 1, price), range(1, 41))
        assert [int(result.order.price) for result in results] == list(range(1, 41))


def test_the_typed_keywords_are_the_exchanges_fields():
    positional = {"symbol", "side", "quantity", "price"}
    assert Terms.__optional_keys__ | positional == set(OrderRequest.__struct_fields__)
    assert Changes.__optional_keys__ == set(AmendRequest.__struct_fields__)


def test_the_blocking_client_has_every_call():
    assert [name for name in vars(calls.Calls) if name[0] != "_" and name not in vars(Client)] == []


def test_importing_the_client_loads_neither_the_core_nor_aiohttp():
    code = "import sys, cornhill.client; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert {"cornhill.client", "cornhill.core", "aiohttp"} & set(loaded) == {"cornhill.client"}


@pytest.fixture(scope="module")
def tls(tmp_path_factory):
    folder = tmp_path_factory.mktemp("tls")
    authority = Authority(folder)
    with TlsServer(folder, authority) as server:
        yield f"https://127.0.0.1:{server.port}", server.token("ana"), authority.context()


def test_calls_and_streams_go_over_tls_to_a_server_that_is_trusted(tls, connect):
    url, token, context = tls
    client = connect(url, token=token, tls=context)
    assert client.account().trader == "ana"
    assert client.follow("BTC-USD").is_live
    with pytest.raises(Unreachable, match="CERTIFICATE_VERIFY_FAILED"):
        connect(url, token=token, patience=0).place("BTC-USD", "buy", 1, 1)
