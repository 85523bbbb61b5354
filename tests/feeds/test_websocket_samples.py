"""Real traffic of Binance, Coinbase and Kraken, checked by what the venues themselves said."""

import json
import re
import zlib
from decimal import Decimal

import pytest

from cornhill.feeds.adapters.binance import Binance
from cornhill.feeds.adapters.kraken import Kraken
from cornhill.feeds.decimals import from_text
from cornhill.feeds.replay import LastQuote, replay, summarise
from tests.support.samples import sample
from tests.support.websocket_venues import Notes

ENDINGS = {
    ("binance-spot.ws.txt", 265, 2): """
        BLZETH 0.00006547 100 0.00006560 1528
        LRCBTC 0.00000637 2500 0.00000638 2285
        NKNUSDT 0.3527 9602 0.3531 152
        RUNEEUR 6.251 69.3 6.269 69.3""",
    ("binance-futures.ws.txt", 1535, 91): """
        AKROUSDT 0.01734 502 0.01735 50697
        CTKUSDT 1.011 1698 1.012 10123
        KEEPUSDT 0.2463 249 0.2467 9047
        SUSHIUSDT 7.612 303 7.616 267""",
    ("coinbase-exchange.ws.txt", 7222, 77): """
        BAND-BTC 0.00033388 0.92 0.00033421 36.83
        CRV-EUR 3.2956 96.95 3.3010 97.66
        DASH-BTC 0.00619316 1.687 0.00619947 28.997
        NU-GBP 0.4388 242.89 0.4393 8208.213533
        SKL-GBP 0.5747 1028.6 0.5768 1735
        SKL-USD 0.7902 468 0.7911 450
        YFI-BTC 0.82553 0.017061 0.82696 0.03""",
    ("kraken-v1-book.ws.txt", 3093, 0): """
        ADA/XBT 0.00002288 11947.13445094 0.0000229 7200.50427342
        GRT/ETH 0.0008335 506.69981876 0.0008362 3304.00414043
        OCEAN/XBT 0.00002774 606.11897 0.00002781 606.16153
        SC/EUR 0.04307 5794.10440061 0.04317 20000
        WAVES/EUR 13.233 651.13730823 13.2581 29.25957971
        XBT/CHF 56060.3 0.05804973 56194.2 0.017
        XMR/USD 353.64 30.3 354.48 6.86050247""",
    ("kraken-v2-book.json", 510, 0): "BTC/USD 29430.4 11.93517449 29430.5 0.00560461",
}


def recording(name):
    """The arguments with which to replay it."""
    venue = name.partition("-")[0]
    snapshots = name.replace(".ws.", ".snapshots.")
    return {
        "file": sample(f"websocket/{name}"),
        "adapter": venue,
        "snapshots": sample(f"websocket/{snapshots}") if venue == "binance" else None,
    }


def received(name):
    text = sample(f"websocket/{name}").read_bytes()
    if name.endswith(".json"):
        document = json.loads(text)
        return [json.dumps(each).encode() for each in (document["init"], *document["updates"])]
    return re.findall(rb"^[\d.]+: (.*)", text, re.MULTILINE)


@pytest.mark.parametrize(("name", "messages", "trades"), ENDINGS)
def test_a_recording_ends_on_its_known_quotes_with_nothing_lost(name, messages, trades):
    rows = map(str.split, ENDINGS[name, messages, trades].strip().splitlines())
    summary = summarise(**recording(name))
    assert summary.quotes == {symbol: LastQuote(*map(Decimal, rest)) for symbol, *rest in rows}
    assert (summary.messages, summary.trades, summary.reasons) == (messages, trades, {})


@pytest.mark.parametrize(
    ("name", "count"), [("kraken-v1-book.ws.txt", 3044), ("kraken-v2-book.json", 510)]
)
def test_every_checksum_of_kraken_matches(name, count, monkeypatch):
    computed, crc32 = [], zlib.crc32
    monkeypatch.setattr(zlib, "crc32", lambda text: computed.append(crc32(text)) or computed[-1])
    kraken, matched = Kraken(Notes()), 0
    for message in received(name):
        kraken.receive(message)
        if sent := re.search(rb'"(?:c|checksum)": ?"?(\d+)', message):
            matched += computed[-1] == int(sent[1])
    assert (matched, kraken.sink.reasons) == (count, [])


