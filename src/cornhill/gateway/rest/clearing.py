"""The operator's view of margin: positions, accounts, distress, the fund, expiry and splits."""

import re
from collections.abc import Iterator
from decimal import Decimal
from typing import Annotated

from msgspec import Meta
from msgspec.structs import replace

from cornhill.gateway.rest.margin import HistoryQuery, ObligationQuery, by_id, history, obligations
from cornhill.gateway.rest.routing import Call, Fields, Items, PagingByName, Routes
from cornhill.model import margin_reports as reports
from cornhill.model.codes import Code
from cornhill.model.commanding import fine_units
from cornhill.model.inputs import Name, Text
from cornhill.model.margin import ApplySplit, Deliver, SetMarginTerms, Settle, Split
from cornhill.model.margin_requests import ShockRequest, TermsRequest
from cornhill.model.market import smallest_unit
from cornhill.model.policies import Action
from cornhill.model.refusals import refusal
from cornhill.venue.derivatives import contract_queries, margin_queries, shocks

Ratio = Annotated[int, Meta(ge=1, le=1_000_000)]
_ID = re.compile("[0-9]{1,18}")

routes = Routes()


class HolderQuery(PagingByName, kw_only=True):
    symbol: Name | None = None
    account: Name | None = None


class DistressQuery(HistoryQuery, kw_only=True):
    """With `open`, only those under way, which are read from the core and not from the store."""

    account: Name | None = None
    open: bool = False

    def __post_init__(self) -> None:
        if self.open and (self.start or self.end):
            raise ValueError("open takes no start or end")


class AccountHistoryQuery(HistoryQuery, kw_only=True):
    account: Name | None = None


class AllObligationsQuery(ObligationQuery, kw_only=True):
    account: Name | None = None


class Approval(Fields, kw_only=True):
    """Values of the index, which join those that were observed."""

    observations: Annotated[tuple[Decimal, ...], Meta(max_length=1_800)] = ()


class SplitRequest(Fields, kw_only=True):
    """Every `old` units of the index's underlying become `new`. A repeated id does nothing more."""

    id: Text
    index: Name
    new: Ratio
    old: Ratio


@routes.add("GET", "/v1/admin/positions", Action.MARGIN_READ)
async def list_all_positions(call: Call, query: HolderQuery) -> Items[reports.PositionReport]:
    """Every open position, by symbol and then account."""
    state = call.venue.state

    def report(name: str) -> list[reports.PositionReport]:
        symbol, _, account = name.partition("/")
        position = margin_queries.position_in(state, account, symbol)
        return [] if position.entry_price is None else [position]  # it has closed meanwhile

    return await query.page_in_turns(_position_names(call, query), report)


@routes.add("GET", "/v1/admin/accounts", Action.MARGIN_READ)
async def list_accounts(call: Call, query: PagingByName) -> Items[reports.AccountMargin]:
    """Every account's terms and margin figures, by id as text."""
    ids = query.first(call.venue.state.accounts)
    return await query.page_in_turns(ids, lambda account: [get_account_margin(call, account)])


@routes.add("GET", "/v1/admin/accounts/{account}", Action.MARGIN_READ)
def get_account_margin(call: Call, account: str) -> reports.AccountMargin:
    """One account's terms and margin figures."""
    state = call.venue.state
    owner = state.accounts.get(account)
    if owner is None:
        raise refusal(Code.NOT_FOUND, f"account {account[:64]} has never been used")
    terms = reports.terms_report(state.clearing.terms_of(account))
    margin = margin_queries.margins(state, account, call.venue.sequencer.now_ns)
    return reports.AccountMargin(account, owner.trader, terms, margin)


@routes.add("PATCH", "/v1/admin/accounts/{account}", Action.MARGIN_WRITE)
def set_account_terms(call: Call, account: str, body: TermsRequest) -> reports.AccountMargin:
    """Set an account's model, rates or leverage. It takes effect even if it causes a breach."""
    get_account_margin(call, account)
    terms = body.applied_to(call.venue.state.clearing.terms_of(account))
    call.venue.operate(SetMarginTerms(call.caller.trader, terms, is_operator=True))
    return get_account_margin(call, account)


@routes.add("GET", "/v1/admin/calls", Action.MARGIN_READ)
async def list_all_calls(call: Call, query: DistressQuery) -> Items[reports.CallReport]:
    """Margin calls, open and past, each as it last stood."""
    if not query.open:
        return await history(call, "call", query.account, query)
    state = call.venue.state
    return by_id(
        margin_queries.open_calls(state, query.account, query.symbol),
        query,
        lambda each: reports.call_report(each, smallest_unit(state.assets[each.currency])),
    )


