"""Positions and margin figures from the live state, for the gateways and the library alike."""

from bisect import bisect_left

from cornhill.core.ledger.balances import Purse
from cornhill.core.margin.wallets import Holding, Wallet
from cornhill.core.state import State
from cornhill.core.step import Step
from cornhill.model.contracts import FINE
from cornhill.model.events import Order
from cornhill.model.margin import MarginCall, MarginTerms, Plan, isolated_symbol
from cornhill.model.margin_reports import (
    MarginReport,
    PositionReport,
    call_report,
    liquidation_report,
)
from cornhill.model.market import PIPS_PER_TICK, smallest_unit
from cornhill.model.numbers import half_even
from cornhill.model.terms import Side
from cornhill.venue.derivatives.contract_queries import currencies


def positions(state: State, account: str) -> list[PositionReport]:
    """By symbol."""
    held = [holding for holding in state.clearing.holdings_of(account) if holding.lots]
    return [position(holding) for holding in sorted(held, key=lambda each: each.contract.symbol)]


def position_in(state: State, account: str, symbol: str) -> PositionReport:
    """A flat one if the account holds none of this contract."""
    holding = state.clearing.contracts[symbol].holders.get(account)
    return flat_position(state, account, symbol) if holding is None else position(holding)


def flat_position(state: State, account: str, symbol: str) -> PositionReport:
    contract, terms = state.clearing.contracts[symbol], state.clearing.terms_of(account)
    wallet = scratch_wallet(terms, Purse(account, contract.book.market.quote))
    return position(Holding(wallet, contract))


def position(holding: Holding) -> PositionReport:
    contract, wallet, lots = holding.contract, holding.wallet, holding.lots
    market, money = contract.book.market, contract.book.market.quote_unit.text
    holding.refresh()
    entry = half_even(abs(holding.cost) * contract.spec.tick, abs(lots or 1) * market.tick_value)
    liquidation_pips = _liquidation_pips(holding)
    return PositionReport(
        account=wallet.account,
        symbol=contract.symbol,
        quantity=market.lot.text(lots),
        entry_price=FINE.text(entry) if lots else None,
        mark_price=market.pip.text(contract.mark_pips),
        notional=money(abs(lots) * contract.lot_notional),
        unrealized=money(holding.unrealized()),
        realized=money(0 if holding.position is None else holding.position.realized),
        initial_margin=money(holding.initial),
        maintenance_margin=money(holding.maintenance),
        liquidation_price=market.pip.text(liquidation_pips) if liquidation_pips else None,
        isolated_cash=None if wallet.parent is None else money(wallet.purse.cash),
    )


def _liquidation_pips(holding: Holding) -> int:
    """The nearest tick that breaches, or 0. A scenario model's margin is taken to stay as it is."""
    wallet, contract, lots = holding.wallet, holding.contract, holding.lots
    if not lots or contract.spec.is_option:
        return 0
    tick_value = contract.book.market.tick_value
    rest = wallet.equity() - lots * contract.lot_value - wallet.maintenance()

    def is_safe(ticks: int) -> bool:
        change = holding.maintenance_rates.of(abs(lots) * ticks * tick_value) - holding.maintenance
        return rest + lots * ticks * tick_value >= (0 if wallet.is_scenario else change)

    ticks = range(1 << 62)
    if lots > 0:
        return max(bisect_left(ticks, True, key=is_safe) - 1, 0) * PIPS_PER_TICK
    return max(bisect_left(ticks, True, key=lambda each: not is_safe(each)), 1) * PIPS_PER_TICK


def margins(state: State, account: str, time_ns: int) -> list[MarginReport]:
    """For each currency that has a contract, and then each isolated position."""
    clearing = state.clearing
    purses = [state.ledger.purse(account, currency) for currency in currencies(state)]
    wallets = [each.wallet or scratch_wallet(clearing.terms_of(account), each) for each in purses]
    isolated = [each for each in clearing.wallets_of.get(account, []) if _is_isolated(each)]
    wallets += sorted(isolated, key=lambda wallet: wallet.key)
    return [margin(state, wallet, time_ns) for wallet in wallets]


def scratch_wallet(terms: MarginTerms, purse: Purse) -> Wallet:
    """An empty one with a copy of this cash. The core never hears of it."""
    copy = Purse(purse.balance.account, purse.balance.asset)
    copy.cash, copy.held = purse.cash, purse.held
    wallet = Wallet(Step(), terms, copy, None)
    copy.wallet = None  # the garbage collector cannot see a cycle through a purse
    return wallet


def _is_isolated(wallet: Wallet) -> bool:
    return wallet.parent is not None and any(each.lots or each.orders for each in wallet.holdings)


def margin(state: State, wallet: Wallet, time_ns: int) -> MarginReport:
    unit, call, plan = smallest_unit(state.assets[wallet.currency]), wallet.call, wallet.plan
    return MarginReport(
        account=wallet.account,
        currency=wallet.currency,
        symbol=isolated_symbol(wallet.owner),
        model=wallet.terms.model,
        cash=unit.text(wallet.purse.free),
        equity=unit.text(wallet.equity()),
        initial_margin=unit.text(wallet.initial()),
        required=unit.text(wallet.required()),
        maintenance_margin=unit.text(wallet.maintenance()),
        withdrawable=unit.text(wallet.withdrawable(time_ns)),
        call=None if call is None else call_report(call, unit),
        liquidation=None if plan is None else liquidation_report(plan, state.markets[plan.symbol]),
    )


def margin_with(
    state: State, holding: Holding, order: Order, lots: int, value: int
) -> MarginReport:
    """The wallet as it would be with this much of an order working."""
    wallet, is_buy = holding.wallet, order.terms.side is Side.BUY
    if order.terms.is_reduce_only:
        return margin(state, wallet, order.updated_ns)
    holding.refresh()
    cost = holding.cost_of(is_buy, value, lots)
    if order.price_pips:  # a resting order reserves for each lot, and rounds each up
        cost = holding.cost_of(is_buy, value // lots, 1) * lots
    holding.reserve(is_buy, lots, cost)
    top_up = 0 if wallet.parent is None else max(wallet.required() - wallet.equity(), 0)
    wallet.purse.cash += top_up
    try:
        return margin(state, wallet, order.updated_ns)
    finally:
        wallet.purse.cash -= top_up
        holding.reserve(is_buy, -lots, -cost)


def open_calls(state: State, account: str | None, symbol: str | None) -> dict[int, MarginCall]:
    """By id. Only an isolated position's call has a symbol."""
    clearing = state.clearing
    wallets = clearing.wallets.values() if account is None else clearing.wallets_of.get(account, [])
    calls = [wallet.call for wallet in wallets if wallet.call is not None]
    return {each.id: each for each in calls if symbol in (None, isolated_symbol(each.owner))}


def open_plans(state: State, account: str | None, symbol: str | None) -> dict[int, Plan]:
    """By id."""
    plans = [
        each.plan for each in state.clearing.planned.values() if account in (None, each.account)
    ]
    return {each.id: each for each in plans if each is not None and symbol in (None, each.symbol)}


def isolated_cash(state: State, account: str, currency: str) -> int:
    wallets = state.clearing.wallets_of.get(account, [])
    return sum([w.purse.cash for w in wallets if w.parent is not None and w.currency == currency])
