"""The operator's transfers, balances and snapshots."""

from decimal import Decimal
from typing import Annotated

from msgspec import Meta, Struct

from cornhill.gateway.rest.routing import Call, Fields, Routes
from cornhill.model.codes import Code
from cornhill.model.commanding import amount_units
from cornhill.model.commands import MoveFunds
from cornhill.model.errors import CornhillError
from cornhill.model.inputs import END, Name, Text
from cornhill.model.numbers import plain
from cornhill.model.policies import Action
from cornhill.model.refusals import refusal
from cornhill.model.reports import BalanceReport
from cornhill.venue import queries

routes = Routes()

AccountId = Annotated[str, Meta(pattern=r"^(0|[1-9][0-9]{0,18}|fees|insurance|debt)" + END)]


class TransferRequest(Fields, kw_only=True):
    """A negative amount withdraws. The venue's accounts are `fees`, `insurance` and `debt`."""

    id: Text
    account: AccountId | Annotated[int, Meta(ge=0, le=2**63 - 1)]
    asset: Name
    amount: Decimal


class TransferReport(Struct):
    id: str
    account: str
    asset: str
    amount: str
    balance: BalanceReport


class Balances(Struct):
    account: str
    balances: dict[str, BalanceReport]


class SnapshotReport(Struct):
    sequence: int


@routes.add("POST", "/v1/admin/transfers", Action.TRANSFERS_WRITE)
def transfer(call: Call, body: TransferRequest) -> TransferReport:
    """Deposit or withdraw. A repeated id does nothing more."""
    state, account = call.venue.state, str(body.account)
    units = amount_units(body.amount, body.asset, state.assets)
    call.venue.operate(MoveFunds(call.caller.trader, body.id, account, body.asset, units))
    balance = queries.balance(state, account, body.asset)
    return TransferReport(body.id, account, body.asset, plain(body.amount), balance)


@routes.add("GET", "/v1/admin/balances/{account}", Action.TRANSFERS_READ)
def get_balances(call: Call, account: str) -> Balances:
    """Any account's balances. Those of `outside` are minus the net transfers."""
    return Balances(account, queries.balances(call.venue.state, account))


@routes.add("POST", "/v1/admin/snapshot", Action.VENUE_WRITE)
async def take_snapshot(call: Call) -> SnapshotReport:
    """Answers once a snapshot of everything confirmed is durable."""
    await call.venue.durable()
    try:
        return SnapshotReport(await call.venue.snapshotter.take())
    except CornhillError as error:
        raise refusal(Code.RISK_UNAVAILABLE, f"the snapshot failed: {error}") from None
