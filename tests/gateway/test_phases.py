"""Phases, auctions and schedules, as traders, subscribers and operators see them."""

import asyncio
from datetime import UTC, datetime

from cornhill.model.times import DAY_NS, SECOND_NS, to_ns
from cornhill.venue.time_travel import AFTER_HOURS_SECONDS
from tests.gateway.floor import MANUAL, Floor, id_of, pick, standing, time_in
from tests.support.rigs import JumpingClock, RiggedServer
from tests.support.sockets import market_socket

NEW_YORK = {"time_zone": "America/New_York", "open": "09:30:00", "close": "16:00:00"}
NEW_YORK |= {"holidays": ["2027-01-05"], "pre_open_minutes": 30, "closing_auction_minutes": 10}
DAY = {"time_in_force": "day"}


def phase_of(record):
    return pick(record, "phase", "indicative_price")


def test_an_equities_day(serve):
    server = serve(MANUAL)
    floor = Floor(server, tick="0.01", step=1, board_lot=10, schedule=NEW_YORK)
    ana, ben, public = floor.ana, floor.ben, server.public

    def at(time):
        server.ops.post("/v1/admin/clock", {"to": f"2027-01-{time}:00-05:00"}).ok()

    def hears(*phase):
        """The trades on the way to this phase, which every public view then shows."""
        messages = feed.until("phase")
        assert phase_of(messages[-1]) == phase
        for path in floor.path, f"{floor.path}/ticker":
            assert phase_of(public.get(path).ok()) == phase
        return [pick(each, "quantity", "price") for each in messages if each["type"] == "trade"]

    with market_socket(server, floor.symbol) as feed:
        assert feed.receive()["type"] == "snapshot"
        hears("closed", None)
        assert ana.place("buy", 10, 100, **DAY).refusal == (422, "SecurityTradingClosed")
        assert floor.operate("previous-close", price=100).ok()["reference_price"] == "100"

        at("04T09:00")
        hears("pre_open", None)
        assert ana.place("buy", 10, 100).refusal == (422, "ExchangePreopen")
        unfilled = id_of(ana.place("buy", 10, 90, **DAY))
        ana.place("buy", 20, 103, **DAY).ok()
        assert ben.place("sell", 20, 101, **DAY).ok()["fills"] == []
        hears("pre_open", "101")
        with market_socket(server, floor.symbol) as late:
            assert phase_of(late.take(2)[1]) == ("pre_open", "101")
        floor.operate("previous-close", price=102).ok()
        hears("pre_open", "102")
        at("04T09:30")
        assert hears("open", None) == [("20", "102")]

        lasting = id_of(ana.place("buy", 10, 91))
        floor.operate("phase", phase="halted", primary=True).ok()
        hears("halted", None)
        assert ana.place("buy", 10, 100).refusal == (422, "SecurityHaltedPrimary")
        for price, ending in (104, "open"), (105, "closed"):
            floor.operate("phase", phase="pre_open").ok() if ending == "open" else at("04T15:50")
            hears("pre_open", None)
            ana.place("buy", 10, price, **DAY).ok()
            ben.place("sell", 10, price, **DAY).ok()
            hears("pre_open", str(price))
            floor.operate("phase", phase="open").ok() if ending == "open" else at("04T16:00")
            assert hears(ending, None) == [("10", str(price))]
        assert public.get(floor.path).ok()["previous_close"] == "105"
        assert standing(ana, unfilled) == ("expired", "expired")

        at("05T12:00")
        assert ana.place("buy", 10, 100).refusal == (422, "SecurityHoliday")
        opened = server.ops.post("/v1/admin/clock/next-open").ok()
        assert opened == {"time": "2027-01-06T14:30:00.000000Z"}
        assert [each["phase"] for each in feed.take(2)] == ["pre_open", "open"]
        assert ben.place("sell", 10, 91).ok()["order"]["status"] == "filled"
        assert standing(ana, lasting) == ("filled", None)


def test_the_venues_phase_rules_every_market_and_a_halt_clears_only_if_asked(manual):
    ops, ana = manual.server.ops, manual.ana
    id = id_of(ana.place("buy", 1, 100))
    for phase in "halted", "postponed", "closed":
        answer = ops.post("/v1/admin/phase", {"phase": phase}).ok()
        assert answer == ops.get("/v1/admin/phase").ok() == {"phase": phase}
        assert manual.operate("phase", phase="open").ok()["phase"] == phase
        assert ana.place("buy", 1, 100).refusal == (422, f"Exchange{phase.title()}")
    ops.post("/v1/admin/phase", {"phase": "open"}).ok()
    assert standing(ana, id) == ("open", None)
    manual.operate("phase", phase="halted", clear=True).ok()
    assert standing(ana, id) == ("cancelled", "cleared")
    assert ana.place("buy", 1, 100).refusal == (422, "SecurityHaltedAts")


