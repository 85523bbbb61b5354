"""Public market data."""

from collections.abc import Iterator
from decimal import Decimal

from cornhill.gateway.bybit.calls import Call, Choice, Fields, Limit, Milliseconds, OfMarket, Paging
from cornhill.gateway.bybit.candles import Span, candles, span_ns
from cornhill.gateway.bybit.instruments import Category, Instrument
from cornhill.gateway.bybit.rows import (
    MILLISECOND_NS,
    Row,
    level_rows,
    max_leverage,
    ratio,
    side_word,
    text_ms,
    traded_qty,
)
from cornhill.gateway.bybit.signatures import real_ms
from cornhill.gateway.rest.routing import NO_POLICY, Routes, in_turns
from cornhill.model.contracts import Specification
from cornhill.model.numbers import divided_up, plain
from cornhill.model.policies import Action
from cornhill.model.terms import Phase
from cornhill.model.times import MINUTE_NS, to_ns
from cornhill.store.queries import FundingOf, TradesOf, marks_of

routes = Routes()


class InstrumentQuery(Paging, kw_only=True):
    limit: Limit = 500
    status: str = ""


class BookQuery(OfMarket, kw_only=True):
    limit: Limit = 25


class TradeQuery(OfMarket, kw_only=True):
    limit: Limit = 60


