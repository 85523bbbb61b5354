"""Each way in that users have, behind the same calls, made one at a time for one account.

An order is a dict of the HTTP API's fields, with `id` once it is placed. A call that an interface
lacks is a method that it lacks. A read gives back one figure, by which the answer is checked. A
`follow_` call subscribes, and gives a function that waits for news of a price.
"""

import http.client
import json
import time
from contextlib import closing, contextmanager
from functools import partial, partialmethod
from itertools import count
from pathlib import Path
from urllib.parse import urlencode

from benchmarks.support.orders import bybit_terms
from benchmarks.support.run import PATIENCE_SECONDS, require
from benchmarks.support.venue import SYMBOL
from cornhill.client import Client
from tests.support.bybit import Answer, Bot, signed
from tests.support.fix_member import Member
from tests.support.sockets import market_socket, private_socket

PAGE = 20
_MARKET = f"/v1/markets/{SYMBOL}"


class _Remote:
    """Only the server's CPU time counts, since a user would have a client of their own."""

    def __init__(self, trader, stack):
        self.trader, self.server, self.stack = trader, trader.server, stack

    def cpu_seconds(self):
        threads = Path(f"/proc/{self.server.process.pid}/task").glob("*/schedstat")
        return sum(int(thread.read_text().split()[0]) for thread in threads) / 1e9


class _Methods:
    """What the library's `Trader` and the client spell alike. `api` is one of them."""

    def place(self, order):
        return self.api.place(**order).order.id

    def check(self, order):
        return self.api.check(**order).accepted

    def amend(self, order, price):
        self.api.amend(order["id"], price=price)

    def cancel(self, order):
        self.api.cancel(order["id"])

    def order(self, order):
        return self.api.order(order["id"]).id

    def all_orders(self):
        return len(self.api.orders(SYMBOL))

    def account(self):
        return len(self.api.account().balances)

    def positions(self):
        return len(self.api.positions())

    def book(self, depth=None):
        return len(self.public.book(SYMBOL, depth).bids)

    top = partialmethod(book, PAGE)


class Library(_Methods):
    name = "library"
    cpu_seconds = staticmethod(time.process_time)

    def __init__(self, exchange, trader):
        self.public, self.api = exchange, exchange.trader(trader)

    def cancel_all(self):
        return len(self.api.cancel_all())


class PythonClient(_Methods, _Remote):
    name = "client"

    def __init__(self, trader, stack):
        super().__init__(trader, stack)
        client = Client(self.server.url, token=trader.token, timeout=PATIENCE_SECONDS)
        self.public = self.api = stack.enter_context(client)

    def cpu_seconds(self):
        return super().cpu_seconds() + time.process_time()

    def batch(self, orders):
        return sum(item.order is not None for item in self.api.place_batch(orders))

    def cancel_all(self):
        return len(self.api.cancel_all().orders)

    def fills(self):
        return len(self.api.fills(limit=PAGE, newest_first=True))

    @contextmanager
    def follow_book(self):
        with closing(self.api.follow(SYMBOL)) as book:
            seqs = count(book.read(1).seq + 1)

            def hear(price):
                book.wait(next(seqs), PATIENCE_SECONDS)
                require(book.read(1).bids[0][0] == price, "the client's book is wrong")

            yield hear

    @contextmanager
    def follow_orders(self):
        with closing(self.api.updates()) as updates:
            yield partial(_until, partial(next, iter(updates)))


class _Http(_Remote):
    def __init__(self, trader, stack):
        super().__init__(trader, stack)
        connection = http.client.HTTPConnection("127.0.0.1", self.server.port, PATIENCE_SECONDS)
        self._connection = stack.enter_context(closing(connection))

    def request(self, method, path, body, headers):
        self._connection.request(method, path, body and body.encode(), headers)
        response = self._connection.getresponse()
        answer = json.load(response)
        require(response.status == 200, f"{method} {path} was answered {response.status}")
        return answer


