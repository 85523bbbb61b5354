"""ITCH to books to quotes and trades, in messages a CPU second.

The peer, itch-book, fills columns of numbers. Cornhill makes an object for each quote and hands
it to a sink, which does nothing unless the row says so. The recording is repeated for 400 symbols
in turn; the 5,000 trade all at once, with 200,000 orders resting.
"""

import asyncio
import os
import socket
import struct
import subprocess
import time
import zlib
from pathlib import Path

from benchmarks.support.growth import timed
from benchmarks.support.peers import Unavailable, installed
from benchmarks.support.run import ROOT, frozen_heap, require
from benchmarks.support.table import Headline, Row, figure, versus
from cornhill.feeds.events import ONE, Sink
from cornhill.feeds.replay import replay, summarise
from cornhill.wire import itch
from cornhill.wire import soupbintcp as soup
from tests.support import nasdaq
from tests.support.itch_days import PRICE_UNIT, Tape, day, unframed
from tests.support.pcaps import pcap, replayed, udp

SAMPLE = Path(os.environ.get("CORNHILL_SAMPLES", ""), "itch50/aapl-20200130-part1.itch")
PACKET_MESSAGES = 30


def measure(run):
    rounds, path = run.rounds(5), run.folder / "day.itch"
    if SAMPLE.exists():
        path.write_bytes(itch.frames(_repeated(unframed(SAMPLE.read_bytes()), run.sized(400, 2))))
        yield _race(run, "/s on recorded AAPL", path, rounds)
    shape = run.sized((3_000_000, 5000, 200_000), (3000, 50, 200))
    path.write_bytes(itch.frames(day(run.seed, *shape)))
    yield _race(run, "/s on 5,000 symbols", path, rounds)
    seconds = [_seconds(summarise, path, "itch_orders") for _ in rounds]
    yield _rate("ITCH file: 5,000 symbols, to the summary of `cornhill replay`", shape[0], seconds)

    messages = list(day(run.seed, run.sized(600_000, 3000), 50, 5000))
    final = replayed("itch_orders", itch.frames(messages), Tape()).current
    for work, follow in (("mold_udp, 30 messages a datagram", _mold), ("soup_tcp", _soup)):
        asyncio.run(follow(messages, tape := Tape()))
        require(tape.current == final, f"{work} ends with other quotes than the file")
        with frozen_heap():
            seconds = [asyncio.run(follow(messages, _Counter())) for _ in rounds]
        yield _rate(f"{work}: 50 symbols over loopback, sender included", len(messages), seconds)
    capture = pcap(map(udp, nasdaq.mold_packets(messages, PACKET_MESSAGES)))
    seconds = [_seconds(replayed, "mold_udp", capture, Sink()) for _ in rounds]
    yield _rate("mold_udp: the same from a pcap file", len(messages), seconds)


def _race(run, unit, path, rounds):
    replay(path, "itch_orders", answer := _Checksum())

    def our_rate():
        return answer.messages / _seconds(replay, path, "itch_orders", Sink())

    try:
        python = installed(run, "itch-book", ["itch-book==0.2.1"], 10) / "python"
    except Unavailable as reason:
        return versus(Headline.ITCH, [our_rate() for _ in rounds], "itch-book", reason, 2, unit)
    rates, peer_rates = [], []
    for _ in rounds:
        rates.append(our_rate())
        command = [python, "-I", ROOT / "benchmarks/support/itch_peer.py", path]
        seconds, checksum = subprocess.check_output(command).split()
        require(int(checksum) == answer.checksum, "our quotes differ from itch-book's")
        peer_rates.append(answer.messages / float(seconds))
    return versus(Headline.ITCH, rates, "itch-book", peer_rates, 2, unit)


def _repeated(messages, symbols):
    """Each copy has its own locate and its own order references."""
    for copy in range(1, symbols + 1):
        for body in messages:
            rest = body[11:].replace(b"AAPL    ", b"S%-7d" % copy)
            if body[:1] in b"ADEX":
                rest = (int.from_bytes(rest[:8]) + copy * 2_600_000).to_bytes(8) + rest[8:]
            yield body[:1] + copy.to_bytes(2) + body[3:11] + rest


async def _mold(messages, sink):
    packets, port = nasdaq.mold_packets(messages, PACKET_MESSAGES), nasdaq.free_udp_port()
    async with nasdaq.following(nasdaq.feed("mold_udp", f"udp://127.0.0.1:{port}"), sink) as until:
        began = time.process_time()
        with socket.socket(type=socket.SOCK_DGRAM) as sender:
            for at in range(0, len(packets), 32):  # few enough for any socket's buffer
                for packet in packets[at : at + 32]:
                    sender.sendto(packet, ("127.0.0.1", port))
                sent = min((at + 32) * PACKET_MESSAGES, len(messages))
                await until(lambda sent=sent: sink.messages == sent, poll_seconds=0)
        return time.process_time() - began


async def _soup(messages, sink):
    """The heartbeat tells it that there is no past to catch up with, so every message is live."""
    data = [soup.accepted("DAY", 1), soup.packet(soup.SERVER_HEARTBEAT), nasdaq.sequenced(messages)]
    async with (
        nasdaq.soup_server(lambda first: data) as (leg, _),
        nasdaq.following(nasdaq.feed("soup_tcp", leg), sink) as until,
    ):
        began = time.process_time()
        await until(lambda: sink.messages == len(messages))
        return time.process_time() - began


def _seconds(work, *arguments):
    return timed(work, [arguments])[0].cpu


def _rate(work, messages, seconds):
    return Row(work, figure([messages / spent for spent in seconds], "/s"))


class _Counter(Sink):
    def __init__(self):
        self.messages = 0

    def heard(self, messages, received_ns):
        self.messages += messages


class _Checksum(_Counter):
    checksum = 0

    def quote(self, quote):
        bid = quote.bid // PRICE_UNIT, quote.bid_size // ONE
        ask = quote.ask // PRICE_UNIT, quote.ask_size // ONE
        self.checksum = zlib.crc32(struct.pack("4q", *bid, *ask), self.checksum)