@pytest.mark.parametrize(("kind", "count"), [("spot", 26), ("futures", 50)])
def test_the_book_equals_the_best_quote_that_binance_gave_for_the_same_update(kind, count):
    messages = received(f"binance-{kind}.ws.txt")
    events = [json.loads(message)["data"] for message in messages]
    theirs = {(e["s"], e["u"]): [from_text(e[key]) for key in "bBaA"] for e in events if "B" in e}
    binance, ours, starts = Binance(Notes()), {}, {}
    snapshots = sample(f"websocket/binance-{kind}.snapshots.txt").read_bytes()
    for symbol, snapshot in re.findall(rb"symbol=(\w+)\S* -> \S+ (.*)", snapshots):
        binance.read_snapshot(symbol.decode(), snapshot)
        starts[symbol.decode()] = json.loads(snapshot)["lastUpdateId"]
    for message, event in zip(messages, events, strict=True):
        binance.receive(message)
        is_applied = "U" in event and event["u"] + (kind == "futures") > starts[event["s"]]
        if is_applied and (key := (event["s"], event["u"])) in theirs:
            book = binance.markets[event["s"]].book
            sides = (book.bids, book.asks)
            ours[key] = [n for side in sides for n in (side.best(), side.size(side.best()))]
    assert ours == {key: theirs[key] for key in ours}
    assert len(ours) == count


@pytest.mark.parametrize(("kind", "stale", "level"), [("spot", 5, 0), ("futures", 12, 3)])
def test_the_changes_that_a_binance_snapshot_holds_are_dropped(kind, stale, level, monkeypatch):
    """On futures, Binance does not call a change stale if it ends `level` with the snapshot."""
    binance, applied, starts, ahead = Binance(Notes()), [], {}, []
    snapshots = sample(f"websocket/binance-{kind}.snapshots.txt").read_bytes()
    for symbol, snapshot in re.findall(rb"symbol=(\w+)\S* -> \S+ (.*)", snapshots):
        binance.read_snapshot(symbol.decode(), snapshot)
        starts[symbol.decode()] = json.loads(snapshot)["lastUpdateId"]
    monkeypatch.setattr(binance, "apply", lambda *change: applied.append(change))
    for message in received(f"binance-{kind}.ws.txt"):
        binance.receive(message)
        if "U" in (event := json.loads(message)["data"]):
            ahead.append(event["u"] - starts[event["s"]] + (kind == "futures"))
    assert sum(ids <= 0 for ids in ahead) == stale
    assert (len(ahead) - len(applied), binance.sink.reasons) == (stale + level, [])


def test_no_quote_of_coinbase_is_locked_or_crossed():
    replay(sink=(notes := Notes()), **recording("coinbase-exchange.ws.txt"))
    quotes = [line.split() for line in notes.lines if line.startswith("quote")]
    assert min(Decimal(words[6]) - Decimal(words[2]) for words in quotes) > 0


@pytest.mark.parametrize(
    ("name", "first", "venue_ns"),
    [
        ("ticker", "quote WAVES/EUR 13.2329 x 185.18432037 / 13.2539 x 35.72892241", 0),
        ("trade", "trade XMR/USD 354.11 x 0.89594024", 1618678142_557535000),
    ],
)
def test_kraken_tickers_and_trades_are_events_too(name, first, venue_ns):
    replay(sink=(notes := Notes()), **recording(f"kraken-v1-{name}.ws.txt"))
    assert (notes.lines[:2], notes.venue_ns[0]) == (["status None open", first], venue_ns)


def test_a_replay_gives_the_times_of_the_recording_to_the_nanosecond():
    replay(sink=(notes := Notes()), **recording("binance-spot.ws.txt"))
    assert notes.received_ns[:2] == [1633998512_063356900, 1633998512_320639000]
    assert notes.venue_ns[1] == 1633998513_469000000


@pytest.mark.parametrize(
    ("name", "sign", "symbol"),
    [
        ("binance-spot.ws.txt", b'"U":499869755', "NKNUSDT"),
        ("binance-futures.ws.txt", b'"u":600860421470,"pu"', "CTKUSDT"),
        ("kraken-v1-book.ws.txt", b'"c":"4105471083"', "SC/EUR"),
        ("coinbase-exchange.ws.txt", b'"match","trade_id":1568268', "SKL-USD"),
    ],
)
def test_a_lost_message_withdraws_its_symbol_and_no_other(name, sign, symbol, tmp_path):
    whole = recording(name)
    lines = whole["file"].read_bytes().splitlines(keepends=True)
    (tmp_path / "log").write_bytes(b"".join(line for line in lines if sign not in line))
    expected = summarise(**whole).quotes
    del expected[symbol]
    summary = summarise(**whole | {"file": tmp_path / "log"})
    assert (summary.quotes, summary.gaps) == (expected, 1)
