"""Marks. A future's or perpetual's is its index plus a capped average of the book's premium.

Last trades never set one. Options are marked outside the core, which is told the results.
"""

from fractions import Fraction
from typing import Final

from msgspec.structs import replace

from cornhill.core.book.ladder import Ladder
from cornhill.core.margin import funding, windows
from cornhill.core.margin.contracts import Contract, Underlying
from cornhill.core.state import State
from cornhill.model.codes import Code
from cornhill.model.events import Rejected
from cornhill.model.margin import Mark, Priced, PriceOptions
from cornhill.model.market import PIPS_PER_TICK
from cornhill.model.numbers import half_even
from cornhill.model.records import IndexValue
from cornhill.model.scenarios import PORTFOLIO, SPAN
from cornhill.model.times import SECOND_NS

AVERAGED_SECONDS: Final = 30
FRESH_NS: Final = 5 * SECOND_NS
"""Options whose prices are older take only orders that reduce."""


def take_index(state: State, value: IndexValue, actor: str | None) -> None:
    """The old value's samples are counted first. The new one re-marks at once."""
    underlying = state.clearing.underlying(value.name)
    windows.catch_up(state, underlying)
    if underlying.is_silent(value.time_ns) or value.valid_until_ns <= value.time_ns:
        for contract in underlying.linear:
            if contract.mark is not None:
                state.put(funding.sampled(contract, contract.mark, value.time_ns))
    state.put(value, actor)
    remark_all(state, underlying)


def remark_all(state: State, underlying: Underlying) -> None:
    for contract in underlying.linear:
        remark(state, contract, is_pulse=False)
    touch_watchers(state, underlying)
    if underlying.linear:
        state.step.is_stirred = True


def remark(state: State, contract: Contract, is_pulse: bool) -> None:
    """Only a pulse reads the book. A silent index or an expiry freezes the mark."""
    spec, index, now_ns = contract.spec, contract.underlying.value, state.step.time_ns
    if now_ns >= spec.expiry_ns or contract.underlying.is_silent(now_ns):
        return
    mark = contract.mark or Mark(
        contract.symbol, 0, 0, 0, 0, 0, now_ns, funding.next_ns(contract, now_ns)
    )
    cap, ema, sample = spec.premium_cap.rounded_down(index), mark.ema, mark.sample
    if is_pulse:
        premium = _premium(contract)
        ema += half_even(2 * (max(-cap, min(premium, cap)) - ema), AVERAGED_SECONDS + 1)
        sample = half_even(premium * funding.SAMPLE_SCALE, index) if spec.is_perpetual else 0
    ema = max(-cap, min(ema, cap))
    if contract.is_expiring(now_ns):
        price_pips = windows.expected_pips(contract, now_ns)
    else:
        price_pips = spec.rounded_pips(index + ema)

    if (price_pips, ema, sample) != (mark.price_pips, mark.ema, mark.sample):
        counted = funding.sampled(contract, mark, now_ns - 1)
        state.put(replace(counted, price_pips=price_pips, ema=ema, sample=sample))
    if price_pips != mark.price_pips:
        contract.falls.trip(price_pips, state.step.touched)
        contract.rises.trip(price_pips, state.step.touched)
        touch_watchers(state, contract.underlying)


def _premium(contract: Contract) -> int:
    """A book that cannot be traded with says nothing."""
    book, index = contract.book, contract.underlying.value
    if not book.is_open:
        return 0
    bid, ask = _impact(contract, book.bids), _impact(contract, book.asks)
    return max((bid or index) - index, 0) - max(index - (ask or index), 0)


def _impact(contract: Contract, ladder: Ladder) -> int:
    """The average price of trading the impact notional with what is shown; 0 if it is too thin."""
    spec, market = contract.spec, contract.book.market
    wanted, lots = spec.impact_notional, 0
    reduced: dict[str, int] = {}  # reduce-only orders count only as far as they could fill
    level = ladder.best
    while level is not None:
        lot_value = market.lot_value(level.price_pips)
        working = level.first if level.is_displayed else None
        while working is not None:
            terms, shown_lots = working.order.terms, working.order.shown_lots
            if terms.is_reduce_only:
                used = reduced.get(terms.account, 0)
                shown_lots = min(shown_lots, working.holding.reducible_lots(terms.side) - used)
                reduced[terms.account] = used + shown_lots
            if shown_lots * lot_value >= wanted:
                mean_value = spec.impact_notional / (lots + Fraction(wanted, lot_value))
                return round(mean_value * spec.tick / market.tick_value)
            wanted -= shown_lots * lot_value
            lots += shown_lots
            working = working.next
        level = ladder.behind(level)
    return 0


def price_options(state: State, command: PriceOptions) -> Rejected | None:
    underlying = state.clearing.underlyings.get(command.index)
    if underlying is None or not underlying.value or not _fits(underlying, command):
        return Rejected(Code.WRONG_SETTING, f"these are no prices of options on {command.index}")
    now_ns, contracts = state.step.time_ns, state.clearing.contracts
    state.put(Priced(command.index, now_ns, command.valid_until_ns or now_ns + FRESH_NS))
    for risk in command.risks:
        state.put(risk)
    for mark in command.marks:
        if now_ns < contracts[mark.symbol].spec.expiry_ns and not underlying.is_silent(now_ns):
            state.put(mark)
    if command.marks or command.risks:
        touch_watchers(state, underlying)
    return None


def _fits(underlying: Underlying, command: PriceOptions) -> bool:
    """Prices are whole ticks, and an option's first mark comes with its risks."""
    listed = {option.symbol: option.risk is not None for option in underlying.options}
    for risk in command.risks:
        if (
            risk.symbol not in listed
            or (len(risk.span), len(risk.portfolio)) != (len(SPAN), len(PORTFOLIO))
            or any(pips % PIPS_PER_TICK for pips in risk.span + risk.portfolio)
        ):
            return False
        listed[risk.symbol] = True
    return all(
        listed.get(mark.symbol) and mark.price_pips > 0 and not mark.price_pips % PIPS_PER_TICK
        for mark in command.marks
    )


def touch_watchers(state: State, underlying: Underlying) -> None:
    state.step.touched.update(underlying.watchers)
    underlying.watchers.clear()
