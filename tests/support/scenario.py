"""Stories that a trader could check. Each line is `what is done | what must come of it`.

    ana buy a1 5 @ 101 [TERM...]      or sell, sell_short...; `@ market`; a1 is its client order id.
                                      A term is a time in force, a self-trade mode, a flag such as
                                      `hidden`, or any field of the API as KEY=VALUE
    ana amend a1 [8] [@ 101] [expire_at=TIME]
    ana cancel a1;  ana cancel_all [on=SYMBOL];  ana disconnects SESSION;  ana dead_man SECONDS
    ana starts 100 USD 2 BTC          otherwise an account starts with a billion of each asset
    ana transfer t1 -5 USD
    market BTC-USD [KEY=VALUE...]     lists a market or changes it, with the keys of venue.toml
    limit trader ana [KEY=VALUE...]   sets a whole limit; what it leaves out is generous
    customer|trader|connection ID [KEY=VALUE...];  remove KIND KEY;  settings KEY=VALUE...
    kill|revive SCOPE [ID];  correct x1 trader ana 100 [kind=clearing]
    phase halted [venue] [clear] [primary];  session holiday;  previous_close 100
    quote 100 104 [until=TIME];  clock 2027-01-05T00:00:00Z;  restart

    book;  depth;  indicative;  ana order a1;  ana balance USD;  usage trader ana

`on=SYMBOL` picks a market. A value in brackets or braces is TOML.
`ana/hedge` is another of ana's accounts, `nobody` has none, and `via=NAME` picks a connection.

Every event about an order or a trade must be listed, in order, except that the command's own order
comes last and that an order which fills is told by its trades. A story begins on 2027-01-04 at
midnight with BTC-USD: a tick and step of 1, no fees, no band, and a generous default limit.
"""

import tomllib
from datetime import UTC, datetime
from decimal import Decimal
from functools import partialmethod

import msgspec
from msgspec.structs import asdict

from cornhill.model import commands
from cornhill.model.commanding import amend_command, place_command
from cornhill.model.definition import Asset, Connection, Customer, Limit, Scope, Settings, Trader
from cornhill.model.events import DEBT, FEES, INSURANCE, Deleted, Order, Rejected, Trade, Unchanged
from cornhill.model.listing import Listing
from cornhill.model.market import smallest_unit
from cornhill.model.orders import Amend, Cancel, Place
from cornhill.model.records import Correction, KillSwitch, OutsideQuote, account_id
from cornhill.model.requests import AmendRequest, OrderRequest
from cornhill.model.terms import OrderType, Phase, SelfTrade, Session, Side, Status, TimeInForce
from cornhill.model.times import SECOND_NS, to_ns
from cornhill.venue import queries
from tests.support.invariants import CheckedEngine
from tests.support.readings import Used

START_NS = to_ns(datetime(2027, 1, 4, tzinfo=UTC))
ASSETS = ["BTC", "ETH", "EUR", "USD"]
SYMBOL = "BTC-USD"
PLENTY = "1000000000"
HOUSE = (FEES, INSURANCE, DEBT)

TERMS = {
    **{flag: {flag: True} for flag in ("post_only", "hidden", "bypass", "reduce_only")},
    **{str(value): {"time_in_force": value} for value in TimeInForce},
    **{str(value): {"self_trade": value} for value in SelfTrade},
}
"""The field of a request that each word sets."""


def scenario(story, decimals=(8, 18)):
    """Play `story` once for each number of decimals, checking every invariant after each line."""
    for places in decimals:
        Stage(places).tell(story)


def _lines(story):
    lines = []
    for text in story.strip().splitlines():
        action, _, outcome = (" ".join(part.split()) for part in text.partition("|"))
        if action:
            lines.append((action, []))
        if outcome:
            lines[-1][1].append(outcome)
    return lines


