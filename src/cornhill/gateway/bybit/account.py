"""An account's balances, positions and margin settings."""

from contextlib import suppress
from decimal import Decimal
from typing import Final, Literal

from cornhill.gateway.bybit.calls import Call, Choice, Fields, OfMarket, Paging
from cornhill.gateway.bybit.holdings import position_row, wallet_row
from cornhill.gateway.bybit.rows import Row, ratio
from cornhill.gateway.rest.routing import NO_POLICY, Routes
from cornhill.model.codes import Code
from cornhill.model.margin import MarginModel
from cornhill.model.margin_requests import TermsRequest
from cornhill.model.numbers import bounded
from cornhill.model.policies import Action
from cornhill.model.refusals import Refusal, refusal
from cornhill.venue.derivatives import margin_queries

_UNIFIED_ACCOUNT: Final = 6
_MODES: Final = {
    MarginModel.CROSS: "REGULAR_MARGIN",
    MarginModel.ISOLATED: "ISOLATED_MARGIN",
    MarginModel.PORTFOLIO: "PORTFOLIO_MARGIN",
}

routes = Routes()


class WalletQuery(Fields, kw_only=True):
    coin: str = ""
    """Names, with commas between them."""


class Leverage(OfMarket, kw_only=True):
    buy_leverage: Decimal
    sell_leverage: Decimal


class MarginMode(Fields, kw_only=True):
    set_margin_mode: Literal["REGULAR_MARGIN", "ISOLATED_MARGIN", "PORTFOLIO_MARGIN"]


class PositionMode(Fields, kw_only=True):
    mode: int


@routes.add("GET", "/v5/user/query-api", NO_POLICY)
def get_key(call: Call, query: Fields) -> Row:
    """ccxt asks this and `account/info` before any order, so they need only a valid key."""
    return {"apiKey": call.caller.key_id, "userID": call.caller.account, "unified": 0, "uta": 1}


@routes.add("GET", "/v5/account/info", NO_POLICY)
def get_account(call: Call, query: Fields) -> Row:
    row: Row = {"unifiedMarginStatus": _UNIFIED_ACCOUNT}
    with suppress(Refusal):
        call.rights.require(Action.ACCOUNT_READ)
        model = call.venue.state.clearing.terms_of(call.caller.account).model
        row["marginMode"] = _MODES.get(model, _MODES[MarginModel.PORTFOLIO])
    return row


@routes.add("GET", "/v5/asset/coin/query-info", Action.MARKETS_READ)
def list_assets(call: Call, query: Fields) -> Row:
    """ccxt reads an asset's precision from its chains. Only an operator moves money in or out."""
    rows = [
        {
            "coin": name,
            "name": name,
            "chains": [
                {"chain": name, "minAccuracy": str(asset.decimals)}
                | {"chainDeposit": "0", "chainWithdraw": "0"}
            ],
        }
        for name, asset in call.venue.state.assets.items()
    ]
    return {"rows": rows}


@routes.add("GET", "/v5/account/fee-rate", Action.MARKETS_READ)
def list_fees(call: Call, query: Choice) -> Row:
    rows = [
        {
            "symbol": each.name,
            "makerFeeRate": ratio(each.listing.maker_fee_bps, 10_000),
            "takerFeeRate": ratio(each.listing.taker_fee_bps, 10_000),
        }
        for each in call.readable(query)
    ]
    return {"list": rows}


@routes.add("GET", "/v5/account/wallet-balance", Action.ACCOUNT_READ)
def get_wallet(call: Call, query: WalletQuery) -> Row:
    wallet = wallet_row(call.venue, call.caller.account, call.venue.now_ns())
    if query.coin:
        wallet["coin"] = [each for each in wallet["coin"] if each["coin"] in query.coin.split(",")]
    return {"list": [wallet]}


@routes.add("GET", "/v5/position/list", Action.ACCOUNT_READ)
def list_positions(call: Call, query: Paging) -> Row:
    state, account, now_ns = call.venue.state, call.caller.account, call.venue.now_ns()
    held = {each.symbol: each for each in margin_queries.positions(state, account)}
    terms = state.clearing.terms_of(account)
    page = query.cut(
        call.chosen(query).values(),
        lambda each: each.market.is_contract if query.symbol else each.symbol in held,
    )
    rows = (position_row(held.get(each.symbol), each, terms, now_ns) for each in page.items)
    return query.page(rows, page.next)


@routes.add("POST", "/v5/position/set-leverage", Action.ORDERS_WRITE)
def set_leverage(call: Call, body: Leverage) -> Row:
    instrument = call.instruments.named(body.category, body.symbol)
    leverage = bounded(body.buy_leverage, "buyLeverage")
    if leverage != bounded(body.sell_leverage, "sellLeverage"):
        raise refusal(Code.MALFORMED, "buyLeverage and sellLeverage must be the same")
    call.desk.choose_terms(call.caller, TermsRequest(leverage={instrument.symbol: leverage}))
    return {}


@routes.add("POST", "/v5/account/set-margin-mode", Action.ORDERS_WRITE)
def set_margin_mode(call: Call, body: MarginMode) -> Row:
    [model] = [model for model, mode in _MODES.items() if mode == body.set_margin_mode]
    call.desk.choose_terms(call.caller, TermsRequest(model=model))
    return {"reasons": []}


@routes.add("POST", "/v5/position/switch-mode", Action.ORDERS_WRITE)
def set_position_mode(call: Call, body: PositionMode) -> Row:
    if body.mode != 0:
        raise refusal(Code.WRONG_SETTING, "an account has one position in a market: use mode 0")
    return {}
