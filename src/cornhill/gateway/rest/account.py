"""An account's balances, limits and history."""

from cornhill.gateway.rest.routing import Call, Cursor, Items, Paging, Routes, items
from cornhill.model.inputs import Name
from cornhill.model.market import smallest_unit
from cornhill.model.policies import Action
from cornhill.model.reporting import fill_report
from cornhill.model.reports import AccountReport, FillReport, LedgerReport
from cornhill.model.requests import Symbol
from cornhill.model.times import to_text
from cornhill.store.queries import FillsOf, LedgerEntry, LedgerOf
from cornhill.venue import queries

routes = Routes()


class FillQuery(Paging, kw_only=True):
    symbol: Symbol | None = None
    order_id: Cursor | None = None


class LedgerQuery(Paging, kw_only=True):
    asset: Name | None = None


@routes.add("GET", "/v1/account", Action.ACCOUNT_READ)
def get_account(call: Call) -> AccountReport:
    """Balances, and the limits that apply with their usage."""
    caller = call.caller
    return queries.account(
        call.venue.state, caller.trader, caller.label, caller.connection, call.venue.now_ns()
    )


@routes.add("GET", "/v1/fills", Action.ORDERS_READ)
async def list_fills(call: Call, query: FillQuery) -> Items[FillReport]:
    """The account's side of each of its trades."""
    markets = call.venue.markets
    page = await call.venue.ask(
        FillsOf(call.caller.account, query.symbol, query.order_id, **query.cursor())
    )
    return items(page, lambda f: fill_report(f.trade, f.is_maker, markets[f.trade.symbol]))


@routes.add("GET", "/v1/ledger", Action.ACCOUNT_READ)
async def list_ledger(call: Call, query: LedgerQuery) -> Items[LedgerReport]:
    """Every change to the account's balances."""

    def report(entry: LedgerEntry) -> LedgerReport:
        amount = smallest_unit(call.venue.state.assets[entry.asset]).text(entry.amount)
        time = to_text(entry.time_ns)
        return LedgerReport(str(entry.id), time, entry.asset, amount, entry.kind, entry.reference)

    page = await call.venue.ask(LedgerOf(call.caller.account, query.asset, **query.cursor()))
    return items(page, report)
