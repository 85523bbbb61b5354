"""Running the trading day: phases, the clock, and the prices that come from outside the book."""

from datetime import datetime
from decimal import Decimal

from msgspec import Struct

from cornhill.gateway.rest.market import market_report
from cornhill.gateway.rest.routing import Call, Fields, Routes
from cornhill.model.codes import Code
from cornhill.model.commands import SetOutsideQuote, SetPhase, SetPreviousClose
from cornhill.model.market import Market
from cornhill.model.numbers import plain
from cornhill.model.policies import Action
from cornhill.model.records import OutsideQuote
from cornhill.model.refusals import refusal
from cornhill.model.reports import MarketReport
from cornhill.model.terms import Phase
from cornhill.model.times import to_ns, to_text

routes = Routes()


class PhaseRequest(Fields, kw_only=True):
    """`clear` also cancels every order."""

    phase: Phase
    clear: bool = False


class MarketPhaseRequest(PhaseRequest, kw_only=True):
    """`primary` says that a halt is the listing venue's. `clear` also cancels every order."""

    primary: bool = False


class PhaseReport(Struct):
    phase: Phase


class PreviousClose(Fields, kw_only=True):
    price: Decimal


class OutsidePrices(Fields, kw_only=True):
    """Other venues' best prices. A side without one is null."""

    bid: Decimal | None = None
    ask: Decimal | None = None
    valid_until: datetime


class ClockRequest(Fields, kw_only=True):
    to: datetime


class ClockReport(Struct):
    time: str


@routes.add("GET", "/v1/admin/phase", Action.VENUE_READ)
def get_phase(call: Call) -> PhaseReport:
    """The venue's phase."""
    return PhaseReport(call.venue.state.phase)


@routes.add("POST", "/v1/admin/phase", Action.VENUE_WRITE)
def set_phase(call: Call, body: PhaseRequest) -> PhaseReport:
    """Set the venue's phase. Any auctions run before it answers."""
    call.venue.operate(SetPhase(call.caller.trader, None, body.phase, body.clear))
    return get_phase(call)


@routes.add("POST", "/v1/admin/markets/{symbol}/phase", Action.MARKETS_WRITE)
def set_market_phase(call: Call, symbol: str, body: MarketPhaseRequest) -> MarketReport:
    """Set a market's phase. Any auction runs before it answers."""
    market = call.market(symbol)
    command = SetPhase(call.caller.trader, market.symbol, body.phase, body.clear, body.primary)
    call.venue.operate(command)
    return market_report(call, symbol)


@routes.add("POST", "/v1/admin/markets/{symbol}/previous-close", Action.MARKETS_WRITE)
def set_previous_close(call: Call, symbol: str, body: PreviousClose) -> MarketReport:
    """Set the previous close, which is the reference price until the next trade."""
    price_pips = _pips(call.market(symbol), body.price, "price")
    call.venue.operate(SetPreviousClose(call.caller.trader, symbol, price_pips))
    return market_report(call, symbol)


@routes.add("POST", "/v1/admin/markets/{symbol}/outside-quote", Action.MARKETS_WRITE)
def set_outside_quote(call: Call, symbol: str, body: OutsidePrices) -> OutsidePrices:
    """Set the quote that outside pegs follow and price protection respects, until it lapses."""
    market = call.market(symbol)
    bid, ask = _pips(market, body.bid, "bid"), _pips(market, body.ask, "ask")
    quote = OutsideQuote(symbol, bid, ask, to_ns(body.valid_until, "valid_until"))
    call.venue.operate(SetOutsideQuote(call.caller.trader, quote))
    return body


@routes.add("POST", "/v1/admin/clock", Action.VENUE_WRITE)
async def move_clock(call: Call, body: ClockRequest) -> ClockReport:
    """Move a manual or simulated clock forward, through everything that is due on the way."""
    await call.venue.time_travel.advance(to_ns(body.to, "to"), call.caller.trader)
    return ClockReport(to_text(call.venue.now_ns()))


@routes.add("POST", "/v1/admin/clock/next-open", Action.VENUE_WRITE)
async def move_clock_to_next_open(call: Call) -> ClockReport:
    """Move a manual or simulated clock to when the next market with a schedule opens."""
    await call.venue.time_travel.next_open(call.caller.trader)
    return ClockReport(to_text(call.venue.now_ns()))


def _pips(market: Market, price: Decimal | None, name: str) -> int:
    if price is None:
        return 0
    count = market.pip.count(price, name)
    if count is None:
        detail = f"{name} {plain(price)} is not a multiple of half a tick, {market.pip.text(1)}"
        raise refusal(Code.MISMATCH_PRICE_TICKSIZE, detail)
    return count
