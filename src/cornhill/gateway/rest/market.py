"""Public market data."""

from typing import Annotated, Literal

from msgspec import Meta, structs

from cornhill.gateway.rest.routing import (
    Call,
    Fields,
    Items,
    Paging,
    PagingByName,
    Period,
    Routes,
    items,
)
from cornhill.model.margin_reports import FundingReport
from cornhill.model.market import Market
from cornhill.model.policies import Action
from cornhill.model.reporting import trade_report
from cornhill.model.reports import BookReport, CandleReport, MarketReport, Ticker, TradeReport
from cornhill.model.times import to_text
from cornhill.store.queries import Candle, CandlesOf, DayOf, FundingOf, Interval, TradesOf, marks_of
from cornhill.venue.derivatives import contract_queries

routes = Routes()


class BookQuery(Fields, kw_only=True):
    depth: Annotated[int, Meta(ge=1, le=1_000_000_000)] | None = None


class CandleQuery(Period, kw_only=True):
    interval: Interval = Interval.MINUTE
    price: Literal["last", "mark"] = "last"
    """Only a future or a perpetual has candles of its mark, and they have no volume."""


@routes.add("GET", "/v1/markets", Action.MARKETS_READ)
async def list_markets(call: Call, query: PagingByName) -> Items[MarketReport]:
    """Every market that the caller may read, by symbol."""
    return await query.page_in_turns(
        query.first(call.venue.markets),
        lambda symbol: [market_report(call, symbol)] if call.may_read(symbol) else [],
    )


@routes.add("GET", "/v1/markets/{symbol}", Action.MARKETS_READ)
def get_market(call: Call, symbol: str) -> MarketReport:
    """One market."""
    return market_report(call, symbol)


@routes.add("GET", "/v1/markets/{symbol}/book", Action.MARKETS_READ)
def get_book(call: Call, symbol: str, query: BookQuery) -> BookReport:
    """The book: every level, unless `depth` limits them."""
    return call.venue.publisher.market_data.feeds[call.market(symbol).symbol].book(query.depth)


@routes.add("GET", "/v1/markets/{symbol}/trades", Action.MARKETS_READ)
async def list_trades(call: Call, symbol: str, query: Paging) -> Items[TradeReport]:
    """The market's trades."""
    market = call.market(symbol)
    page = await call.venue.ask(TradesOf(symbol, **query.cursor()))
    return items(page, lambda trade: trade_report(trade, market))


@routes.add("GET", "/v1/markets/{symbol}/candles", Action.MARKETS_READ)
async def list_candles(call: Call, symbol: str, query: CandleQuery) -> Items[CandleReport]:
    """Candles from the first trade until now. One without a trade repeats the last close."""
    market = call.market(symbol)
    series = marks_of(symbol) if query.price == "mark" else symbol
    now_ns = call.venue.now_ns()
    page = await call.venue.ask(
        CandlesOf(series, query.interval, now_ns, *query.span_ns(), **query.cursor())
    )
    return items(page, lambda candle: _candle_report(candle, market))


@routes.add("GET", "/v1/markets/{symbol}/funding", Action.MARKETS_READ)
async def list_funding(call: Call, symbol: str, query: Period) -> Items[FundingReport]:
    """A perpetual's past funding rates."""
    market = call.market(symbol)
    page = await call.venue.ask(FundingOf(market.symbol, *query.span_ns(), **query.cursor()))
    return items(page, lambda round: round)


@routes.add("GET", "/v1/markets/{symbol}/ticker", Action.MARKETS_READ)
async def get_ticker(call: Call, symbol: str) -> Ticker:
    """The best prices, the last trade and the past 24 hours, and a contract's mark and funding."""
    venue, market = call.venue, call.market(symbol)
    now_ns = venue.now_ns()
    top = venue.publisher.market_data.feeds[symbol].book(depth=1)
    bid, bid_size = top.bids[0] if top.bids else (None, None)
    ask, ask_size = top.asks[0] if top.asks else (None, None)
    trade = venue.state.books[symbol].last_trade
    last = None if trade is None else market.pip.text(trade.price_pips)
    phase = venue.state.books[symbol].state.trading
    indicative = venue.publisher.indicative_price(symbol)
    figures = structs.asdict(contract_queries.figures(venue.state, symbol, now_ns))
    ticker = Ticker(
        symbol, to_text(now_ns), phase, indicative, bid, bid_size, ask, ask_size, last, **figures
    )
    if candle := await venue.ask(DayOf(symbol, now_ns)):
        day = _candle_report(candle, market)
        ticker.last = last or day.close  # the first trade may have come while the store was asked
        ticker.open, ticker.high, ticker.low = day.open, day.high, day.low
        ticker.volume, ticker.value, ticker.trades = day.volume, day.value, day.trades
    return ticker


def market_report(call: Call, symbol: str) -> MarketReport:
    market, book = call.market(symbol), call.venue.state.books[symbol]
    reference, close = book.reference_pips, book.state.close_pips
    figures = contract_queries.figures(call.venue.state, symbol, call.venue.sequencer.now_ns)
    return MarketReport(
        **structs.asdict(market.listing),
        phase=book.state.trading,
        indicative_price=call.venue.publisher.indicative_price(symbol),
        reference_price=market.pip.text(reference) if reference else None,
        previous_close=market.pip.text(close) if close else None,
        contract=figures if market.is_contract else None,
    )


def _candle_report(candle: Candle, market: Market) -> CandleReport:
    return CandleReport(
        time=to_text(candle.start_ns),
        open=market.pip.text(candle.open_pips),
        high=market.pip.text(candle.high_pips),
        low=market.pip.text(candle.low_pips),
        close=market.pip.text(candle.close_pips),
        volume=market.lot.text(candle.quantity_lots),
        value=market.quote_unit.text(candle.value),
        trades=candle.trades,
    )
