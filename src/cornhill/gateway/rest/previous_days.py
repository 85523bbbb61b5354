"""Markets' daily summaries. A market's newest sets its reference price and its lot policy."""

import asyncio
import datetime
from decimal import Decimal
from typing import Annotated

from msgspec import Meta, Struct

from cornhill.gateway.rest.routing import Call, Fields, Items, Paging, Routes, items
from cornhill.model.codes import Code
from cornhill.model.commands import SetPreviousDays
from cornhill.model.errors import CornhillError
from cornhill.model.inputs import Input, Name, require
from cornhill.model.numbers import plain
from cornhill.model.policies import Action
from cornhill.model.records import PreviousDay
from cornhill.model.refusals import refusal
from cornhill.model.spreadsheets import Row, Sheet
from cornhill.model.terms import LotPolicy
from cornhill.model.times import to_datetime
from cornhill.store.queries import PreviousDaysOf

MAX_DAYS = 10_000
"""In one request, which is one command."""

routes = Routes()


class DaySummary(Input, frozen=True, kw_only=True):
    symbol: Name
    date: datetime.date
    close: Decimal
    volume: Decimal = Decimal(0)
    lot_policy: LotPolicy | None = None

    def check(self) -> None:
        require(self.volume >= 0, "volume cannot be negative")


class DaySummaries(Fields, kw_only=True):
    days: Annotated[list[DaySummary], Meta(max_length=MAX_DAYS)]


class Imported(Struct):
    days: int
    markets: int


@routes.add("GET", "/v1/markets/{symbol}/previous-days", Action.MARKETS_READ)
async def list_previous_days(call: Call, symbol: str, query: Paging) -> Items[DaySummary]:
    """The market's summaries, by date."""
    market = call.market(symbol)

    def summary(day: PreviousDay) -> DaySummary:
        close = Decimal(market.pip.text(day.close_pips))
        return DaySummary(
            symbol=symbol, date=day.date, close=close, volume=day.volume, lot_policy=day.lot_policy
        )

    return items(await call.venue.ask(PreviousDaysOf(symbol, **query.cursor())), summary)


@routes.add("POST", "/v1/admin/previous-days", Action.MARKETS_WRITE)
def set_previous_days(call: Call, body: DaySummaries) -> Imported:
    """Keep all of these summaries, or none."""
    return _keep(call, {f"day {number}": day for number, day in enumerate(body.days, 1)})


@routes.add("POST", "/v1/admin/previous-days/import", Action.MARKETS_WRITE)
async def import_previous_days(call: Call, body: bytes) -> Imported:
    """The same from CSV, with symbol, date, close, and optionally volume and lot_policy."""
    return _keep(call, await asyncio.to_thread(_read, body))


def _read(data: bytes) -> dict[str, DaySummary]:
    rows = Sheet(data, ["symbol", "date", "close"], ["volume", "lot_policy"]).rows
    require(len(rows) <= MAX_DAYS, f"the file has more than {MAX_DAYS:,} rows: split it")
    return {f"line {row.line}": _summary(row) for row in rows}


def _summary(row: Row) -> DaySummary:
    volume = row.number("volume") if row.text("volume") else Decimal(0)
    if volume < 0:
        raise row.error("volume", "is negative: write what traded, or 0")
    policy = row.text("lot_policy") and row.choice("lot_policy", list(LotPolicy))
    return DaySummary(
        symbol=row.text("symbol"),
        date=row.date("date"),
        close=row.number("close"),
        volume=volume,
        lot_policy=LotPolicy(policy) if policy else None,
    )


def _keep(call: Call, summaries: dict[str, DaySummary]) -> Imported:
    """Each summary is under the words that say where it was written."""
    today = to_datetime(call.venue.now_ns()).date()
    days: dict[tuple[str, datetime.date], PreviousDay] = {}
    for place, summary in summaries.items():
        try:
            day = _previous_day(call, summary, today)
            is_same = days.setdefault((day.symbol, day.date), day) == day
            require(is_same, f"{day.symbol} on {day.date} is given twice: remove one")
        except CornhillError as error:
            raise refusal(Code.WRONG_SETTING, f"{place}: {error}") from None
    symbols = sorted({symbol for symbol, _ in days})
    for symbol in symbols:
        call.caller.rights.require(Action.MARKETS_WRITE, symbol)
    call.venue.operate(SetPreviousDays(call.caller.trader, tuple(days.values())))
    return Imported(len(days), len(symbols))


def _previous_day(call: Call, summary: DaySummary, today: datetime.date) -> PreviousDay:
    market = call.venue.markets.get(summary.symbol)
    if market is None:
        raise CornhillError(f"there is no market {summary.symbol[:64]!r}: list it, or remove this")
    # A mistyped year would stay the newest, and keep every true day from setting the price.
    require(summary.date <= today, f"{summary.date} has not come yet: correct the date")
    require(summary.close > 0, f"the close must be positive, not {plain(summary.close)}")
    close_pips = market.pips(summary.close)
    return PreviousDay(summary.symbol, summary.date, close_pips, summary.volume, summary.lot_policy)