class Stage:
    """Each `do_` method plays the lines with that verb, and returns what came of them."""

    def __init__(self, decimals, has_contracts=False):
        self.checked = CheckedEngine(has_contracts)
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

    def tell(self, story):
        for line, expected in _lines(story):
            try:
                outcome = self.play(line)
                assert outcome == expected, f"got {outcome}, expected {expected}"
            except Exception as error:
                error.add_note(f"with {self.unit.decimals} decimals, at: {line}")
                raise
        self.checked.check_published()

    def play(self, line):
        words = [word for word in line.split() if "=" not in word]
        pairs = [word.split("=", 1) for word in line.split() if "=" in word]
        options = {key: _value(text) for key, text in pairs}
        if not hasattr(self, f"do_{words[0]}"):
            who, verb, *rest = words
            words = [verb, who, *rest]
            if verb != "starts" and who not in ("nobody", *HOUSE) and not self._is_open(who):
                self.do_starts(who, *[word for asset in ASSETS for word in (PLENTY, asset)])
        return getattr(self, f"do_{words[0]}")(*words[1:], **options)

    # Traders.

    def _place(self, side, who, name, quantity, _at, price, *words, on=SYMBOL, via=None, **terms):
        terms |= {"symbol": on, "side": side, "quantity": quantity, "client_order_id": name}
        terms |= {"type": OrderType.MARKET} if price == "market" else {"price": price}
        for word in words:
            terms |= TERMS[word]
        if "peg" in terms:
            terms.setdefault("type", OrderType.PEGGED)
        if "counterparty" in terms:
            terms["counterparty"] = account(terms["counterparty"])
        session, market = terms.pop("session", ""), self.state.markets.get(on)
        request = read(OrderRequest, terms)
        return self._run(place_command(request, *_sender(who, via), market, session))

    do_buy = partialmethod(_place, Side.BUY)
    do_sell = partialmethod(_place, Side.SELL)
    do_sell_short = partialmethod(_place, Side.SELL_SHORT)
    do_sell_short_exempt = partialmethod(_place, Side.SELL_SHORT_EXEMPT)

    def do_amend(self, who, name, *words, via=None, **terms):
        quantity, _, price = (part.strip() for part in " ".join(words).partition("@"))
        request = read(AmendRequest, terms | {"quantity": quantity or None, "price": price or None})
        order = self._order(who, name)
        market = self._market(order.terms.symbol)
        return self._run(amend_command(request, *_sender(who, via), order.id, market))

    def do_cancel(self, who, name, via=None):
        return self._run(Cancel(*_sender(who, via), self._order(who, name).id))

    def do_cancel_all(self, who, on=None, via=None):
        return self._run(commands.CancelAll(*_sender(who, via), on))

    def do_disconnects(self, who, session):
        return self._run(commands.EndSession(account(who), session))

    def do_dead_man(self, who, seconds):
        return self._run(commands.SetDeadMan(*_sender(who, None), int(seconds) * SECOND_NS))

    # Operators.

    def do_starts(self, who, *funds):
        outcome = self._run(commands.OpenAccount(*who.split("/")))
        for amount, asset in zip(funds[::2], funds[1::2], strict=True):
            outcome += self.do_transfer(who, f"{who}-{asset}", amount, asset)
        return outcome

    def do_transfer(self, who, id, amount, asset):
        units = self.unit.count(Decimal(amount))
        return self._run(commands.MoveFunds("ops", id, account(who), asset, units))

    def do_market(self, symbol, **changes):
        base, quote, *_ = symbol.split("-")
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
        return self._run(commands.Define("ops", markets=(read(Listing, terms | changes),)))

    def do_limit(self, scope, id=None, **changes):
        terms = {"scope": scope, "id": _scope_id(scope, id), "currency": "USD", "notional": PLENTY}
        return self._run(commands.Define("ops", limits=(read(Limit, terms | changes),)))

    def do_settings(self, **changes):
        return self._run(commands.Define("ops", read(Settings, {"name": "story"} | changes)))

    def _define(self, kind, id, **terms):
        parts = {f"{kind.__name__.lower()}s": (read(kind, {"id": id} | terms),)}
        return self._run(commands.Define("ops", **parts))

    do_customer = partialmethod(_define, Customer)
    do_trader = partialmethod(_define, Trader)
    do_connection = partialmethod(_define, Connection)

    def do_remove(self, kind, key):
        return self._run(commands.Define("ops", removed=((kind, key),)))

    def _switch(self, is_on, scope, id=""):
        switch = KillSwitch(scope, _scope_id(scope, id))
        return self._run(commands.SetKillSwitch("ops", switch, is_on))

    do_kill = partialmethod(_switch, True)
    do_revive = partialmethod(_switch, False)

    def do_correct(self, name, scope, id, amount, kind="correction"):
        units = self.unit.count(Decimal(amount))
        correction = Correction(name, kind, Scope(scope), _scope_id(scope, id), "USD", units)
        return self._run(commands.CorrectUsage("ops", correction))

    def do_phase(self, phase, *words, on=SYMBOL):
        symbol, flags = None if "venue" in words else on, ("clear" in words, "primary" in words)
        return self._run(commands.SetPhase("ops", symbol, Phase(phase), *flags))

    def do_session(self, session, on=SYMBOL):
        return self._run(commands.FollowSchedules({on: Session(session)}))

    def do_previous_close(self, price, on=SYMBOL):
        return self._run(commands.SetPreviousClose("ops", on, self._market(on).pips(price)))

    def do_quote(self, bid, ask, on=SYMBOL, until="2028-01-01T00:00:00Z"):
        quote = OutsideQuote(on, *map(self._market(on).pips, (bid, ask)), time_ns(until))
        return self._run(commands.SetOutsideQuote("ops", quote))

    def do_clock(self, moment):
        outcome, to = [], time_ns(moment)
        while self.checked.engine.due_ns <= to:
            self.now_ns = self.checked.engine.due_ns
            outcome += self._run(commands.Tick())
        self.now_ns = to
        return outcome

    def do_restart(self):
        self.checked.restart()
        return []

    # Questions.

    def do_book(self, on=SYMBOL):
        market, queues = self._market(on), self.checked.state["queues"]
        return [
            f"{'bid' if is_buy else 'ask'} {self._name(id)} {_size(market, lots, pips)}"
            for is_buy in (False, True)
            for id, pips, lots in queues[on, is_buy]
        ]

    def do_depth(self, on=SYMBOL):
        book = self.state.books[on]
        return [
            f"{side} {quantity} @ {price}"
            for side, ladder in [("ask", book.asks), ("bid", book.bids)]
            for price, quantity in queries.levels(ladder, book.market, None)
        ]

    def do_indicative(self, on=SYMBOL):
        return [queries.indicative_price(self.state, on) or "none"]

    def do_order(self, who, name):
        order = queries.order_by_client_id(self.state, account(who), name)
        if order is None:
            return ["unknown"]
        size = _size(self._market(order.terms.symbol), order.quantity_lots, order.price_pips)
        return [words_of(order.status, size, order.reason, self._filled(order))]

    def do_balance(self, who, asset):
        report = queries.balance(self.state, account(who), asset)
        return [words_of(report.total, report.held != "0" and f"held {report.held}")]

    def do_usage(self, scope, id, currency="USD"):
        key, text = (Scope(scope), _scope_id(scope, id), currency), self.unit.text
        used = self.checked.state["usage"].get(key, Used())
        amounts = f"reserved {text(used.reserved)} spent {text(used.spent)}"
        return [words_of(amounts, used.debt and f"debt {text(used.debt)}", f"orders {used.orders}")]

    # From events to words.

    def _run(self, command):
        events, before = self.checked.apply(command, self.now_ns), dict(self.orders)
        self.orders |= {event.id: event for event in events if isinstance(event, Order)}
        if isinstance(command, Place | Amend) and isinstance(events[0], Order):
            own, *others = events
            is_amended = own.is_working and isinstance(command, Amend)
            outcome = [self._told(event, before) for event in others]
            outcome.append(f"amended {_id(own)}" if is_amended else self._told(own, before))
        else:
            outcome = [self._told(event, before) for event in events]
        return [words for words in outcome if words]

    def _told(self, event, before):
        match event:
            case Order(is_working=True):
                return self._told_working(event, before.get(event.id))
            case Order() if event.status is not Status.FILLED:
                return words_of(event.status, _id(event), event.reason, self._filled(event))
            case Trade():
                size = _size(self._market(event.symbol), event.quantity_lots, event.price_pips)
                names = map(self._name, (event.maker_order_id, event.taker_order_id))
                fees = [self.unit.text(fee) for fee in (event.maker_fee, event.taker_fee)]
                return words_of(
                    "trade", *names, size, fees != ["0", "0"] and words_of("fees", *fees)
                )
            case Rejected(order=order):
                return words_of("rejected", event.code, order and f"{_id(order)} {order.status}")
            case Unchanged(order=order):
                return f"unchanged {_id(order)} {order.status}"
            case Deleted(kind="order"):
                return f"forgets {self._name(int(event.key))}"
        return None

    def _told_working(self, order, before):
        """A price is told where it is not the one that the order first asked for."""
        market, pips = self._market(order.terms.symbol), order.book_pips
        if not pips:
            return f"{'waits' if order.status is Status.WAITING else 'parks'} {_id(order)}"
        if before is None or before.book_pips != pips:
            is_as_asked = pips == order.terms.price_pips and order.terms.type is OrderType.LIMIT
            return words_of("rests", _id(order), not is_as_asked and f"@ {market.pip.text(pips)}")
        if before.quantity_lots != order.quantity_lots:
            return f"leaves {_id(order)} {market.lot.text(order.remaining_lots)} {order.reason}"
        return None

    def _filled(self, order):
        lot = self._market(order.terms.symbol).lot
        return order.filled_lots and f"filled {lot.text(order.filled_lots)}"

    def _order(self, who, name):
        """The newest order of that name, and the account's own if it has one."""
        named = [order for order in self.orders.values() if _id(order) == name]
        return max(named, key=lambda order: (order.terms.account == account(who), order.id))

    def _name(self, order_id):
        return _id(self.orders[order_id])

    def _market(self, symbol):
        return self.state.books[symbol].market

    def _is_open(self, who):
        return account(who) in self.state.accounts


def account(who):
    return who if who in HOUSE else account_id(*who.split("/"))


def _sender(who, via):
    return account(who), via or who.split("/")[0]


def _scope_id(scope, id):
    return account(id) if scope == Scope.ACCOUNT else id


def _value(text):
    return tomllib.loads(f"value = {text}")["value"] if text[0] in "[{" else text


def time_ns(text):
    return to_ns(datetime.fromisoformat(text))


def read(kind, terms):
    return msgspec.convert(terms, kind, strict=False)


def _id(order):
    """Neither a liquidation nor the other side of a cross has a name of its own."""
    return order.terms.client_order_id or ("liq" if order.terms.is_liquidation else "contra")


def _size(market, lots, pips):
    return f"{market.lot.text(lots)} @ {market.pip.text(pips)}"


def words_of(*words):
    return " ".join(word for word in words if word)
