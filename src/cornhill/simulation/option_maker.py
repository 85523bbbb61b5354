"""The demo's options market maker, which also lists the small chain that it quotes.

Its quotes are wide, and stay until the model's price nears one, so they seldom reach the journal.
"""

import math
from datetime import datetime, timedelta
from decimal import Decimal

from cornhill.core.margin.contracts import Contract
from cornhill.model.commands import Define
from cornhill.model.contracts import ONE
from cornhill.model.margin import MarginModel, MarginTerms, SetMarginTerms
from cornhill.model.options import ChainRequest
from cornhill.model.records import account_id
from cornhill.model.terms import Side
from cornhill.model.times import DAY_NS, HOUR_NS, to_datetime
from cornhill.pricing import value
from cornhill.simulation.floor import Booth, Floor

NAME = "option-maker"
INDEX = "BTC"
VOLATILITY = Decimal("0.42")
EXPIRIES = 2
STRIKES_EACH_SIDE = 2
STRIKE_GAP = 2_000
SIZE = 0.5
PAUSE_SECONDS = 2.0

HALF_SPREAD_VOLATILITY = 0.02
HALF_SPREAD_OF_INDEX = 0.002
"""For each unit of delta."""
LAST_QUOTE_NS = HOUR_NS
"""It leaves an option this long before its expiry."""


class OptionMaker:
    """Does nothing while the index is silent. Its account must be open and funded."""

    def __init__(self, floor: Floor) -> None:
        self._floor = floor
        self._state = floor.state

    def act(self) -> None:
        state, now_ns = self._state, self._state.step.time_ns
        index = state.index_values.get(INDEX)
        if index is None or index.valid_until_ns <= now_ns:
            return
        terms = MarginTerms(account=account_id(NAME), model=MarginModel.PORTFOLIO)
        if terms.account not in state.clearing.terms:
            self._floor.submit(SetMarginTerms("demo", terms, is_operator=True))
        self._roll(index.value / ONE, to_datetime(now_ns))
        for option in list(state.clearing.underlyings[INDEX].options):
            if option.mark_pips:
                self._quote(option, now_ns)

    def pause(self) -> float:
        return PAUSE_SECONDS

    def _roll(self, index: float, now: datetime) -> None:
        """Keep the next Fridays listed, each with the strikes that were nearest at the time."""
        tomorrow = now.replace(hour=8, minute=0, second=0, microsecond=0) + timedelta(days=1)
        friday = tomorrow + timedelta(days=(4 - tomorrow.weekday()) % 7)
        underlying = self._state.clearing.underlyings.get(INDEX)
        options = [] if underlying is None else underlying.options
        listed = {to_datetime(each.spec.expiry_ns) for each in options}
        fridays = {friday + timedelta(weeks=weeks) for weeks in range(EXPIRIES)}
        if missing := fridays - listed:
            middle = max(round(index / STRIKE_GAP), STRIKES_EACH_SIDE + 1)
            steps = range(middle - STRIKES_EACH_SIDE, middle + STRIKES_EACH_SIDE + 1)
            chain = ChainRequest(
                index=INDEX,
                expiries=tuple(sorted(missing)),
                strikes=tuple(Decimal(step * STRIKE_GAP) for step in steps),
                quote="USD",
                tick=Decimal(1),
                step=Decimal("0.01"),
                volatility=VOLATILITY,
            )
            self._floor.submit(Define("demo", markets=chain.listings()))

    def _quote(self, option: Contract, now_ns: int) -> None:
        booth, left_ns = Booth(self._floor, NAME, option.symbol), option.spec.expiry_ns - now_ns
        orders = {order.terms.side: order for order in booth.orders()}
        if left_ns <= LAST_QUOTE_NS:
            for resting in orders.values():
                booth.cancel(resting)
            return
        fair, half = _fair_and_half_spread(option, left_ns / (365 * DAY_NS))
        pip = option.spec.fine(1) / ONE
        # The side that the price has moved into goes first, or the other could run into it.
        has_risen = Side.SELL in orders and orders[Side.SELL].price_pips * pip <= fair
        for side in (Side.SELL, Side.BUY) if has_risen else (Side.BUY, Side.SELL):
            order, price = orders.get(side), fair + (half if side is Side.SELL else -half)
            if order is not None and abs(order.price_pips * pip - price) <= 0.75 * half:
                continue
            if price < 2 * pip and order is not None:
                booth.cancel(order)
            elif order is not None:
                booth.move(order, price / pip, price * SIZE)
            elif price >= 2 * pip:
                booth.place(side, price / pip, price * SIZE)


def _fair_and_half_spread(option: Contract, years: float) -> tuple[float, float]:
    """In dollars, on a smile that gives the exchange's surface something to find."""
    spec = option.spec
    index, strike = option.underlying.value / ONE, spec.fine(spec.strike_pips) / ONE
    away = math.log(strike / index)
    vol = float(VOLATILITY) - 0.1 * away + 2 * away**2
    found = value(spec.direction, spot=index, strike=strike, years=years, vol=vol)
    half = HALF_SPREAD_VOLATILITY * found.vega + HALF_SPREAD_OF_INDEX * index * abs(found.delta)
    return found.price, max(half, 3.0)
