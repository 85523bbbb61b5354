import os
import subprocess
import sys
from datetime import timedelta

import pandas as pd
import pytest

from cornhill import CornhillError
from cornhill.simulation.sandbox import SANDBOX
from cornhill.simulation.study import Simulation
from tests.test_docs import ROOT, blocks

MINUTE = timedelta(minutes=1)
WITH_FEES = SANDBOX.replace('step = "', 'taker_fee_bps = "5"\nstep = "')


def gambler(symbol):
    def act(turn):
        side = turn.random.choice(["buy", "sell"])
        turn.trader.place(symbol=symbol, side=side, type="market", quantity="0.01")

    return act


def simulated(seed, venue=SANDBOX):
    simulation = Simulation(seed, venue)
    simulation.add_crowd("BTC-USD", "BTC-PERP", price=60_000)
    simulation.add_agent("spot", gambler("BTC-USD"), MINUTE / 6, USD=50_000, BTC=1)
    simulation.add_agent("perpetual", gambler("BTC-PERP"), MINUTE / 6, USD=50_000)
    return simulation


def test_a_seed_fixes_the_results_however_the_run_is_divided():
    whole, divided = simulated(1).run(4 * MINUTE), simulated(1)
    early = divided.run(MINUTE)
    assert divided.run(3 * MINUTE) == whole
    assert len(set(early.equity["time"])) == 2  # a later run leaves earlier results alone
    assert simulated(2).run(4 * MINUTE).trades["price"] != whole.trades["price"]


def test_equity_follows_from_the_fills_and_the_prices():
    simulation = simulated(1, WITH_FEES)
    results = simulation.run(5 * MINUTE)
    fills, quotes = pd.DataFrame(results.fills), pd.DataFrame(results.quotes)
    fills["bought"] = fills.quantity.where(fills.side == "buy", -fills.quantity)
    fills["paid"] = fills.bought * fills.price + fills.fee
    totals = fills.groupby("agent")[["bought", "paid", "fee"]].sum()
    middles = quotes.groupby("symbol")[["bid", "ask"]].last().mean(axis=1)
    positions = simulation.exchange.trader("perpetual").positions()
    mark = float(positions[0].mark_price)

    spot, perpetual = totals.loc["spot"], totals.loc["perpetual"]
    assert pd.DataFrame(results.equity).groupby("agent").equity.last().to_dict() == {
        "spot": pytest.approx(
            50_000 - spot.paid + (1 + spot.bought) * middles["BTC-USD"], abs=0.01
        ),
        "perpetual": pytest.approx(50_000 - perpetual.paid + perpetual.bought * mark, abs=0.01),
    }
    assert totals.fee.min() > 0
    assert middles["BTC-PERP"] == pytest.approx(middles["BTC-USD"], rel=0.001)
    assert results.trades["trade_id"] == list(range(1, simulation.exchange.state.step.trade_id + 1))


def test_an_agent_hears_each_fill_once_and_a_refusal_ends_only_its_turn():
    heard = []

    def seller(turn):
        heard.extend(turn.fills)
        turn.trader.place(symbol="BTC-USD", side="sell", price=100, quantity=1)

    def buyer(turn):
        turn.trader.place(symbol="BTC-USD", side="buy", type="market", quantity=1)

    simulation = Simulation(1)
    simulation.add_agent("seller", seller, MINUTE, BTC=2)
    simulation.add_agent("buyer", buyer, MINUTE, USD=1000)
    results = simulation.run(4 * MINUTE)
    assert [(fill.trade_id, fill.liquidity) for fill in heard] == [("1", "maker"), ("2", "maker")]
    assert (results.trades["buyer"], results.trades["seller"]) == (["buyer"] * 2, ["seller"] * 2)
    refusals = pd.DataFrame(results.refusals).query("agent == 'seller'")
    assert list(refusals.code) == ["InsufficientFunds"] * 2


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda simulation: simulation.add_crowd("ETH-USD", price=1), "not a spot market"),
        (lambda simulation: simulation.add_agent("spot", print), "already a trader"),
        (lambda simulation: simulation.add_agent("new", print, timedelta()), "must be positive"),
        (lambda simulation: [simulation.run(MINUTE), simulation.add_agent("new", print)], "begun"),
    ],
)
def test_a_mistake_is_named(mistake, message):
    with pytest.raises(CornhillError, match=message):
        mistake(simulated(1))


def test_the_documented_example_runs():
    [example] = blocks(ROOT / "docs/simulation.md", "python")
    assert "assert" in example
    exec(example, {})


def test_the_example_gives_the_same_table_in_any_process():
    command = [sys.executable, ROOT / "examples/simulation.py", "7"]
    first, second = (
        subprocess.check_output(command, env=os.environ | {"PYTHONHASHSEED": seed}, text=True)
        for seed in "12"
    )
    assert first == second
    assert [line.split()[0] for line in first.splitlines()[2:]] == ["contrarian", "follower"]