class Rest(_Http):
    name = "REST"

    def ask(self, method, path, body=None):
        return self.request(method, path, body and json.dumps(body), self.trader.headers)

    def place(self, order):
        return self.ask("POST", "/v1/orders", order)["order"]["id"]

    def check(self, order):
        return self.ask("POST", "/v1/orders/check", order)["accepted"]

    def batch(self, orders):
        return _accepted(self.ask("POST", "/v1/orders/batch", {"orders": orders})["items"])

    def amend(self, order, price):
        self.ask("PATCH", f"/v1/orders/{order['id']}", {"price": price})

    def cancel(self, order):
        self.ask("DELETE", f"/v1/orders/{order['id']}")

    def cancel_all(self):
        return len(self.ask("DELETE", "/v1/orders")["items"])

    def order(self, order):
        return self.ask("GET", f"/v1/orders/{order['id']}")["id"]

    def ticker(self):
        return self.ask("GET", f"{_MARKET}/ticker")["last"]

    def _count(self, key, path, **query):
        return len(self.ask("GET", f"{path}?{urlencode(query)}")[key])

    def _page(self, path, limit=PAGE, **query):
        return self._count("items", path, limit=limit, newest_first="true", **query)

    book = partialmethod(_count, "bids", f"{_MARKET}/book")
    top = partialmethod(_count, "bids", f"{_MARKET}/book", depth=PAGE)
    account = partialmethod(_count, "balances", "/v1/account")
    positions = partialmethod(_count, "items", "/v1/positions")
    open_orders = partialmethod(_page, "/v1/orders")
    past_orders = partialmethod(_page, "/v1/orders", status="all")
    fills = partialmethod(_page, "/v1/fills")
    ledger = partialmethod(_page, "/v1/ledger")
    trades = partialmethod(_page, f"{_MARKET}/trades")
    candle = partialmethod(_page, f"{_MARKET}/candles", limit=1)


class WebSocket(_Remote):
    name = "WebSocket"

    def __init__(self, trader, stack):
        super().__init__(trader, stack)
        self._socket = stack.enter_context(private_socket(trader, "?stream=false"))

    def ask(self, op, **fields):
        answer = self._socket.ask(op, **fields)
        require("error" not in answer, f"{op} was refused: {answer.get('error')}")
        return answer

    def place(self, order):
        return self.ask("place", **order)["order"]["id"]

    def check(self, order):
        return self.ask("check", **order)["accepted"]

    def batch(self, orders):
        self._socket.send([{"id": 0, "op": "place", **order} for order in orders])
        return _accepted(self._socket.answers(len(orders)))

    def amend(self, order, price):
        self.ask("amend", order_id=order["id"], price=price)

    def cancel(self, order):
        self.ask("cancel", order_id=order["id"])

    def cancel_all(self):
        return len(self.ask("cancel_all")["items"])

    def book(self):
        with market_socket(self.server, SYMBOL) as feed:
            return len(feed.receive()["bids"])

    @contextmanager
    def follow_book(self):
        with market_socket(self.server, SYMBOL) as feed:
            feed.until("snapshot")
            yield partial(_until, feed.receive)

    @contextmanager
    def follow_orders(self):
        with private_socket(self.trader) as stream:
            yield partial(_until, stream.receive)


class Fix(_Remote):
    name = "FIX"
    _names = count()

    def __init__(self, trader, stack):
        super().__init__(trader, stack)
        self._member = stack.enter_context(self._session())

    def _session(self, logon=""):
        return closing(Member(self.trader).log_on(logon, seconds=3600))

    def ask(self, msg_type, fields, tag, value):
        """The first answer whose `tag` is `value`. Only fills and cancels may come before it."""
        self._member.send(f"35={msg_type}|{fields}")
        while (answer := self._member.receive()).get(tag) != value:
            require(answer.get(150) in ("F", "4"), f"35={msg_type} was answered {answer}")
        return answer

    def _about(self, order):
        side = 1 if order["side"] == "buy" else 2
        return f"11={next(self._names)}|55={order['symbol']}|54={side}"

    def _terms(self, order, price):
        return f"{self._about(order)}|38={order['quantity']}|44={price}|59=1"

    def place(self, order):
        return self.ask("D", self._terms(order, order["price"]), 150, "0")[37]

    def amend(self, order, price):
        self.ask("G", f"{self._terms(order, price)}|37={order['id']}", 150, "5")

    def cancel(self, order):
        self.ask("F", f"{self._about(order)}|37={order['id']}", 150, "4")

    def cancel_all(self):
        return int(self.ask("q", f"11={next(self._names)}|530=7", 35, "r")[533])

    def order(self, order):
        return self.ask("H", f"{self._about(order)}|37={order['id']}", 150, "I")[37]

    def book(self, depth=0):
        return int(self.ask("V", f"262=once|263=0|{_bids(depth)}", 35, "W")[268])

    top = partialmethod(book, PAGE)

    @contextmanager
    def follow_book(self):
        with self._session() as member:
            member.ask(f"35=V|262=top|263=1|{_bids(PAGE)}")
            yield partial(_until, lambda: member.receive().pairs)

    @contextmanager
    def follow_orders(self):
        with self._session("|57=DROPCOPY") as member:
            yield partial(_until, member.receive)
            # Or it would go on collecting copies while away.
            self.trader.delete(f"/v1/keys/{member.key['id']}").ok()


