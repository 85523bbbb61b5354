"""What only a server has: running clocks, restarts, streams and a journal.

Other Pythons are named as for `tests/core/test_determinism.py`.
"""

import http.client
import json
import os
import shutil
import subprocess
import sys
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest

import cornhill
from tests.core.test_determinism import OTHER_PYTHONS
from tests.gateway.floor import pick, sequence
from tests.support.option_venues import (
    CALL_110,
    CHAIN,
    EXPIRY,
    MANUAL,
    PUT_90,
    START,
    OnServer,
    Refused,
    definition,
    trade,
)
from tests.support.policies import Rules, forbid
from tests.support.rigs import edited_build, wait_until


def quote(trader, symbol, bid, ask):
    trader.place("buy", 1, symbol, bid)
    trader.place("sell", 1, symbol, ask)


def opened(server, **terms):
    venue = OnServer(server)
    venue.list_chain(**terms)
    venue.set_index(100)
    return venue


def test_the_wall_clock_prices_each_second_and_a_restart_keeps_the_surface(serve):
    expiry = datetime.now(UTC).replace(microsecond=0) + timedelta(days=30)
    server = serve(definition(clock=""))
    venue = opened(server, expiries=[expiry.isoformat()], strikes=[110], rights=["call"])
    [(symbol, row)] = venue.chain().items()
    assert row["mark_price"] == "3.27"

    ana = venue.trader("ana")
    quote(ana, symbol, "3.6", "3.8")
    wait_until(lambda: venue.chain()[symbol]["mark_price"] == "3.7")
    ana.cancel_all()
    before = venue.chain()[symbol]
    server.kill()
    server.start()
    restarted = server.ops.get("/v1/admin/status").ok()["time"]
    wait_until(lambda: venue.chain()[symbol]["priced_at"] > restarted)
    kept = "mark_price", "mark_volatility"
    assert pick(venue.chain()[symbol], *kept) == pick(before, *kept)

    venue.list_chain(expiries=[expiry.isoformat()], strikes=[110], volatility="0.601")
    assert venue.chain()[symbol]["mark_volatility"] == "0.601"


def test_a_fast_clock_does_not_outrun_its_prices_and_expiries_pass_under_it(serve):
    server = serve(definition(MANUAL.replace('"manual"', '"simulated"\nspeed = 3600')))
    venue = opened(server, expiries=["2028-01-01T08:00:00Z"], strikes=[100])
    ana, [symbol, _] = venue.trader("ana"), venue.chain()
    now = datetime.fromisoformat(server.ops.get("/v1/admin/status").ok()["time"])
    soon = now.replace(microsecond=0) + timedelta(hours=2)
    venue.list_chain(expiries=[soon.isoformat()])

    def has_expired():
        assert ana.place("buy", 1, symbol, 1, time_in_force="ioc")["order"]["status"] == "cancelled"
        return len(venue.chain()) == 2

    wait_until(has_expired)
    assert server.ops.get("/v1/admin/status").ok()["pricing_errors"] == 0


FIT = "    marks = cycle.fitted_marks()\n"
FAILS_ABOVE_100 = "pricing/cycle.py", FIT, "    assert cycle.index <= 100\n" + FIT
SIMULATED = MANUAL.replace("manual", "simulated")


def test_a_pricing_error_is_counted_and_stale_prices_take_only_reducing_orders(serve, tmp_path):
    server = serve(definition(SIMULATED), command=edited_build(tmp_path, FAILS_ABOVE_100))
    venue = opened(server)
    ana, ben = venue.trader("ana"), venue.trader("ben")
    trade(venue, ana, ben, 1, PUT_90)
    venue.set_index(101)
    venue.advance(START + timedelta(hours=1))
    with pytest.raises(Refused, match="OnlyReducing"):
        ana.place("buy", 1, PUT_90, 1)
    trade(venue, ben, ana, 1, PUT_90)
    assert "cornhill_pricing_errors_total 0.0" not in server.ops.get("/metrics").ok()
    assert "pricing failed" in server.log.read_text()

    venue.set_index(100)
    assert ana.place("buy", 1, PUT_90, 1)["order"]["status"] == "open"


