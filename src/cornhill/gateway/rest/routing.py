"""A route is a typed function. Its signature validates requests and writes the OpenAPI document.

A handler takes a `Call`, then any of: the path's variables by name, `query` and `body`.
One that returns `X | AsyncIterator[bytes]` may answer with server-sent events instead.
A `body` of `bytes` is a CSV file, as it was sent.
"""

import asyncio
import inspect
import re
from collections.abc import AsyncIterator, Callable, Iterable, Mapping
from dataclasses import dataclass, field
from datetime import datetime
from functools import cached_property
from heapq import nsmallest
from itertools import islice
from types import UnionType
from typing import (
    Annotated,
    Any,
    Final,
    TypeVar,
    Union,
    get_args,
    get_origin,
    get_type_hints,
)
from urllib.parse import unquote

from aiohttp import web
from msgspec import Meta, Struct

from cornhill.access.callers import Caller
from cornhill.access.policies import Rights
from cornhill.gateway.desk import Desk
from cornhill.gateway.messages import encode, reader
from cornhill.gateway.rest.replies import Replies
from cornhill.model.codes import Code
from cornhill.model.market import Market
from cornhill.model.policies import Action
from cornhill.model.refusals import Refusal, refusal
from cornhill.model.reports import Items as Items
from cornhill.model.times import to_ns
from cornhill.store.queries import MAX_PAGE, Page
from cornhill.venue.venue import Venue

Handler = TypeVar("Handler", bound=Callable[..., Any])
Item = TypeVar("Item")
Stored = TypeVar("Stored")
Cursor = Annotated[int, Meta(ge=0, le=2**63 - 1, description="The `next` of the page before.")]

NO_POLICY: Final = None
"""In place of an action, for the few routes that must answer whatever the policies say."""

ITEMS_PER_TURN: Final = 10

_OF_AN_ACCOUNT = ("orders", "account", "keys")
_JSON = {"Content-Type": "application/json"}
_TEXT = {"Content-Type": "text/plain; version=0.0.4; charset=utf-8"}
_PRIVATE_JSON = _JSON | {"Cache-Control": "no-store"}


class Fields(Struct, forbid_unknown_fields=True, kw_only=True):
    """A query or body. An unknown field is refused, since ignoring a typo could cancel too much."""


class Form(Struct, kw_only=True):
    """OAuth's kind of body: it may be form-encoded, and its unknown fields are ignored."""


class Paging(Fields, kw_only=True):
    after: Cursor | None = None
    limit: Annotated[int, Meta(ge=1, le=MAX_PAGE)] = 100
    newest_first: bool = False

    def cursor(self) -> dict[str, Any]:
        return {"after": self.after, "limit": self.limit, "newest_first": self.newest_first}


class Period(Paging, kw_only=True):
    """Both ends are included."""

    start: datetime | None = None
    end: datetime | None = None

    def span_ns(self) -> tuple[int | None, int | None]:
        start_ns = None if self.start is None else to_ns(self.start, "start")
        return start_ns, None if self.end is None else to_ns(self.end, "end")


class PagingByName(Fields, kw_only=True):
    after: Annotated[str, Meta(min_length=1, max_length=512)] | None = None
    limit: Annotated[int, Meta(ge=1, le=MAX_PAGE)] = MAX_PAGE

    def page(self, table: Mapping[str, Stored], report: Callable[[Stored], Item]) -> "Items[Item]":
        found = self.first(table)
        return Items([report(table[name]) for name in found[: self.limit]], self._next(found))

    async def page_in_turns(
        self, names: Iterable[str], report: Callable[[str], list[Item]]
    ) -> "Items[Item]":
        """Of the names past the cursor, in order."""
        found = list(islice(names, self.limit + 1))
        shown = [item async for name in in_turns(found[: self.limit]) for item in report(name)]
        return Items(shown, self._next(found))

    def first(self, names: Iterable[str], after: str | None = None) -> list[str]:
        """A page and one more. Sorting 100,000 names would hold matching ten times as long."""
        last = (self.after or "") if after is None else after
        return nsmallest(self.limit + 1, filter(last.__lt__, names))

    def _next(self, found: list[str]) -> str | None:
        return found[self.limit - 1] if len(found) > self.limit else None


