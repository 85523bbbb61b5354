"""The contracts that the crowd's venue gains, and a toy option model that needs no floats.

Both indices begin at 100. Contracts expire at 08:00 on the second and third days.
"""

from decimal import Decimal

import msgspec

from cornhill.model import commands
from cornhill.model.contracts import ONE
from cornhill.model.definition import Limit
from cornhill.model.listing import Listing
from cornhill.model.margin import (
    MarginModel,
    MarginTerms,
    OptionMark,
    OptionRisk,
    PriceOptions,
    SetMarginTerms,
)
from cornhill.model.scenarios import PORTFOLIO, SPAN, Volatility
from cornhill.model.sources import Constituent, Index, Method
from tests.support.crowd import venue

INDICES = (
    Index(name="BTC", method=Method.MANUAL),
    Index(name="ETH", method=Method.MEDIAN, constituents=(Constituent(symbol="ETH-USD"),)),
)
MODELS = dict(zip(venue.TRADERS, [*MarginModel, MarginModel.CROSS], strict=True))
"""By account, at first."""


def _listing(symbol, kind, **terms):
    usual = {"quote": "USD", "tick": "0.05", "step": "1", "slice_notional": "1500"}
    usual |= {} if kind == "option" else {"impact_notional": "900"}
    names = {"symbol": symbol, "kind": kind, "index": symbol[:3]}
    return msgspec.convert(usual | terms | names, Listing, strict=False)


_FEES = {"maker_fee_bps": "-1.5", "taker_fee_bps": "4"}
_BRACKETS = [
    {"up_to": "3000", "initial_margin_bps": "200", "maintenance_margin_bps": "100"},
    {"up_to": "9000.5", "initial_margin_bps": "400", "maintenance_margin_bps": "230"},
    {"initial_margin_bps": "1000", "maintenance_margin_bps": "500"},
]
_FLAT = {"initial_margin_bps": "500", "maintenance_margin_bps": "125"}
_PHYSICAL = {"delivery": "physical", "base": "BTC"}
_SECOND, _THIRD = ({"expiry": f"2027-01-0{day}T08:00:00Z"} for day in (5, 6))
_CALL = {"right": "call", "strike": "96", "style": "american", "volatility": "0.6"}
CONTRACTS = (
    _listing("BTC-PERP", "perpetual", brackets=_BRACKETS, funding_cap_bps="30", **_FEES),
    _listing("BTC-JAN", "future", **_PHYSICAL, **_SECOND),
    _listing(
        "BTC-MAR",
        "future",
        expiry="2027-03-26T08:00:00Z",
        daily_settlement=True,
        position_limit="12000",
        open_interest_cap="15000",
        **_FLAT,
    ),
    _listing("BTC-CALL", "option", **_CALL, **_PHYSICAL, **_THIRD, **_FEES),
    _listing("BTC-PUT", "option", right="put", strike="100", volatility="0.6", **_SECOND),
    _listing("ETH-PERP", "perpetual", multiplier="3", funding_interest_bps="1.1", **_FEES),
    _listing("ETH-JAN", "future", quote="DAI", step="0.7", **_SECOND),
)


def generous_limit(scope, id, currency="USD", **greeks):
    return Limit(scope=scope, id=id, currency=currency, notional=Decimal(10**7), **greeks)


def opening():
    """Neither index has a value yet."""
    define, *funding = venue.opening()
    yield from (define, *funding)
    limits = tuple(generous_limit(each.scope, each.id, each.currency) for each in define.limits)
    yield commands.Define("ops", markets=CONTRACTS, limits=limits, indices=INDICES)
    for account, model in MODELS.items():
        yield SetMarginTerms("risk", MarginTerms(account=account, model=model), is_operator=True)


_SPREADS = {Volatility.RAISED: 5, Volatility.UNCHANGED: 4, Volatility.LOWERED: 3}


def option_prices(underlying):
    marks, risks, index = [], [], underlying.value
    for option in underlying.options:
        spec = option.spec
        mark = _price_pips(spec, index)
        span, portfolio = (
            tuple(
                _price_pips(spec, int(index * (1 + each.move)), each.volatility) - mark
                for each in scenarios
            )
            for scenarios in (SPAN, PORTFOLIO)
        )
        delta = spec.fine(_price_pips(spec, index + ONE) - mark)
        marks.append(OptionMark(option.symbol, mark, 600_000))
        risks.append(OptionRisk(option.symbol, delta, ONE // 40, 11 * ONE, span, portfolio))
    return PriceOptions(underlying.name, tuple(marks), tuple(risks))


def _price_pips(spec, index, volatility=Volatility.UNCHANGED):
    """Intrinsic value, and a time value that fades away from the strike."""
    strike = spec.fine(spec.strike_pips)
    most = strike * _SPREADS[volatility] // 100
    time_value = most**2 // (most + abs(index - strike))
    return spec.rounded_pips(max(spec.direction * (index - strike), 0) + time_value)
