"""Margin is checked before a command ends, for every wallet whose figures it may have moved.

A review changes nothing unless a line has been crossed, so it is safe to review too many.
"""

from heapq import heappop, heappush

from cornhill.core.margin import calls, insurance, liquidation, marks, positions
from cornhill.core.margin.wallets import Holding, Wallet
from cornhill.core.state import State
from cornhill.model.listing import MAX_BRACKETS
from cornhill.model.margin import CallState, Pulse
from cornhill.model.market import PIPS_PER_TICK
from cornhill.model.numbers import product
from cornhill.model.terms import PostingKind, Reason
from cornhill.model.times import SECOND_NS


def supervise(state: State) -> None:
    """Always the least key next, so that a needless review cannot change the order of the rest."""
    step = state.step
    queue: list[str] = []
    while step.touched or queue:
        for key in step.touched:
            heappush(queue, key)
        step.touched.clear()
        _review(state, state.clearing.wallets[heappop(queue)])
    if step.is_stirred and not step.pulse_ns:
        state.put(Pulse((step.time_ns // SECOND_NS + 1) * SECOND_NS))
    step.is_stirred = False


def beat(state: State) -> None:
    """The pulse: each second marks follow the book and plans move, until neither does."""
    step, before = state.step, len(state.step.events)
    for _, underlying in sorted(state.clearing.underlyings.items()):
        for contract in underlying.linear:
            marks.remark(state, contract, is_pulse=True)
    liquidation.advance(state)
    if len(step.events) > before or state.clearing.planned:
        state.put(Pulse(step.time_ns + SECOND_NS))
    else:
        state.discard("pulse", "")


def _review(state: State, wallet: Wallet) -> None:
    is_flat = True
    for holding in wallet.holdings:
        _tidy(state, holding)
        is_flat = is_flat and not holding.lots
    if is_flat:
        _close_books(state, wallet)
    if wallet.call is not None or (not is_flat and wallet.equity() < wallet.call_line()):
        calls.follow(state, wallet)
        if wallet.plan is None and wallet.equity() < wallet.maintenance():
            liquidation.begin(state, wallet)
    if not is_flat:
        watch(wallet)


def _tidy(state: State, holding: Holding) -> None:
    if holding.reduce_only_orders:
        for working in list(holding.orders.values()):
            terms = working.order.terms
            if terms.is_reduce_only and not holding.reducible_lots(terms.side):
                working.cancel(state.step, Reason.REDUCE_ONLY)
    position = holding.position
    if position is not None and not position.lots:
        positions.forget(state.step, holding, position)
        state.discard("notice", f"{position.account}/{position.symbol}")


def _close_books(state: State, wallet: Wallet) -> None:
    """A flat wallet owes nothing, and an isolated one keeps cash only for its orders."""
    purse, parent = wallet.purse, wallet.parent
    if purse.free < 0:
        liquidation.cancel_orders(state, wallet)
    if purse.free < 0:
        insurance.cover(state, wallet)
    if parent is not None and purse.cash and not wallet.holdings[0].orders:
        symbol = wallet.holdings[0].contract.symbol
        positions.post(state.step, purse, parent.purse, purse.cash, PostingKind.MARGIN, symbol)


def watch(wallet: Wallet) -> None:
    """Arrange for its next review: when a mark has moved far enough to matter, if that is known."""
    held, call = wallet.positions(), wallet.call
    if wallet.plan is not None or not held:
        return
    is_stalled = call is not None and call.state is CallState.ESCALATED
    if is_stalled or wallet.is_scenario or any(each.contract.spec.is_option for each in held):
        for holding in held:
            holding.contract.underlying.watchers[wallet.key] = None
        return
    equity = wallet.equity()
    to_lose = equity - (wallet.call_line() if call is None else wallet.maintenance())
    for holding in held:
        contract, is_long = holding.contract, holding.lots > 0
        worse = contract.falls if is_long else contract.rises
        worse.set(wallet.key, contract.mark_pips, _reach_pips(holding, to_lose // len(held)))
        if call is not None:
            better = contract.rises if is_long else contract.falls
            to_gain = (wallet.initial() - equity - 1) // len(held)
            better.set(wallet.key, contract.mark_pips, _reach_pips(holding, to_gain))


def _reach_pips(holding: Holding, room: int) -> int:
    """How far the mark can go before equity and margin, each rounded, move by `room` together."""
    tick_value = holding.contract.book.market.tick_value
    per_lot = tick_value + holding.initial_rates.highest.rounded_up(tick_value)
    ticks = max(room - MAX_BRACKETS - 1, 0) // product(per_lot, max(holding.lots, -holding.lots))
    most = holding.contract.mark_pips // PIPS_PER_TICK  # so that a safe wallet's wire rests
    return min(ticks, most) * PIPS_PER_TICK
