"""What users ask and are told of options. Every number that is told is plain decimal text."""

import itertools
from collections.abc import Mapping
from datetime import UTC, datetime
from decimal import Decimal
from typing import Annotated, Literal

import msgspec
from msgspec import Meta, Struct, structs

from cornhill.model.codes import Code
from cornhill.model.events import unknown_symbol
from cornhill.model.inputs import Input, Name, require
from cornhill.model.listing import Listing, Schedule
from cornhill.model.margin import GiveNotice, MarginModel, Notice
from cornhill.model.market import Market
from cornhill.model.numbers import bounded, plain
from cornhill.model.refusals import refusal
from cornhill.model.times import to_ns

MAX_CHAIN = 1000
MAX_LEGS = 500

Right = Literal["call", "put"]
Style = Literal["european", "american"]
NoticeAction = Literal["exercise", "abandon"]

_MONTHS = ("JAN", "FEB", "MAR", "APR", "MAY", "JUN", "JUL", "AUG", "SEP", "OCT", "NOV", "DEC")


class ChainRequest(Input, frozen=True, kw_only=True):
    """An option for each expiry, strike and right. The other keys are a market's."""

    expiries: Annotated[tuple[datetime, ...], Meta(min_length=1)]
    strikes: Annotated[tuple[Decimal, ...], Meta(min_length=1)]
    rights: Annotated[tuple[Right, ...], Meta(min_length=1)] = ("call", "put")
    prefix: Name | None = None
    """How each symbol begins: by default, with the index's name."""

    index: Name
    quote: Name
    tick: Decimal
    step: Decimal
    volatility: Decimal
    style: Style | None = None
    delivery: Literal["cash", "physical"] | None = None
    base: Name | None = None
    multiplier: Decimal | None = None
    rate: Decimal | None = None
    dividend_yield: Decimal | None = None
    maker_fee_bps: Decimal = Decimal(0)
    taker_fee_bps: Decimal = Decimal(0)
    band_bps: Decimal | None = None
    position_limit: Decimal | None = None
    open_interest_cap: Decimal | None = None
    schedule: Schedule | None = None

    def check(self) -> None:
        count = len(self.expiries) * len(self.strikes) * len(self.rights)
        require(count <= MAX_CHAIN, f"this is {count} options: list at most {MAX_CHAIN} at a time")
        for expiry in self.expiries:
            to_ns(expiry, "an expiry")
        for strike in self.strikes:
            bounded(strike, "a strike")

    def listings(self) -> tuple[Listing, ...]:
        choices = itertools.product(self.expiries, self.strikes, self.rights)
        return tuple(self._listing(*choice) for choice in choices)

    def _listing(self, expiry: datetime, strike: Decimal, right: Right) -> Listing:
        symbol = _symbol(self.prefix or self.index, expiry.astimezone(UTC), strike, right)
        keys = {k: v for k, v in structs.asdict(self).items() if k in Listing.__struct_fields__}
        keys |= {"symbol": symbol, "expiry": expiry, "strike": strike, "right": right}
        try:
            return msgspec.convert(keys | {"kind": "option"}, Listing)
        except ValueError as error:
            raise refusal(Code.MALFORMED, f"{symbol}: {error}") from None


def _symbol(prefix: str, expiry: datetime, strike: Decimal, right: Right) -> str:
    """Such as BTC-26MAR27-60000-C."""
    price = plain(strike).rstrip("0").rstrip(".") if "." in plain(strike) else plain(strike)
    return f"{prefix}-{expiry.day}{_MONTHS[expiry.month - 1]}{expiry:%y}-{price}-{right[0].upper()}"


class OptionReport(Struct, gc=False):
    """One row of a chain. Greeks are per unit of the underlying. What does not exist is null."""

    symbol: str
    expiry: str
    strike: str
    right: Right
    style: Style
    open_interest: str
    bid: str | None = None
    bid_size: str | None = None
    bid_volatility: str | None = None
    ask: str | None = None
    ask_size: str | None = None
    ask_volatility: str | None = None
    mark_price: str | None = None
    mark_volatility: str | None = None
    delta: str | None = None
    gamma: str | None = None
    vega: str | None = None
    theta: str | None = None
    rho: str | None = None
    priced_at: str | None = None


class GreeksReport(Struct, gc=False):
    """The sum over an account's positions on one index, futures and perpetuals included."""

    account: str
    index: str
    priced_at: str | None
    delta_notional: str
    delta: str
    gamma: str
    vega: str
    theta: str
    rho: str


class Leg(Input, frozen=True, kw_only=True):
    """`quantity` is negative for a short."""

    symbol: Name
    quantity: Decimal


class WhatIfRequest(Input, frozen=True, kw_only=True):
    """The model is by default the account's. `include_held` adds the positions that it has."""

    positions: Annotated[tuple[Leg, ...], Meta(min_length=1, max_length=MAX_LEGS)]
    model: MarginModel | None = None
    include_held: bool = False


class WhatIfReport(Struct, gc=False):
    """`option_value` is the options' signed worth at their marks, which equity would carry."""

    model: MarginModel
    currency: str
    initial_margin: str
    maintenance_margin: str
    option_value: str


class NoticeRequest(Input, frozen=True, kw_only=True):
    """A quantity of 0 withdraws the notice."""

    action: NoticeAction
    quantity: Decimal

    def command(self, account: str, symbol: str, markets: Mapping[str, Market]) -> GiveNotice:
        lots = lots_in(markets, symbol, self.quantity)
        return GiveNotice(Notice(account, symbol, self.action, lots))


class NoticeReport(Struct, gc=False):
    symbol: str
    action: NoticeAction
    quantity: str


def lots_in(markets: Mapping[str, Market], symbol: str, quantity: Decimal) -> int:
    market = markets.get(symbol)
    if market is None:
        unknown = unknown_symbol(symbol[:64])
        raise refusal(unknown.code, unknown.detail)
    lots = market.lot.count(quantity)
    if lots is None:
        detail = f"{plain(quantity)} of {symbol} is not a multiple of {market.lot.text(1)}"
        raise refusal(Code.WRONG_QUANTITY, detail)
    return lots
