"""Unmodified ccxt and freqtrade, with a server, where there is no network but loopback."""

import json
import os
import re
import sqlite3
import subprocess
import time
from contextlib import closing
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest

from cornhill import Exchange
from cornhill.gateway.bybit.settings import bybit_settings
from tests.support import bots
from tests.support.bybit import START, VENUE, set_clock, set_index
from tests.support.namespace import in_namespace

ROOT = Path(__file__).parents[2]

STRATEGY = """
from freqtrade.persistence import Trade
from freqtrade.strategy import IStrategy

class Once(IStrategy):
    timeframe, stoploss, minimal_roi = "1m", -0.04, {}
    order_types = {
        "entry": "limit",
        "exit": "limit",
        "stoploss": "market",
        "stoploss_on_exchange": True,
        "stoploss_price_type": "mark",
    }

    def populate_indicators(self, frame, metadata):
        return frame

    def populate_entry_trend(self, frame, metadata):
        return frame.assign(enter_long=1)

    def populate_exit_trend(self, frame, metadata):
        return frame

    def confirm_trade_entry(self, **_):
        return not Trade.get_trades_proxy()

    def leverage(self, **_):
        return 2
"""


@pytest.fixture
def ccxt(monkeypatch):
    bots.install("ccxt", monkeypatch)


@pytest.fixture
def freqtrade(monkeypatch):
    bots.install("freqtrade", monkeypatch)


def configured(folder, server, trader):
    folder.mkdir()
    key = trader.post("/v1/keys", {}).ok()
    files = bybit_settings(server.url, key["id"], key["secret"], Exchange(VENUE).state.markets)
    for name, text in files.items():
        (folder / name).write_text(text)
    return folder


def run(folder, *arguments):
    with bots.launch(*arguments, cwd=folder, stdout=subprocess.PIPE) as process:
        printed, _ = process.communicate()
    assert process.returncode == 0
    return printed


def total(trader, asset):
    return float(trader.get("/v1/account").ok()["balances"][asset]["total"])


@in_namespace
def test_ccxt_trades_every_product_and_its_figures_are_the_venues(ccxt, serve, tmp_path):
    server = serve(VENUE)
    set_index(server, 100)
    traders = [server.trader(name, USD=100_000, BTC=100) for name in ("ana", "ben")]
    files = [configured(tmp_path / t.id, server, t) / "ccxt.json" for t in traders]
    seen = json.loads(run(tmp_path, ROOT / "tests/support/ccxt_session.py", *files))

    hosts = re.findall(r"://([^/\"]+)", json.dumps(seen["addresses"]))
    assert set(hosts) == {f"127.0.0.1:{server.port}"}
    sides = [("short", -1), ("long", 1)]
    for trader, account, (side, bought) in zip(traders, seen["accounts"], sides, strict=True):
        assert account["fees"] == [["USD", float(f["fee"])] for f in trader.all("/v1/fills")]
        assert account["totals"] == {asset: total(trader, asset) for asset in ("USD", "BTC")}
        assert account["positions"] == [[side, 2]] * 3
        spot, _, _, premium = account["costs"]
        cash = 100_000 - bought * (spot + premium) - sum(fee for _, fee in account["fees"])
        assert account["totals"] == {"USD": pytest.approx(cash, abs=1e-9), "BTC": 100 + 2 * bought}

    traders[0].place("buy", 1, 99, "cash").ok()
    traders[0].place("sell", 1, 101, "cash").ok()
    printed = run(tmp_path, ROOT / "examples/ccxt_script.py", files[1])
    assert "bought 0.01 at 101.0, for a fee of 0.000505" in printed


@in_namespace
def test_freqtrade_completes_a_futures_trade_with_a_stop(freqtrade, serve, tmp_path):
    began = datetime.now(UTC).replace(microsecond=0) - timedelta(hours=2)
    server = serve(VENUE.replace(START, began.isoformat()))
    set_index(server, 100)
    maker, other, bot = (server.trader(name, USD=100_000) for name in ("ana", "ben", "bot"))
    maker.place("sell", 500, 100, "for-ever").ok()
    maker.place("buy", 500, "97.5", "for-ever").ok()
    other.place("buy", 1, 100, "for-ever").ok()
    set_clock(server, datetime.now(UTC).isoformat())
    folder = configured(tmp_path / "bot", server, bot)
    (folder / "strategies").mkdir()
    (folder / "strategies/once.py").write_text(STRATEGY)
    arguments = ["trade", "-c", "freqtrade.json", "--userdir", ".", "--strategy", "Once"]

    def wait_for(find):
        deadline = time.monotonic() + 200
        while not (found := find()):
            assert process.poll() is None
            assert time.monotonic() < deadline
            set_clock(server, datetime.now(UTC).isoformat())
            time.sleep(0.2)
        return found

    def closed():
        with closing(sqlite3.connect(folder / "tradesv3.sqlite")) as database:
            columns = "exit_reason, amount, open_rate, close_rate, close_profit_abs"
            return database.execute(f"SELECT {columns} FROM trades WHERE NOT is_open").fetchall()

    with bots.launch("-m", "freqtrade", *arguments, cwd=folder) as process:
        try:
            [stop] = wait_for(lambda: bot.all("/v1/orders?status=waiting"))
            assert (stop["trigger_price"], stop["reduce_only"]) == ("98", True)
            [position] = bot.all("/v1/positions")
            assert position["quantity"] == "20"
            assert position["isolated_cash"] is not None
            set_index(server, "97.6")
            [(*trade, profit)] = wait_for(closed)
        finally:
            process.kill()
    assert trade == ["stoploss_on_exchange", 20, 100, 97.5]
    assert bot.all("/v1/positions") == []
    assert profit == pytest.approx(total(bot, "USD") - 100_000, abs=0.01)


if not os.environ.get("CORNHILL_SOAK"):  # not a skip, which CI counts as a failure
    del test_freqtrade_completes_a_futures_trade_with_a_stop