def test_an_operators_mistakes_are_refused(manual):
    ops, later = manual.server.ops, time_in(manual.server, hours=1)
    for reply, code in [
        (manual.operate("phase", phase="open", primary=True), "WrongSetting"),
        (ops.post("/v1/admin/markets/NONE/phase", {"phase": "open"}), "NotFound"),
        (manual.operate("previous-close", price=0), "WrongPrice"),
        (manual.operate("previous-close", price="1.0001"), "MismatchPriceTicksize"),
        (manual.operate("previous-close", price="1e99"), "Malformed"),
        (manual.operate("outside-quote", bid=2, ask=1, valid_until=later), "WrongPrice"),
        (manual.operate("outside-quote", bid=1, valid_until=later[:-1]), "Malformed"),
        (ops.post("/v1/admin/clock/next-open"), "WrongSetting"),
    ]:
        assert reply.body["code"] == code


def test_a_listing_changes_while_trading_but_not_its_units(manual):
    ops = manual.server.ops
    markets = ops.get("/v1/admin/definition").ok()["markets"]
    [listing] = [each for each in markets if each["symbol"] == manual.symbol]
    manual.ana.place("sell", 1, 100).ok()
    changed = ops.put("/v1/admin/markets", listing | {"taker_fee_bps": "1e2"}).ok()
    assert changed["taker_fee_bps"] == "100"
    assert manual.ben.place("buy", 1, 100).ok()["order"]["fees"] == "1"
    for change, code in [
        ({"tick": "1"}, "WrongSetting"),
        ({"schedule": NEW_YORK | {"time_zone": "Nowhere"}}, "WrongSetting"),
        ({"symbol": "NONE"}, "NotFound"),
    ]:
        assert ops.put("/v1/admin/markets", listing | change).body["code"] == code


def test_a_simulated_clock_keeps_its_speed_resumes_and_skips_the_night(tmp_path):
    venue = MANUAL.replace('"manual"', '"simulated"\nspeed = 60')
    wall = JumpingClock(to_ns(datetime(2030, 1, 1, tzinfo=UTC)))

    def now():
        return time_in(server)[8:19]

    async def count_seconds(count):
        for _ in range(count):
            await server.venue.time_travel.count_second()

    def wait(seconds):
        loop = server.venue.committer.failure.get_loop()
        asyncio.run_coroutine_threadsafe(count_seconds(seconds), loop).result()

    with RiggedServer(tmp_path, venue, wall) as server:
        floor = Floor(server, schedule=NEW_YORK)
        wall.time_ns += 10 * SECOND_NS
        assert now() == "04T00:10:00"
        timer = floor.ana.post("/v1/dead-man", {"timeout": 5}).ok()
        assert timer["cancel_at"] == time_in(server, minutes=5)

        settings = server.ops.get("/v1/admin/definition").ok()["settings"] | {"speed": 2}
        server.ops.put("/v1/admin/settings", settings).ok()
        wall.time_ns += 10 * SECOND_NS
        server.stop()
        wall.time_ns += 1000 * SECOND_NS
        server.start()
        wall.time_ns += SECOND_NS
        wait(AFTER_HOURS_SECONDS)
        assert now() == "04T00:10:22"

        server.ops.put("/v1/admin/settings", settings | {"auto_next_day": True}).ok()
        wait(AFTER_HOURS_SECONDS // 2)
        assert now() == "04T00:10:22"
        wait(2 * AFTER_HOURS_SECONDS)
        assert now() == "04T14:30:00"
        floor.ana.place("buy", 1, 1).ok()
        renamed = server.ops.put("/v1/admin/settings", settings | {"name": "other"})
        assert renamed.refusal == (422, "WrongSetting")


def test_other_work_has_its_turns_during_a_long_jump_of_the_clock(tmp_path, monkeypatch):
    monkeypatch.setattr("cornhill.venue.time_travel.TURN_SECONDS", 0)

    async def days_seen(venue):
        start_ns, seen = venue.now_ns(), set()
        jump = asyncio.create_task(venue.time_travel.advance(start_ns + 5 * DAY_NS, "ops"))
        while not jump.done():
            await asyncio.sleep(0)
            seen.add((venue.now_ns() - start_ns) / DAY_NS)
        return seen

    with RiggedServer(tmp_path, MANUAL, JumpingClock(0)) as server:
        loop = server.venue.committer.failure.get_loop()
        seen = asyncio.run_coroutine_threadsafe(days_seen(server.venue), loop).result()
    assert seen == {1, 2, 3, 4, 5}
