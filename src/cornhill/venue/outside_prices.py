"""The outside prices that enter the core: markets' quotes, index values and previous days.

A quote or value lapses unless it is renewed, so none outlives its source by more than a few
seconds, whatever becomes of the server.
"""

import math
from collections.abc import Iterable
from contextlib import suppress
from datetime import timedelta
from decimal import Decimal
from fractions import Fraction

from msgspec.structs import replace

from cornhill.feeds.decimals import to_decimal
from cornhill.feeds.events import ONE
from cornhill.feeds.news import Summarised
from cornhill.model.codec import identity
from cornhill.model.commands import Command, SetIndexValue, SetOutsideQuote, SetPreviousDays
from cornhill.model.market import Market
from cornhill.model.records import Divisor, OutsideQuote, PreviousDay
from cornhill.model.refusals import Refusal
from cornhill.model.sources import Method
from cornhill.model.terms import LotPolicy, Side
from cornhill.model.times import to_datetime
from cornhill.venue.sequencer import Sequencer
from cornhill.venue.time_travel import TimeTravel

VALID_SECONDS = Decimal(5)
"""In real time, at any speed of the venue's clock."""
RENEW_SECONDS = Decimal("3.5")
"""A quote that has not changed is journalled again once it has less than this to live."""
MOMENT_NS = 1_000
"""The life of the empty quote that withdraws one."""


class OutsidePrices:
    def __init__(self, sequencer: Sequencer, time_travel: TimeTravel) -> None:
        self._sequencer = sequencer
        self._state = sequencer.engine.state
        self._span_ns = time_travel.span_ns

    def is_used(self, symbol: str) -> bool:
        market = self._state.markets.get(symbol)
        return market is not None and market.listing.outside_quotes

    def set_quote(self, symbol: str, bid: int, ask: int) -> None:
        """A price between our ticks moves away from the market: a bid down, an ask up."""
        if not self.is_used(symbol):
            return
        book = self._state.books[symbol]
        bid_pips = book.market.on_grid(math.floor(_pips(book.market, bid)), Side.BUY)
        ask_pips = book.market.on_grid(math.ceil(_pips(book.market, ask)), Side.SELL)
        is_quoted = bool(bid_pips or ask_pips)
        with suppress(Refusal):
            now_ns = self._sequencer.catch_up()
            old = book.outside or OutsideQuote(symbol, 0, 0, 0)
            is_lapsing = old.valid_until_ns < now_ns + self._span_ns(RENEW_SECONDS)
            if (old.bid_pips, old.ask_pips) != (bid_pips, ask_pips) or (is_lapsing and is_quoted):
                life_ns = self._span_ns(VALID_SECONDS) if is_quoted else MOMENT_NS
                quote = OutsideQuote(symbol, bid_pips, ask_pips, now_ns + life_ns)
                self._submit(SetOutsideQuote(None, quote))

    def set_index(self, value: int, divisor: Divisor) -> None:
        """A new divisor goes in one command with the first value that it gave."""
        is_new = self._state.records.get(("divisor", divisor.name)) != divisor
        with suppress(Refusal):
            until_ns = self._sequencer.catch_up() + self._span_ns(VALID_SECONDS)
            changed = divisor if is_new else None
            self._submit(SetIndexValue(None, divisor.name, value, until_ns, changed))

    def set_previous_day(self, news: Summarised) -> None:
        """A feed gives no date, so its summary is taken as yesterday's, in UTC.

        Most give only the close, which must not erase the rest of a summary that was imported.
        """
        market = self._state.markets.get(news.symbol)
        if market is None:
            return
        policy = next((each for each in LotPolicy if each == news.lot_policy), None)
        with suppress(Refusal):
            date = to_datetime(self._sequencer.catch_up()).date() - timedelta(days=1)
            close_pips = round(_pips(market, news.close))
            day = PreviousDay(news.symbol, date, close_pips, to_decimal(news.volume), policy)
            if isinstance(known := self._state.records.get(identity(day)), PreviousDay):
                volume = day.volume or known.volume
                day = replace(day, volume=volume, lot_policy=policy or known.lot_policy)
            self._submit(SetPreviousDays(f"feed:{news.feed}", (day,)))

    def withdraw(self, symbols: Iterable[str]) -> None:
        """Empty these markets' quotes, and silence every computed index."""
        for symbol in sorted(symbols):
            self.set_quote(symbol, 0, 0)
        for name, last in list(self._state.index_values.items()):
            if self._state.indices[name].method is not Method.MANUAL:
                with suppress(Refusal):
                    if last.valid_until_ns > (now_ns := self._sequencer.catch_up()):
                        self._submit(SetIndexValue(None, name, last.value, now_ns))

    def _submit(self, command: Command) -> None:
        """At the time of the last `catch_up`, and however full the queue of orders is.

        Otherwise a flood of orders would trade against prices that it kept from changing.
        """
        self._sequencer.resume(command)


def _pips(market: Market, price: int) -> Fraction:
    return Fraction(price * market.pip.scale, ONE * market.pip.scaled_size)
