"""What an operator defines: settings, assets, markets and limits.

Each type is at once a table of `venue.toml`, a body of the admin API and a journalled record.
Each checks itself; the core checks that it fits the rest of the venue.
"""

from datetime import datetime, time
from decimal import Decimal
from enum import StrEnum
from typing import Annotated, Literal

from msgspec import Meta, Struct

from cornhill.model.errors import CornhillError
from cornhill.model.numbers import bounded
from cornhill.model.times import to_ns

MAX_DECIMALS = 24

# `$` alone would let a final newline through.
END = r"$(?!\n)"

Name = Annotated[str, Meta(pattern=r"^[A-Za-z0-9][A-Za-z0-9_.-]{0,63}" + END)]
"""Safe in a URL's path, a file name, a log and a spreadsheet."""
Text = Annotated[str, Meta(pattern=r"^[^\x00-\x1f\x7f]{1,255}" + END)]
"""One line of a user's own text."""
Count = Annotated[int, Meta(ge=0, le=1_000_000_000)]


class Input(Struct, frozen=True, forbid_unknown_fields=True, kw_only=True):
    """Something a person wrote. Its numbers and times are bounded as it is built."""

    def __post_init__(self) -> None:
        try:
            for name in self.__struct_fields__:
                value = getattr(self, name)
                if isinstance(value, Decimal):
                    bounded(value, name)
                elif isinstance(value, datetime):
                    to_ns(value, name)
            self.check()
        except CornhillError as error:
            raise ValueError(str(error)) from None  # msgspec adds where it was found

    def check(self) -> None:
        """Raise `CornhillError` if the fields contradict each other."""


def require(holds: bool, message: str) -> None:
    if not holds:
        raise CornhillError(message)


class ClockKind(StrEnum):
    WALL = "wall"
    MANUAL = "manual"


class Settings(Input, frozen=True, kw_only=True):
    name: Name
    clock: ClockKind = ClockKind.WALL
    start: datetime | None = None
    """Where a manual clock begins; by default, at the real time of the first start."""
    day_boundary: time = time(0)
    """The time of day, in UTC, at which spent credit returns to zero."""

    def check(self) -> None:
        require(self.day_boundary.tzinfo is None, "day_boundary is in UTC: give it no zone")
        require(
            self.start is None or self.clock is not ClockKind.WALL,
            'a wall clock has no start: remove it, or set clock = "manual"',
        )


class Asset(Input, frozen=True, kw_only=True):
    name: Name
    decimals: Annotated[int, Meta(ge=0, le=MAX_DECIMALS)]


class Listing(Input, frozen=True, kw_only=True):
    """A market's definition."""

    symbol: Name
    kind: Literal["spot"] = "spot"
    base: Name
    quote: Name
    tick: Decimal
    step: Decimal
    max_quantity: Decimal | None = None
    maker_fee_bps: Decimal = Decimal(0)
    taker_fee_bps: Decimal = Decimal(0)
    band_bps: Decimal = Decimal(1000)
    """How far a buy may be above the reference price, or a sell below it. 0 turns the band off."""

    def check(self) -> None:
        maker, taker = self.maker_fee_bps, self.taker_fee_bps
        require(self.base != self.quote, "base and quote must be different assets")
        require(self.tick > 0 and self.step > 0, "tick and step must be positive")
        require(self.band_bps >= 0, "band_bps cannot be negative")
        require(0 <= taker <= 10_000, "taker_fee_bps must be from 0 to 10000")
        require(maker <= 10_000, "maker_fee_bps must be at most 10000")
        require(maker.copy_negate() <= taker, "the maker's rebate cannot exceed the taker's fee")
        require(
            self.max_quantity is None or self.max_quantity >= self.step,
            "max_quantity must be at least one step",
        )


class Scope(StrEnum):
    """Whose limit it is. `default` is for each trader without a limit of their own."""

    DEFAULT = "default"
    CONNECTION = "connection"
    TRADER = "trader"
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
        return f"{self.scope}/{self.currency}/{self.id or ''}"
