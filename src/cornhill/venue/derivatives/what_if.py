"""The margin of positions that nobody holds, measured by the core on a wallet of their own."""

from collections import Counter

from msgspec.structs import replace

from cornhill.core.ledger.balances import Purse
from cornhill.core.margin.contracts import Contract
from cornhill.core.margin.wallets import Holding, Wallet
from cornhill.core.state import State
from cornhill.model.codes import Code
from cornhill.model.margin import MarginModel
from cornhill.model.options import WhatIfReport, WhatIfRequest, lots_in
from cornhill.model.refusals import refusal
from cornhill.venue.derivatives.margin_queries import scratch_wallet


def margin(state: State, account: str, request: WhatIfRequest) -> WhatIfReport:
    """At the account's own rates. Isolated positions need what they would need together."""
    terms = state.clearing.terms_of(account)
    terms = replace(terms, model=request.model or terms.model)
    lots: Counter[str] = Counter()
    for leg in request.positions:
        lots[leg.symbol] += lots_in(state.markets, leg.symbol, leg.quantity)
    market = state.markets[request.positions[0].symbol]
    for held in state.clearing.holdings_of(account) if request.include_held else []:
        if held.lots and held.wallet.currency == market.quote:
            lots[held.contract.symbol] += held.lots

    wallet = scratch_wallet(terms, Purse(account, market.quote))
    holdings = [Holding(wallet, _contract(state, wallet, symbol)) for symbol in sorted(lots)]
    for holding in holdings:
        holding.lots = lots[holding.contract.symbol]  # `set` would add to open interest
    wallet.set_holdings(holdings)
    worth = [
        each.lots * each.contract.lot_value for each in holdings if each.contract.spec.is_option
    ]
    figures = map(market.quote_unit.text, (wallet.initial(), wallet.maintenance(), sum(worth)))
    return WhatIfReport(terms.model, market.quote, *figures)


def _contract(state: State, wallet: Wallet, symbol: str) -> Contract:
    contract = state.clearing.contracts.get(symbol)
    if contract is None or contract.book.market.quote != wallet.currency:
        detail = f"{symbol} is no contract in {wallet.currency}: ask about one currency's at a time"
        raise refusal(Code.WRONG_SETTING, detail)
    if contract.is_settled:
        raise refusal(Code.SECURITY_TRADING_CLOSED, f"{symbol} has expired")
    if not contract.mark_pips:
        detail = f"{symbol} has no mark until index {contract.underlying.name} has a value"
        raise refusal(Code.NO_MARK, detail)
    if contract.spec.is_option and wallet.terms.model is MarginModel.ISOLATED:
        raise refusal(Code.WRONG_ORDER_TYPE, "options cannot be isolated: choose another model")
    return contract
