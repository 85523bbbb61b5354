"""Every parser that the project wrote, with valid examples and the one error that it may raise.

Where a length or a checksum would stop damage at the door, a second entry writes it afresh.
"""

import json
import re
from collections.abc import Callable
from contextlib import closing, suppress
from decimal import Decimal
from importlib.resources import files
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from cornhill.access import cedar
from cornhill.core.engine import Engine
from cornhill.feeds import decimals
from cornhill.feeds.events import Sink
from cornhill.feeds.transport.addresses import address
from cornhill.journal.snapshots import build_snapshot
from cornhill.journal.writer import FileJournal
from cornhill.model import venue_file
from cornhill.model.codec import encode_batch, encode_entry
from cornhill.model.errors import CornhillError
from cornhill.model.spreadsheets import Sheet
from cornhill.venue.feeds import check_feeds
from cornhill.venue.hours import check_schedules
from cornhill.venue.recovery import recover
from cornhill.venue.verification import verify
from cornhill.wire import itch, soupbintcp
from cornhill.wire.fix import values
from tests.support import bybit, canada_days, canada_wire, itch_days, nasdaq
from tests.support import websocket_venues as venues
from tests.support.fix_acceptor import Acceptor
from tests.support.fix_text import NOON, frame, stamp, unframe
from tests.support.pcaps import pcap, pcapng, replayed, tcp, udp
from tests.support.random_commands import random_entries

BREAK = b"~~~~"
"""Between the datagrams or messages of one input."""


class Parser(NamedTuple):
    read: Callable[[bytes], object]
    examples: list[bytes]
    error: type[Exception] | tuple[()] = CornhillError
    runs: int = 40
    """In a quick test."""


def text(data):
    return data.decode(errors="replace")


def joined(*messages):
    return BREAK.join(each if isinstance(each, bytes) else each.encode() for each in messages)


# Feeds.


def recording(adapter, examples, wrap=bytes):
    return Parser(lambda data: replayed(adapter, wrap(data), Sink()), examples)


def datagrams(data):
    return pcap([udp(datagram[:60_000]) for datagram in data.split(BREAK)])


def stamp_datagrams(data):
    packets = [packet[:9000] for packet in data.split(BREAK)]
    return datagrams(joined(*(b"\x02%04d%b" % (len(each) - 2, each[5:]) for each in packets)))


def stream(data):
    return pcap([tcp(at, data[at : at + 900]) for at in range(0, len(data), 900)])


def canadian(kind):
    day = canada_days.Day(kind, seed=1, symbols=2).grow(12)
    day.messages += rare_messages(day)
    examples = [joined(*day.packets(), day.heartbeat(len(day.messages)))]
    return recording(day.adapter, examples, stamp_datagrams if "stamp" in kind else datagrams)


def rare_messages(day):
    """One of each type, since a seeded day has only the common ones."""
    if day.protocol == "xmt":
        layouts = canada_wire.ALPHA if day.source == "A" else canada_wire.TSX
        return [canada_wire.quantum(kind, day.source) for kind in layouts]
    if day.protocol == "pitch":
        return [canada_wire.pitch(kind) for kind in list(canada_wire.PITCH)[:10]]
    fields = "55=S0 247=TSE 41=10 64=100 114=10 115=100 161=Authorized 191=10 192=7|1 197=Buy"
    classes = ["SymbolInfo", "StockStatus", "MBXMessage 5=AssignCOP", "OrderInfo 5=OrderBook"]
    return [canada_wire.stamp(f"6={each} {fields}") for each in classes]


def log(*messages):
    lines = [each if isinstance(each, str) else json.dumps(each) for each in messages]
    return "".join(f"1618677817.{n}: {line}\n" for n, line in enumerate(lines)).encode()


