"""A market's ticker. The store is asked for its day only after a trade, or in a new minute."""

from fractions import Fraction

from cornhill.gateway.bybit.instruments import Instrument
from cornhill.gateway.bybit.rows import Row, level_rows, ratio, text_ms
from cornhill.model.times import MINUTE_NS
from cornhill.store.queries import Candle, DayOf
from cornhill.venue.derivatives import contract_queries, option_queries
from cornhill.venue.venue import Venue


class Tickers:
    def __init__(self, venue: Venue) -> None:
        self._venue = venue
        self._days: dict[str, tuple[tuple[int, int], Candle | None]] = {}  # by symbol

    async def row(self, instrument: Instrument) -> Row:
        day = await self._day(instrument.symbol)
        venue, market = self._venue, instrument.market
        top = venue.publisher.market_data.feeds[market.symbol].book(depth=1)
        [(bid, bid_size)] = level_rows(top.bids, instrument) or [("", "")]
        [(ask, ask_size)] = level_rows(top.asks, instrument) or [("", "")]
        last = venue.state.books[market.symbol].last_trade
        row = {
            "symbol": instrument.name,
            "bid1Price": bid,
            "bid1Size": bid_size,
            "ask1Price": ask,
            "ask1Size": ask_size,
            "lastPrice": market.pip.text(last.price_pips) if last else "",
            "prevPrice24h": market.pip.text(day.open_pips) if day else "",
            "price24hPcnt": ratio(day.close_pips - day.open_pips, day.open_pips) if day else "",
            "highPrice24h": market.pip.text(day.high_pips) if day else "",
            "lowPrice24h": market.pip.text(day.low_pips) if day else "",
            "volume24h": instrument.size.text(day.quantity_lots if day else 0),
            "turnover24h": market.quote_unit.text(day.value if day else 0),
        }
        if market.is_contract:
            row |= self._contract(instrument)
        if instrument.category == "option":
            row |= self._option(instrument)
        return row

    async def _day(self, symbol: str) -> Candle | None:
        last, now_ns = self._venue.state.books[symbol].last_trade, self._venue.now_ns()
        if last is None:
            return None
        stamp, known = (last.id, now_ns // MINUTE_NS), self._days.get(symbol)
        if known is None or known[0] != stamp:
            known = self._days[symbol] = stamp, await self._venue.ask(DayOf(symbol, now_ns))
        return known[1]

    def _contract(self, instrument: Instrument) -> Row:
        venue = self._venue
        contract = contract_queries.figures(venue.state, instrument.symbol, venue.now_ns())
        interest, funded_at = (
            instrument.qty(contract.open_interest or "0"),
            contract.next_funding_at,
        )
        return {
            "markPrice": contract.mark_price or "",
            "indexPrice": contract.index_price or "",
            "openInterest": interest,
            # ccxt takes a ticker without this for the spot market's of the same name.
            "openInterestValue": ratio(Fraction(interest) * Fraction(contract.mark_price or 0), 1),
            "fundingRate": contract.funding_rate or "",
            "nextFundingTime": str(text_ms(funded_at)) if funded_at else "",
        }

    def _option(self, instrument: Instrument) -> Row:
        """Bybit's vega is for a point of volatility, and its theta for a day."""
        venue = self._venue
        option = option_queries.option(venue.pricing.pricer, instrument.symbol, venue.now_ns())
        return {
            "bid1Iv": option.bid_volatility or "",
            "ask1Iv": option.ask_volatility or "",
            "markIv": option.mark_volatility or "",
            "delta": option.delta or "",
            "gamma": option.gamma or "",
            "vega": ratio(option.vega, 100) if option.vega else "",
            "theta": ratio(option.theta, 365) if option.theta else "",
        }
