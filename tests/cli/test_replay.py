"""`cornhill replay`, as a user runs it."""

import gzip
import json
import os
import pty
import subprocess
from contextlib import suppress

import pytest

from cornhill.cli.replay import PARTIAL_BOOKS
from cornhill.wire import itch, moldudp
from cornhill.wire import soupbintcp as soup
from tests.cli.test_commands import complaint
from tests.support import canada_wire
from tests.support import websocket_venues as venues
from tests.support.pcaps import pcap, tcp, udp
from tests.support.samples import sample
from tests.support.server import CORNHILL, cornhill

BOOKS = [
    venues.coinbase_snapshot("A-B", "0.000000010x123456789012345678.5", ""),
    venues.coinbase_snapshot("C-D", "9x1", "11x2"),
]
LOG = "".join(f"1.5: {json.dumps(message)}\n" for message in BOOKS)
CHANGE = f"1.5: {json.dumps(venues.binance_change('AB', 1, 1))}\n"


@pytest.fixture
def log(tmp_path):
    (tmp_path / "log").write_text(LOG)
    return tmp_path / "log"


def test_json_is_exact_and_an_empty_side_is_null(log):
    result = cornhill("replay", log, "--adapter", "coinbase", "--json")
    assert (result.returncode, result.stderr) == (0, "")
    assert json.loads(result.stdout) == {
        "messages": 2,
        "quotes": {
            "A-B": {
                "bid": "0.00000001",
                "bid_size": "123456789012345678.5",
                "ask": None,
                "ask_size": None,
            },
            "C-D": {"bid": "9", "bid_size": "1", "ask": "11", "ask_size": "2"},
        },
    }


def test_gaps_and_unreadable_messages_are_never_hidden(log):
    log.write_text(LOG + '2: {"type":"l2update","product_id":"C-D"}\n')
    losses = [
        "Messages: 3. Quoted symbols: 1. Trades: 0. Gaps: 1. Unreadable: 1.",
        "  1 x unreadable: a message lacks the fields that coinbase sends",
        "  1 x gap in C-D: a change of the book could not be read",
    ]
    assert cornhill("replay", log, "--adapter", "coinbase").stdout.splitlines() == [
        "Symbol         Bid              Bid size  Ask  Ask size",
        "A-B     0.00000001  123456789012345678.5    -         -",
        "",
        *losses,
    ]
    result = cornhill("replay", log, "--adapter", "coinbase", "--json")
    assert (list(json.loads(result.stdout)["quotes"]), result.stderr.splitlines()) == (
        ["A-B"],
        losses,
    )


def test_a_symbol_that_several_venues_quote_is_listed_for_each(tmp_path):
    def quote(symbol, venue, bid):
        text = f"6=Quote 55={symbol} 247={venue} 196={bid} 64=100 196.1=0 64.1=0"
        return canada_wire.stamp(text)

    quotes = [quote("A", "TSE", 10), quote("A", "CHI", 11), quote("B", "CHI", 12)]
    packets = [canada_wire.stamp_packet(*numbered) for numbered in enumerate(quotes, 1)]
    (tmp_path / "pcap").write_bytes(canada_wire.capture(packets))
    result = cornhill("replay", tmp_path / "pcap", "--adapter", "stamp_quotes", "--json")
    bids = {name: sides["bid"] for name, sides in json.loads(result.stdout)["quotes"].items()}
    assert bids == {"A@CHIC": "11", "A@XTSE": "10", "B": "12"}


@pytest.mark.parametrize("adapter", ["mold_udp", "soup_tcp"])
@pytest.mark.parametrize("first", [1, 500])
def test_a_capture_that_starts_during_a_session_is_quoted_with_a_warning(tmp_path, adapter, first):
    bid = itch.add(1, 0, 1, True, 5, "X", 10_000)
    frames = {
        "mold_udp": udp(moldudp.packet(b"DAY", first, [bid])),
        "soup_tcp": tcp(0, soup.accepted("DAY", first) + soup.packet(soup.SEQUENCED, bid)),
    }
    (tmp_path / "pcap").write_bytes(pcap([frames[adapter]]))
    result = cornhill("replay", tmp_path / "pcap", "--adapter", adapter, "--json")
    assert json.loads(result.stdout)["quotes"]["X"]["bid"] == "1"
    assert (PARTIAL_BOOKS in result.stderr) == (first > 1)