class CandleQuery(OfMarket, kw_only=True):
    category: Category = "linear"
    interval: Span
    start: Milliseconds | None = None
    end: Milliseconds | None = None
    limit: Limit = 200

    def __post_init__(self) -> None:
        if self.symbol.count("-") > 1:  # Bybit's options have no candles, so ccxt says "linear"
            self.category = "option"

    def numbers(self, now_ns: int) -> range:
        """The last intervals up to the end; or, given only a start, the first from there."""
        length_ns = span_ns(self.interval)
        first = divided_up((self.start or 0) * MILLISECOND_NS, length_ns)
        end_ns = now_ns if self.end is None else min(self.end * MILLISECOND_NS, now_ns)
        every = range(first, end_ns // length_ns + 1)
        return every[: self.limit] if self.start and self.end is None else every[-self.limit :]


class FundingQuery(OfMarket, kw_only=True):
    start_time: Milliseconds | None = None
    end_time: Milliseconds | None = None
    limit: Limit = 200


@routes.add("GET", "/v5/market/time", NO_POLICY)
def get_time(call: Call, query: Fields) -> Row:
    """The real clock's, which signatures go by."""
    now_ms = real_ms()
    return {"timeSecond": str(now_ms // 1000), "timeNano": str(now_ms * MILLISECOND_NS)}


@routes.add("GET", "/v5/market/instruments-info", Action.MARKETS_READ)
async def list_instruments(call: Call, query: InstrumentQuery) -> Row:
    """One that has expired is shown only when asked for, by name or as `Closed`."""

    def is_wanted(instrument: Instrument) -> bool:
        if query.status:
            return _status(call, instrument) == query.status
        return bool(query.symbol) or not _has_expired(call, instrument)

    page = query.cut(call.readable(query), is_wanted)
    return query.page([_instrument_row(call, e) async for e in in_turns(page.items)], page.next)


@routes.add("GET", "/v5/market/orderbook", Action.MARKETS_READ)
def get_book(call: Call, query: BookQuery) -> Row:
    instrument = call.public(query)
    book = call.venue.publisher.market_data.feeds[instrument.symbol].book(query.limit)
    return {
        "s": instrument.name,
        "b": level_rows(book.bids, instrument),
        "a": level_rows(book.asks, instrument),
        "ts": call.venue.now_ns() // MILLISECOND_NS,
        "u": book.seq,
        "seq": book.seq,
    }


@routes.add("GET", "/v5/market/tickers", Action.MARKETS_READ)
async def list_tickers(call: Call, query: Choice) -> Row:
    listed = [e for e in call.readable(query) if query.symbol or not _has_expired(call, e)]
    rows = [await call.tickers.row(each) async for each in in_turns(listed)]
    return {"category": query.category, "list": rows}


@routes.add("GET", "/v5/market/recent-trade", Action.MARKETS_READ)
async def list_trades(call: Call, query: TradeQuery) -> Row:
    instrument = call.public(query)
    page = await call.venue.ask(TradesOf(instrument.symbol, limit=query.limit, newest_first=True))
    rows = [
        {
            "execId": str(trade.id),
            "symbol": instrument.name,
            "price": instrument.market.pip.text(trade.price_pips),
            "size": traded_qty(trade, instrument),
            "side": side_word(trade.taker_side),
            "time": str(trade.time_ns // MILLISECOND_NS),
        }
        for trade in page.items
    ]
    return {"category": query.category, "list": rows}


@routes.add("GET", "/v5/market/kline", Action.MARKETS_READ)
async def list_candles(call: Call, query: CandleQuery) -> Row:
    return await _candles(call, query, of_marks=False)


@routes.add("GET", "/v5/market/mark-price-kline", Action.MARKETS_READ)
async def list_mark_candles(call: Call, query: CandleQuery) -> Row:
    return await _candles(call, query, of_marks=True)


@routes.add("GET", "/v5/market/funding/history", Action.MARKETS_READ)
async def list_funding(call: Call, query: FundingQuery) -> Row:
    instrument = call.public(query)
    start_ns, end_ns = (
        None if each is None else each * MILLISECOND_NS
        for each in (query.start_time, query.end_time)
    )
    page = await call.venue.ask(
        FundingOf(instrument.symbol, start_ns, end_ns, limit=query.limit, newest_first=True)
    )
    rows = [
        {
            "symbol": instrument.name,
            "fundingRate": each.rate,
            "fundingRateTimestamp": str(text_ms(each.time)),
        }
        for each in page.items
    ]
    return {"category": query.category, "list": rows}


@routes.add("GET", "/v5/market/risk-limit", Action.MARKETS_READ)
def list_risk_limits(call: Call, query: Paging) -> Row:
    page = query.cut(call.readable(query), lambda each: not _has_expired(call, each))
    return query.page((row for each in page.items for row in _risk_rows(each)), page.next)


async def _candles(call: Call, query: CandleQuery, of_marks: bool) -> Row:
    instrument, venue = call.public(query), call.venue
    market, numbers = instrument.market, query.numbers(venue.now_ns())
    series, columns = (marks_of(market.symbol), 5) if of_marks else (market.symbol, 7)
    rows = [
        [
            str(each.start_ns // MILLISECOND_NS),
            *map(market.pip.text, (each.open_pips, each.high_pips, each.low_pips, each.close_pips)),
            instrument.size.text(each.quantity_lots),
            market.quote_unit.text(each.value),
        ][:columns]
        for each in await candles(venue, series, query.interval, numbers)
    ]
    return {"category": query.category, "symbol": instrument.name, "list": rows}


def _has_expired(call: Call, instrument: Instrument) -> bool:
    expiry = instrument.listing.expiry
    return expiry is not None and to_ns(expiry) <= call.venue.now_ns()


def _status(call: Call, instrument: Instrument) -> str:
    is_open = call.venue.state.books[instrument.symbol].state.trading is Phase.OPEN
    return "Trading" if is_open and not _has_expired(call, instrument) else "Closed"


def _instrument_row(call: Call, instrument: Instrument) -> Row:
    market, listing, size = instrument.market, instrument.listing, instrument.size
    step = size.text(1)
    row: Row = {
        "symbol": instrument.name,
        "displayName": market.symbol,
        "baseCoin": instrument.base,
        "quoteCoin": market.quote,
        "status": _status(call, instrument),
        "makerFee": ratio(listing.maker_fee_bps, 10_000),
        "takerFee": ratio(listing.taker_fee_bps, 10_000),
        "priceFilter": {"tickSize": plain(listing.tick), "minPrice": plain(listing.tick)},
        "lotSizeFilter": {
            "qtyStep" if market.is_contract else "basePrecision": step,
            "quotePrecision": market.quote_unit.text(1),
            "minOrderQty": step,
            "maxOrderQty": size.text(market.max_lots) if market.max_lots else "",
        },
    }
    if not market.is_contract:
        return row
    # ccxt turns a perpetual's "USD" into USDC, which nobody here holds. It reads "usd" as USD.
    is_renamed = listing.kind == "perpetual" and market.quote == "USD"
    row["settleCoin"] = "usd" if is_renamed else market.quote
    row["deliveryTime"] = str(to_ns(listing.expiry) // MILLISECOND_NS if listing.expiry else 0)
    if listing.right is not None:
        return row | {"optionsType": listing.right.title()}
    spec = Specification(market)
    return row | {
        "contractType": "LinearPerpetual" if spec.is_perpetual else "LinearFutures",
        "fundingInterval": spec.funding_interval_ns // MINUTE_NS if spec.is_perpetual else 0,
        "leverageFilter": {"minLeverage": "1", "maxLeverage": max_leverage(instrument)},
    }


def _risk_rows(instrument: Instrument) -> Iterator[Row]:
    """Each of our brackets is a tier, and the last ends at the position limit."""
    listing = instrument.listing
    limit = listing.position_limit or Decimal(0)
    for number, bracket in enumerate(instrument.brackets, 1):
        top = min(bracket.up_to or limit, limit)
        yield {
            "id": number,
            "symbol": instrument.name,
            "riskLimitValue": plain(top),
            "initialMargin": ratio(bracket.initial_margin_bps, 10_000),
            "maintenanceMargin": ratio(bracket.maintenance_margin_bps, 10_000),
            "maxLeverage": ratio(10_000, bracket.initial_margin_bps),
            "isLowestRisk": int(number == 1),
        }
        if top == limit:
            break
