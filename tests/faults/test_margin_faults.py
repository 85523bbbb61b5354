"""Funding and expiry happen once, and bad prices liquidate nobody, on real servers."""

import sys
from collections import Counter
from contextlib import ExitStack
from datetime import UTC, datetime
from decimal import Decimal

import pytest

from cornhill.model.times import HOUR_NS, to_ns
from tests.support.contract_venue import (
    FUTURE,
    PERP,
    VENUE,
    cash,
    jump,
    margin_events,
    rows,
    set_index,
    trade,
)
from tests.support.outside import OutsideVenue, eventually
from tests.support.rigs import JumpingClock, RiggedServer
from tests.support.server import CORNHILL, Server, cornhill

ON_THE_WALL = VENUE.replace('clock = "manual"\nstart = 2027-01-04T00:00:00Z', "")
START_NS = to_ns(datetime(2027, 1, 4, tzinfo=UTC))


def open_positions(server):
    set_index(server, 100)
    ana, ben = server.trader("ana", USD=1000), server.trader("ben", USD=1000)
    for symbol in PERP, FUTURE:
        trade(ana, ben, 10, symbol=symbol)
    set_index(server, 110)
    return ana, ben


def assert_paid_once(server, ana, ben):
    """Four rounds of 0.11, and the future's gain of 100."""
    paid = ana.all("/v1/margin/funding")
    assert [(each["time"][8:13], each["amount"]) for each in paid] == [
        (time, "-0.11") for time in ("04T08", "04T16", "05T00", "05T08")
    ]
    assert rows(ana.all("/v1/margin/settlements"), "symbol", "amount") == [(FUTURE, "100")]
    assert (cash(ana), cash(ben)) == (Decimal("1099.06"), Decimal("900.44"))
    counts = Counter(name for name, _ in margin_events(server))
    assert (counts["funding:paid"], counts["settlement:paid"]) == (8, 2)
    assert cornhill("verify", "--data", server.data).returncode == 0


def test_a_wall_clock_that_jumps_both_ways_pays_each_round_and_expiry_once(tmp_path):
    wall = JumpingClock(START_NS)
    with RiggedServer(tmp_path, ON_THE_WALL, wall) as server:
        ana, ben = open_positions(server)
        for hours in 9, 7, 9, 33, 1:
            wall.time_ns = START_NS + hours * HOUR_NS
            ana.get("/v1/account").ok()
        server.stop()
        server.start()
        wall.time_ns = START_NS + 34 * HOUR_NS
        assert_paid_once(server, ana, ben)


def killed_at(kind, is_written):
    """A server that gets SIGKILL at the first frame with this kind of event."""
    source = f"""
import os
from cornhill.journal.writer import FileJournal
append = FileJournal.append
def dying(journal, commands, payload):
    is_last = b'["{kind}",' in payload
    if {is_written} or not is_last:
        result = append(journal, commands, payload)
    if is_last:
        os.kill(os.getpid(), 9)
    return result
FileJournal.append = dying
from cornhill.cli.app import main
main()
"""
    return [sys.executable, "-c", source]


@pytest.mark.parametrize("is_written", [False, True], ids=["before the write", "after it"])
def test_kills_at_a_funding_round_and_at_an_expiry_pay_each_once(tmp_path, is_written):
    server = Server(tmp_path, VENUE, killed_at("funding_round", is_written))
    try:
        ana, ben = open_positions(server.start())
        for to, command in ("04T09", killed_at("closeout", is_written)), ("05T09", CORNHILL):
            with pytest.raises(ConnectionError):
                jump(server, f"2027-01-{to}:00:00Z")
            assert server.process.wait() == -9
            server.command = command
            jump(server.start(), f"2027-01-{to}:00:00Z").ok()
        assert_paid_once(server, ana, ben)
    finally:
        server.kill()


def test_wild_crossed_or_lost_sources_liquidate_nobody_and_an_unobserved_expiry_waits(serve):
    names = "AAAA", "BBBB", "CCCC"
    parts = ", ".join(f'{{ symbol = "BTC-USD", venue = "{name}" }}' for name in names)
    server = serve(
        VENUE.replace('method = "manual"', f'method = "median"\nconstituents = [{parts}]')
    )

    def ticker():
        return server.public.get(f"/v1/markets/{PERP}/ticker").ok()

    def quote(source, prices):
        path = f"/v1/admin/feeds/{source.name.lower()}/quotes"
        before, source.prices = server.ops.get(path).ok(), prices
        eventually(lambda: server.ops.get(path).ok() != before)

    with ExitStack() as stack:
        a, b, _ = sources = [OutsideVenue(name, "99.99", "100.01") for name in names]
        for source in sources:
            stack.callback(source.close)
            server.ops.post("/v1/admin/feeds", source.feed()).ok()
        eventually(lambda: ticker()["mark_price"] == "100")
        ana, ben = server.trader("ana", USD=201), server.trader("ben", USD=201)
        for symbol in PERP, FUTURE:
            trade(ana, ben, 10, symbol=symbol)

        for source, prices in (a, ("49.99", "50.01")), (a, ("160", "140")), (b, ("300", "301")):
            quote(source, prices)
    eventually(lambda: server.ops.get("/v1/admin/feeds/cccc").ok()["health"]["state"] != "up")
    jump(server, "2027-01-05T09:00:00Z").ok()

    assert (ticker()["mark_price"], ticker()["index_price"]) == ("100", None)
    assert server.ops.all("/v1/admin/calls") == server.ops.all("/v1/admin/liquidations") == []
    assert ana.place("buy", 1, 100, PERP).refusal == (422, "OnlyReducing")
    [waiting] = server.ops.get("/v1/admin/settlements").ok()["items"]
    assert (waiting["symbols"], waiting["observations"]) == ([FUTURE], 0)
    assert dict(margin_events(server))["settlement:waiting"]["index"] == "BTC"
    assert "cornhill_settlements_waiting 1.0" in server.ops.get("/metrics").ok()
    assert "approve its settlement" in server.log.read_text()

    approve = f"/v1/admin/settlements/{FUTURE}"
    assert server.ops.post(approve).refusal == (422, "WrongPrice")
    for observations in ["101", "103"], ["500"]:
        assert server.ops.post(approve, {"observations": observations}).ok()["price"] == "102"
    assert cash(ben) == 181
    assert cornhill("verify", "--data", server.data).returncode == 0
