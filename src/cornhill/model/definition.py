"""What an operator defines: settings, assets, markets, participants and limits.

Each type is at once a table of `venue.toml`, a body of the admin API and a journalled record.
Each checks itself; the core checks that it fits the rest of the venue.
"""

from datetime import date, datetime, time, timedelta
from decimal import Decimal
from enum import StrEnum
from fractions import Fraction
from itertools import pairwise
from typing import Annotated, Literal

from msgspec import Meta

from cornhill.model.inputs import END, Count, Input, Name, Text, require
from cornhill.model.terms import BookKind, Capacity, LotPolicy, ShortSales, TimeInForce

MAX_DECIMALS = 24
MAX_SPEED = 1_000_000

Minutes = Annotated[int, Meta(ge=0, le=720)]
Weekday = Literal["mon", "tue", "wed", "thu", "fri", "sat", "sun"]
OrderKind = Literal["limit", "market", "pegged", "stop"]


class ClockKind(StrEnum):
    WALL = "wall"
    MANUAL = "manual"
    SIMULATED = "simulated"


class Settings(Input, frozen=True, kw_only=True):
    name: Name
    clock: ClockKind = ClockKind.WALL
    start: datetime | None = None
    """Where a manual or simulated clock begins; by default, at the first start's real time."""
    speed: Decimal = Decimal(1)
    """Of a simulated clock: its seconds in one real second."""
    auto_next_day: bool = False
    """A simulated clock jumps to the next open after 30 real seconds outside trading hours."""
    day_boundary: time = time(0)
    """The time of day, in UTC, at which spent credit returns to zero."""

    def check(self) -> None:
        require(self.day_boundary.tzinfo is None, "day_boundary is in UTC: give it no zone")
        require(
            self.start is None or self.clock is not ClockKind.WALL,
            'a wall clock has no start: remove it, or set clock = "manual"',
        )
        require(0 < self.speed <= MAX_SPEED, f"speed must be above 0 and at most {MAX_SPEED}")
        require(
            self.clock is ClockKind.SIMULATED or (self.speed == 1 and not self.auto_next_day),
            'speed and auto_next_day need clock = "simulated"',
        )


class Asset(Input, frozen=True, kw_only=True):
    name: Name
    decimals: Annotated[int, Meta(ge=0, le=MAX_DECIMALS)]


class Schedule(Input, frozen=True, kw_only=True):
    """Trading hours, in local time. A `close` before `open` is on the next day."""

    calendar: Name | None = None
    """An exchange of `exchange_calendars`, such as XNYS: its zone, days, hours and holidays."""
    time_zone: Text | None = None
    open: time | None = None
    close: time | None = None
    days: Annotated[tuple[Weekday, ...], Meta(min_length=1, max_length=7)] | None = None
    """By default, Monday to Friday."""
    holidays: Annotated[tuple[date, ...], Meta(max_length=10_000)] = ()
    pre_open_minutes: Minutes = 0
    """Orders are collected this long before the open, for its auction."""
    closing_auction_minutes: Minutes = 0
    """Likewise before the close."""

    def check(self) -> None:
        require((self.open is None) == (self.close is None), "give both open and close")
        require(
            not any(at and at.tzinfo for at in (self.open, self.close)),
            "open and close are in local time: name the zone in time_zone",
        )
        if self.open is not None and self.close is not None:
            hours = datetime.combine(date.min, self.close) - datetime.combine(date.min, self.open)
            length = hours % timedelta(days=1)
            require(
                length > timedelta(minutes=self.closing_auction_minutes)
                and length + timedelta(minutes=self.pre_open_minutes) < timedelta(days=1),
                "a day must outlast its closing auction, and close before the next pre-open",
            )
        if self.calendar is None:
            require(self.open is not None, "a schedule needs a calendar, or open and close")
        else:
            require(
                self.time_zone is None and self.days is None,
                "a calendar has its own time_zone and days: remove them",
            )


class TickBand(Input, frozen=True, kw_only=True):
    """From this price up, prices are multiples of this tick."""

    from_price: Decimal
    tick: Decimal

    def check(self) -> None:
        require(self.from_price > 0 and self.tick > 0, "from_price and tick must be positive")
        require(_divides(self.tick, self.from_price), "from_price must be a multiple of its tick")


