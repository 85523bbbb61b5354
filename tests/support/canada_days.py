"""Seeded days of each Canadian feed, the quotes that they must end with, and a sink to hear them.

Prices are in cents here. The expected quotes come from looking at every live order.
"""

import io
import random
from dataclasses import dataclass, field

from cornhill.feeds.adapter import Recording, adapter
from cornhill.feeds.events import ONE, Sink
from cornhill.model.sources import AdapterName
from tests.support import canada_wire as wire
from tests.support.canada_wire import pitch, quantum, stamp

CENT = ONE // 100
TIME_NS = 1_790_017_497_364_000_000
TIME_TEXT = "20260921150457364"

KINDS = {
    "stamp_cbbo": ("stamp_cbbo", "quotes"),
    "stamp_quotes": ("stamp_quotes", "quotes"),
    "stamp_orders": ("stamp_quotes", "orders"),
    "xmt_quotes": ("xmt", "quotes"),
    "xmt_orders": ("xmt", "orders"),
    "alpha_l1": ("alpha_l1", "quotes"),
    "lit": ("neo_books", "orders"),
    "neo": ("neo_books", "levels"),
    "dark": ("neo_books", "trades"),
}
"""Each kind of traffic, with its adapter and what it carries."""


class Tape(Sink):
    def __init__(self):
        self.messages = 0
        self.events, self.times, self.received, self.current = [], [], [], {}

    def of(self, *kinds):
        return [event for event in self.events if event[0] in kinds]

    def heard(self, messages, received_ns):
        self.messages += messages
        self.received.append(received_ns)

    def quote(self, quote):
        top = (quote.bid / CENT, quote.bid_size / ONE, quote.ask / CENT, quote.ask_size / ONE)
        self.current[quote.symbol] = top
        name = f"{quote.symbol}@{quote.venue}" if quote.venue else quote.symbol
        self._note(quote.venue_ns, "quote", name, *top)

    def trade(self, symbol, price, size, venue_ns):
        self._note(venue_ns, "trade", symbol, price / CENT, size / ONE)

    def status(self, symbol, status, venue_ns):
        self._note(venue_ns, status.value, symbol)

    def previous_day(self, symbol, close, volume, lot_policy):
        self.events.append(("close", symbol, close / CENT))

    def garbled(self, reason):
        self.events.append(("garbled", reason))

    def gap(self, symbol, reason):
        self.current.clear()
        self.events.append(("gap", reason))

    def resynchronised(self, symbol):
        self.events.append(("resynchronised",))

    def _note(self, venue_ns, *event):
        self.events.append(event)
        self.times.append(venue_ns)


def replayed(name, datagrams, sink=None, apart_us=1):
    sink, file = sink or Tape(), io.BytesIO(wire.capture(datagrams, apart_us))
    adapter(AdapterName(name)).replay(Recording(file), sink)
    return sink


