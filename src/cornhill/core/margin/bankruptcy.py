"""The price at which closing a position would use up its share of its wallet's equity."""

from cornhill.core.margin.wallets import Holding
from cornhill.model.market import PIPS_PER_TICK
from cornhill.model.numbers import divided_up


def bankruptcy_pips(holding: Holding) -> int:
    """On the tick, up for a long and down for a short, so that the equity is never overspent.

    Equity is shared by standard maintenance margin. A deficit is shared by unrealized loss, and
    takes back from the other side no more than this position gave them.
    """
    wallet, contract, lots = holding.wallet, holding.contract, holding.lots
    equity, tick_value = wallet.equity(), contract.book.market.tick_value
    if equity >= 0:
        part, whole = holding.maintenance, sum([each.maintenance for each in wallet.holdings])
    else:
        part, whole = _loss(holding), sum([_loss(each) for each in wallet.holdings])
    if part == 0:
        return contract.mark_pips
    worth, per_tick = contract.lot_value * lots * whole - equity * part, lots * whole * tick_value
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
