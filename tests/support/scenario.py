"""Stories that a trader could check. Each line is `what is done | what must come of it`.

    ana buy a1 5 @ 101 [TERM...]      `@ market` for a market order; a1 is its client order id.
                                      Terms: ioc, fok, post_only, a self-trade mode, on=SYMBOL
    ana amend a1 [8] [@ 101]
    ana cancel a1;  ana cancel_all [on=SYMBOL]
    ana starts 100 USD 2 BTC          otherwise an account starts with a billion of each asset
    ana transfer t1 -5 USD
    market BTC-USD [KEY=VALUE...]     lists a market or changes it, with the keys of venue.toml
    limit trader ana [KEY=VALUE...]   sets a whole limit; what it leaves out is generous
    settings KEY=VALUE...;  clock 2027-01-05T00:00:00Z;  restart

    book [on=SYMBOL];  ana order a1;  ana balance USD;  usage trader ana

`ana/hedge` is another of ana's accounts, `nobody` has none, and `via=NAME` picks a connection.

Every event about an order or a trade must be listed, in order, except that the command's own order
comes last and that an order which fills is told by its trades. A story begins on 2027-01-04 at
midnight with BTC-USD: a tick and step of 1, no fees, no band, and a generous default limit.
"""

from datetime import UTC, datetime
from decimal import Decimal

import msgspec
from msgspec.structs import asdict

from cornhill.model import commands
from cornhill.model.definition import Asset, Limit, Listing, Scope, Settings
from cornhill.model.events import FEES, Deleted, Order, Rejected, Trade, Unchanged
from cornhill.model.market import smallest_unit
from cornhill.model.orders import Amend, Cancel, Place
from cornhill.model.records import account_id
from cornhill.model.shape import Shape
from cornhill.model.terms import OrderType, SelfTrade, Side, Status, TimeInForce
from cornhill.model.times import to_ns
from tests.support.invariants import CheckedEngine, answers

START_NS = to_ns(datetime(2027, 1, 4, tzinfo=UTC))
ASSETS = ["BTC", "ETH", "EUR", "USD"]
SYMBOL = "BTC-USD"
PLENTY = "1000000000"

TERMS = {
    "post_only": {"post_only": True},
    **{str(value): {"time_in_force": value} for value in TimeInForce},
    **{str(value): {"self_trade": value} for value in SelfTrade},
}
"""The field of `Place` or `Shape` that each word sets."""


def scenario(story, decimals=(8, 18)):
    """Play `story` once for each number of decimals, checking every invariant after each line."""
    for places in decimals:
        stage = _Stage(places)
        for line, expected in _lines(story):
            try:
                outcome = stage.play(line)
                assert outcome == expected, f"got {outcome}, expected {expected}"
            except Exception as error:
                error.add_note(f"with {places} decimals, at: {line}")
                raise
        stage.checked.check_published()


def _lines(story):
    lines = []
    for text in story.strip().splitlines():
        action, _, outcome = (" ".join(part.split()) for part in text.partition("|"))
        if action:
            lines.append((action, []))
        if outcome:
            lines[-1][1].append(outcome)
    return lines


