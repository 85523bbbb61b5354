"""Outside feeds for operators, and their consolidated quotes for everyone."""

from msgspec import structs

from cornhill.feeds.news import Clear, Sides
from cornhill.feeds.reports import ConsolidatedQuote, FeedHealth, VenueQuote
from cornhill.gateway.rest.routing import Call, Fields, Items, PagingByName, Routes
from cornhill.model.codes import Code
from cornhill.model.commands import ClearQuotes, Define
from cornhill.model.inputs import Name, Text
from cornhill.model.policies import Action
from cornhill.model.refusals import refusal
from cornhill.model.sources import Feed

routes = Routes()


class FeedReport(Feed, frozen=True, kw_only=True):
    """A feed's definition, and how it is doing."""

    health: FeedHealth


class ClearRequest(Fields, kw_only=True):
    """Without a symbol, all of the venue's."""

    venue: Text
    symbol: Name | None = None
    side: Sides = "both"


@routes.add("GET", "/v1/quotes", Action.MARKETS_READ)
def list_quotes(call: Call, query: PagingByName) -> Items[ConsolidatedQuote]:
    """The consolidated quote of every instrument that a feed carries, by symbol."""
    feeds = call.venue.feeds
    return query.page({symbol: symbol for symbol in feeds.symbols}, feeds.view.quote)


@routes.add("GET", "/v1/quotes/{symbol}", Action.MARKETS_READ)
def get_quote(call: Call, symbol: str) -> ConsolidatedQuote:
    """The best bid and ask over every outside venue."""
    if symbol not in call.venue.feeds.symbols:
        raise refusal(Code.NOT_FOUND, f"no feed carries {symbol[:64]}")
    return call.venue.feeds.view.quote(symbol)


@routes.add("GET", "/v1/admin/feeds", Action.FEEDS_READ)
def list_feeds(call: Call, query: PagingByName) -> Items[FeedReport]:
    """Every feed, by name."""
    return query.page(call.venue.state.feeds, lambda feed: _report(call, feed))


@routes.add("GET", "/v1/admin/feeds/{name}", Action.FEEDS_READ)
def get_feed(call: Call, name: str) -> FeedReport:
    """One feed."""
    return _report(call, _feed(call, name))


@routes.add("POST", "/v1/admin/feeds", Action.FEEDS_WRITE)
async def add_feed(call: Call, body: Feed) -> FeedReport:
    """Add a feed, with the keys of `venue.toml`."""
    if call.venue.state.feeds.get(body.name, body) != body:
        raise refusal(Code.WRONG_SETTING, f"feed {body.name} already exists: change it with PUT")
    return await put_feed(call, body)


@routes.add("PUT", "/v1/admin/feeds", Action.FEEDS_WRITE)
async def put_feed(call: Call, body: Feed) -> FeedReport:
    """Create or replace a feed. A changed one loses its quotes, and connects anew."""
    command = Define(call.caller.trader, feeds=(body,))
    await call.venue.vet(command)
    call.venue.operate(command)
    await call.venue.feeds.settled()
    return _report(call, body)


@routes.add("DELETE", "/v1/admin/feeds/{name}", Action.FEEDS_WRITE)
async def remove_feed(call: Call, name: str) -> Feed:
    """Remove a feed, and withdraw its quotes."""
    feed = _feed(call, name)
    call.venue.operate(Define(call.caller.trader, removed=(("feed", name),)))
    await call.venue.feeds.settled()
    return feed


@routes.add("GET", "/v1/admin/feeds/{name}/quotes", Action.FEEDS_READ)
def list_feed_quotes(call: Call, name: str, query: PagingByName) -> Items[VenueQuote]:
    """A feed's quotes, by symbol and venue. It answers 503 while the feed has a gap."""
    feeds = call.venue.feeds
    health = feeds.health(_feed(call, name))
    if health.in_gap:
        raise refusal(Code.FEED_GAP, f"feed {name} is resynchronising: {health.reason}")
    every = (quote for quotes in feeds.view.venues.values() for quote in quotes)
    own = {f"{quote.symbol},{quote.venue}": quote for quote in every if quote.feed == name}
    return query.page(own, lambda quote: quote)


@routes.add("POST", "/v1/admin/quotes/clear", Action.FEEDS_WRITE)
async def clear_quotes(call: Call, body: ClearRequest) -> ClearRequest:
    """Empty a venue's bid, ask or both, until it next quotes."""
    feeds = call.venue.feeds
    quoting = {quote.venue for quotes in feeds.view.venues.values() for quote in quotes}
    if body.venue not in quoting | {feed.venue for feed in call.venue.state.feeds.values()}:
        raise refusal(Code.NOT_FOUND, f"no feed carries the venue {body.venue}")
    if body.symbol is not None:
        get_quote(call, body.symbol)
    call.venue.operate(ClearQuotes(call.caller.trader, body.venue, body.symbol, body.side))
    await feeds.carry_out(Clear(body.venue, body.symbol, body.side))
    return body


def _feed(call: Call, name: str) -> Feed:
    feed = call.venue.state.feeds.get(name)
    if feed is None:
        raise refusal(Code.NOT_FOUND, f"there is no feed {name[:64]}")
    return feed


def _report(call: Call, feed: Feed) -> FeedReport:
    return FeedReport(**structs.asdict(feed), health=call.venue.feeds.health(feed))