class Listing(Input, frozen=True, kw_only=True):
    """A market's definition."""

    symbol: Name
    kind: Literal["spot"] = "spot"
    base: Name
    quote: Name
    isin: Annotated[str, Meta(pattern="^[A-Z]{2}[A-Z0-9]{9}[0-9]" + END)] | None = None
    book: BookKind = BookKind.LIT
    settlement: Literal["prefunded", "credit"] = "prefunded"
    tick: Decimal
    tick_bands: Annotated[tuple[TickBand, ...], Meta(max_length=32)] = ()
    step: Decimal
    max_quantity: Decimal | None = None
    board_lot: Decimal | None = None
    lot_policy: LotPolicy | None = None
    """By default `board` on a lit book, `odd` on an odd-lot book and `all` on a dark one."""
    maker_fee_bps: Decimal = Decimal(0)
    taker_fee_bps: Decimal = Decimal(0)
    band_bps: Decimal = Decimal(1000)
    """How far a buy may be above the reference price, or a sell below it. 0 turns the band off."""
    large_in_scale: Decimal = Decimal(0)
    """The least that a hidden order may be worth."""
    short_sales: ShortSales = ShortSales.ANY
    order_types: tuple[OrderKind, ...] = ("limit", "market", "pegged", "stop")
    times_in_force: tuple[TimeInForce, ...] = tuple(TimeInForce)
    outside_quotes: bool = False
    """Whether pegs and price protection may use other venues' best prices."""
    schedule: Schedule | None = None
    """Without one, the market is open around the clock."""

    def check(self) -> None:
        maker, taker = self.maker_fee_bps, self.taker_fee_bps
        require(self.base != self.quote, "base and quote must be different assets")
        require(self.tick > 0 and self.step > 0, "tick and step must be positive")
        require(self.band_bps >= 0, "band_bps cannot be negative")
        require(self.large_in_scale >= 0, "large_in_scale cannot be negative")
        require(0 <= taker <= 10_000, "taker_fee_bps must be from 0 to 10000")
        require(maker <= 10_000, "maker_fee_bps must be at most 10000")
        require(maker.copy_negate() <= taker, "the maker's rebate cannot exceed the taker's fee")
        require(
            self.max_quantity is None or self.max_quantity >= self.step,
            "max_quantity must be at least one step",
        )
        if self.board_lot is None:
            require(self.lot_policy is None, "lot_policy needs a board_lot")
            require(self.book is not BookKind.ODD_LOT, "an odd-lot book needs a board_lot")
        else:
            require(
                self.board_lot > 0 and _divides(self.step, self.board_lot),
                "board_lot must be a positive multiple of the step",
            )
        require(
            all(_divides(self.tick, band.tick) for band in self.tick_bands),
            "each band's tick must be a multiple of the market's",
        )
        require(
            all(low.from_price < high.from_price for low, high in pairwise(self.tick_bands)),
            "list tick_bands from the lowest price up",
        )


def _divides(unit: Decimal, number: Decimal) -> bool:
    return Fraction(number) % Fraction(unit) == 0


class Customer(Input, frozen=True, kw_only=True):
    """A firm of traders."""

    id: Text
    enabled: bool = True


class Trader(Input, frozen=True, kw_only=True):
    """A token's subject. One without a record is enabled, and belongs to no customer."""

    id: Text
    customer: Text | None = None
    enabled: bool = True


class Connection(Input, frozen=True, kw_only=True):
    """An API key's id, or a bare token's subject. One without a record has these defaults."""

    id: Text
    suspended: bool = False
    books: tuple[BookKind, ...] = (BookKind.LIT,)
    capacities: tuple[Capacity, ...] = tuple(Capacity)
    entitlements: Annotated[tuple[Name, ...], Meta(max_length=100)] = ()
    """The regulation tags that it may send; and `cross`, to cross with its customer's accounts."""


class Scope(StrEnum):
    """Whose limit it is. `default` is for each trader without a limit of their own."""

    DEFAULT = "default"
    CONNECTION = "connection"
    TRADER = "trader"
    CUSTOMER = "customer"
    ACCOUNT = "account"


class Limit(Input, frozen=True, kw_only=True):
    scope: Scope
    id: Text | None = None
    currency: Name
    notional: Decimal
    """The most that working orders and today's fills may be worth together."""
    open_orders: Count = 1000
    order_notional: Decimal | None = None
    """The most that one order may be worth."""
    rate: Annotated[int, Meta(ge=1, le=1_000_000_000)] | None = None
    """Requests a second, in any currency."""
    burst: Annotated[int, Meta(ge=1, le=1_000_000_000)] | None = None
    """By default twice the rate."""
    enabled: bool = True

    def check(self) -> None:
        if self.scope is Scope.DEFAULT:
            require(self.id is None, "the default limit takes no id")
        else:
            require(self.id is not None, f"a {self.scope} limit needs the {self.scope}'s id")
        require(self.notional >= 0, "notional cannot be negative")
        require((self.order_notional or 0) >= 0, "order_notional cannot be negative")
        require(self.burst is None or self.rate is not None, "burst needs a rate")

    @property
    def key(self) -> str:
        return usage_key(self.scope, self.id or "", self.currency)


def usage_key(scope: Scope, id: str, currency: str) -> str:
    return f"{scope}/{currency}/{id}"


Definition = Settings | Asset | Listing | Customer | Trader | Connection | Limit
