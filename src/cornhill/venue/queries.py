"""Answers from the live state, for the gateways and the library alike."""

from collections.abc import Iterator
from itertools import dropwhile

from cornhill.core.admission import Cross, decide, may_cross
from cornhill.core.book.auction import auction_pips
from cornhill.core.book.ladder import Ladder
from cornhill.core.book.prices import limit_pips
from cornhill.core.book.sweep import sweep
from cornhill.core.book.working import Working
from cornhill.core.risk.credit import Usage
from cornhill.core.state import State
from cornhill.model.commands import Define
from cornhill.model.definition import Scope
from cornhill.model.events import Order, Rejected, Unchanged
from cornhill.model.market import Market, smallest_unit
from cornhill.model.orders import Place
from cornhill.model.records import account_id
from cornhill.model.reporting import order_report, rejection
from cornhill.model.reports import (
    AccountReport,
    BalanceReport,
    Decision,
    LimitReport,
    PriceLevel,
    UsageReport,
)
from cornhill.model.terms import Phase
from cornhill.venue.derivatives import margin_queries


def definition(state: State) -> Define:
    """The venue as it stands, in the form that `venue.toml` takes."""
    return Define(
        "journal",
        state.settings,
        tuple(state.assets[name] for name in sorted(state.assets)),
        tuple(state.markets[symbol].listing for symbol in sorted(state.markets)),
        tuple(state.credit.caps[key].limit for key in sorted(state.credit.caps)),
        tuple(record for _, record in sorted(state.participants.customers.items())),
        tuple(record for _, record in sorted(state.participants.traders.items())),
        tuple(record for _, record in sorted(state.participants.connections.items())),
        tuple(record for _, record in sorted(state.feeds.items())),
        tuple(record for _, record in sorted(state.indices.items())),
    )


def account(state: State, trader: str, label: str, connection: str, now_ns: int) -> AccountReport:
    id = account_id(trader, label)
    scopes = {Scope.CONNECTION: connection, Scope.TRADER: trader, Scope.ACCOUNT: id}
    if customer := state.participants.customer_of(trader):
        scopes[Scope.CUSTOMER] = customer
    currencies = sorted({currency for _, _, currency in state.credit.caps})
    usages = [state.credit.usage(*scope, name) for name in currencies for scope in scopes.items()]
    limits = [_limit(state, usage) for usage in usages if usage.cap is not None]
    margin = margin_queries.margins(state, id, now_ns)
    return AccountReport(id, trader, label, balances(state, id), limits, margin)


def label_to_cross(state: State, account: str, connection: str, counterparty: str) -> str | None:
    """The counterparty's label, if the account may cross with it."""
    other = state.accounts.get(counterparty)
    if other is None or not may_cross(state, state.accounts[account], connection, other):
        return None
    return other.label


def balances(state: State, account: str) -> dict[str, BalanceReport]:
    """Of every asset, so that a missing one never has to be read as zero."""
    return {asset: balance(state, account, asset) for asset in sorted(state.assets)}


def balance(state: State, account: str, asset: str) -> BalanceReport:
    purse = state.ledger.purses.get(account, {}).get(asset)
    if purse is None:
        return BalanceReport("0", "0")
    unit = smallest_unit(state.assets[asset])
    isolated = 0 if purse.wallet is None else margin_queries.isolated_cash(state, account, asset)
    total, held = purse.cash + purse.credit + isolated, purse.held + isolated
    report = BalanceReport(unit.text(total), unit.text(held))
    if purse.credit:  # otherwise it is left out
        report.credit = unit.text(purse.credit)
    return report


def _limit(state: State, usage: Usage) -> LimitReport:
    cap, unit = usage.cap, smallest_unit(state.assets[usage.currency])
    assert cap is not None
    return LimitReport(
        scope=cap.limit.scope,
        id=usage.id,
        currency=usage.currency,
        notional=unit.text(cap.notional),
        order_notional=unit.text(cap.order_notional),
        open_orders=cap.open_orders,
        available=unit.text(max(cap.notional - usage.used, 0)),
        usage=usage_report(state, usage),
    )


