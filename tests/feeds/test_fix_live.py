"""The `fix` adapter against a venue on loopback."""

import asyncio
import ssl
from contextlib import asynccontextmanager
from functools import wraps

import pytest

from cornhill.feeds.adapter import adapter
from cornhill.model.errors import CornhillError
from cornhill.model.sources import AdapterName, Feed
from tests.support.certificates import Authority
from tests.support.fix_dictionary import stock_dictionary
from tests.support.fix_venue import Lines, listening

FIX = adapter(AdapterName.FIX)
BOOK = "268=2|269=0|270=99|271=5|269=1|270=101|271=7"
QUOTE = "A 5 @ 99 / 101 x 7"
BETTER_BID = "268=1|279=0|269=0|270=100|271=1"


def feed(leg_a, **changes):
    fields = {"user": "US", "session": "VENUE", "symbols": {"A": "ACME"}, **changes}
    return Feed(name="f", venue="XFIX", adapter=AdapterName.FIX, leg_a=leg_a, **fields)


def on_a_loop(test):
    return wraps(test)(lambda **fixtures: asyncio.run(test(**fixtures)))


@asynccontextmanager
async def following(leg, **changes):
    sink = Lines()
    task = asyncio.create_task(FIX.follow(feed(leg, **changes), "hunter2", sink))
    try:
        yield sink, task
    finally:
        task.cancel()
        await asyncio.gather(task, return_exceptions=True)


async def snapshot(call, book=BOOK):
    """Answer the next subscription, and return its id."""
    request = await call.expect("V")
    assert request[263] == "1"
    call.send(f"35=W|262={request[262]}|55={request[55]}|{book}")
    return request[262]


@asynccontextmanager
async def quoting(book=BOOK, **changes):
    async with listening() as venue, following(venue.leg, **changes) as (sink, task):
        call = await venue.answer()
        await call.log_on()
        request_id = await snapshot(call, book)
        assert await sink.take(1) == [QUOTE]
        yield call, request_id, sink, task


@on_a_loop
async def test_it_logs_on_subscribes_streams_and_logs_out_in_stock_fix():
    async with quoting() as (call, request_id, sink, task):
        call.send(f"35=X|262={request_id}|{BETTER_BID}")
        call.send(
            "35=X|268=3|279=0|269=2|55=A|270=100|271=2|279=0|269=3|270=7|279=0|269=3|55=B|270=1"
        )
        call.send("35=f|55=A|326=2")
        call.send("35=1|112=there")
        assert await sink.take(4) == [
            "A 1 @ 100 / 101 x 7",
            "A trades 2 @ 100",
            "A is 7",
            "A halted",
        ]
        assert (await call.expect("0"))[112] == "there"
        task.cancel()
        await call.expect("5")
    logon = dict(call.received[0])
    assert [logon[tag] for tag in (49, 56, 553, 554, 141)] == ["US", "VENUE", "US", "hunter2", "Y"]
    assert sink.messages == 4
    for pairs in call.received:
        stock_dictionary().check(pairs)


@on_a_loop
async def test_a_session_gap_withdraws_the_book_until_a_new_snapshot():
    async with quoting() as (call, old_id, sink, _):
        call.number += 1
        call.send(f"35=X|262={old_id}|{BETTER_BID}")
        assert (await call.expect("2"))[7] == "3"
        assert await sink.take(1) == ["all withdrawn"]
        call.send("35=4|43=Y|123=Y|36=4", number=3)
        ending = await call.expect("V")
        assert (ending[262], ending[263]) == (old_id, "2")
        await snapshot(call)
        call.send(f"35=X|262={old_id}|{BETTER_BID}")
        call.send("35=f|55=A|326=17")
        assert await sink.take(3) == ["all whole", QUOTE, "A open"]


@pytest.mark.parametrize(
    ("first", "hole", "subject"),
    [
        (f"83=4|{BOOK}", f"35=X|55=A|{BETTER_BID}|83=6", "A"),
        (f"1180=c|1181=4|{BOOK}", f"35=X|1180=c|1181=6|55=A|{BETTER_BID}", "all"),
        (BOOK, "35=X|55=A|268=1|279=2|269=0|290=3", "A"),
        (BOOK, "35=X|55=A", "all"),
    ],
)
@on_a_loop
async def test_a_hole_within_an_unbroken_session_is_mended_by_subscribing_again(
    first, hole, subject
):
    async with quoting(first) as (call, _, sink, _):
        call.send(hole)
        if "268" not in hole:
            await call.expect("3")
        await call.expect("V")
        await snapshot(call)
        assert await sink.take(3) == [f"{subject} withdrawn", f"{subject} whole", QUOTE]