async def in_turns(many: Iterable[Item]) -> AsyncIterator[Item]:
    """Matching has a turn after every few, so that a long answer never stalls it."""
    for number, each in enumerate(many, 1):
        yield each
        if number % ITEMS_PER_TURN == 0:
            await asyncio.sleep(0)


def items(page: Page[Stored], report: Callable[[Stored], Item]) -> Items[Item]:
    cursor = None if page.next is None else str(page.next)
    return Items([report(item) for item in page.items], cursor)


@dataclass(slots=True)
class Call:
    """What a handler works with."""

    venue: Venue
    desk: Desk
    request: web.BaseRequest
    caller: Caller = field(init=False)
    """Unset on a public route."""

    @property
    def rights(self) -> Rights:
        return self.caller.rights if hasattr(self, "caller") else self.venue.policies.anonymous

    def may_read(self, symbol: str) -> bool:
        """For a list, which leaves out the markets whose data the caller may not read."""
        try:
            self.rights.require(Action.MARKETS_READ, symbol)
        except Refusal:
            return False
        return True

    def market(self, symbol: str) -> Market:
        market = self.venue.markets.get(symbol)
        if market is None:
            raise refusal(Code.NOT_FOUND, f"there is no market {symbol[:64]}")
        return market


class Route:
    def __init__(
        self,
        method: str,
        path: str,
        action: Action | None,
        handler: Callable[..., Any],
        reflects_state: bool = True,
    ) -> None:
        hints = get_type_hints(handler)
        self.method = method
        self.path = path
        self.action = action
        self.is_public = action in (NO_POLICY, Action.MARKETS_READ)
        """Whether it can be called without a token."""
        self.handler = handler
        self.reflects_state = reflects_state
        """Whether its answer must wait until every command so far is durable."""
        self.needs_account = action is not None and action.resource in _OF_AN_ACCOUNT
        self.is_async = inspect.iscoroutinefunction(handler)
        self.variables: list[str] = re.findall(r"{(\w+)}", path)
        self.pattern = re.compile(re.sub(r"{(\w+)}", r"(?P<\1>[^/]+)", path))
        self.query: type[Fields] | None = hints.get("query")
        self.body: Any = hints.get("body")
        self.takes_form = self.body is not None and issubclass(self.body, Form)
        headers = _PRIVATE_JSON if self.takes_form else _JSON
        self.answer, *others = _alternatives(hints["return"])
        self.can_stream = bool(others)
        self.encode: Callable[[Any], bytes] = encode
        if self.answer is bytes:
            headers, self.encode = _TEXT, bytes
        self.replies = Replies(headers)

    @cached_property
    def read_body(self) -> Callable[[bytes], Any]:
        """Made at first use: making every route's would slow each start."""
        return bytes if self.body is bytes else reader(self.body or Fields)


def _alternatives(hint: Any) -> tuple[Any, ...]:
    return get_args(hint) if get_origin(hint) in (Union, UnionType) else (hint,)


class Routes(list[Route]):
    """A group of routes, with the decorator that adds to it."""

    def add(self, method: str, path: str, action: Action | None) -> Callable[[Handler], Handler]:
        def register(handler: Handler) -> Handler:
            self.append(Route(method, path, action, handler))
            return handler

        return register


class Router:
    def __init__(self, routes: list[Route]) -> None:
        self._routes = routes
        self._fixed = {(route.method, route.path): route for route in routes if not route.variables}
        self._varying = [route for route in routes if route.variables]

    def find(self, method: str, path: str) -> tuple[Route, dict[str, Any]]:
        """The route, and its path's variables. `path` is still percent-encoded."""
        route = self._fixed.get((method, path))
        if route is not None:
            return route, {}
        for route in self._varying:
            if route.method == method and (match := route.pattern.fullmatch(path)):
                return route, {name: unquote(text) for name, text in match.groupdict().items()}
        if allowed := self.methods(path):
            raise refusal(Code.METHOD_NOT_ALLOWED, f"this route takes {allowed}")
        raise refusal(Code.NOT_FOUND, "there is no such route: see /openapi.json")

    def methods(self, path: str) -> str:
        return ", ".join(sorted({r.method for r in self._routes if r.pattern.fullmatch(path)}))
