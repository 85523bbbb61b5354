"""One venue with options, reached in the same words through the library and over HTTP."""

from datetime import UTC, datetime, timedelta
from decimal import Decimal

import msgspec

from cornhill import Exchange, Refusal
from cornhill.model.commands import Define
from cornhill.model.definition import Limit
from cornhill.model.margin import MarginModel, MarginTerms, SetMarginTerms
from cornhill.model.reporting import accepted

START = datetime(2027, 2, 24, 8, tzinfo=UTC)
EXPIRY = START + timedelta(days=30)
MANUAL = f'clock = "manual"\nstart = {START:%Y-%m-%dT%H:%M:%SZ}'
CHAIN = {"index": "ACME", "quote": "USD", "tick": "0.01", "step": "1", "volatility": "0.6"}
CHAIN |= {"multiplier": "100", "expiries": [EXPIRY.isoformat()], "strikes": ["90", "100", "110"]}
PUT_90, CALL_100, CALL_110 = "ACME-26MAR27-90-P", "ACME-26MAR27-100-C", "ACME-26MAR27-110-C"


def definition(clock=MANUAL):
    return f"""
        name = "options"
        {clock}
        assets = {{ USD = {{ decimals = 2 }}, ACME = {{ decimals = 0 }} }}
        indices = [{{ name = "ACME", method = "manual" }}]
        limits = [{{ scope = "default", currency = "USD", notional = 1e9, rate = 1000000 }}]
    """


class Refused(Exception):
    """Its argument is the code."""


def _plain(call, *arguments, **fields):
    try:
        return msgspec.to_builtins(call(*arguments, **fields))
    except Refusal as refused:
        raise Refused(refused.problem.code.value) from None


def _body(reply):
    if reply.status != 200:
        raise Refused(reply.body["code"])
    return reply.body


class InLibrary:
    def __init__(self):
        self.exchange = Exchange(definition())

    def trader(self, name, cash=1_000_000):
        trader = self.exchange.trader(name)
        trader.deposit("USD", cash)
        return LibraryTrader(trader)

    def list_chain(self, **terms):
        return _plain(self.exchange.list_chain, **CHAIN | terms)

    def set_index(self, value):
        self.exchange.set_index("ACME", value)

    def advance(self, to):
        self.exchange.advance(to)

    def chain(self):
        return {row["symbol"]: row for row in _plain(self.exchange.chain, "ACME")}

    def set_limit(self, **limit):
        self._operate(Define("ops", limits=(msgspec.convert(limit, Limit),)))

    def set_model(self, trader, model):
        terms = MarginTerms(account=trader.id, model=MarginModel(model))
        self._operate(SetMarginTerms("ops", terms, is_operator=True))

    def _operate(self, command):
        accepted(self.exchange.submit(command), self.exchange.markets)


class LibraryTrader:
    def __init__(self, trader):
        self.trader, self.id = trader, trader.id

    def place(self, side, quantity, symbol, price, **terms):
        order = {"symbol": symbol, "side": side, "quantity": quantity, "price": str(price)}
        return _plain(self.trader.place, **order, **terms)

    def cancel_all(self):
        self.trader.cancel_all()

    def margin(self):
        return _plain(self.trader.account)["margin"][0]

    def greeks(self):
        return _plain(self.trader.greeks)

    def what_if(self, **fields):
        return _plain(self.trader.what_if, **fields)

    def give_notice(self, symbol, action, quantity):
        return _plain(self.trader.give_notice, symbol, action=action, quantity=quantity)

    def notices(self):
        return _plain(self.trader.notices)


class OnServer:
    def __init__(self, server):
        self.server = server

    def trader(self, name, cash=1_000_000):
        return ServerTrader(self.server.trader(name, USD=cash))

    def list_chain(self, **terms):
        return _body(self.server.ops.put("/v1/admin/chains", CHAIN | terms))["items"]

    def set_index(self, value):
        self.server.ops.post("/v1/admin/indices/ACME/value", {"value": value}).ok()

    def advance(self, to):
        self.server.ops.post("/v1/admin/clock", {"to": to.isoformat()}).ok()

    def chain(self):
        return {row["symbol"]: row for row in self.server.public.all("/v1/indices/ACME/chain")}

    def set_limit(self, **limit):
        self.server.ops.put("/v1/admin/limits", limit).ok()

    def set_model(self, trader, model):
        self.server.ops.patch(f"/v1/admin/accounts/{trader.id}", {"model": model}).ok()


class ServerTrader:
    def __init__(self, client):
        self.client, self.id = client, client.id

    def place(self, side, quantity, symbol, price, **terms):
        return _body(self.client.place(side, quantity, price, symbol, **terms))

    def cancel_all(self):
        self.client.delete("/v1/orders").ok()

    def margin(self):
        return self.client.get("/v1/account").ok()["margin"][0]

    def greeks(self):
        return self.client.get("/v1/greeks").ok()["items"]

    def what_if(self, **fields):
        return _body(self.client.post("/v1/margin/what-if", fields))

    def give_notice(self, symbol, action, quantity):
        notice = {"action": action, "quantity": quantity}
        return _body(self.client.put(f"/v1/notices/{symbol}", notice))["items"]

    def notices(self):
        return self.client.get("/v1/notices").ok()["items"]


def trade(venue, buyer, seller, quantity, symbol):
    """At the mark, which it returns."""
    mark = venue.chain()[symbol]["mark_price"]
    seller.place("sell", quantity, symbol, mark)
    assert buyer.place("buy", quantity, symbol, mark)["order"]["status"] == "filled"
    return Decimal(mark)