@dataclass
class Day:
    """The messages of one stream, numbered from 1."""

    kind: str
    seed: int
    symbols: int = 4
    messages: list = field(default_factory=list)
    trades: list = field(default_factory=list)

    def __post_init__(self):
        self.adapter, self.carries = KINDS[self.kind]
        self.protocol = {"s": "stamp", "n": "pitch"}.get(self.adapter[0], "xmt")
        self.source = "A" if self.kind == "alpha_l1" else "Q"
        self._rng = random.Random(self.seed)
        self._tops, self._orders = {}, {}

    def grow(self, count):
        step = getattr(self, f"_next_of_{self.carries}")
        for _ in range(count):
            self.messages.append(step(f"S{self._rng.randrange(self.symbols)}"))
        return self

    def quotes(self):
        tops = dict(self._tops)
        for symbol in tops if self.carries != "quotes" else ():
            tops[symbol] = (*self._best(symbol, "B", max), *self._best(symbol, "S", min))
        return tops

    def packets(self, first=1, last=None, rng=None):
        """Messages `first` to `last`, in packets of the sizes that `rng` chooses."""
        last = len(self.messages) if last is None else last
        while first <= last:
            count = 1 if self.protocol == "stamp" else rng.randint(1, 6) if rng else 4
            messages = self.messages[first - 1 : min(last, first + count - 1)]
            if self.protocol == "stamp":
                yield wire.stamp_packet(first, messages[0])
            else:
                yield getattr(wire, f"{self.protocol}_packet")(first, messages)
            first += len(messages)

    def heartbeat(self, last):
        if self.protocol == "xmt":
            return wire.xmt_heartbeat(last, source=self.source.encode())
        if self.protocol == "stamp":
            return wire.stamp_heartbeat(last)
        return wire.pitch_packet(last + 1, [])

    def snapshot(self):
        """Of a PITCH book."""
        return [self._resting(id, *order) for id, order in self._orders.items()]

    def _best(self, symbol, side, choose):
        sized = [order[2:] for order in self._orders.values() if order[:2] == (symbol, side)]
        best = choose((price for price, _ in sized), default=0)
        return best, sum(size for price, size in sized if price == best)

    def _price(self, side):
        return 1000 + self._rng.randint(1, 12) * (-1 if side == "B" else 1)

    def _size(self):
        return 100 * self._rng.randint(1, 9)

    def _next_of_quotes(self, symbol):
        top = self._tops[symbol] = (self._price("B"), self._size(), self._price("S"), self._size())
        bid, bid_size, ask, ask_size = top
        if self.protocol == "stamp":
            sides = f"196={bid / 100:.4f} 64={bid_size} 196.1={ask / 100:.4f} 64.1={ask_size}"
            return stamp(f"55={symbol} {sides} 247=TSE 6=Quote 5=Quote", f"501={TIME_TEXT}")
        sizes = {"bid_size": bid_size, "ask_size": ask_size, "time": TIME_NS}
        return quantum("w", self.source, symbol=symbol, bid=bid * 10**4, ask=ask * 10**4, **sizes)

    def _next_of_trades(self, symbol):
        price, size = self._price("B"), self._size()
        self.trades.append(("trade", symbol, price, size))
        return pitch("trade", book=5, symbol=symbol, price=100 * price, quantity=size)

    def _next_of_levels(self, symbol):
        side = self._rng.choice("BS")
        price = self._price(side)
        key = (symbol, side, price)
        size = 0 if key in self._orders and self._rng.random() < 0.5 else self._size()
        self._put(key, *key, size)
        return self._resting(key, *key, size)

    def _next_of_orders(self, symbol):
        if len(self._orders) < 10 * self.symbols * self._rng.uniform(0.1, 2):
            side, id = self._rng.choice("BS"), len(self.messages) + 1
            order = (symbol, side, self._price(side), self._size())
            self._put(id, *order)
            return self._resting(id, *order)
        id = self._rng.choice(list(self._orders))
        symbol, side, price, size = self._orders[id]
        if self._rng.random() < 0.8:
            self._put(id, symbol, side, price, 0)
            return self._cancelled(id, symbol, side)
        self._put(id, symbol, side, price, size - 100)
        self.trades.append(("trade", symbol, price, 100))
        return self._filled(id, symbol, side, price, size - 100)

    def _put(self, id, symbol, side, price, size):
        self._tops[symbol] = None
        self._orders[id] = (symbol, side, price, size)
        if not size:
            del self._orders[id]

    def _resting(self, id, symbol, side, price, size):
        if self.protocol == "stamp":
            return self._confirmed("Booked", id, symbol, side, f"196={price / 100} 64={size}")
        order = {"symbol": symbol, "side": side, "time": TIME_NS}
        if self.protocol == "xmt":
            return quantum("P", id=_tsx_id(id), broker=7, price=price * 10**4, volume=size, **order)
        order |= {"price": 100 * price, "quantity": size}
        if self.kind == "neo":
            return pitch("level", book=4, **order)
        return pitch("add", book=3, id=id, **order)

    def _cancelled(self, id, symbol, side):
        if self.protocol == "stamp":
            return self._confirmed("Cancelled", id, symbol, side, "")
        if self.protocol == "xmt":
            return quantum("Q", symbol=symbol, id=_tsx_id(id), broker=7, side=side, time=TIME_NS)
        return pitch("delete", book=3, id=id, time=TIME_NS)

    def _filled(self, id, symbol, side, price, left):
        if self.protocol == "stamp":
            index = "BS".index(side)
            fill = f"41={price / 100} 64=100 40.{index}={id} 70.{index}=7 150.{index}={left}"
            return stamp(f"6=TradeReport 5=Trade 55={symbol} 247=TSE {fill} 57={TIME_TEXT}")
        if self.protocol == "xmt":
            name = "buy" if side == "B" else "sell"
            fill = {f"{name}_id": _tsx_id(id), f"{name}_broker": 7, f"{name}_left": left}
            return quantum("S", symbol=symbol, price=price * 10**4, volume=100, **fill)
        return pitch("executed", book=3, id=id, quantity=100, time=TIME_NS)

    def _confirmed(self, confirmation, id, symbol, side, terms):
        order = f"5={'Buy' if side == 'B' else 'Sell'} 55={symbol} 40={id} 70=7 {terms}"
        return stamp(f"6=OrderCancelResp 16={confirmation} {order} 247=TSE 57={TIME_TEXT}")


def _tsx_id(number):
    return 20260921_000000000 + number
