"""The price at which closing a position would use up its share of its wallet's equity."""

from cornhill.core.margin.wallets import Holding
from cornhill.model.market import PIPS_PER_TICK
from cornhill.model.numbers import divided_up


def bankruptcy_pips(holding: Holding) -> int:
    """On the tick, up for a long and down for a short, so that the equity is never overspent.

    Equity is shared by standard maintenance margin, but the other positions keep what a walk of
    their marks could cost. A deficit is shared by unrealized loss, and takes back from the other
    side no more than this position gave them.
    """
    wallet, contract, lots = holding.wallet, holding.contract, holding.lots
    equity, tick_value = wallet.equity(), contract.book.market.tick_value
    if equity >= 0:
        whole = sum([each.maintenance for each in wallet.holdings])
        kept = sum([e.contract.walk(e.lots) for e in wallet.holdings if e is not holding])
        spent = min(equity * holding.maintenance, max(equity - kept, 0) * whole)
    else:
        whole = sum([_loss(each) for each in wallet.holdings])
        spent = equity * _loss(holding)
    if spent == 0:
        return contract.mark_pips
    worth, per_tick = contract.lot_value * lots * whole - spent, lots * whole * tick_value
    ticks = divided_up(worth, per_tick) if lots > 0 else worth // per_tick
    if equity < 0 and lots > 0:
        ticks = min(ticks, holding.cost // (lots * tick_value))
    elif equity < 0:
        ticks = max(ticks, divided_up(holding.cost, lots * tick_value))
    return max(ticks, 1) * PIPS_PER_TICK


def headroom(holding: Holding, lots: int, value: int) -> int:
    """How much better than the bankruptcy price it is to close `lots` for `value`."""
    worth = holding.contract.book.market.lot_value(bankruptcy_pips(holding)) * lots
    return value - worth if holding.lots > 0 else worth - value


def _loss(holding: Holding) -> int:
    return max(-holding.unrealized(), 0)
