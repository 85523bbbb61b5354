"""Seeded days of ITCH, and a slow, obvious reading of them."""

import random
import struct

from cornhill.feeds.events import ONE, Sink
from cornhill.wire import itch

OPEN_NS = 34_200 * 10**9
PRICE_UNIT = ONE // 10_000


def day(seed, count, symbols=3, resting=200):
    """`count` messages in about Nasdaq's own mix. Some symbols are far busier than others.

    The books fill to about `resting` orders, and most of those that go were placed lately.
    """
    rng = random.Random(seed)
    for locate in range(1, symbols + 1):
        yield itch.directory(locate, OPEN_NS, f"S{locate}")
    live, time_ns = [], OPEN_NS
    for reference in range(1000, 1000 + count - symbols):
        time_ns += 1 + int(rng.random() * 100_000)
        draw, shares = rng.random(), 100 * (1 + int(rng.random() * 5))
        if not live or draw < (0.6 if len(live) < resting else 0.43):
            locate, is_buy = int((symbols + 1) ** rng.random()), rng.random() < 0.5
            live.append([locate, reference, is_buy, shares])
            price = _price(rng, locate, is_buy)
            yield itch.add(locate, time_ns, reference, is_buy, shares, f"S{locate}", price)
            continue
        index = len(live) - int((len(live) + 1) ** (rng.random() ** 2))
        locate, old, is_buy, left = order = live[index]
        if draw < 0.87:
            order[3] = 0
            yield itch.delete(locate, time_ns, old)
        elif draw < 0.95:
            order[1], order[3] = reference, shares
            yield message(
                "U", locate, time_ns, "QQII", old, reference, shares, _price(rng, locate, is_buy)
            )
        elif draw < 0.99:
            order[3] -= min(left, shares)
            yield itch.executed(locate, time_ns, old, min(left, shares), reference)
        else:
            order[3] -= 100
            yield message("X", locate, time_ns, "QI", old, 100)
        if not order[3]:
            live[index] = live[-1]
            live.pop()


def _price(rng, locate, is_buy):
    away = 100 * int(100 ** (rng.random() ** 2))
    return 200_000 + 10_000 * (locate % 300) + (-away if is_buy else away)


def message(kind, locate, time_ns, layout, *fields):
    header = struct.pack(">cHH", kind.encode(), locate, 0) + time_ns.to_bytes(6, "big")
    return header + struct.pack(">" + layout, *fields)


def unframed(data):
    messages, at = [], 0
    while at < len(data):
        end = at + 2 + int.from_bytes(data[at : at + 2], "big")
        messages.append(data[at + 2 : end])
        at = end
    return messages


def slow_quotes(messages):
    """Each change of a top, as (symbol, bid, size, ask, size), found by looking at every order."""
    orders, tops, quotes = {}, {}, []
    for body in messages:
        kind = chr(body[0])
        if kind not in "AFECXDU":
            continue
        reference = int.from_bytes(body[11:19], "big")
        if kind in "AF":
            side, shares, stock, price = struct.unpack_from(">cI8sI", body, 19)
            orders[reference] = [stock.decode().strip(), side, price, shares]
        symbol, side, _, _ = orders[reference]
        if kind == "U":
            new, shares, price = struct.unpack_from(">QII", body, 19)
            orders[new] = [symbol, side, price, shares]
        elif kind in "ECX":
            orders[reference][3] -= int.from_bytes(body[19:23], "big")
        if kind in "DU" or not orders[reference][3]:
            del orders[reference]
        top = (symbol, *_best(orders, symbol, b"B", max), *_best(orders, symbol, b"S", min))
        if tops.get(symbol) != top:
            tops[symbol] = top
            quotes.append(top)
    return quotes


def _best(orders, symbol, side, choose):
    sized = [(price, shares) for *key, price, shares in orders.values() if key == [symbol, side]]
    best = choose((price for price, _ in sized), default=0)
    return best, sum(shares for price, shares in sized if price == best)


def last_quotes(quotes):
    return {quote[0]: quote for quote in quotes}


class Tape(Sink):
    """Keeps every event, with prices and sizes in ITCH's own units."""

    def __init__(self):
        self.messages = 0
        self.times, self.quotes, self.quote_times, self.trades, self.statuses = [], [], [], [], []
        self.gaps, self.unreadable, self.current = [], [], {}

    def heard(self, messages, received_ns):
        self.messages += messages
        self.times.append(received_ns)

    def quote(self, quote):
        bid = quote.bid // PRICE_UNIT, quote.bid_size // ONE
        ask = quote.ask // PRICE_UNIT, quote.ask_size // ONE
        self.current[quote.symbol] = (quote.symbol, *bid, *ask)
        self.quotes.append(self.current[quote.symbol])
        self.quote_times.append(quote.venue_ns)

    def trade(self, symbol, price, size, venue_ns):
        self.trades.append((symbol, price // PRICE_UNIT, size // ONE))

    def status(self, symbol, status, venue_ns):
        self.statuses.append((symbol, status.value))

    def garbled(self, reason):
        self.unreadable.append(reason)

    def gap(self, symbol, reason):
        self.gaps.append(reason)
        self.current = {s: quote for s, quote in self.current.items() if symbol not in (None, s)}
