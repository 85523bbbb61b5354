"""The Canadian adapters over real sockets, against venues that the tests set up."""

import asyncio

import pytest
from msgspec.structs import replace

from cornhill.feeds.adapter import adapter
from cornhill.model.errors import CornhillError
from cornhill.model.sources import AdapterName, Feed, Retransmission
from tests.support.canada_days import KINDS, Day, replayed
from tests.support.canada_venue import venue_of
from tests.support.canada_wire import pitch_packet
from tests.support.namespace import in_namespace
from tests.support.samples import sized

QUOTE_KINDS = ["stamp_cbbo", "stamp_quotes", "xmt_quotes", "alpha_l1"]
BOOK_KINDS = ["stamp_orders", "xmt_orders", "lit", "neo"]


def run(story, kind, **options):
    async def main():
        async with venue_of(Day(kind, seed=5), **options) as venue:
            await story(venue, venue.day, venue.tape)

    asyncio.run(main())


async def lose_on_both_legs(venue, day, tape):
    await venue.follow()
    await venue.send(sized(200, 5000), loss=0.3)
    await venue.until(lambda: tape.messages == venue.sent)

    lossless = replayed(day.adapter, day.packets())
    assert tape.current == lossless.current == day.quotes()
    assert tape.of("trade") == day.trades
    assert len(tape.events) == len(lossless.events)
    assert venue.requests
    assert not venue.failures


@pytest.mark.parametrize("kind", KINDS)
def test_what_both_legs_lose_is_sent_again(kind):
    run(lose_on_both_legs, kind)


@in_namespace
def test_what_both_multicast_groups_lose_is_sent_again():
    for kind in KINDS:
        run(lose_on_both_legs, kind, host="239.1.2.3")


@pytest.mark.parametrize("kind", ["stamp_cbbo", "xmt_orders", "lit"])
def test_a_heartbeat_reveals_a_loss_and_exactly_that_range_is_asked_for(kind):
    async def story(venue, day, tape):
        await venue.follow()
        await venue.send(10)
        await venue.until(lambda: tape.messages == 10)
        await venue.send(7, loss=1)
        await venue.until(lambda: tape.messages == 17)
        assert set(venue.requests) == {(11, 17)}

    run(story, kind)


@pytest.mark.parametrize("kind", BOOK_KINDS)
def test_a_late_start_rebuilds_the_books_in_silence(kind):
    async def story(venue, day, tape):
        await venue.send(250, loss=1)
        await venue.follow()
        await venue.until(lambda: tape.messages == 250)
        assert tape.current == day.quotes()
        assert len(tape.of("quote", "trade")) == day.symbols

    run(story, kind)


@pytest.mark.parametrize("kind", ["stamp_orders", "xmt_orders", "lit"])
def test_books_catch_up_while_more_comes_than_the_buffer_holds(kind):
    async def story(venue, day, tape):
        venue.feed = replace(venue.feed, buffer_cap=5)
        await venue.send(1200, loss=1)
        await venue.follow()
        await venue.send(300)
        await venue.until(lambda: tape.messages == 1500)
        assert (tape.current, tape.of("gap")) == (day.quotes(), [])

    run(story, kind)


@pytest.mark.parametrize("kind", QUOTE_KINDS)
def test_quotes_are_withdrawn_at_a_lasting_gap_and_whole_again_after_it(kind):
    async def story(venue, day, tape):
        venue.is_forgetful = True
        await venue.follow()
        await venue.send(20)
        await venue.until(lambda: tape.messages == 20)
        await venue.send(5, loss=1)
        await venue.until(lambda: tape.of("gap"))
        assert tape.current == {}
        assert tape.events[-1] == ("resynchronised",)
        await venue.send(40)
        await venue.until(lambda: tape.current == day.quotes())
        assert not venue.failures

    run(story, kind, timeout_ms=100)


@pytest.mark.parametrize("kind", BOOK_KINDS)
def test_a_book_with_a_hole_is_not_served_until_it_is_built_again(kind):
    async def story(venue, day, tape):
        venue.is_forgetful = True
        await venue.follow()
        await venue.send(30)
        await venue.until(lambda: tape.messages == 30)
        quoted = len(tape.of("quote"))
        await venue.send(5, loss=1)
        await venue.send(30)
        await venue.until(lambda: venue.failures)
        assert "messages 31 to 35" in tape.of("gap")[0][1]

        await venue.until(lambda: len(venue.failures) > 1, sending=1)  # a fresh start fails too
        assert (len(tape.of("quote")), tape.current) == (quoted, {})

        venue.is_forgetful = False
        await venue.until(lambda: tape.current == day.quotes(), sending=1)
        assert tape.of("gap", "resynchronised")[-1] == ("resynchronised",)

    run(story, kind, timeout_ms=200)


