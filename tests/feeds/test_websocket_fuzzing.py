"""Whatever a venue sends, its dialect goes on, in bounded memory, and serves no broken book."""

import json
import random
import re
import tracemalloc
from contextlib import suppress

import pytest

from cornhill.feeds.adapters.binance import Binance
from cornhill.feeds.adapters.coinbase import Coinbase
from cornhill.feeds.adapters.kraken import Kraken
from cornhill.feeds.websocket.dialect import UNREADABLE
from cornhill.model.sources import AdapterName, Feed
from tests.support import websocket_venues as venues
from tests.support.samples import sized

TIME = "2021-04-17T16:43:37.078325Z"
ODDITIES = [
    *b'null true [] {} "" -1 0 1e400 1e99999999999999999999 "-1" "NaN" "1e-13" "\\ud800"'.split(),
    *[
        b"9" * 5000,
        b"[" * 5000,
        b'"\xff"',
        b'"0001-01-01T00:00:00+23:00"',
        b'"2021-04-17T16:43:37"',
    ],
    b'"CANARY"',
]
ID = 7777
"""Stands for an id that rises as the run goes on."""
SNAPSHOT = json.dumps(venues.binance_snapshot(ID, "99x1", "101x1")).encode()
MESSAGES = {
    Binance: [
        {"stream": "ab@depth", "data": venues.binance_change("AB", 2, ID, "99x2", "102x1", pu=1)},
        venues.binance_change("AB", ID, ID, "98x2"),
        {"e": "aggTrade", "s": "AB", "p": "100", "q": "1", "T": 1},
        {"u": 1, "s": "AB", "b": "99", "B": "1", "a": "101", "A": "2"},
    ],
    Coinbase: [
        venues.coinbase_snapshot("AB", "99x1", "101x1"),
        venues.coinbase_change("AB", "buy", "98", "1") | {"time": TIME},
        venues.coinbase_match("AB", ID),
        {"type": "status", "products": [{"id": "AB", "status": "online"}]},
    ],
    Kraken: [
        *(book("AB", "99x1", "101x1") for book in (venues.kraken_v1, venues.kraken_v2)),
        *(book("AB", "99x2", checksum=1) for book in (venues.kraken_v1, venues.kraken_v2)),
        [1, [["100", "1", "1.5", "b"]], "trade", "AB"],
        [1, {"a": ["101", 1, "1"], "b": ["99", 1, "1"]}, "ticker", "AB"],
        {"channel": "trade", "data": [{"symbol": "AB", "price": 1, "qty": 1, "timestamp": TIME}]},
        {"method": "subscribe", "result": {"symbol": "AB", "depth": 25}, "success": True},
    ],
}


def following(kind, **fields):
    fields |= {"leg_a": "ws://venue.invalid", "snapshots": "http://venue.invalid"}
    name, symbols = AdapterName(kind.name), {"AB": "OURS"}
    return kind(venues.Notes(), Feed(name="a", venue="A", adapter=name, symbols=symbols, **fields))


def mutated(rng, message):
    tokens = list(re.finditer(rb'"[^"]*"|[\d.]+|\[[^][]*\]', message))
    token, cut = rng.choice(tokens), rng.randrange(len(message))
    return rng.choice(
        [
            message,
            message[:cut],
            message[:cut] + rng.randbytes(1) + message[cut + 1 :],
            message[: token.start()] + rng.choice(ODDITIES) + message[token.end() :],
            message[: token.start()] + rng.choice(tokens)[0] + message[token.end() :],
        ]
    )


@pytest.mark.parametrize("seed", range(sized(2, 100)))
@pytest.mark.parametrize("kind", MESSAGES)
def test_damaged_messages_are_reported_without_their_bytes_and_withdrawn_books_are_silent(
    kind, seed
):
    rng, dialect = random.Random(seed), following(kind)
    messages = [(m if isinstance(m, str) else json.dumps(m)).encode() for m in MESSAGES[kind]]
    for step in range(5000):
        ids = (b"%d" % ID, b"%d" % (step // 4))
        dialect.receive(mutated(rng, rng.choice(messages).replace(*ids)))
        if kind is Binance and step % 10 == 0:
            with suppress(*UNREADABLE):
                dialect.read_snapshot("AB", SNAPSHOT.replace(*ids))
    events = "".join(f"{line.split()[0]} " for line in dialect.sink.lines)
    assert {"quote", "garbled", "gap", "resynchronised"} <= set(events.split())
    assert not re.search(r"gap (garbled |trade |status )*(quote|gap)", events)
    assert not [line for line in dialect.sink.lines if " -" in line]
    assert not [reason for reason in dialect.sink.reasons if "CANARY" in reason]


@pytest.mark.parametrize("seed", range(sized(3, 100)))
def test_kraken_quotes_only_what_the_venue_holds_however_many_changes_are_lost(seed):
    rng, kraken, sizes = random.Random(seed), following(Kraken), {}
    for _ in range(400):
        price = rng.randint(1, 10)
        sizes[price] = rng.choice([0, 1, 2])
        bids = " ".join(f"{p}x{sizes[p]}" for p in sorted(sizes, reverse=True) if sizes[p])
        checksum = venues.kraken_checksum(bids, "11x1")
        if rng.random() < 0.1:
            continue
        if kraken.markets["AB"].is_whole:
            kraken.receive(venues.kraken_v2("AB", f"{price}x{sizes[price]}", "", checksum).encode())
        else:
            kraken.receive(venues.kraken_v2("AB", bids, "11x1").encode())
        best = (bids or "0x0").split()[0].replace("x", " x ")
        assert kraken.sink.lines[-1] in ("gap AB", f"quote AB {best} / 11 x 1")
    assert "gap AB" in kraken.sink.lines


@pytest.mark.parametrize(
    ("kind", "message"),
    [
        (Binance, lambda n: json.dumps(venues.binance_change("AB", n, n, f"{n}x1"))),
        (Binance, lambda n: json.dumps(venues.binance_change(f"S{n}", n, n, f"{n}x1"))),
        (Coinbase, lambda n: json.dumps(venues.coinbase_change("AB", "buy", str(n), "1"))),
        (Coinbase, lambda n: json.dumps(venues.coinbase_match(f"S{n}", n))),
        (Kraken, lambda n: venues.kraken_v1(f"S{n}", "99x1", "101x1")),
    ],
)
def test_changes_with_no_snapshot_and_symbols_nobody_asked_for_do_not_pile_up(kind, message):
    dialect = following(kind, buffer_cap=10)
    messages = [message(n).encode() for n in range(1, 5000)]
    tracemalloc.start()
    assert all(map(dialect.receive, messages))
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < 50_000
