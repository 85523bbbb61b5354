"""The call auction: pre-open collects orders, and one price then uncrosses the book.

Hidden orders and icebergs' reserves join in full.
"""

from typing import Final

from cornhill.core.book.book import Book
from cornhill.core.book.ladder import Ladder
from cornhill.core.book.self_trade import prevent_self_trade
from cornhill.core.book.working import Working
from cornhill.core.ledger.settlement import settle
from cornhill.core.margin.fills import vet
from cornhill.core.risk import funding
from cornhill.core.risk.credit import Line
from cornhill.core.state import State
from cornhill.core.step import Step
from cornhill.model.events import Rejected
from cornhill.model.terms import Side, Status

_NO_ORDER: Final[int] = -(10**100)  # below the key of any price


def collect(step: Step, incoming: Working) -> None:
    """Rest an order without trading. It may not cross its own account's, so no auction can."""
    order, book = incoming.order, incoming.seat.book
    is_buy = order.terms.side is Side.BUY
    for resting in _own_crossing(incoming):
        prevent_self_trade(step, incoming, resting)
        if not order.is_working:
            return
    incoming.rest(step, order.price_pips)
    name = (order.terms.account, is_buy)
    if name in book.own_best:
        book.own_best[name] = max(book.own_best[name], _key(incoming))


def _own_crossing(incoming: Working) -> list[Working]:
    """In order of priority. The account's orders are searched only if a known bound is crossed."""
    order, book = incoming.order, incoming.seat.book
    other = book.opposite(order.terms.side)
    reach = other.key(order.price_pips, is_displayed=False)
    name = (order.terms.account, other.is_bids)
    if book.own_best.get(name, reach) < reach:
        return []
    own = [
        working
        for working in incoming.seat.account.working.values()
        if working.order.book_pips
        and working.seat.book is book
        and book.own(working.order.terms.side) is other
    ]
    book.own_best[name] = max([_key(working) for working in own], default=_NO_ORDER)
    crossing = [working for working in own if _key(working) >= reach]
    return sorted(crossing, key=lambda working: (-_key(working), working.order.rank))


def _key(working: Working) -> int:
    assert working.level is not None
    return working.level.key


def uncross(state: State, book: Book) -> None:
    """An order that cannot bear its fill is cancelled, which may take another round."""
    step = state.step
    while price := auction_pips(book):
        refused = _refused_sells(state, book, price)
        for sell, rejected in refused:
            sell.cancel(step, rejected.code)
        if not refused:
            _trade_at(step, book, price)
    for level in (book.bids.best, book.asks.best):
        if level is not None and level.is_displayed and level.front().order.shown_lots == 0:
            level.front().refill(step)


def _refused_sells(state: State, book: Book, price: int) -> list[tuple[Working, Rejected]]:
    """Those that would pass a limit at this price. Sells that share one take it by priority."""
    lot_value = book.market.lot_value(price)
    refused: list[tuple[Working, Rejected]] = []
    risen: list[tuple[Line, int]] = []
    for sell in _orders_within(book.asks, price):
        if rise := funding.rise_to(sell.order, lot_value):
            if rejected := funding.check_rise(state, sell.seat, sell.order, lot_value):
                refused.append((sell, rejected))
            else:
                sell.seat.line.reserve(rise, 0)
                risen.append((sell.seat.line, rise))
    for line, rise in risen:
        line.reserve(-rise, 0)
    return refused


def _trade_at(step: Step, book: Book, price: int) -> None:
    while (bid := book.bids.best_within(price)) and (ask := book.asks.best_within(price)):
        earlier, later = bid.front(), ask.front()
        if earlier.order.rank > later.order.rank:
            earlier, later = later, earlier
        lots = min(later.revise(step).remaining_lots, earlier.revise(step).remaining_lots)
        if book.market.is_contract:
            verdict = vet(step.time_ns, later, earlier, price, lots)
            if not isinstance(verdict, int):
                verdict.working.cancel(step, verdict.reason)
                continue
            lots = verdict
        earlier.release(lots)
        later.release(lots)
        settle(step, later, earlier, price, lots)
        _after_fill(step, earlier, lots)
        _after_fill(step, later, lots)


def _after_fill(step: Step, working: Working, lots: int) -> None:
    order = working.order
    order.shown_lots = max(order.shown_lots - lots, 0)
    if order.remaining_lots == 0:
        working.leave()
        working.finish(step, Status.FILLED, order.reason)


def auction_pips(book: Book) -> int:
    """Most volume, then least imbalance, then nearest the reference, then lower; or 0 for none."""
    bid, ask = book.bids.best, book.asks.best
    if bid is None or ask is None or bid.price_pips < ask.price_pips:
        return 0
    bids, asks = _lots(book.bids, ask.price_pips), _lots(book.asks, bid.price_pips)

    # Volume and imbalance change only at an order's price, so no other tick can be better than
    # those prices, their neighbours, and the ticks around the reference.
    market, reference = book.market, book.reference_pips
    near = [reference, *[price + d for price in [*bids, *asks] for d in (-1, 0, 1)]]
    ticks = {market.on_grid(price, side) for price in near for side in (Side.BUY, Side.SELL)}

    demand, supply = sum(bids.values()), 0
    best: tuple[int, int, int, int] = (0, 0, 0, 0)
    for price in sorted(ticks.union(bids, asks)):
        supply += asks.get(price, 0)
        if ask.price_pips <= price <= bid.price_pips:
            score = (-min(demand, supply), abs(demand - supply), abs(price - reference), price)
            if score < best:
                best = score
        demand -= bids.get(price, 0)
    return best[3]


def _lots(ladder: Ladder, limit_pips: int) -> dict[int, int]:
    lots: dict[int, int] = {}
    for working in _orders_within(ladder, limit_pips):
        order = working.order
        lots[order.book_pips] = lots.get(order.book_pips, 0) + order.remaining_lots
    return lots


def _orders_within(ladder: Ladder, limit_pips: int) -> list[Working]:
    """In order of priority."""
    found: list[Working] = []
    level = ladder.best
    while level is not None and ladder.is_within(level, limit_pips):
        found += level.orders()
        level = ladder.behind(level)
    return found