@pytest.mark.parametrize("kind", ["lit", "neo"])
def test_a_snapshot_starts_a_book_and_mends_it(kind):
    async def story(venue, day, tape):
        venue.is_forgetful = True
        await venue.send(100, loss=1)
        await venue.follow()
        await venue.until(lambda: tape.current == day.quotes())
        resting = tape.messages
        await venue.send(50)
        await venue.until(lambda: tape.messages == resting + 50)
        assert (tape.current, tape.of("gap")) == (day.quotes(), [])

        await venue.send(5, loss=1)
        await venue.until(lambda: venue.failures)
        await venue.until(lambda: tape.current == day.quotes())
        assert [event[0] for event in tape.of("gap", "resynchronised")[-2:]] == [
            "gap",
            "resynchronised",
        ]

    run(story, kind, timeout_ms=100, has_snapshots=True)


def test_half_a_snapshot_is_never_quoted():
    async def story(venue, day, tape):
        venue.hangs_up = True
        await venue.send(100, loss=1)
        await venue.follow()
        await venue.until(lambda: venue.failures)
        assert venue.failures[0].startswith("no whole snapshot came from tcp://127.0.0.1:")
        assert tape.events == []

    run(story, "lit", has_snapshots=True)


def test_a_snapshot_is_of_one_unit():
    async def story(venue, day, tape):
        await venue.follow()
        venue.udp.sendto(pitch_packet(1, [], unit=2), ("127.0.0.1", venue.ports[0]))
        await venue.until(lambda: venue.failures)
        assert venue.failures[0].endswith("define a feed for each unit")

    run(story, "lit", has_snapshots=True)


@pytest.mark.parametrize("kind", ["stamp_cbbo", "alpha_l1", "lit"])
def test_a_recovery_link_that_breaks_is_opened_again(kind):
    async def story(venue, day, tape):
        venue.hangs_up = True
        await venue.follow()
        await venue.send(5, loss=1)
        await venue.until(lambda: tape.messages == 5)
        assert venue.requests[:2] == [(1, 5), (1, 5)]
        assert not tape.of("gap")

    run(story, kind, timeout_ms=5000)


@pytest.mark.parametrize("kind", ["xmt_orders", "lit"])
def test_a_refused_login_fails_the_feed_and_names_no_password(kind):
    async def story(venue, day, tape):
        venue.feed = replace(venue.feed, session="43")
        await venue.send(5, loss=1)
        await venue.follow("hunter2")
        await venue.until(lambda: venue.failures)
        assert "refused" in venue.failures[0]
        assert "hunter2" not in venue.failures[0]

    run(story, kind)


@pytest.mark.parametrize(("kind", "farewell"), [("xmt_orders", "logout"), ("lit", "heartbeat")])
def test_an_idle_recovery_session_sends_heartbeats(kind, farewell):
    async def story(venue, day, tape):
        await venue.send(5, loss=1)
        await venue.follow()
        await venue.until(lambda: "heartbeat" in venue.heard)
        await venue.unfollow()
        async with asyncio.timeout(60):
            while venue.heard[-1] != farewell:  # noqa: ASYNC110
                await asyncio.sleep(0.005)
        assert tape.messages == 5

    run(story, kind)


def test_only_the_mapped_symbols_of_the_chosen_book_are_followed():
    async def story(venue, day, tape):
        venue.feed = replace(venue.feed, symbols={"S1": "ONE"})
        await venue.follow()
        await venue.send(100)
        day.messages += Day("neo", seed=1).grow(50).messages + Day("dark", seed=1).grow(9).messages
        await venue.until(lambda: tape.messages == 159)
        assert tape.current == {"S1": day.quotes()["S1"]}
        assert tape.of("trade") == [trade for trade in day.trades if trade[1] == "S1"]

    run(story, "lit")


REPLIES_BY_TCP = Retransmission(address="127.0.0.1", port=9, replies="tcp://127.0.0.1:9")


@pytest.mark.parametrize(
    ("name", "fields", "advice"),
    [
        ("stamp_cbbo", {"leg_b": "tcp://127.0.0.1:9"}, "udp://IPV4:PORT"),
        ("stamp_quotes", {"retransmission": REPLIES_BY_TCP}, "udp://IPV4:PORT"),
        ("xmt", {"session": "day"}, "give the number"),
        ("alpha_l1", {"leg_b": "ws://127.0.0.1:9"}, "udp://IPV4:PORT"),
        ("neo_books", {"snapshots": "udp://127.0.0.1:9"}, "tcp://HOST:PORT"),
        ("neo_books", {"snapshots": "tcp://127.0.0.1:9"}, "a session, a user and a secret"),
        ("neo_books", {"user": "too long"}, "up to 4 characters"),
    ],
)
def test_a_definition_that_cannot_work_is_refused(name, fields, advice):
    feed = Feed(
        name="a", venue="XTSE", adapter=AdapterName(name), leg_a="udp://127.0.0.1:9", **fields
    )
    with pytest.raises(CornhillError, match=advice):
        adapter(feed.adapter).check(feed)