ITCH = list(itch_days.day(9, 30))
MOLD = nasdaq.mold_packets(ITCH, 8)
TIME = "2021-04-17T16:43:37.078325Z"
BINANCE = log(
    {"e": "aggTrade", "s": "AB", "p": "100", "q": "1", "T": 1},
    {
        "stream": "ab@bookTicker",
        "data": {"u": 1, "s": "AB", "b": "9", "B": "1", "a": "10", "A": "2"},
    },
)
COINBASE = log(
    venues.coinbase_snapshot("AB", "99x1", "101x1"),
    venues.coinbase_change("AB", "buy", "98", "1") | {"time": TIME},
    venues.coinbase_match("AB", 7),
)
KRAKEN = [
    log(book("AB", "99x1", "101x1"), book("AB", "99x2", checksum=1))
    for book in (venues.kraken_v1, venues.kraken_v2)
]


# FIX.


def fix_frames(data):
    return b"".join(frame(each.decode(errors="surrogateescape")) for each in data.split(BREAK))


def fix_session(data):
    """Whatever it is told, it answers with sound messages."""
    acceptor = Acceptor()
    link = acceptor.connect()
    acceptor.feed(link, data)
    acceptor.wait(2)
    unframe(link.take())


def conversation(*texts):
    header = f"49=TW44|56=ISLD|52={stamp(NOON)}"
    parts = [each.partition("|") for each in ("35=A|98=0|108=1|", *texts)]
    return joined(*(f"{kind}|34={n}|{header}|{rest}" for n, (kind, _, rest) in enumerate(parts, 1)))


ORDER = "11=a|453=1|448=p|447=D|452=1|55=A|54=1|38=2|40=2|44=1.5|60=20270104-12:00:00.123|"
FIX_SESSIONS = [
    conversation(f"35=D|{ORDER}354=3|355=a|b|", "35=1|112=x|", "35=2|7=1|16=0|", "35=5|58=bye|"),
    conversation(f"35=D|43=Y|122={stamp(NOON)}|{ORDER}", "35=4|123=Y|36=9|", "35=3|45=1|"),
    conversation("35=V|262=r|263=1|264=0|267=2|269=0|269=1|146=1|55=A|", "35=0|"),
]
FIX_BOOK = joined(
    "35=W|34=1|52=20270104-12:00:00|55=A|83=1|268=2|269=0|270=99|271=5|269=1|270=101|271=7|",
    "35=X|34=2|268=2|279=0|269=0|55=A|83=2|270=100|271=1|278=a|279=0|269=2|48=A|270=1|271=1|",
    "35=X|34=3|268=2|279=2|278=a|279=1|269=1|55=A|1023=1|290=1|271=2|272=20270104|273=12:00:00|",
    "35=f|34=4|55=A|326=2|",
)


def fix_value(data):
    for read in values.natural, values.is_decimal, values.read_time, values.read_loose_time:
        read(text(data))


# What people write.


def feed_decimal(data):
    assert decimals.to_decimal(decimals.from_text(text(data))) == Decimal(text(data))


def spreadsheet(data):
    for row in Sheet(data, ["symbol", "date", "close"], ["volume"]).rows:
        with suppress(CornhillError):
            row.date("date")
        row.number("close")


def venue(data):
    """As far as a server goes before it makes any file."""
    definition = venue_file.parse(text(data))
    check_schedules(definition)
    Engine().apply(definition, 0)
    check_feeds(definition, "fuzz")


def without_comments(toml):
    return re.sub(r"(?m)\s*#.*$", "", toml).encode()


SHEETS = [
    b'symbol,date,close,volume\nA,2027-01-04,"1,234.50",7\nB,01/13/2027,5%,1e3\n',
    "Prices\r\nSymbol;Date;Close\r\nA;4 Jan 2027;1.234,5 €\r\nB;31.12.26;-0,5\r\n".encode("utf-16"),
    b"symbol\tdate\tclose\nA\t4 January 2027\t$1 234\nB\t2027/1/5 00:00\t1'000.25\n",
]
SCHEDULE = """
schedule = { open = 09:30:00, close = 16:00:00, time_zone = "Asia/Tokyo", holidays = [2027-01-05] }
"""
VENUES = [
    without_comments((files("cornhill") / "cli/venue.toml").read_text()),
    without_comments((files("cornhill") / "simulation/demo.toml").read_text()),
    without_comments(bybit.VENUE + SCHEDULE),
]
POLICY = b'@id("a") forbid(principal, action, resource) when { [1, -2].contains(context.n) }; // "'


