"""The benchmarks run, and notice a wrong answer. Nothing here looks at a time."""

import subprocess
import sys

import pytest

from benchmarks.__main__ import SUBJECTS
from benchmarks.support.http_load import post, send_requests
from benchmarks.support.run import ROOT, WrongAnswer
from benchmarks.support.table import at_least, under, versus
from benchmarks.support.venue import SYMBOL, definition, funded_traders
from benchmarks.support.websocket_load import closed_loop, connected, open_loop
from benchmarks.support.workloads import Shape, generate


def benchmarks(*arguments):
    command = [sys.executable, "-m", "benchmarks", *arguments]
    return subprocess.run(command, cwd=ROOT, capture_output=True, text=True)


@pytest.mark.parametrize("subject", SUBJECTS)
def test_each_subject_passes_its_own_checks_and_gives_a_figure(subject):
    if subject in ("engine", "shapes"):
        pytest.importorskip("liquibook")
    done = benchmarks(subject, "--quick")
    assert done.returncode == 0, done.stderr
    first_row = done.stdout.splitlines()[2]
    assert first_row.split("|")[2].strip().lstrip("-")[0].isdigit()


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
        race("work", workload._replace(steps=workload.steps[:100] + steps), rounds=1)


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
    assert sum(len(trader.all("/v1/orders?status=all")) for trader in traders) == 401
