"""An engine's state as plain data. Only this file knows how the core lays its state out."""

from typing import NamedTuple

from cornhill.core.book.auction import auction_pips


class Used(NamedTuple):
    """`spent` includes corrections."""

    reserved: int = 0
    spent: int = 0
    debt: int = 0
    orders: int = 0


class Figures(NamedTuple):
    equity: int
    maintenance: int
    initial: int
    required: int
    withdrawable: int


def answers(engine):
    """What queries would say. Zeros are left out, since they may or may not have an entry."""
    state = engine.state
    purses = {
        (account, asset): purse
        for account, assets in state.ledger.purses.items()
        for asset, purse in assets.items()
    }
    usages = {key: _used(state.credit.usage(*key)) for key in state.credit.usages}
    return {
        "cash": {key: purse.cash for key, purse in purses.items() if purse.cash},
        "credit": {key: purse.credit for key, purse in purses.items() if purse.credit},
        "held": {key: purse.held for key, purse in purses.items() if purse.held},
        "usage": {key: used for key, used in usages.items() if any(used)},
        "queues": {
            (symbol, is_buy): [(o.id, o.book_pips, o.remaining_lots) for o in _queue(ladder)]
            for symbol, book in state.books.items()
            for is_buy, ladder in [(True, book.bids), (False, book.asks)]
        },
        "auctions": {s: pips for s, book in state.books.items() if (pips := auction_pips(book))},
        "finished": {id: [order.id for order in a.finished] for id, a in state.accounts.items()},
        "records": dict(state.records),
        "due_ns": engine.due_ns,
    }


def whole_state(engine):
    """The answers, and all else that a later command could depend on."""
    state = engine.state
    return answers(engine) | {
        "markets": {
            symbol: (book.market.listing, book.state, book.last_trade, book.reference_pips)
            for symbol, book in state.books.items()
        },
        "stops": {
            symbol: [
                order.id for side in (book.buy_stops, book.sell_stops) for order in _queue(side)
            ]
            for symbol, book in state.books.items()
        },
        "bands": {s: (book.floor_pips, book.ceiling_pips) for s, book in state.books.items()},
        "wallets": {
            (wallet.owner, wallet.currency): figures(wallet)
            for wallet in state.clearing.wallets.values()
            if any(holding.lots or holding.orders for holding in wallet.holdings)
        },
        "open_lots": {s: each.open_lots for s, each in state.clearing.contracts.items()},
        "labels": {trader: sorted(labels) for trader, labels in state.labels.items()},
        "accounts": {
            id: ([w.order for w in a.working.values()], dict(a.client_ids), dict(a.keys))
            for id, a in state.accounts.items()
        },
    }


def figures(wallet):
    """As if no index were silent, so that they do not change with time alone."""
    margins = wallet.maintenance(), wallet.initial(), wallet.required()
    return Figures(wallet.equity(), *margins, wallet.withdrawable(-1))


def _used(usage):
    return Used(usage.reserved, usage.spent + usage.adjusted, usage.debt, usage.open_orders)


def _queue(ladder):
    level = ladder.best
    while level is not None:
        assert level.orders(), "a level is never empty"
        yield from (working.order for working in level.orders())
        level = ladder.behind(level)
