"""What an operator defines: settings, assets, participants and limits. Markets are in `listing`.

Each type is at once a table of `venue.toml`, a body of the admin API and a journalled record.
Each checks itself; the core checks that it fits the rest of the venue.
"""

from datetime import datetime, time
from decimal import Decimal
from enum import StrEnum
from typing import Annotated

from msgspec import Meta

from cornhill.model.inputs import Count, Input, Name, Text, require
from cornhill.model.listing import Listing
from cornhill.model.terms import BookKind, Capacity

MAX_DECIMALS = 24
MAX_SPEED = 1_000_000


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
    delta_notional: Decimal | None = None
    gamma: Decimal | None = None
    vega: Decimal | None = None
    """These three bound each account's net exposure to each index, in either direction."""
    enabled: bool = True

    def check(self) -> None:
        if self.scope is Scope.DEFAULT:
            require(self.id is None, "the default limit takes no id")
        else:
            require(self.id is not None, f"a {self.scope} limit needs the {self.scope}'s id")
        require(self.notional >= 0, "notional cannot be negative")
        require((self.order_notional or 0) >= 0, "order_notional cannot be negative")
        require(
            min(self.delta_notional or 0, self.gamma or 0, self.vega or 0) >= 0,
            "a limit on a Greek cannot be negative",
        )
        require(self.burst is None or self.rate is not None, "burst needs a rate")

    @property
    def key(self) -> str:
        return usage_key(self.scope, self.id or "", self.currency)


def usage_key(scope: Scope, id: str, currency: str) -> str:
    return f"{scope}/{currency}/{id}"


Definition = Settings | Asset | Listing | Customer | Trader | Connection | Limit
