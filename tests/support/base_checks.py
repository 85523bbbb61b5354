"""What must hold after any fault, judged from outside against a `Load`'s own log.

Every confirmed or published result is there exactly once, a rejected request left nothing, and an
unknown one is wholly there or wholly absent. Money is conserved, holds and reservations are those
of the open orders, no book is crossed, and the core, the feeds and SQL agree.
"""

from collections import Counter, defaultdict
from fractions import Fraction
from math import ceil

from tests.support.load import CONFIRMED, FUNDS, REJECTED, SYMBOLS, UNKNOWN
from tests.support.sockets import market_socket

ETH_LOT, ETH_FEE, USD_UNIT = Fraction("0.001"), Fraction("0.0005"), Fraction(1, 10**8)


def base_checks(load):
    """Nobody may be trading. Returns all that was read, for comparing with another moment."""
    server = load.server
    accounts = [_read_account(trader.client) for trader in load.traders]
    for trader, account in zip(load.traders, accounts, strict=True):
        _check_orders(trader.log, account)
        _check_fills(trader.log, account)
        _check_transfers(trader.log, account)
        _check_balances(account)
        _check_holds(account)
    orders = _unique([o for account in accounts for o in account["orders"].values()], "id")
    trades = [t for symbol in SYMBOLS for t in server.public.all(f"/v1/markets/{symbol}/trades")]
    trades = _unique(trades, "trade_id")
    books = {symbol: _checked_book(server, symbol, orders.values()) for symbol in SYMBOLS}
    _check_trades(trades, accounts)
    _check_conservation(server, accounts)
    _check_published(load.published, accounts[0], trades, books)
    return {"accounts": accounts, "trades": trades, "books": books}


def _read_account(client):
    """Open orders, balances and usage come from the core, and the rest from SQL."""
    account = client.get("/v1/account").ok()
    orders = client.all("/v1/orders?status=all")
    assert client.all("/v1/orders") == [order for order in orders if order["status"] == "open"]
    fills = _unique(client.all("/v1/fills"), "trade_id")
    ledger = client.all("/v1/ledger")
    return account | {"orders": _unique(orders, "id"), "fills": fills, "ledger": ledger}


def _check_orders(log, account):
    orders = account["orders"]
    by_client_id = _unique(orders.values(), "client_order_id")
    possible = defaultdict(set)  # by order: each price and quantity that it may have now
    may_be_cancelled = set()
    for kind, order_id, body, outcome, answer in log:
        if outcome == UNKNOWN:
            if kind == "place" and body["client_order_id"] in by_client_id:
                possible[by_client_id[body["client_order_id"]]["id"]].add(_terms(body))
            elif kind == "amend":
                possible[order_id].add(_terms(body))
            elif kind.startswith("cancel"):
                may_be_cancelled.update([order_id] if order_id else possible)
            continue
        for shown in [answer["order"]] if "order" in answer else answer.get("items", []):
            _check_survived(shown, orders)
            possible[shown["id"]] = {_terms(shown)}
            if shown["status"] == "cancelled":
                may_be_cancelled.add(shown["id"])
    for id, order in orders.items():
        assert _terms(order) in possible[id], f"nothing that was accepted explains {order}"
        assert order["reason"] != "requested" or id in may_be_cancelled, order


def _check_survived(shown, orders):
    order = orders.get(shown["id"])
    assert order is not None, f"lost: {shown}"
    if shown["status"] != "open":
        assert order == shown
    for name in ("client_order_id", "symbol", "side", "created_at"):
        assert order[name] == shown[name], f"an id was reused: {shown} became {order}"
    assert order["updated_at"] >= shown["updated_at"], f"{shown} went back to {order}"
    assert Fraction(order["filled"]) >= Fraction(shown["filled"]), f"{shown} went back to {order}"


def _check_fills(log, account):
    for request in log:
        for fill in request.answer.get("fills", []) if request.outcome == CONFIRMED else []:
            assert account["fills"].get(fill["trade_id"]) == fill
    fills = _sums((fill["order_id"], fill["quantity"]) for fill in account["fills"].values())
    assert fills == _sums((order["id"], order["filled"]) for order in account["orders"].values())


