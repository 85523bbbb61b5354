"""Who would be liquidated if indices jumped: the core's own margin, on copies of its wallets.

Wallets are read a few at a time while trading goes on, so the answer is of no single instant.
"""

import asyncio
from bisect import bisect_left
from fractions import Fraction
from heapq import heappush, heappushpop

from cornhill.core.margin import insurance
from cornhill.core.margin.contracts import Contract, Underlying
from cornhill.core.margin.wallets import Holding, Wallet
from cornhill.core.state import State
from cornhill.model.margin import OptionRisk, account_of, isolated_symbol
from cornhill.model.margin_reports import Breach, ShockReport
from cornhill.model.margin_requests import ShockRequest
from cornhill.model.market import PIPS_PER_TICK, smallest_unit
from cornhill.model.numbers import plain
from cornhill.model.scenarios import PORTFOLIO, Volatility
from cornhill.venue.derivatives.contract_queries import currencies
from cornhill.venue.derivatives.margin_queries import scratch_wallet

WORK_PER_TURN = 200
"""Wallets times moves, after which matching has a turn."""

# Each move of the portfolio model and its place in the array, at unchanged volatility if it has it.
_PLACES = {
    scenario.move: place
    for volatility in (Volatility.RAISED, Volatility.UNCHANGED)
    for place, scenario in enumerate(PORTFOLIO)
    if scenario.volatility is volatility
}
_MOVES = sorted(_PLACES)


async def shock(state: State, request: ShockRequest) -> list[ShockReport]:
    """One report for each move and currency."""
    shocks = [_Shock(Fraction(move), request.index, request.limit) for move in request.moves]
    wallets, size = list(state.clearing.wallets.values()), WORK_PER_TURN // len(shocks)
    for start in range(0, len(wallets), size):
        for wallet in wallets[start : start + size]:
            if held := wallet.positions():
                _try(wallet, held, shocks)
        await asyncio.sleep(0)
    return [
        each.tally(currency).report(state, plain(move), currency)
        for move, each in zip(request.moves, shocks, strict=True)
        for currency in currencies(state)
    ]


def _try(wallet: Wallet, held: list[Holding], shocks: "list[_Shock]") -> None:
    copy = scratch_wallet(wallet.terms, wallet.purse)
    holdings = [Holding(copy, each.contract) for each in held]
    for each in shocks:
        for holding, real in zip(holdings, held, strict=True):
            holding.contract, holding.version = each.contract(real.contract), -1
            holding.lots, holding.cost = real.lots, real.cost
        copy.set_holdings(holdings)
        equity, maintenance = copy.equity(), copy.maintenance()
        freed = equity + copy.purse.held  # a liquidation first cancels spot orders
        if equity < maintenance and freed < copy.call_line():
            each.tally(wallet.currency).add(wallet.owner, freed, maintenance)
    copy.set_holdings([])  # its cycles would otherwise wait for the garbage collector


class _Tally:
    def __init__(self, limit: int) -> None:
        self._limit = limit
        self._count = 0
        self._deficit = 0
        self._worst: list[tuple[int, str, int]] = []  # a heap of shortfalls

    def add(self, owner: str, equity: int, maintenance: int) -> None:
        self._count += 1
        self._deficit += max(-equity, 0)
        keep = heappush if len(self._worst) < self._limit else heappushpop
        keep(self._worst, (maintenance - equity, owner, equity))

    def report(self, state: State, move: str, currency: str) -> ShockReport:
        text = smallest_unit(state.assets[currency]).text
        paid = min(self._deficit, insurance.budget(state, currency))
        worst = [
            Breach(account_of(owner), isolated_symbol(owner), text(equity), text(equity + short))
            for short, owner, equity in sorted(self._worst, reverse=True)
        ]
        losses = map(text, (self._deficit, paid, self._deficit - paid))
        return ShockReport(move, currency, self._count, worst, *losses)


class _Shock:
    """One move: the contracts as it would leave them, and the breaches in each currency."""

    def __init__(self, move: Fraction, index: str | None, limit: int) -> None:
        self._move = move
        self._index = index
        self._limit = limit
        self._contracts: dict[str, Contract] = {}
        self._tallies: dict[str, _Tally] = {}

    def contract(self, real: Contract) -> Contract:
        if real.symbol not in self._contracts:
            is_moved = self._index in (None, real.underlying.name)
            self._contracts[real.symbol] = _moved(real, self._move) if is_moved else real
        return self._contracts[real.symbol]

    def tally(self, currency: str) -> _Tally:
        if currency not in self._tallies:
            self._tallies[currency] = _Tally(self._limit)
        return self._tallies[currency]


def _moved(real: Contract, move: Fraction) -> Contract:
    """Futures and perpetuals shift by as much as their index. No option falls below intrinsic."""
    spec, change = real.spec, round(real.underlying.value * move)
    underlying = Underlying(real.underlying.name)
    underlying.value = max(real.underlying.value + change, 1)
    contract = Contract(real.book, spec, underlying, real.house)
    contract.risk = real.risk
    if real.risk is None:
        price_pips = spec.rounded_pips(spec.fine(real.mark_pips) + change)
    else:
        intrinsic_pips = spec.intrinsic_pips(spec.rounded_pips(underlying.value))
        price_pips = max(
            real.mark_pips + _gain_pips(real.risk, move), intrinsic_pips, PIPS_PER_TICK
        )
    # `set_mark` would move the real book's band.
    contract.mark_pips, contract.lot_value = price_pips, real.book.market.lot_value(price_pips)
    return contract


def _gain_pips(risk: OptionRisk, move: Fraction) -> int:
    """On the straight line through the two nearest scenarios."""
    above = min(max(bisect_left(_MOVES, move), 1), len(_MOVES) - 1)
    low, high = _MOVES[above - 1], _MOVES[above]
    at_low, at_high = risk.portfolio[_PLACES[low]], risk.portfolio[_PLACES[high]]
    gain = at_low + (at_high - at_low) * (move - low) / (high - low)
    return round(gain / PIPS_PER_TICK) * PIPS_PER_TICK
