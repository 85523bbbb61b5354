"""The second check: both sides of a contract's fill must be able to bear it, as things stand.

An order was checked when it came, but its owner may since have withdrawn or lost its margin.
"""

from collections.abc import Iterator
from typing import final

from cornhill.core.book.ladder import Level
from cornhill.core.book.working import Working
from cornhill.core.ledger.settlement import fees
from cornhill.core.margin.bankruptcy import headroom
from cornhill.core.margin.positions import Trial
from cornhill.model.numbers import product
from cornhill.model.terms import Reason


@final
class Unfit:
    """This order must be cancelled, and the fill not made."""

    def __init__(self, working: Working, reason: Reason) -> None:
        self.working = working
        self.reason = reason


def vet(time_ns: int, taker: Working, maker: Working, price_pips: int, lots: int) -> int | Unfit:
    """How many of these lots may trade. Nothing is changed."""
    if (lots := _allowed_lots(maker, lots)) == 0:
        return Unfit(maker, Reason.REDUCE_ONLY)
    if (lots := _allowed_lots(taker, lots)) == 0:
        return Unfit(taker, Reason.REDUCE_ONLY)

    contract = taker.holding.contract
    lot_value, taker_fee, maker_fee = _amounts(taker, maker, price_pips, lots)
    if not _can_bear(time_ns, maker, lots, lot_value, maker_fee):
        return Unfit(maker, Reason.MARGIN)
    if not _can_bear(time_ns, taker, lots, lot_value, taker_fee):
        return Unfit(taker, Reason.MARGIN)
    opened = _opened_lots(taker, lots) + _opened_lots(maker, lots) - lots
    if opened > 0 and contract.open_lots + opened > contract.max_open_lots:
        return Unfit(taker, Reason.OPEN_INTEREST)
    return lots


def rehearse(time_ns: int, taker: Working, limit_pips: int) -> list[tuple[Working, int]] | Reason:
    """A fill-or-kill order's dry run: each order that it would meet, or why it is killed."""
    trial = Trial()
    try:
        return _rehearse(trial, time_ns, taker, limit_pips)
    finally:
        trial.undo()


def _rehearse(
    trial: Trial, time_ns: int, taker: Working, limit_pips: int
) -> list[tuple[Working, int]] | Reason:
    ladder = taker.seat.book.opposite(taker.order.terms.side)
    level, wanted_lots = ladder.best, taker.order.remaining_lots
    met: list[tuple[Working, int]] = []
    unfit: set[int] = set()
    while level is not None and ladder.is_within(level, limit_pips):
        for maker, offered_lots in _offers(level):
            if maker.seat.account is taker.seat.account:
                return Reason.SELF_TRADE
            if maker.order.id in unfit:
                continue
            lots = min(wanted_lots, offered_lots)
            met.append((maker, lots))
            verdict = vet(time_ns, taker, maker, level.price_pips, lots)
            if isinstance(verdict, int):
                lot_value, taker_fee, maker_fee = _amounts(taker, maker, level.price_pips, verdict)
                trial.fill(taker.holding, taker.signed(verdict), lot_value, taker_fee)
                trial.fill(maker.holding, maker.signed(verdict), lot_value, maker_fee)
                wanted_lots -= verdict
            elif verdict.working is taker:
                return verdict.reason
            else:
                unfit.add(maker.order.id)
            if wanted_lots == 0:
                return met
        level = ladder.behind(level)
    return Reason.UNFILLED


def _offers(level: Level) -> Iterator[tuple[Working, int]]:
    """Icebergs' reserves come after every first slice."""
    reserves: list[tuple[Working, int]] = []
    maker = level.first
    while maker is not None:
        lots = maker.order.remaining_lots
        shown_lots = maker.order.shown_lots or lots
        yield maker, shown_lots
        if lots > shown_lots:
            reserves.append((maker, lots - shown_lots))
        maker = maker.next
    yield from reserves


def _allowed_lots(working: Working, lots: int) -> int:
    return lots - _opened_lots(working, lots) if working.order.terms.is_reduce_only else lots


def _amounts(taker: Working, maker: Working, price_pips: int, lots: int) -> tuple[int, int, int]:
    """A lot's value, the taker's fee and the maker's."""
    market = taker.seat.book.market
    lot_value = market.lot_value(price_pips)
    taker_fee, maker_fee = fees(taker.order, maker.order, market, product(lot_value, lots), lots)
    return lot_value, taker_fee, maker_fee


def _can_bear(time_ns: int, working: Working, lots: int, lot_value: int, fee: int) -> bool:
    holding = working.holding
    only_reduces = _opened_lots(working, lots) == 0
    if working.order.terms.is_liquidation:
        return True
    if not only_reduces and holding.contract.must_reduce(time_ns):
        return False
    trial = Trial()
    trial.fill(holding, working.signed(lots), lot_value, fee)
    is_covered = holding.wallet.equity() >= holding.wallet.maintenance()
    trial.undo()
    return is_covered or (only_reduces and headroom(holding, lots, lot_value * lots) >= fee)


def _opened_lots(working: Working, lots: int) -> int:
    return max(lots - working.holding.reducible_lots(working.order.terms.side), 0)