def _check_transfers(log, account):
    booked = _unique([e for e in account["ledger"] if e["kind"] == "transfer"], "reference")
    for kind, _, body, outcome, _ in log:
        if kind == "transfer" and (entry := booked.pop(body["id"], None)):
            assert outcome != REJECTED, body
            assert (entry["asset"], entry["amount"]) == (body["asset"], body["amount"])
        elif kind == "transfer":
            assert outcome != CONFIRMED, f"lost: {body}"
    assert not booked


def _check_balances(account):
    ledger = account["ledger"]
    moves = [(entry["asset"], entry["amount"]) for entry in ledger if entry["kind"] == "transfer"]
    for fill in account["fills"].values():
        bought = Fraction(fill["quantity"]) * (1 if fill["side"] == "buy" else -1)
        paid = bought * Fraction(fill["price"]) + Fraction(fill["fee"])
        moves += [(fill["symbol"][:3], bought), ("USD", -paid)]
    totals = _sums((asset, balance["total"]) for asset, balance in account["balances"].items())
    assert totals == _sums(moves)
    assert totals == _sums((entry["asset"], entry["amount"]) for entry in ledger)


def _check_holds(account):
    working = [order for order in account["orders"].values() if order["status"] == "open"]
    held = _sums((asset, balance["held"]) for asset, balance in account["balances"].items())
    assert held == _sums(map(_hold, working))
    [limit] = account["limits"]
    reserved = sum(Fraction(order["price"]) * Fraction(order["remaining"]) for order in working)
    assert Fraction(limit["usage"]["reserved"]) == reserved
    assert limit["usage"]["open_orders"] == len(working)


def _hold(order):
    price, remaining = Fraction(order["price"]), Fraction(order["remaining"])
    if order["side"] == "sell":
        return order["symbol"][:3], remaining
    if order["symbol"] == "ETH-USD":  # each lot also holds its own fee, rounded up
        price += ceil(price * ETH_LOT * ETH_FEE / USD_UNIT) * USD_UNIT / ETH_LOT
    return "USD", price * remaining


def _checked_book(server, symbol, orders):
    book = server.public.get(f"/v1/markets/{symbol}/book").ok()
    with market_socket(server, symbol) as feed:
        assert feed.receive() == {"type": "snapshot", **book}
    for name, side in [("bids", "buy"), ("asks", "sell")]:
        mine = [order for order in orders if (order["symbol"], order["side"]) == (symbol, side)]
        assert _sums(book[name]) == _sums((order["price"], order["remaining"]) for order in mine)
    if book["bids"] and book["asks"]:
        assert Fraction(book["bids"][0][0]) < Fraction(book["asks"][0][0])
    return book


def _check_trades(trades, accounts):
    """Each trade has one buyer and one seller, who agree with it."""
    fills = [fill for account in accounts for fill in account["fills"].values()]
    found = Counter((fill["trade_id"], fill["side"], *_terms(fill)) for fill in fills)
    sides = [(id, side, *_terms(trade)) for id, trade in trades.items() for side in ("buy", "sell")]
    assert found == Counter(sides)


def _check_conservation(server, accounts):
    house = [server.ops.get(f"/v1/admin/balances/{name}").ok() for name in ("fees", "outside")]
    for asset in FUNDS:
        assert sum(Fraction(each["balances"][asset]["total"]) for each in accounts + house) == 0


def _check_published(messages, account, trades, books):
    last_seq = dict.fromkeys(SYMBOLS, 0)
    for message in [*messages, *({"type": "snapshot", **book} for book in books.values())]:
        if "seq" in message:
            assert message["seq"] >= last_seq[message["symbol"]], f"a feed went back: {message}"
            last_seq[message["symbol"]] = message["seq"]
        match message["type"]:
            case "trade":
                assert trades[message["trade_id"]].items() <= message.items()
            case "order":
                _check_survived(message["order"], account["orders"])
            case "fill":
                assert account["fills"][message["fill"]["trade_id"]] == message["fill"]


def _terms(order):
    return order.get("price"), order["quantity"]


def _unique(items, key):
    found = {item[key]: item for item in items}
    assert len(found) == len(items), f"a {key} is repeated"
    return found


def _sums(amounts):
    """Leaves out the keys whose sum is zero."""
    sums = Counter()
    for key, amount in amounts:
        sums[key] += Fraction(amount)
    return {key: total for key, total in sums.items() if total}