@routes.add("GET", "/v1/admin/liquidations", Action.MARGIN_READ)
async def list_all_liquidations(
    call: Call, query: DistressQuery
) -> Items[reports.LiquidationReport]:
    """Liquidations, open and past, each as it last stood."""
    if not query.open:
        return await history(call, "liquidation", query.account, query)
    state = call.venue.state
    plans = margin_queries.open_plans(state, query.account, query.symbol)
    return by_id(plans, query, lambda p: reports.liquidation_report(p, state.markets[p.symbol]))


@routes.add("GET", "/v1/admin/deleveragings", Action.MARGIN_READ)
async def list_all_deleveragings(
    call: Call, query: AccountHistoryQuery
) -> Items[reports.DeleveragingReport]:
    """Both sides of everything that failed liquidations closed off the book."""
    return await history(call, "deleveraging", query.account, query)


@routes.add("GET", "/v1/admin/insurance", Action.MARGIN_READ)
def list_funds(call: Call) -> Items[reports.InsuranceReport]:
    """Each currency's insurance fund, what it may still spend today, and the venue's debt."""
    state = call.venue.state
    return Items(
        [contract_queries.fund(state, each) for each in contract_queries.currencies(state)]
    )


@routes.add("POST", "/v1/admin/what-if", Action.MARGIN_READ)
async def try_shocks(call: Call, body: ShockRequest) -> Items[reports.ShockReport]:
    """Who would be liquidated, and what the fund would lose, after each move. Nothing changes."""
    if body.index is not None and body.index not in call.venue.state.indices:
        raise refusal(Code.WRONG_SETTING, f"there is no index {body.index}")
    call.venue.now_ns()  # so that whatever is due has happened
    return Items(await shocks.shock(call.venue.state, body))


@routes.add("GET", "/v1/admin/settlements", Action.MARGIN_READ)
def list_waiting_settlements(call: Call) -> Items[reports.WaitingSettlement]:
    """The expiries that had too few observations, and wait for approval."""
    return Items(contract_queries.waiting(call.venue.state))


@routes.add("POST", "/v1/admin/settlements/{symbol}", Action.MARGIN_WRITE)
def approve_settlement(call: Call, symbol: str, body: Approval) -> reports.SettlementReport:
    """Settle an expired contract, and all on its index that expired with it. A repeat is safe."""
    if not call.market(symbol).is_contract:
        raise refusal(Code.WRONG_SETTING, f"{symbol} is a spot market, and never settles")
    observations = tuple(fine_units(each, "an observation") for each in body.observations)
    call.venue.operate(Settle(call.caller.trader, symbol, observations))
    settlement = contract_queries.settlement(call.venue.state, symbol)
    assert settlement is not None
    return settlement


@routes.add("GET", "/v1/admin/obligations", Action.MARGIN_READ)
async def list_all_obligations(
    call: Call, query: AllObligationsQuery
) -> Items[reports.ObligationReport]:
    """What physical settlement left to deliver. With `open`, only what is still due."""
    return await obligations(call, query.account, query)


@routes.add("POST", "/v1/admin/obligations/{id}/deliver", Action.MARGIN_WRITE)
async def deliver(call: Call, id: str) -> reports.ObligationReport:
    """Move an obligation's asset against its payment. Sellers go first. A repeat is safe."""
    number = int(id) if _ID.fullmatch(id) else 0
    owed = call.venue.state.clearing.obligations.get(number)
    if owed is None:
        return await _delivered(call, id, number)
    call.venue.operate(Deliver(call.caller.trader, number))
    delivered = replace(owed, is_delivered=True)
    return reports.obligation_report(delivered, call.venue.markets[owed.symbol])


@routes.add("POST", "/v1/admin/splits", Action.MARGIN_WRITE)
async def apply_split(call: Call, body: SplitRequest) -> Split:
    """Scale the multipliers, prices and strikes on an index, and cancel its contracts' orders."""
    split = Split(body.id, body.index, body.new, body.old)
    call.venue.operate(ApplySplit(call.caller.trader, split))
    await call.venue.pricing.settled()
    return split


async def _delivered(call: Call, id: str, number: int) -> reports.ObligationReport:
    """The core forgets an obligation once it is met, and the store does not."""
    query = ObligationQuery(after=max(number - 1, 0), limit=1)
    for report in (await obligations(call, None, query)).items:
        if report.id == id:
            return report
    raise refusal(Code.NOT_FOUND, f"there is no obligation {id[:64]}")


def _position_names(call: Call, query: HolderQuery) -> Iterator[str]:
    """Each is `SYMBOL/ACCOUNT`, which is also the cursor."""
    last_symbol, _, last_account = (query.after or "").partition("/")
    for symbol, contract in sorted(call.venue.state.clearing.contracts.items()):
        if symbol >= last_symbol and query.symbol in (None, symbol):
            holders = contract.holders.keys()
            accounts = holders if query.account is None else holders & {query.account}
            after = last_account if symbol == last_symbol else ""
            yield from (f"{symbol}/{each}" for each in query.first(accounts, after))
