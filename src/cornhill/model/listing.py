"""A market's definition: its grid, fees, hours and contract terms.

Like the rest of a venue's definition it checks itself, and it fills in its kind's defaults.
"""

from datetime import date, datetime, time, timedelta
from decimal import Decimal
from fractions import Fraction
from itertools import pairwise
from typing import Annotated, Final, Literal

from msgspec import Meta
from msgspec.structs import force_setattr

from cornhill.model.inputs import END, Input, Name, Text, require
from cornhill.model.terms import BookKind, LotPolicy, ShortSales, TimeInForce

MAX_BRACKETS: Final = 16

Minutes = Annotated[int, Meta(ge=0, le=720)]
Interval = Literal["1m", "5m", "15m", "30m", "1h", "2h", "4h", "8h", "12h", "24h"]
Weekday = Literal["mon", "tue", "wed", "thu", "fri", "sat", "sun"]
OrderKind = Literal["limit", "market", "pegged", "stop"]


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


class Bracket(Input, frozen=True, kw_only=True):
    """The margin rates on one slice of a position's notional. The last has no `up_to`."""

    up_to: Decimal | None = None
    initial_margin_bps: Decimal
    maintenance_margin_bps: Decimal

    def check(self) -> None:
        require(
            0 < self.maintenance_margin_bps <= self.initial_margin_bps <= 10_000,
            "maintenance_margin_bps must be above 0, and initial_margin_bps from that to 10000",
        )


_BRACKETS = tuple(
    Bracket(up_to=up_to, initial_margin_bps=2 * bps, maintenance_margin_bps=bps)
    for up_to, bps in [
        (Decimal(100_000), Decimal(100)),
        (Decimal(1_000_000), Decimal(200)),
        (None, Decimal(500)),
    ]
)

# The keys that each kind of market takes beyond the common ones, with their defaults.
_NEEDED = ...
_CONTRACT: dict[str, object] = {
    "band_bps": Decimal(500),
    "index": _NEEDED,
    "multiplier": Decimal(1),
    "position_limit": Decimal(10_000_000),
    "open_interest_cap": Decimal(100_000_000),
    "slice_notional": Decimal(10_000),
    "liquidation_fee_bps": Decimal(25),
}
_LINEAR = _CONTRACT | {
    "initial_margin_bps": None,
    "maintenance_margin_bps": None,
    "brackets": None,
    "impact_notional": Decimal(10_000),
    "daily_settlement": False,
}
_DATED: dict[str, object] = {"expiry": _NEEDED, "delivery": "cash"}
_KEYS: dict[str, dict[str, object]] = {
    "spot": {"band_bps": Decimal(1000)},
    "perpetual": _LINEAR
    | {
        "funding_interval": "8h",
        "funding_cap_bps": Decimal(75),
        "funding_interest_bps": Decimal(0),
    },
    "future": _LINEAR | _DATED,
    "option": _CONTRACT
    | _DATED
    | {"strike": _NEEDED, "right": _NEEDED, "style": "european", "volatility": _NEEDED}
    | {"rate": Decimal(0), "dividend_yield": Decimal(0)},
}
_KIND_KEYS = {key: None for keys in _KEYS.values() for key in keys}
_POSITIVE = (
    *("multiplier", "position_limit", "open_interest_cap"),
    *("impact_notional", "slice_notional", "strike"),
)
_BOUNDS = {
    "liquidation_fee_bps": (0, 10_000),
    "funding_cap_bps": (0, 1000),
    "funding_interest_bps": (-1000, 1000),
    "volatility": (Decimal("0.001"), 10),
    "rate": (-1, 1),
    "dividend_yield": (-1, 1),
}


class Listing(Input, frozen=True, kw_only=True):
    """A market's definition. A key that its kind does not take is null."""

    symbol: Name
    kind: Literal["spot", "perpetual", "future", "option"] = "spot"
    base: Name | None = None
    """The asset that a spot market trades, or that a contract delivers."""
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
    band_bps: Decimal | None = None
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

    index: Name | None = None
    multiplier: Decimal | None = None
    initial_margin_bps: Decimal | None = None
    maintenance_margin_bps: Decimal | None = None
    brackets: Annotated[tuple[Bracket, ...], Meta(min_length=1, max_length=MAX_BRACKETS)] | None = (
        None
    )
    position_limit: Decimal | None = None
    open_interest_cap: Decimal | None = None
    impact_notional: Decimal | None = None
    """The mark follows the average price of trading this much."""
    slice_notional: Decimal | None = None
    """The least that a liquidation sends at a time."""
    liquidation_fee_bps: Decimal | None = None
    daily_settlement: bool | None = None
    funding_interval: Interval | None = None
    funding_cap_bps: Decimal | None = None
    funding_interest_bps: Decimal | None = None
    expiry: datetime | None = None
    delivery: Literal["cash", "physical"] | None = None
    strike: Decimal | None = None
    right: Literal["call", "put"] | None = None
    style: Literal["european", "american"] | None = None
    volatility: Decimal | None = None
    rate: Decimal | None = None
    dividend_yield: Decimal | None = None

    def check(self) -> None:
        self._fill_in()
        self._check_trading()
        if self.kind != "spot":
            self._check_contract()

    def _fill_in(self) -> None:
        keys, kind = _KEYS[self.kind], self.kind
        if kind == "option":  # it may be written as a future is, but its margin has no rates
            force_setattr(self, "initial_margin_bps", None)
            force_setattr(self, "maintenance_margin_bps", None)
        for key in _KIND_KEYS:
            if getattr(self, key) is not None:
                require(key in keys, f"{kind} markets take no {key}")
            else:
                require(keys.get(key) is not _NEEDED, f"{kind} markets need the key {key}")
                force_setattr(self, key, keys.get(key))
        if self.delivery == "physical":
            force_setattr(self, "base", self.base or self.index)
        require(kind != "spot" or self.base is not None, "a spot market needs the key base")
        initial, maintenance = self.initial_margin_bps, self.maintenance_margin_bps
        if initial is not None and maintenance is not None and self.brackets is None:
            Bracket(initial_margin_bps=initial, maintenance_margin_bps=maintenance)
        elif "brackets" in keys:
            require(
                initial is None and maintenance is None,
                "give both initial_margin_bps and maintenance_margin_bps, or brackets",
            )
            force_setattr(self, "brackets", self.brackets or _BRACKETS)

    def _check_contract(self) -> None:
        require(self.settlement == "prefunded", "a contract is margined, and never on credit")
        require(not self.tick_bands, "a contract has one tick, and no tick_bands")
        for key in _POSITIVE:
            require(getattr(self, key) is None or getattr(self, key) > 0, f"{key} must be positive")
        for key, (least, most) in _BOUNDS.items():
            value = getattr(self, key)
            require(value is None or least <= value <= most, f"{key} must be {least} to {most}")
        require(_divides(self.tick, self.strike or self.tick), "strike must be a whole tick")
        require(not (self.expiry and self.expiry.microsecond), "expiry must be a whole second")
        *inner, last = [bracket.up_to for bracket in self.brackets or ()] or [None]
        require(
            last is None
            and all(low < high for low, high in pairwise([0, *(e or 0 for e in inner)])),
            "each bracket needs a higher up_to than the one before, and the last has none",
        )

    def _check_trading(self) -> None:
        maker, taker = self.maker_fee_bps, self.taker_fee_bps
        require(self.base != self.quote, "base and quote must be different assets")
        require(self.tick > 0 and self.step > 0, "tick and step must be positive")
        require((self.band_bps or 0) >= 0, "band_bps cannot be negative")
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
