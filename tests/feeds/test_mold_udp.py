import asyncio
import random
import socket

import pytest

from cornhill.feeds.adapters.mold_udp import MOLD_UDP, Mold
from cornhill.model.errors import CornhillError
from cornhill.model.sources import Retransmission
from cornhill.wire import moldudp
from tests.support.itch_days import Tape, day, last_quotes, slow_quotes
from tests.support.namespace import in_namespace
from tests.support.nasdaq import (
    SESSION,
    Rewinder,
    feed,
    following,
    free_udp_port,
    glimpse,
    mold_packets,
    soup_server,
    spoiled,
)
from tests.support.pcaps import START_NS, pcap, replayed, udp

DAY = list(day(2, 2000))
QUOTES = slow_quotes(DAY)
LAST_HEARTBEAT = moldudp.packet(SESSION, len(DAY) + 1, [])


def send(packet, port, host="127.0.0.1"):
    with socket.socket(type=socket.SOCK_DGRAM) as sender:
        sender.sendto(packet, (host, port))


def asking(server):
    return Retransmission(address="127.0.0.1", port=server.port, timeout_ms=60_000)


@in_namespace
def test_over_lossy_multicast_with_retransmission_every_quote_is_the_lossless_one():
    rng, tape, groups = random.Random(5), Tape(), ["239.1.1.1", "239.1.1.2"]
    timed = sorted((*sent, group) for group in groups for sent in spoiled(rng, DAY, 0.3))

    async def run():
        async with Rewinder(DAY).running() as server:
            a, b = (f"udp://{group}:26477" for group in groups)
            both = feed(
                "mold_udp", a, leg_b=b, interface="127.0.0.1", retransmission=asking(server)
            )
            async with following(both, tape) as until:
                send(moldudp.packet(SESSION, 1, []), 26477, groups[1])
                await until(lambda: tape.times)
                for _, packet, group in timed:
                    send(packet, 26477, group)
                    await asyncio.sleep(0)
                send(LAST_HEARTBEAT, 26477, groups[0])
                await until(lambda: tape.messages == len(DAY))
        return server.requests

    assert len(asyncio.run(run())) > 10
    assert (tape.quotes, tape.gaps) == (QUOTES, [])


@pytest.mark.parametrize("snapshot", [0, 1900])
def test_a_late_joiner_fetches_the_past_and_quotes_only_the_present(snapshot):
    tape, port = Tape(), free_udp_port()

    async def run():
        async with (
            Rewinder(DAY).running() as server,
            soup_server(glimpse(DAY[:snapshot])) as (address, _),
        ):
            recovery = {
                "retransmission": asking(server),
                "snapshots": address if snapshot else None,
            }
            async with following(
                feed("mold_udp", f"udp://127.0.0.1:{port}", **recovery), tape
            ) as until:
                send(mold_packets(DAY, 10)[-1], port)
                await until(lambda: tape.quotes)
        return server.requests

    requests = asyncio.run(run())
    assert requests == [(SESSION, first, 1991 - first) for first in range(snapshot + 1, 1991, 20)]
    assert (sorted(tape.quotes), tape.trades) == (sorted(last_quotes(QUOTES).values()), [])


def fail(tape, packets, **fields):
    port = free_udp_port()

    async def run():
        async with following(feed("mold_udp", f"udp://127.0.0.1:{port}", **fields), tape) as until:
            for packet in packets:
                send(packet, port)
            await until()

    with pytest.raises(CornhillError) as failure:
        asyncio.run(run())
    return str(failure.value)


def test_a_gap_that_cannot_be_filled_withdraws_the_quotes_and_fails_the_feed():
    tape, packets = Tape(), mold_packets(DAY[:60], 20)
    assert fail(tape, packets[::2], buffer_cap=5).startswith("messages 21 to 40 are lost")
    assert (tape.quotes, tape.current) == (slow_quotes(DAY[:20]), {})


def test_silence_fails_the_feed_and_neither_garbage_nor_another_session_breaks_it(monkeypatch):
    monkeypatch.setattr(Mold, "silence_seconds", 0.1)
    tape = Tape()
    failure = fail(tape, [b"junk", LAST_HEARTBEAT], session="OTHER")
    assert failure.startswith("no leg has brought a readable packet")
    assert (len(tape.unreadable), tape.times) == (2, [])


def test_a_capture_of_both_legs_is_merged_and_dated_by_its_own_time():
    rng = random.Random(1)
    timed = sorted(spoiled(rng, DAY, 0) + spoiled(rng, DAY, 0.5))
    tape = replayed("mold_udp", pcap(udp(packet) for _, packet in timed), Tape())
    assert (tape.messages, tape.quotes, tape.times[0]) == (len(DAY), QUOTES, START_NS)
    assert abs(tape.quote_times[0] - START_NS) < 10**9  # both are 09:30 in New York


def test_a_capture_may_start_anywhere_but_after_a_jump_it_gives_no_quote():
    packets = mold_packets(DAY, 10, first=5_000_001)
    del packets[100]
    tape = replayed("mold_udp", pcap(map(udp, packets), step_ns=10**7), Tape())
    assert (tape.messages, tape.quotes) == (len(DAY) - 10, slow_quotes(DAY[:1000]))
    assert tape.gaps == ["messages 5001001 to 5001010 are lost"]


def test_a_new_session_has_new_books():
    next_day = list(day(3, 100))
    packets = mold_packets(DAY, 10) + mold_packets(next_day, 10, session=b"NEXT")
    tape = replayed("mold_udp", pcap(map(udp, packets)), Tape())
    assert (tape.quotes, len(tape.gaps)) == (QUOTES + slow_quotes(next_day), 1)


def test_a_capture_of_something_else_is_refused():
    with pytest.raises(CornhillError, match="no MoldUDP64 datagram"):
        replayed("mold_udp", pcap([udp(b"x" * 50)]), Tape())


@pytest.mark.parametrize(
    ("leg", "fields", "cause"),
    [
        ("tcp://127.0.0.1:1", {}, "udp://IPV4:PORT"),
        ("udp://127.0.0.1", {}, "udp://IPV4:PORT"),
        ("udp://127.0.0.1:1", {"leg_b": "udp://name:99999"}, "udp://IPV4:PORT"),
        ("udp://127.0.0.1:1", {"interface": "lo"}, "IPv4 address"),
        ("udp://127.0.0.1:1", {"snapshots": "udp://127.0.0.1:1"}, "tcp://HOST:PORT"),
        ("udp://127.0.0.1:1", {"user": "toolong"}, "no more than 6"),
    ],
)
def test_a_definition_that_cannot_work_is_refused(leg, fields, cause):
    with pytest.raises(CornhillError, match=cause):
        MOLD_UDP.check(feed("mold_udp", leg, **fields))
