"""The trades that liquibook, an independent C++ order book, makes of Cornhill's commands.

It has one market, no gate and no self-trade prevention. So every `Place` must be one that the gate
admits, which makes an order's id its position among them, and no account may both buy and sell.
"""

from collections import defaultdict

import pytest

from cornhill.model.orders import Amend, Place
from cornhill.model.terms import OrderType, Side, TimeInForce
from tests.support.two_traders import Match

liquibook = pytest.importorskip("liquibook", reason="liquibook has no wheel for this Python")


def peer_matches(commands):
    book = _Book()
    for command in commands:
        if isinstance(command, Place):
            book.place(command)
        elif isinstance(command, Amend):
            book.amend(command)
        else:
            book.cancel(command)
    return book.listener.matches


class Listener(liquibook.OrderListener):
    def __init__(self):
        super().__init__()
        self.ids = {}  # ours, by liquibook's
        self.filled = defaultdict(int)
        self.matches = []

    def on_fill(self, taker, maker, lots, price_pips):
        ids = self.ids[maker.order_id_], self.ids[taker.order_id_]
        self.matches.append(Match(*ids, price_pips, lots))
        for id in ids:
            self.filled[id] += lots

    def on_accept(self, *_):
        """Only fills matter, but liquibook needs every callback."""

    on_reject = on_cancel = on_cancel_reject = on_replace = on_replace_reject = on_accept


class _Book:
    def __init__(self):
        self.listener = Listener()
        self.book = liquibook.liquibook_book_OrderBook()
        self.book.set_order_listener(self.listener)
        self.orders = {}  # those that may rest, in order of priority at any one price

    def place(self, terms):
        conditions = {
            TimeInForce.GTC: liquibook.oc_no_conditions,
            TimeInForce.IOC: liquibook.oc_immediate_or_cancel,
            TimeInForce.FOK: liquibook.oc_fill_or_kill,
        }[terms.time_in_force]
        if terms.type is OrderType.MARKET:
            conditions |= liquibook.oc_immediate_or_cancel
        is_buy = terms.side is Side.BUY
        order = liquibook.SimpleOrder(is_buy, terms.price_pips, terms.quantity_lots, 0, conditions)
        id = self.listener.ids[order.order_id_] = len(self.listener.ids) + 1
        self.book.add(order, conditions)
        if conditions == liquibook.oc_no_conditions:
            order.accept()
            self.orders[id] = order

    def cancel(self, command):
        if command.order_id in self.orders:
            self.book.cancel(self.orders.pop(command.order_id))

    def amend(self, command):
        id = command.order_id
        order, filled = self.orders.get(id), self.listener.filled[id]
        if order is None or filled == order.order_qty():
            return
        price = command.price_pips or order.price()
        change = (command.quantity_lots or order.order_qty()) - order.order_qty()
        if order.order_qty() + change <= filled:
            self.cancel(command)
        elif price != order.price() or change > 0:
            self._replace(id, change, price)
        else:
            # liquibook sends even a reduced order to the back, so send its followers there too.
            level = [other for other, resting in self.orders.items() if resting.price() == price]
            for other in level[level.index(id) :]:
                self._replace(other, change if other == id else 0, price)

    def _replace(self, id, change, price):
        order = self.orders[id] = self.orders.pop(id)
        self.book.replace(order, change, price)
        order.replace(change, price)