def test_matching_goes_on_while_a_cycle_computes(serve, tmp_path):
    hold, held = tmp_path / "hold", tmp_path / "held"
    waits = f"""    import os, time
    while os.path.exists({str(hold)!r}):
        open({str(held)!r}, "w").close()
        time.sleep(0.01)
"""
    edit = "pricing/cycle.py", FIT, waits + FIT
    venue = opened(serve(definition(SIMULATED), command=edited_build(tmp_path, edit)))
    ana, ben = venue.trader("ana"), venue.trader("ben")
    trade(venue, ana, ben, 1, PUT_90)
    hold.touch()
    wait_until(held.exists)
    stamp = venue.chain()[PUT_90]["priced_at"]
    trade(venue, ben, ana, 1, PUT_90)
    assert venue.chain()[PUT_90]["priced_at"] == stamp
    hold.unlink()
    wait_until(lambda: venue.chain()[PUT_90]["priced_at"] > stamp)


def test_a_restart_under_a_manual_clock_journals_nothing_and_shows_the_same_chain(serve):
    server = serve(definition())
    venue = opened(server)
    before = venue.chain(), sequence(server)
    server.kill()
    server.start()
    assert (venue.chain(), sequence(server)) == before
    assert server.ops.post("/v1/admin/chains", CHAIN).status == 200
    changed = server.ops.post("/v1/admin/chains", CHAIN | {"volatility": 1})
    assert changed.refusal == (422, "WrongSetting")
    assert server.public.get("/v1/indices/NONE/chain").status == 404


def test_lists_leave_out_a_market_whose_data_a_policy_keeps_private(serve):
    server = serve(definition())
    venue = opened(server)
    ana, everything = venue.trader("ana"), sorted(venue.chain())
    Rules(server).put(
        forbid("markets:read", "principal is Anonymous", f'resource == Market::"{PUT_90}"')
    )
    for path in "/v1/markets", "/v1/indices/ACME/chain", "/v1/indices/ACME/settlements":
        assert [each["symbol"] for each in ana.client.all(path)] == everything
        assert {*everything} - {each["symbol"] for each in server.public.all(path)} == {PUT_90}
        if path.endswith("chain"):
            venue.advance(EXPIRY)


def test_operators_page_through_every_holders_greeks_and_hear_them_after_each_cycle(serve):
    server = serve(definition())
    venue = opened(server)
    ana, ben, cho, _ = map(venue.trader, ("ana", "ben", "cho", "idle"))
    trade(venue, ana, ben, 1, PUT_90)
    trade(venue, ana, cho, 2, CALL_110)

    def everyones():
        return [each.greeks()[0] for each in sorted((ana, ben, cho), key=lambda each: each.id)]

    first = server.ops.get("/v1/admin/greeks?limit=2").ok()
    rest = server.ops.get(f"/v1/admin/greeks?after={first['next']}").ok()
    assert (first["items"] + rest["items"], rest["next"]) == (everyones(), None)

    connection = http.client.HTTPConnection("127.0.0.1", server.port, timeout=30)
    headers = server.ops.headers | {"Accept": "text/event-stream"}
    connection.request("GET", "/v1/admin/greeks", headers=headers)
    events = (json.loads(line[5:]) for line in connection.getresponse() if line.strip())
    assert next(events)["items"] == everyones()
    venue.set_index(105)
    assert everyones() != first["items"] + rest["items"]
    assert any(page["items"] == everyones() for page, _ in zip(events, range(9), strict=False))
    connection.close()


VERIFY = """
import sys
from pathlib import Path

from cornhill.venue.verification import verify

print(verify(Path(sys.argv[1])))
"""


def test_an_options_journal_verifies_without_repricing_on_any_python(serve, tmp_path):
    server = serve(definition())
    venue = opened(server)
    ana, ben = venue.trader("ana"), venue.trader("ben")
    quote(ben, CALL_110, "3.4", "3.6")
    for day, index in enumerate(("103.17", "96.4", "88"), start=1):
        venue.set_index(index)
        trade(venue, ana, ben, day, PUT_90)
        venue.advance(START + timedelta(days=day))
    venue.advance(EXPIRY)
    commands = sequence(server)
    assert server.stop() == 0

    ignore = shutil.ignore_patterns("*.so", "__pycache__", "cycle.py", "surface.py")
    shutil.copytree(Path(cornhill.__file__).parent, tmp_path / "cornhill", ignore=ignore)
    for python in (sys.executable, *OTHER_PYTHONS):
        command = python, "-c", VERIFY, server.directory
        environment = os.environ | {"PYTHONPATH": str(tmp_path)}
        done = subprocess.run(command, env=environment, capture_output=True, text=True)
        assert f"{commands} commands" in done.stdout, done.stderr
