"""Chains, Greeks and notices from the live state, for the gateways and the library alike.

They are worked out when asked for, from the last cycle's prices. Trading does no work for them.
"""

from contextlib import suppress
from decimal import Decimal

from cornhill.core.margin.contracts import Contract, Underlying
from cornhill.core.margin.wallets import Holding
from cornhill.core.state import State
from cornhill.model.codes import Code
from cornhill.model.contracts import FINE, ONE
from cornhill.model.errors import CornhillError
from cornhill.model.margin import Notice
from cornhill.model.numbers import Unit, half_even
from cornhill.model.options import GreeksReport, NoticeReport, OptionReport
from cornhill.model.refusals import refusal
from cornhill.model.times import DAY_NS, to_text
from cornhill.pricing import implied_vol
from cornhill.venue import queries
from cornhill.venue.derivatives.pricer import Pricer

_MILLIONTH = Unit(Decimal("0.000001"))


def options_on(state: State, index: str) -> list[str]:
    """The symbols of those that have not settled, in order."""
    if index not in state.indices:
        raise refusal(Code.NOT_FOUND, f"there is no index {index[:64]}")
    underlying = state.clearing.underlyings.get(index)
    return [] if underlying is None else [each.symbol for each in underlying.options]


def option(pricer: Pricer, symbol: str, now_ns: int) -> OptionReport:
    contract = pricer.state.clearing.contracts[symbol]
    book, market, spec = contract.book, contract.book.market, contract.spec
    row = OptionReport(
        symbol=symbol,
        expiry=to_text(spec.expiry_ns),
        strike=market.pip.text(spec.strike_pips),
        right="call" if spec.direction > 0 else "put",
        style="american" if spec.is_american else "european",
        open_interest=market.lot.text(contract.open_lots),
    )
    for row.bid, row.bid_size in queries.levels(book.bids, market, 1):
        row.bid_volatility = _implied(contract, row.bid, now_ns)
    for row.ask, row.ask_size in queries.levels(book.asks, market, 1):
        row.ask_volatility = _implied(contract, row.ask, now_ns)
    mark, risk = pricer.mark_of(symbol), contract.risk
    if mark is not None and risk is not None:
        row.mark_price = market.pip.text(mark.price_pips)
        row.mark_volatility = _MILLIONTH.text(mark.volatility)
        row.delta, row.gamma, row.vega = map(FINE.text, (risk.delta, risk.gamma, risk.vega))
        row.priced_at = _priced_at(contract.underlying)
    if shown := _theta_and_rho(pricer, contract):
        row.theta, row.rho = map(FINE.text, shown)
    return row


def _implied(contract: Contract, price: str, now_ns: int) -> str | None:
    """By the European formula. There is none without an index, after expiry, or past arbitrage."""
    listing, spec, vol = contract.book.market.listing, contract.spec, None
    with suppress(CornhillError):
        vol = implied_vol(
            spec.direction,
            price=float(price),
            spot=contract.underlying.value / ONE,
            strike=float(listing.strike or 0),
            years=(spec.expiry_ns - now_ns) / (365 * DAY_NS),
            rate=float(listing.rate or 0),
            dividend_yield=float(listing.dividend_yield or 0),
        )
    return None if vol is None else _MILLIONTH.text(round(vol * _MILLIONTH.scale))


def greeks(pricer: Pricer, account: str) -> list[GreeksReport]:
    """By index."""
    by_index: dict[str, list[Holding]] = {}
    for holding in pricer.state.clearing.holdings_of(account):
        if holding.lots:
            by_index.setdefault(holding.contract.underlying.name, []).append(holding)
    return [_netted(pricer, account, by_index[index]) for index in sorted(by_index)]


def _netted(pricer: Pricer, account: str, holdings: list[Holding]) -> GreeksReport:
    sums, underlying = [0] * 5, holdings[0].contract.underlying  # in units of 10^-24
    for holding in holdings:
        contract = holding.contract
        shown = [contract.spec.size * each for each in _theta_and_rho(pricer, contract) or ()]
        for place, per_lot in enumerate([*contract.lot_greeks(), *shown]):
            sums[place] += holding.lots * per_lot
    notional = half_even(sums[0] * underlying.value, ONE)
    figures = [FINE.text(half_even(each, ONE)) for each in (notional, *sums)]
    return GreeksReport(account, underlying.name, _priced_at(underlying), *figures)


def _theta_and_rho(pricer: Pricer, contract: Contract) -> tuple[int, int] | None:
    return pricer.theta_and_rho.get(contract.underlying.name, {}).get(contract.symbol)


def _priced_at(underlying: Underlying) -> str | None:
    return to_text(underlying.priced_ns) if underlying.priced_ns else None


def notices(state: State, account: str) -> list[NoticeReport]:
    """By symbol."""
    symbols = sorted(each.contract.symbol for each in state.clearing.holdings_of(account))
    found = [state.records.get(("notice", f"{account}/{symbol}")) for symbol in symbols]
    return [
        NoticeReport(each.symbol, each.action, state.markets[each.symbol].lot.text(each.lots))
        for each in found
        if isinstance(each, Notice)
    ]