def usage_report(state: State, usage: Usage) -> UsageReport:
    text = smallest_unit(state.assets[usage.currency]).text
    spent = usage.spent + usage.adjusted
    return UsageReport(
        text(usage.used), text(usage.reserved), text(spent), text(usage.debt), usage.open_orders
    )


def check(state: State, terms: Place, time_ns: int) -> Decision:
    """The gate's decision on an order, as if nothing were hidden. Raises `Refusal` for a no."""
    decision = decide(state, terms, 0, time_ns)
    if isinstance(decision, Rejected):
        raise rejection(decision, state.markets)
    if isinstance(decision, Unchanged):
        original = decision.order
        return Decision(original=order_report(original, state.markets[original.terms.symbol]))
    return _estimate(state, decision.first if isinstance(decision, Cross) else decision)


def _estimate(state: State, working: Working) -> Decision:
    order, book, holding = working.order, working.seat.book, working.seat.holding
    market, shape = book.market, order.terms.shape
    price_pips = order.price_pips or (shape and shape.trigger_pips)
    if price_pips:
        lots, value = order.quantity_lots, market.lot_value(price_pips) * order.quantity_lots
    else:
        possible = sweep(book, order, limit_pips(book, order))
        lots, value = possible.lots, possible.value
    return Decision(
        cost=market.quote_unit.text(value),
        fee=market.quote_unit.text(market.taker_fee.rounded_up(value)),
        margin=None
        if holding is None
        else margin_queries.margin_with(state, holding, order, lots, value),
    )


def indicative_price(state: State, symbol: str) -> str | None:
    """Where the auction would trade now. Its volume would show hidden size, so is never told."""
    book = state.books[symbol]
    price_pips = auction_pips(book) if book.state.trading is Phase.PRE_OPEN else 0
    return book.market.pip.text(price_pips) if price_pips else None


def order(state: State, account: str, order_id: int) -> Order | None:
    """None if the account never had it, or the core has forgotten it."""
    owner = state.accounts.get(account)
    return None if owner is None else owner.find(order_id)


def order_by_client_id(state: State, account: str, client_order_id: str) -> Order | None:
    owner = state.accounts.get(account)
    return None if owner is None else owner.find_by_client_id(client_order_id)


def market_of_order(state: State, account: str, order_id: int) -> Market | None:
    """None unless the order is working."""
    owner = state.accounts.get(account)
    working = None if owner is None else owner.working.get(order_id)
    return None if working is None else working.seat.book.market


def working_orders(
    state: State,
    account: str,
    symbol: str | None = None,
    after: int | None = None,
    newest_first: bool = False,
) -> Iterator[Order]:
    """In order of id, starting past the id `after`."""
    owner = state.accounts.get(account)
    if owner is None:
        return
    ids = reversed(owner.working) if newest_first else iter(owner.working)
    if after is not None:
        ids = dropwhile(after.__le__ if newest_first else after.__ge__, ids)
    for id in ids:
        found = owner.working[id].order
        if symbol is None or found.terms.symbol == symbol:
            yield found


def all_working_orders(state: State) -> list[Order]:
    return [
        working.order for owner in state.accounts.values() for working in owner.working.values()
    ]


def has_session_orders(state: State) -> bool:
    """Whether any order is to be cancelled when its session ends."""
    owners = state.accounts.values()
    return any(each.order.terms.session for owner in owners for each in owner.working.values())


def has_orders_of_session(state: State, account: str, session: str) -> bool:
    return any(working.order.terms.session == session for working in state.working(account))


def levels(ladder: Ladder, market: Market, depth: int | None) -> list[PriceLevel]:
    """One side's public depth, read from the book itself rather than derived from events."""
    found: list[PriceLevel] = []
    level = ladder.best
    while level is not None and (depth is None or len(found) < depth):
        if level.is_displayed:
            lots = sum([working.order.shown_lots for working in level.orders()])
            found.append((market.pip.text(level.price_pips), market.lot.text(lots)))
        level = ladder.behind(level)
    return found