# The journal.


def write_journal(directory, *payloads):
    with closing(FileJournal.open(directory, lambda: bytes(32))) as journal:
        for payload in payloads:
            journal.append(len(ENTRIES), payload)


def stored_payload():
    engine = Engine()
    for entry in ENTRIES:
        engine.apply(entry.command, entry.time_ns)
    return encode_batch([encode_entry(*entry) for entry in ENTRIES], [engine.counters()])


def stored_files():
    with TemporaryDirectory() as folder:
        write_journal(Path(folder), PAYLOAD)
        build_snapshot(Path(folder))
        return {path.name: path.read_bytes() for path in Path(folder).iterdir()}


def journal_file(suffix):
    """Start-up and the audit, with one file damaged."""
    [name] = [name for name in FILES if name.endswith(suffix)]

    def read(data):
        with TemporaryDirectory() as folder:
            for each, content in (FILES | {name: data.ljust(len(FILES[name]), b"\0")}).items():
                Path(folder, each).write_bytes(content)
            with closing(FileJournal.open(Path(folder), bytes)) as journal:
                engine, _ = recover(journal.state())
            assert engine.counters().sequence == len(ENTRIES)
            verify(Path(folder))

    return Parser(read, [FILES[name].rstrip(b"\0")], runs=4)


def journal_payload(data):
    with TemporaryDirectory() as folder:
        write_journal(Path(folder), data)
        verify(Path(folder))


ENTRIES = list(random_entries(seed=0, count=60))
PAYLOAD = stored_payload()
FILES = stored_files()

PARSERS = {
    "itch": recording("itch_orders", [itch.frames(ITCH)]),
    "moldudp64": recording("mold_udp", [joined(*MOLD)], datagrams),
    "soupbintcp": recording(
        "soup_tcp", [soupbintcp.accepted("DAY", 1) + nasdaq.sequenced(ITCH)], stream
    ),
    "pcap": recording("mold_udp", [write(map(udp, MOLD[:2])) for write in (pcap, pcapng)]),
    **{kind: canadian(kind) for kind in canada_days.KINDS},
    "binance": recording("binance", [BINANCE]),
    "coinbase": recording("coinbase", [COINBASE]),
    "kraken": recording("kraken", KRAKEN),
    "fix_log": recording("fix", [FIX_BOOK], fix_frames),
    "fix_capture": recording("fix", [stream(fix_frames(FIX_BOOK))]),
    "fix_codec": Parser(fix_session, list(map(fix_frames, FIX_SESSIONS)), ()),
    "fix_session": Parser(lambda data: fix_session(fix_frames(data)), FIX_SESSIONS, ()),
    "fix_value": Parser(
        fix_value, [b"20270104-12:00:60.123", b"2027-01-04 12:00:00,5", b"-1.5"], ()
    ),
    "feed_decimal": Parser(feed_decimal, [b"12.5", b"-.5", b"1e-05"], decimals.Unreadable),
    "address": Parser(
        lambda data: address(text(data), "udp", "tls"), [b"udp://127.0.0.1:1", b"tls://[::1]:2/"]
    ),
    "spreadsheet": Parser(spreadsheet, SHEETS),
    "venue_file": Parser(venue, VENUES),
    "policy": Parser(lambda data: cedar.parse("a", text(data)), [POLICY]),
    "segment": journal_file(".journal"),
    "mark": journal_file(".mark"),
    "snapshot": journal_file(".snapshot"),
    "payload": Parser(journal_payload, [PAYLOAD], runs=4),
}


def check(parser, data):
    """It is read, or refused in one line."""
    refusal = "none"
    try:
        parser.read(data)
    except parser.error as error:
        refusal = str(error)
    assert re.fullmatch(".+", refusal), f"not one line: {refusal[:300]!r}"