class _Stage:
    """Each `do_` method plays the lines with that verb, and returns what came of them."""

    def __init__(self, decimals):
        self.checked = CheckedEngine()
        self.now_ns = START_NS
        self.orders = {}  # the latest version of each, by id
        assets = tuple(Asset(name=name, decimals=decimals) for name in ASSETS)
        self.unit = smallest_unit(assets[0])
        self._run(commands.Define("ops", Settings(name="story"), assets))
        self.do_market(SYMBOL)
        self.do_limit("default")

    @property
    def state(self):
        return self.checked.engine.state

    def play(self, line):
        words = [word for word in line.split() if "=" not in word]
        options = dict(word.split("=") for word in line.split() if "=" in word)
        if not hasattr(self, f"do_{words[0]}"):
            who, verb, *rest = words
            words = [verb, who, *rest]
            if verb != "starts" and who not in ("nobody", FEES) and not self._is_open(who):
                self.do_starts(who, *[word for asset in ASSETS for word in (PLENTY, asset)])
        return getattr(self, f"do_{words[0]}")(*words[1:], **options)

    # Traders.

    def do_buy(self, who, *words, **options):
        return self._place(who, Side.BUY, *words, **options)

    def do_sell(self, who, *words, **options):
        return self._place(who, Side.SELL, *words, **options)

    def _place(self, who, side, name, quantity, _at, price, *words, on=SYMBOL, via=None):
        terms = {"client_order_id": name}
        if price == "market":
            price, terms["type"] = "0", OrderType.MARKET
        for word in words:
            terms |= TERMS[word]
        terms = self._counted(on, price, quantity, terms)
        return self._run(Place(*_sender(who, via), on, side, **terms))

    def do_amend(self, who, name, *words, via=None):
        quantity, _, price = (part.strip() for part in " ".join(words).partition("@"))
        order = self._order(who, name)
        terms = self._counted(order.terms.symbol, price, quantity, {})
        return self._run(Amend(*_sender(who, via), order.id, **terms))

    def do_cancel(self, who, name, via=None):
        return self._run(Cancel(*_sender(who, via), self._order(who, name).id))

    def do_cancel_all(self, who, on=None, via=None):
        return self._run(commands.CancelAll(*_sender(who, via), on))

    # Operators.

    def do_starts(self, who, *funds):
        outcome = self._run(commands.OpenAccount(*who.split("/")))
        for amount, asset in zip(funds[::2], funds[1::2], strict=True):
            outcome += self.do_transfer(who, f"{who}-{asset}", amount, asset)
        return outcome

    def do_transfer(self, who, id, amount, asset):
        units = self.unit.count(Decimal(amount))
        return self._run(commands.MoveFunds("ops", id, _account(who), asset, units))

    def do_market(self, symbol, **changes):
        base, quote = symbol.split("-")
        terms = {
            "symbol": symbol,
            "base": base,
            "quote": quote,
            "tick": 1,
            "step": 1,
            "band_bps": 0,
        }
        if symbol in self.state.books:
            terms = asdict(self.state.books[symbol].market.listing)
        return self._run(commands.Define("ops", markets=(_read(Listing, terms | changes),)))

    def do_limit(self, scope, id=None, **changes):
        terms = {"scope": scope, "id": _scope_id(scope, id), "currency": "USD", "notional": PLENTY}
        return self._run(commands.Define("ops", limits=(_read(Limit, terms | changes),)))

    def do_settings(self, **changes):
        return self._run(commands.Define("ops", _read(Settings, {"name": "story"} | changes)))

    def do_clock(self, moment):
        outcome, to = [], to_ns(datetime.fromisoformat(moment))
        while self.checked.engine.due_ns <= to:
            self.now_ns = self.checked.engine.due_ns
            outcome += self._run(commands.Tick())
        self.now_ns = to
        return outcome

    def do_restart(self):
        self.checked.engine = self.checked.restore()
        return []

    # Questions.

    def do_book(self, on=SYMBOL):
        market, queues = self._market(on), answers(self.checked.engine)["queues"]
        return [
            f"{'bid' if is_buy else 'ask'} {self._name(id)} {_size(market, lots, pips)}"
            for is_buy in (False, True)
            for id, pips, lots in queues[on, is_buy]
        ]

    def do_order(self, who, name):
        order = self.state.accounts[_account(who)].find_by_client_id(name)
        if order is None:
            return ["unknown"]
        size = _size(self._market(order.terms.symbol), order.quantity_lots, order.price_pips)
        return [_words(order.status, size, order.reason, self._filled(order))]

    def do_balance(self, who, asset):
        known = answers(self.checked.engine)
        total, held = (known[part].get((_account(who), asset), 0) for part in ("totals", "held"))
        return [_words(self.unit.text(total), held and f"held {self.unit.text(held)}")]

    def do_usage(self, scope, id, currency="USD"):
        key = (Scope(scope), _scope_id(scope, id), currency)
        reserved, spent, orders = answers(self.checked.engine)["usage"].get(key, (0, 0, 0))
        return [
            f"reserved {self.unit.text(reserved)} spent {self.unit.text(spent)} orders {orders}"
        ]

    # From words to commands, and from events to words.

    def _counted(self, symbol, price, quantity, terms):
        """`terms` as a command's arguments, with the price and quantity where they were given."""
        market = self._market(symbol if symbol in self.state.books else SYMBOL)
        for text, unit, field, off_grid in [
            (price, market.pip, "price_pips", "off_grid_price"),
            (quantity, market.lot, "quantity_lots", "off_grid_quantity"),
        ]:
            if text:
                count = unit.count(Decimal(text))
                terms |= {field: 0, off_grid: text} if count is None else {field: count}
        shape = {name: terms.pop(name) for name in Shape.__struct_fields__ if name in terms}
        return terms | {"shape": Shape(**shape) if shape else None}

    def _run(self, command):
        events = self.checked.apply(command, self.now_ns)
        self.orders |= {event.id: event for event in events if isinstance(event, Order)}
        if not (isinstance(command, Place | Amend) and isinstance(events[0], Order)):
            return [words for event in events if (words := self._told(event))]
        own, *others = events
        outcome = [self._told(event, beside=events) for event in others]
        if own.is_working:
            outcome.append(f"{'rests' if isinstance(command, Place) else 'amended'} {_id(own)}")
        else:
            outcome.append(self._told(own))
        return [words for words in outcome if words]

    def _told(self, event, beside=()):
        match event:
            case Order(status=Status.OPEN):
                traded = any(isinstance(e, Trade) and e.maker_order_id == event.id for e in beside)
                left = self._market(event.terms.symbol).lot.text(event.remaining_lots)
                return None if traded else f"leaves {_id(event)} {left} {event.reason}"
            case Order() if event.status is not Status.FILLED:
                return _words(event.status, _id(event), event.reason, self._filled(event))
            case Trade():
                size = _size(self._market(event.symbol), event.quantity_lots, event.price_pips)
                names = map(self._name, (event.maker_order_id, event.taker_order_id))
                fees = [self.unit.text(fee) for fee in (event.maker_fee, event.taker_fee)]
                return _words("trade", *names, size, fees != ["0", "0"] and _words("fees", *fees))
            case Rejected(order=order):
                return _words("rejected", event.code, order and f"{_id(order)} {order.status}")
            case Unchanged(order=order):
                return f"unchanged {_id(order)} {order.status}"
            case Deleted(kind="order"):
                return f"forgets {self._name(int(event.key))}"
        return None

    def _filled(self, order):
        lot = self._market(order.terms.symbol).lot
        return order.filled_lots and f"filled {lot.text(order.filled_lots)}"

    def _order(self, who, name):
        """The newest order of that name, and the account's own if it has one."""
        named = [order for order in self.orders.values() if _id(order) == name]
        return max(named, key=lambda order: (order.terms.account == _account(who), order.id))

    def _name(self, order_id):
        return _id(self.orders[order_id])

    def _market(self, symbol):
        return self.state.books[symbol].market

    def _is_open(self, who):
        return _account(who) in self.state.accounts


def _account(who):
    return FEES if who == FEES else account_id(*who.split("/"))


def _sender(who, via):
    return _account(who), via or who.split("/")[0]


def _scope_id(scope, id):
    return _account(id) if scope == Scope.ACCOUNT else id


def _read(kind, terms):
    return msgspec.convert(terms, kind, strict=False)


def _id(order):
    return order.terms.client_order_id


def _size(market, lots, pips):
    return f"{market.lot.text(lots)} @ {market.pip.text(pips)}"


def _words(*words):
    return " ".join(word for word in words if word)