@on_a_loop
async def test_a_subscription_stands_if_the_resend_holds_a_snapshot():
    async with quoting(symbols={"A": "ACME", "B": "BOLT"}) as (call, request_id, sink, _):
        await call.expect("V")
        call.number += 1
        call.send("35=0")
        await call.expect("2")
        call.send(f"35=W|43=Y|262={request_id}|{BOOK}", number=3)
        assert (await call.expect("V"))[55] == "B"
        call.send(f"35=X|262={request_id}|{BETTER_BID}")
        assert await sink.take(4) == ["all withdrawn", "all whole", QUOTE, "A 1 @ 100 / 101 x 7"]


@on_a_loop
async def test_a_garbled_message_withdraws_the_book_at_once():
    async with quoting() as (call, _, sink, _):
        call.writer.write(b"8=FIX.4.4\x019=5\x0135=X\x0110=000\x01")
        assert await sink.take(2) == ["garbled", "all withdrawn"]


@on_a_loop
async def test_when_leg_a_hangs_up_leg_b_takes_over_and_when_both_have_it_raises():
    async with listening() as spare, quoting(leg_b=spare.leg) as (call, _, sink, task):
        call.writer.close()
        call = await spare.answer()
        assert (await call.log_on())[34] == "1"
        await snapshot(call)
        assert await sink.take(3) == ["all withdrawn", "all whole", QUOTE]
        call.send("35=5|58=maintenance")
        with pytest.raises(CornhillError, match=r"(hung up|broke).*logged out: maintenance"):
            await task


@on_a_loop
async def test_a_refused_logon_raises_with_the_reason_and_never_the_password():
    async with listening() as venue, following(venue.leg) as (_, task):
        call = await venue.answer()
        await call.expect("A")
        call.send("35=5|58=hunter2 is\nwrong")
        with pytest.raises(CornhillError, match=r"Logon was refused: \*\*\* is wrong"):
            await task


@on_a_loop
async def test_it_asks_for_less_when_refused_and_one_unknown_symbol_spares_the_rest():
    async with quoting(symbols={"A": "ACME", "B": "BOLT"}) as (call, request_id, sink, task):
        asked = []
        for reason in "860":
            request = await call.expect("V")
            asked.append([request[tag] for tag in (55, 267, 264, 265)])
            call.send(f"35=Y|262={request[262]}|281={reason}")
        assert asked == [["B", "4", "0", "1"], ["B", "3", "0", "1"], ["B", "3", "1", "0"]]
        call.send(f"35=X|55=A|{BETTER_BID}")
        assert await sink.take(2) == ["B withdrawn", "A 1 @ 100 / 101 x 7"]
        call.send(f"35=Y|262={request_id}|281=3")
        with pytest.raises(CornhillError, match="refuses A with MDReqRejReason 3, and serves no"):
            await task


@on_a_loop
async def test_over_tls_the_venue_must_have_a_trusted_certificate(tmp_path, monkeypatch):
    authority = Authority(tmp_path)
    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    context.load_cert_chain(*authority.server)
    async with listening(context) as venue:
        with pytest.raises(CornhillError, match="CERTIFICATE_VERIFY_FAILED"):
            await FIX.follow(feed(venue.leg), "hunter2", Lines())
        monkeypatch.setenv("SSL_CERT_FILE", str(authority.certificate))
        async with following(venue.leg) as (sink, _):
            call = await venue.answer()
            await call.log_on()
            await snapshot(call)
            assert await sink.take(1) == [QUOTE]


@pytest.mark.parametrize(
    ("leg", "changes", "complaint"),
    [
        ("udp://127.0.0.1:1", {}, "tcp://HOST:PORT or tls://HOST:PORT"),
        ("tcp://127.0.0.1:1", {"session": None}, "needs user"),
        ("tcp://127.0.0.1:1", {"symbols": {}}, "needs symbols"),
    ],
)
def test_a_definition_that_cannot_work_is_refused(leg, changes, complaint):
    with pytest.raises(CornhillError, match=complaint):
        FIX.check(feed(leg, **changes))
