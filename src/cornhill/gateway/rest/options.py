"""Options: listing a chain, its prices, an account's Greeks and notices, and what-if margin."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import suppress
from functools import partial

from cornhill.gateway.messages import encode
from cornhill.gateway.rest.routing import Call, Items, PagingByName, Routes
from cornhill.model.codes import Code
from cornhill.model.commands import Define
from cornhill.model.listing import Listing
from cornhill.model.options import (
    ChainRequest,
    GreeksReport,
    NoticeReport,
    NoticeRequest,
    OptionReport,
    WhatIfReport,
    WhatIfRequest,
)
from cornhill.model.policies import Action
from cornhill.model.refusals import refusal
from cornhill.model.reporting import accepted
from cornhill.venue.derivatives import option_queries, what_if
from cornhill.venue.venue import Venue

QUIET_SECONDS = 5
"""A stream with no cycle to follow sends its snapshot this often."""

routes = Routes()


@routes.add("POST", "/v1/admin/chains", Action.MARKETS_WRITE)
async def list_chain(call: Call, body: ChainRequest) -> Items[str]:
    """List an option for each expiry, strike and right, and give their symbols."""
    listings = body.listings()
    for listing in listings:
        listed = call.venue.markets.get(listing.symbol)
        if listed is not None and listed.listing != listing:
            detail = f"{listing.symbol} is already listed, on other terms: change it with PUT"
            raise refusal(Code.WRONG_SETTING, detail)
    return await _define(call, listings)


@routes.add("PUT", "/v1/admin/chains", Action.MARKETS_WRITE)
async def change_chain(call: Call, body: ChainRequest) -> Items[str]:
    """List a chain, replacing the terms, such as the volatility, of options that exist."""
    return await _define(call, body.listings())


@routes.add("GET", "/v1/indices/{name}/chain", Action.MARKETS_READ)
async def get_chain(call: Call, name: str, query: PagingByName) -> Items[OptionReport]:
    """The options on an index, by symbol, with quotes, marks, volatilities and Greeks."""
    pricer, now_ns = call.venue.pricing.pricer, call.venue.now_ns()
    symbols = query.first(filter(call.may_read, option_queries.options_on(call.venue.state, name)))
    return await query.page_in_turns(symbols, lambda s: [option_queries.option(pricer, s, now_ns)])


@routes.add("GET", "/v1/greeks", Action.ACCOUNT_READ)
def get_greeks(call: Call) -> Items[GreeksReport]:
    """The account's Greeks, netted for each index on which it has a position."""
    return Items(option_queries.greeks(call.venue.pricing.pricer, call.caller.account))


@routes.add("GET", "/v1/admin/greeks", Action.MARGIN_READ)
async def list_greeks(
    call: Call, query: PagingByName
) -> Items[GreeksReport] | AsyncIterator[bytes]:
    """Every holder's Greeks. With `Accept: text/event-stream`, a snapshot after each cycle."""
    if "text/event-stream" in call.request.headers.get("Accept", ""):
        return _snapshots(call.venue, query.limit)
    return await _greeks_page(call.venue, query)


@routes.add("POST", "/v1/margin/what-if", Action.ACCOUNT_READ)
def estimate_margin(call: Call, body: WhatIfRequest) -> WhatIfReport:
    """The margin of a hypothetical portfolio under any model, with nothing changed."""
    call.desk.take_token(call.caller, call.caller.orders)
    call.venue.now_ns()  # so that whatever is due has happened
    return what_if.margin(call.venue.state, call.caller.account, body)


@routes.add("GET", "/v1/notices", Action.ORDERS_READ)
def list_notices(call: Call) -> Items[NoticeReport]:
    """The account's notices to exercise or abandon that have yet to run."""
    return Items(option_queries.notices(call.venue.state, call.caller.account))


@routes.add("PUT", "/v1/notices/{symbol}", Action.ORDERS_WRITE)
def give_notice(call: Call, symbol: str, body: NoticeRequest) -> Items[NoticeReport]:
    """Give notice to exercise or abandon, replacing any in this market, and list all that stand."""
    venue, caller = call.venue, call.caller
    call.desk.take_token(caller, caller.orders)
    accepted(venue.submit(body.command(caller.account, symbol, venue.markets)), venue.markets)
    return list_notices(call)


async def _define(call: Call, listings: tuple[Listing, ...]) -> Items[str]:
    for listing in listings:
        call.caller.rights.require(Action.MARKETS_WRITE, listing.symbol)
    command = Define(call.caller.trader, markets=listings)
    await call.venue.vet(command)
    call.venue.operate(command)
    await call.venue.pricing.settled()
    return Items([listing.symbol for listing in listings])


async def _snapshots(venue: Venue, limit: int) -> AsyncIterator[bytes]:
    """Each event is a page. A reader who is slower than the cycles skips to the newest."""
    while True:
        news, query = venue.pricing.news, PagingByName(limit=limit)
        while True:
            page = await _greeks_page(venue, query)
            await venue.durable()
            yield b"data: %b\n\n" % encode(page)
            if page.next is None:
                break
            query.after = page.next
        with suppress(TimeoutError):
            await asyncio.wait_for(news.wait(), QUIET_SECONDS)


async def _greeks_page(venue: Venue, query: PagingByName) -> Items[GreeksReport]:
    greeks = partial(option_queries.greeks, venue.pricing.pricer)
    return await query.page_in_turns(query.first(venue.state.clearing.wallets_of), greeks)
