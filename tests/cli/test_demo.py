"""The demo as its first user meets it."""

import shutil
import socket
import sys
import time
from datetime import UTC, datetime
from decimal import Decimal
from pathlib import Path

import pytest

from tests.support.demo import Demo
from tests.support.outside import eventually
from tests.support.server import CORNHILL, Client, cornhill

SYMBOLS = ["BTC-USD", "ETH-USD", "SOL-USD"]
needs_curl = pytest.mark.skipif(not shutil.which("curl"), reason="curl is not installed")


@pytest.fixture(scope="module")
def first(tmp_path_factory):
    """A first start, stopped, with what it showed. Making its day of history is the slow part."""
    market = Demo(tmp_path_factory.mktemp("first"), "--no-bots", "--seed", "7")
    try:
        market.books = books(market.start())
        market.candles = [market.public.all(f"/v1/markets/{each}/candles") for each in SYMBOLS]
        assert market.stop() == 0
    finally:
        market.kill()
    return market


@pytest.fixture
def demo(tmp_path):
    """Makes demos, each in a folder of its own, and ends them after the test."""
    demos = []

    def make(*options, command=CORNHILL, after=None):
        """With `after`, on a copy of that demo's data."""
        folder = tmp_path / str(len(demos))
        folder.mkdir()
        demos.append(Demo(folder, *options, command=command))
        if after is not None:
            shutil.copytree(after.data, demos[-1].data)
        return demos[-1]

    yield make
    for each in demos:
        each.kill()


def holdings(demo):
    balances = demo.trader.get("/v1/account").ok()["balances"]
    return demo.trader.all("/v1/orders"), demo.trader.all("/v1/fills"), balances


def books(demo):
    return [demo.public.get(f"/v1/markets/{symbol}/book").ok() for symbol in SYMBOLS]


def index_value(demo):
    """Once all three outside venues count."""
    eventually(lambda: all(quotes(demo, feed) for feed in ("sima", "simb", "simc")))
    since = datetime.now(UTC).strftime("%FT%T.%fZ")
    values = eventually(lambda: demo.public.all(f"/v1/indices/BTC/values?start={since}"))
    return Decimal(values[-1]["value"])


def quotes(demo, feed):
    return demo.ops.get(f"/v1/admin/feeds/{feed}/quotes").body.get("items")


def with_bug(source):
    """The command line, after some statements that break it."""
    return [sys.executable, "-c", f"{source}\nfrom cornhill.cli.app import main\nmain()"]


@needs_curl
def test_the_printed_order_trades_and_survives_a_kill(demo):
    market = demo().start()
    traded = market.paste_first_order()
    assert (traded["order"]["status"], traded["order"]["filled"]) == ("filled", "0.01")
    resting = market.trader.place("buy", "0.5", "1000").ok()["order"]
    orders, fills, balances = before = holdings(market)
    assert (orders, fills) == ([resting], traded["fills"])
    assert balances["BTC"]["total"] == "10.01"

    market.kill()
    market.start()

    assert holdings(market) == before
    assert market.paste_first_order()["order"]["status"] == "filled"
    assert market.stop() == 0
    assert cornhill("verify", "--data", market.data).returncode == 0


@needs_curl
def test_without_bots_nothing_moves_even_across_a_kill(demo, first):
    market = demo("--no-bots", after=first).start()
    assert market.paste_first_order()["order"]["status"] == "filled"
    market.trader.place("sell", "0.5", "9000", symbol="ETH-USD").ok()
    before = books(market), holdings(market)
    assert all(len(book[side]) >= 8 for book in before[0] for side in ("bids", "asks"))

    market.kill()
    market.start()

    assert index_value(market) == index_value(market)
    assert (books(market), holdings(market)) == before
    assert cornhill("verify", "--data", market.data).returncode == 0


def test_the_bots_trade_with_an_order_at_the_best_price(demo, first):
    market = demo(after=first).start()
    ask = market.public.get("/v1/markets/BTC-USD/ticker").ok()["ask"]
    placed_at = datetime.now(UTC)
    market.trader.place("buy", "2", Decimal(ask) + 60).ok()
    while not any(fill["liquidity"] == "maker" for fill in market.trader.all("/v1/fills")):
        time.sleep(0.1)
    traded_at = datetime.fromisoformat(market.trader.all("/v1/fills")[-1]["time"])
    assert placed_at < traded_at < datetime.now(UTC)


def test_three_outside_venues_on_loopback_move_the_index_with_the_market(demo, first):
    market = demo(after=first).start()
    opening = index_value(market)
    feeds = market.ops.all("/v1/admin/feeds")
    assert [feed["adapter"] for feed in feeds] == ["coinbase", "fix", "soup_tcp"]
    assert all("://127.0.0.1:" in feed["leg_a"] for feed in feeds)
    last = Decimal(market.public.get("/v1/markets/BTC-USD/ticker").ok()["last"])
    assert abs(opening / last - 1) < Decimal("0.01")
    eventually(lambda: index_value(market) != opening)
    assert market.stop() == 0
    assert "Traceback" not in market.log.read_text()