class Dialect(_Http):
    name = "Bybit dialect"

    def __init__(self, trader, stack):
        super().__init__(trader, stack)
        self._bot = Bot(self.server, trader)

    def post(self, path, order, **fields):
        category = "spot" if order["symbol"] == SYMBOL else "linear"
        return self.send(path, category, symbol="BTCUSD", **fields)

    def send(self, path, category, **fields):
        body = json.dumps({"category": category, **fields})
        return Answer(self.request("POST", f"/v5/{path}", body, signed(self._bot.key, body))).ok()

    def get(self, path, **fields):
        query = urlencode({"category": "spot", "symbol": "BTCUSD", "limit": PAGE} | fields)
        headers = signed(self._bot.key, query)
        return Answer(self.request("GET", f"/v5/{path}?{query}", None, headers)).ok()

    def place(self, order):
        return self.post("order/create", order, **bybit_terms(order))["orderId"]

    def batch(self, orders):
        """It takes a hundred at a time."""
        items, rows = [{"symbol": "BTCUSD", **bybit_terms(order)} for order in orders], []
        for at in range(0, len(items), 100):
            rows += self.send("order/create-batch", "spot", request=items[at : at + 100])["list"]
        return sum(bool(row["orderId"]) for row in rows)

    def amend(self, order, price):
        self.post("order/amend", order, orderId=order["id"], price=price)

    def cancel(self, order):
        self.post("order/cancel", order, orderId=order["id"])

    def cancel_all(self):
        return len(self.post("order/cancel-all", {"symbol": SYMBOL})["list"])

    def order(self, order):
        return self.get("order/realtime", orderId=order["id"])["list"][0]["orderId"]

    def ticker(self):
        return self.get("market/tickers")["list"][0]["lastPrice"]

    def account(self):
        return len(self.get("account/wallet-balance", accountType="UNIFIED")["list"][0]["coin"])

    def _count(self, key, path, **fields):
        return len(self.get(path, **fields)[key])

    def _page(self, path):
        """It sifts, so a page may come short, with a cursor for more."""
        found, cursor = 0, {}
        while found < PAGE:
            page = self.get(path, limit=PAGE - found, **cursor)
            found, cursor = found + len(page["list"]), {"cursor": page["nextPageCursor"]}
            if not page["nextPageCursor"]:
                break
        return found

    top = partialmethod(_count, "b", "market/orderbook")
    positions = partialmethod(_count, "list", "position/list", category="linear")
    open_orders = partialmethod(_page, "order/realtime")
    past_orders = partialmethod(_page, "order/history")
    fills = partialmethod(_page, "execution/list")
    trades = partialmethod(_count, "list", "market/recent-trade")
    candle = partialmethod(_count, "list", "market/kline", interval=1, limit=1)

    @contextmanager
    def _follow(self, path, topic):
        with self._bot.socket(path, topic) as stream:
            yield partial(_until, stream.receive)

    follow_book = partialmethod(_follow, "public/spot", "orderbook.50.BTCUSD")
    follow_orders = partialmethod(_follow, "private", "order")


REMOTE = Rest, WebSocket, Fix, Dialect, PythonClient


def _accepted(items):
    return sum("order" in item for item in items)


def _bids(depth):
    return f"264={depth}|267=1|269=0|146=1|55={SYMBOL}"


def _until(receive, price):
    while f"'{price}'" not in str(receive()):
        pass