def test_a_recording_can_come_through_a_pipe():
    result = cornhill("replay", "/dev/stdin", "--adapter", "coinbase", "--json", input=LOG)
    assert json.loads(result.stdout)["messages"] == 2


def test_a_terminal_is_shown_progress_that_stays_out_of_the_output(log):
    screen, terminal = pty.openpty()
    command = [*CORNHILL, "replay", log, "--adapter", "coinbase", "--json"]
    environment = os.environ | {"TERM": "xterm"}
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=terminal, env=environment) as run:
        os.close(terminal)
        shown = b""
        with open(screen, "rb", buffering=0) as file, suppress(OSError):  # the terminal has closed
            while piece := file.read(4096):
                shown += piece
        assert json.load(run.stdout)["messages"] == 2
    assert b"100%" in shown


@pytest.mark.parametrize(
    ("content", "adapter", "cause"),
    [
        (None, "kraken", "No such file or directory. Give the path"),
        (b"", "itch_orders", "is empty"),
        (LOG[:-9].encode(), "coinbase", "cut short in line 2"),
        (gzip.compress(LOG.encode())[:-9], "coinbase", "cut short or damaged"),
        (LOG.encode(), "kraken", "holds no kraken message"),
        (CHANGE.encode(), "binance", "--snapshots FILE"),
    ],
    ids=range(6),
)
def test_a_file_that_cannot_be_replayed_is_named_with_the_cause(tmp_path, content, adapter, cause):
    if content is not None:
        (tmp_path / "log").write_bytes(content)
    line = complaint("replay", tmp_path / "log", "--adapter", adapter, "--json")
    assert cause in line
    assert str(tmp_path / "log") in line


def test_snapshots_of_the_wrong_form_are_refused(log):
    assert "holds none" in complaint("replay", log, "--adapter", "binance", "--snapshots", log)


@pytest.mark.parametrize(
    ("name", "adapter", "messages", "quote"),
    [
        ("itch50/aapl-20200130-part1.itch", "itch_orders", 7000, "AAPL 321 10 321.1 176"),
        ("moldudp64/nasdaq/Multiple.Packets.pcap", "mold_udp", 39, None),
        ("soupbintcp/nasdaq/OrderAcceptedMessage.pcap", "soup_tcp", 1, None),
        ("xmt/AssignCopOrdersMessage.pcap", "xmt", 1, None),
        ("fix/cme-eurodollar-options-201307.txt", "fix", 200, None),
        ("websocket/binance-spot.ws.txt", "binance", 265, "RUNEEUR 6.251 69.3 6.269 69.3"),
        ("websocket/coinbase-exchange.ws.txt", "coinbase", 7222, "SKL-USD 0.7902 468 0.7911 450"),
        (
            "websocket/kraken-v1-book.ws.txt",
            "kraken",
            3093,
            "XMR/USD 353.64 30.3 354.48 6.86050247",
        ),
    ],
)
def test_a_real_recording_replays_even_when_compressed(tmp_path, name, adapter, messages, quote):
    (tmp_path / "gz").write_bytes(gzip.compress(sample(name).read_bytes(), 1))
    flags = ["--snapshots", sample(name.replace(".ws.", ".snapshots."))] * (adapter == "binance")
    result = cornhill("replay", tmp_path / "gz", "--adapter", adapter, "--json", *flags)
    report = json.loads(result.stdout)
    quotes = [" ".join([symbol, *sides.values()]) for symbol, sides in report["quotes"].items()]
    assert report["messages"] == messages
    assert quote in (quotes or [None])