def test_the_key_stays_the_same_until_it_is_revoked(demo, first):
    market = demo("--no-bots", after=first).start()
    id, secret = first.printed["API key"], first.printed["API secret"]
    market.trader.post("/v1/keys", {}).ok()
    market.kill()
    market.start()
    assert (market.printed["API key"], market.printed["API secret"]) == (id, secret)

    form = f"grant_type=client_credentials&client_id={id}&client_secret={secret}".encode()
    kind = {"Content-Type": "application/x-www-form-urlencoded"}
    token = market.public.request("POST", "/v1/token", form, kind).ok()["access_token"]
    account = Client(market, token).get("/v1/account").ok()
    assert account["id"] == market.printed["Account"]
    assert account["balances"]["USD"]["total"] == "1000000"

    market.trader.delete(f"/v1/keys/{id}").ok()
    market.kill()
    assert market.start().printed["API key"] != id


def test_a_new_directory_has_a_day_of_candles(first):
    for candles in first.candles:
        assert 1440 <= len(candles) <= 1445
        assert sum(candle["trades"] > 0 for candle in candles) > 1400
        assert len({candle["close"] for candle in candles}) > 700


def test_the_perpetual_has_a_past_a_book_and_a_fund_and_a_future_beside_it(demo, first):
    market = demo("--no-bots", after=first).start()
    assert len(market.public.all("/v1/markets/BTC-PERP/funding")) >= 23
    for price in "last", "mark":
        candles = market.public.all(f"/v1/markets/BTC-PERP/candles?price={price}")
        assert len({candle["close"] for candle in candles}) > 700
    assert Decimal(market.ops.get("/v1/admin/insurance").ok()["items"][0]["balance"]) >= 10**6

    index_value(market)
    futures = [each for each in market.public.all("/v1/markets") if each["kind"] == "future"]
    future = max(futures, key=lambda each: each["expiry"])["symbol"]
    for symbol in future, "BTC-PERP":
        assert market.trader.place("buy", "0.1", symbol=symbol).ok()["order"]["status"] == "filled"
    assert [each["quantity"] for each in market.trader.all("/v1/positions")] == ["0.1", "0.1"]


def test_the_clients_settings_are_private_and_name_the_printed_port_and_key(demo, first):
    market = demo("--no-bots", after=first).start()
    files = [Path(market.printed[name]) for name in ("QuickFIX", "ccxt", "freqtrade")]
    host, port = market.printed["FIX"].split(":")
    for file in files:
        assert file.stat().st_mode & 0o777 == 0o600
        assert market.printed["API secret"] in file.read_text()
    assert f"SocketConnectPort={port}\n" in files[0].read_text()
    socket.create_connection((host, int(port))).close()


def test_the_seed_decides_the_market(demo, first):
    again, other = [books(demo("--no-bots", "--seed", seed).start()) for seed in "78"]
    assert again == first.books != other


def test_a_first_start_that_was_killed_is_finished_by_the_next(demo):
    dying = with_bug(
        "import os\n"
        "from cornhill.simulation import bots\n"
        "act = bots.Taker.act\n"
        "bots.Taker.act = lambda s: os._exit(9) if s.booth.floor.state.step.trade_id > 3000 "
        "else act(s)"
    )
    market = demo("--no-bots", command=dying)
    market.launch()
    assert market.process.wait() == 9
    market.kill()

    market.arguments[: len(dying)] = CORNHILL
    market.start()

    candles = market.public.all("/v1/markets/BTC-USD/candles")
    assert sum(candle["trades"] > 0 for candle in candles) > 1400
    assert market.trader.place("buy", "0.01").ok()["order"]["status"] == "filled"


def test_sigterm_during_the_first_start_is_no_failure(demo):
    market = demo()
    market.launch()
    while not list(market.data.glob("demo/*2.journal")):
        assert market.process.poll() is None, market.log.read_text()
        time.sleep(0.01)
    assert market.stop() == 0
    assert cornhill("verify", "--data", market.data).returncode == 0


def test_a_bot_that_raises_stops_the_demo_and_says_why(demo, first):
    broken = with_bug(
        "from cornhill.simulation import bots, demo\n"
        "act = bots.Taker.act\n"
        "bots.Taker.act = lambda s: 1 / 0 if s.mean_pause == demo.LIVE.taker_pause else act(s)"
    )
    market = demo(command=broken, after=first).start()
    assert market.process.wait() == 1
    assert "a bot raised ZeroDivisionError" in market.log.read_text().splitlines()[-1]
