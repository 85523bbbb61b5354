"""The benchmarks run, and notice a wrong answer. Nothing here looks at a time."""

import re
import subprocess
import sys

import pytest

from benchmarks.__main__ import GROUPS
from benchmarks.support.audience import check_book
from benchmarks.support.growth import Cost, growth
from benchmarks.support.http_load import post, send_requests
from benchmarks.support.run import ROOT, Run, WrongAnswer
from benchmarks.support.table import Headline, Row, at_least, render, under, versus
from benchmarks.support.venue import SYMBOL, definition, funded_traders
from benchmarks.support.websocket_load import closed_loop, connected, open_loop
from benchmarks.support.workloads import Shape, generate


def benchmarks(*arguments):
    command = [sys.executable, "-m", "benchmarks", *arguments]
    return subprocess.run(command, cwd=ROOT, capture_output=True, text=True)


def cells(table):
    lines = [line for line in table.splitlines() if line.startswith("|")]
    return [[cell.strip() for cell in line.split("|")[1:-1]] for line in lines[2:]]


@pytest.mark.parametrize("subjects", GROUPS.values(), ids="-".join)
def test_each_subject_passes_its_own_checks_and_gives_figures(subjects):
    if "engine" in subjects:
        pytest.importorskip("liquibook")
    done = benchmarks(*subjects, "--quick")
    assert done.returncode == 0, done.stderr
    assert set(re.findall(r" s  (\w+): ", done.stderr)) == set(subjects)
    for work, ours, *_ in cells(done.stdout):
        assert work.startswith("**") or re.match(r"(at )?-?\d|not run: .*CORNHILL_SAMPLES", ours)


def test_the_goals_open_the_table_in_their_own_order_with_one_row_each():
    by_fix = versus(Headline.PIPELINED, [300], "peer", [100], goal=2, unit="/s by FIX")
    alone = versus(Headline.PIPELINED, [500], "peer", OSError("it is absent"), goal=2)
    groups = {"Server": [Row("other", "1"), by_fix, alone], "Core": [Row(Headline.ENGINE, "2")]}
    ours, peer = "300/s by FIX; 500/s", "peer 100/s; peer not run: it is absent"
    assert cells(render(groups)) == [
        [Headline.ENGINE, "2", "", "", "", ""],
        [Headline.PIPELINED, ours, peer, "3.00x", "2x; 2x", "met; unknown"],
        ["**Server**", "", "", "", "", ""],
        ["other", "1", "", "", "", ""],
    ]


@pytest.mark.parametrize(
    ("power", "is_linear", "result"),
    [(0, False, "met"), (1, False, "missed"), (1, True, "met"), (2, True, "missed")],
)
def test_a_cost_that_grows_faster_than_it_should_misses_its_goal(power, is_linear, result):
    run = Run(ROOT, is_quick=False, seed=1, most_rounds=None)
    row = growth(run, "work", lambda size: Cost(size**power, 1), (10, 100), is_linear)
    assert row.result == result


def test_a_subscriber_with_a_gap_or_a_wrong_book_is_noticed():
    snapshot = {"seq": 4, "bids": [["9", "1"], ["8", "2"]], "asks": []}
    trade, change = {"seq": 5}, {"seq": 6, "bids": [["9", "0"]], "asks": [["10", "3"]]}
    book = {"seq": 6, "bids": [["8", "2"]], "asks": [["10", "3"]]}
    check_book([snapshot, trade, change], book)
    with pytest.raises(WrongAnswer, match="missed a message"):
        check_book([snapshot, change], book)
    with pytest.raises(WrongAnswer, match="bids differ"):
        check_book([snapshot, trade, change | {"bids": []}], book)


def test_an_unknown_subject_is_refused_with_the_choices():
    done = benchmarks("engin")
    assert done.returncode == 2
    assert "choose from engine" in done.stderr


def test_a_goal_is_judged_by_the_median_round():
    row = versus("work", [300, 100, 900], "peer", [100, 100, 600], goal=2)
    assert row == ("work", "300/s", "peer 100/s", "1.50x", "2x", "missed")
    assert under("work", [1, 4, 90], "s", 5).result == "met"
    assert at_least("work", [1, 4, 90], "/s", 5).result == "missed"


def test_an_engine_that_trades_otherwise_than_its_peer_is_not_timed():
    pytest.importorskip("liquibook")
    from benchmarks.support.race import race

    workload = generate(Shape(resting=50), 200)
    # We refuse the orders of an unknown account, which the peer takes.
    steps = [(kind, id, "0", *rest) for kind, id, _, *rest in workload.steps[100:]]
    with pytest.raises(WrongAnswer, match="differ from liquibook"):
        race("work", workload._replace(steps=workload.steps[:100] + steps), rounds=range(1))


def test_a_refused_order_never_counts_as_work(serve):
    server = serve(definition())
    penniless = server.trader("ana")
    order = {"symbol": SYMBOL, "side": "buy", "price": "1", "quantity": "1"}
    with pytest.raises(WrongAnswer, match="answered 422"):
        send_requests(server.port, [post("/v1/orders", order, penniless.headers)], 2)
    with connected([penniless]) as sockets, pytest.raises(WrongAnswer, match="refused"):
        closed_loop(sockets, 1, in_flight=1)


def test_the_websocket_loops_count_each_order_once_among_the_streams_messages(serve):
    traders = funded_traders(serve(definition()), 2)
    with connected(traders) as sockets:
        closed_loop(sockets, 301, in_flight=64)
        assert len(open_loop(sockets, 100, rate=10_000)) == 100
        more = open_loop(sockets, 1, 10_000, is_over=iter([False, False, True]).__next__)
    assert len(more) == len(more.lateness) == 3
    assert sum(len(trader.all("/v1/orders?status=all")) for trader in traders) == 404
