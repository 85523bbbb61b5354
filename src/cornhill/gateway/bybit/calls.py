"""What every route works with: the call, the fields that choose markets, and pages."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from itertools import islice
from typing import Annotated, Any, Final, TypeVar

from msgspec import Meta, structs

from cornhill.gateway.bybit.instruments import Category, Instrument, Instruments
from cornhill.gateway.bybit.rows import MILLISECOND_NS, Row
from cornhill.gateway.bybit.tickers import Tickers
from cornhill.gateway.rest import routing
from cornhill.model.policies import Action
from cornhill.model.times import LATEST_NS
from cornhill.store.queries import MAX_PAGE, Page, Paged

MAX_SCANNED_PAGES: Final = 10
"""Of the store's, for one answer. One that this cuts short has a cursor to go on from."""

Stored = TypeVar("Stored")
Key = Callable[[Any], tuple[int, int]]
"""A stored item's cursor, and its time."""
Limit = Annotated[int, Meta(ge=1, le=MAX_PAGE)]
Milliseconds = Annotated[int, Meta(ge=0, le=LATEST_NS // MILLISECOND_NS)]


@dataclass(slots=True)
class Call(routing.Call):
    instruments: Instruments
    tickers: Tickers

    def public(self, query: "OfMarket") -> Instrument:
        """The market that a query names, if the caller may read its data."""
        instrument = self.instruments.named(query.category, query.symbol)
        self.rights.require(Action.MARKETS_READ, instrument.symbol)
        return instrument

    def chosen(self, choice: "Choice") -> dict[str, Instrument]:
        """By our symbol."""
        if choice.symbol:
            instrument = self.instruments.named(choice.category, choice.symbol)
            return {instrument.symbol: instrument}
        return {each.symbol: each for each in self.instruments.all() if choice.covers(each)}

    def readable(self, choice: "Choice") -> list[Instrument]:
        """A list leaves out the markets whose data the caller may not read."""
        if choice.symbol:
            return [self.public(OfMarket(category=choice.category, symbol=choice.symbol))]
        return [each for each in self.chosen(choice).values() if self.may_read(each.symbol)]


class Fields(routing.Fields, kw_only=True, rename="camel", forbid_unknown_fields=False):
    """Clients pass their own options along, so only where that could do harm is one refused."""


class OfMarket(Fields, kw_only=True):
    category: Category
    symbol: str


class Choice(Fields, kw_only=True):
    """One market, or those of a category."""

    category: Category
    symbol: str = ""
    base_coin: str = ""
    settle_coin: str = ""

    def covers(self, instrument: Instrument) -> bool:
        return (
            instrument.category == self.category
            and self.base_coin.upper() in ("", instrument.base.upper())
            and self.settle_coin.upper() in ("", instrument.market.quote.upper())
        )


class Paging(Choice, kw_only=True):
    cursor: Annotated[str, Meta(pattern=r"^[0-9]{0,18}\Z")] = ""
    limit: Limit = 50

    @property
    def after(self) -> int | None:
        return int(self.cursor) if self.cursor else None

    def page(self, rows: Iterable[Row], next: int | None = None) -> Row:
        cursor = "" if next is None else str(next)
        return {"category": self.category, "list": list(rows), "nextPageCursor": cursor}

    def cut(
        self, markets: Iterable[Instrument], is_wanted: Callable[[Instrument], bool]
    ) -> Page[Instrument]:
        """The cursor is a place among them all, which stays good as those wanted come and go."""
        listed = islice(enumerate(markets), self.after, None)
        found = list(islice(((n, each) for n, each in listed if is_wanted(each)), self.limit + 1))
        next = found.pop()[0] if len(found) > self.limit else None
        return Page([each for _, each in found], next)


class Period(Paging, kw_only=True):
    start_time: Milliseconds = 0
    end_time: Milliseconds = LATEST_NS // MILLISECOND_NS

    async def scan(
        self, call: Call, query: Paged[Page[Stored]], is_wanted: Callable[[Stored], bool], key: Key
    ) -> Page[Stored]:
        """Newest first. The store knows no categories, so its pages are sifted here."""
        found: list[Stored] = []
        query = structs.replace(query, after=self.after, limit=self.limit, newest_first=True)
        for _ in range(MAX_SCANNED_PAGES):
            page = await call.venue.ask(query)
            for item in page.items:
                cursor, time_ns = key(item)
                if time_ns // MILLISECOND_NS < self.start_time:
                    return Page(found, None)
                if time_ns // MILLISECOND_NS <= self.end_time and is_wanted(item):
                    found.append(item)
                    if len(found) == self.limit:
                        return Page(found, page.next if item is page.items[-1] else cursor)
            if page.next is None:
                break
            query = structs.replace(query, after=page.next, limit=MAX_PAGE)
        return Page(found, page.next)
