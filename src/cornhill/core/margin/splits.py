"""A split of an underlying: multipliers grow, prices and strikes shrink, and no cost changes."""

from decimal import Decimal
from fractions import Fraction

from msgspec.structs import replace

from cornhill.core.margin.contracts import Contract, Underlying
from cornhill.core.phases import orders_of
from cornhill.core.state import State
from cornhill.model.codes import Code
from cornhill.model.contracts import FINE, ONE, Specification
from cornhill.model.errors import CornhillError
from cornhill.model.events import Rejected
from cornhill.model.inputs import require
from cornhill.model.listing import Listing
from cornhill.model.margin import ApplySplit, OptionMark
from cornhill.model.market import PIPS_PER_TICK, Market, asset_names
from cornhill.model.numbers import half_even
from cornhill.model.terms import Reason


def split(state: State, command: ApplySplit) -> Rejected | None:
    """Orders are cancelled, since their prices no longer mean what they did."""
    action = command.split
    earlier = state.records.get(("split", action.id))
    if earlier is not None:
        duplicate = Rejected(Code.DUPLICATE_TRANSFER, f"split {action.id} had other terms")
        return None if earlier == action else duplicate
    try:
        require(action.index in state.index_values, f"index {action.index} has no value to split")
        require(min(action.new, action.old) > 0, "both sides of a split must be positive")
        underlying, ratio = (
            state.clearing.underlying(action.index),
            Fraction(action.new, action.old),
        )
        _require_quiet(state, underlying)
        value = _exact(underlying.value / ratio, "the index")
        listings = [_relisted(state, contract, ratio) for contract in underlying.contracts()]
    except (CornhillError, ValueError) as error:
        return Rejected(Code.WRONG_SETTING, str(error))

    state.put(action, command.actor)
    state.put(replace(state.index_values[action.index], value=value))
    for contract, listing in zip(underlying.contracts(), listings, strict=True):
        for working in orders_of(contract.book):
            working.cancel(state.step, Reason.SPLIT)
        state.put(listing, command.actor)
        _divide_prices(state, contract, ratio)
        contract.falls.clear()
        contract.rises.clear()
        for holding in contract.holdings():
            holding.wallet.touch()
    state.step.is_stirred = True
    return None


def _require_quiet(state: State, underlying: Underlying) -> None:
    is_observed = any(window.stage != "waiting" for window in underlying.windows.values())
    require(not is_observed, f"wait until the settlement window of {underlying.name} has ended")
    for wallet in state.clearing.planned.values():
        is_here = any(each.contract.underlying is underlying for each in wallet.positions())
        require(not is_here, f"wait until the liquidations on {underlying.name} have ended")


def _relisted(state: State, contract: Contract, ratio: Fraction) -> Listing:
    listing = contract.book.market.listing
    changes = {"multiplier": Fraction(listing.multiplier or 1) * ratio}
    if listing.strike is not None:
        changes["strike"] = Fraction(listing.strike) / ratio
    exact = {
        key: Decimal(FINE.text(_exact(value * ONE, f"the {key} of {listing.symbol}")))
        for key, value in changes.items()
    }
    listing = replace(listing, **exact)
    base, quote = asset_names(listing)
    Specification(Market(listing, state.assets[base], state.assets[quote]))
    return listing


def _exact(amount: Fraction, what: str) -> int:
    require(amount.denominator == 1, f"this split would leave {what} inexact")
    return amount.numerator


def _divide_prices(state: State, contract: Contract, ratio: Fraction) -> None:
    def divided(pips: int) -> int:
        return half_even(pips * ratio.denominator, ratio.numerator * PIPS_PER_TICK) * PIPS_PER_TICK

    price_pips = max(divided(contract.mark_pips), PIPS_PER_TICK)
    mark, risk = contract.mark, contract.risk
    option_mark = state.records.get(("option_mark", contract.symbol))
    if mark is not None:
        state.put(replace(mark, price_pips=price_pips, ema=round(mark.ema / ratio)))
    if isinstance(option_mark, OptionMark):
        state.put(replace(option_mark, price_pips=price_pips))
    if risk is not None:
        state.put(
            replace(
                risk,
                gamma=round(risk.gamma * ratio),
                vega=round(risk.vega / ratio),
                span=tuple(map(divided, risk.span)),
                portfolio=tuple(map(divided, risk.portfolio)),
            )
        )
