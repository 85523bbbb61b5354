"""What operators are told of credit, in plain decimal text."""

from msgspec import Struct

from cornhill.model.definition import Scope
from cornhill.model.reports import UsageReport


class ExposureReport(Struct, gc=False):
    """One scope's usage. `notional` and `available` are null unless an enabled limit applies."""

    scope: Scope
    id: str
    currency: str
    notional: str | None
    available: str | None
    usage: UsageReport


class ReservationReport(Struct, gc=False):
    """The credit that one working order has reserved. A waiting stop has only a slot."""

    order_id: str
    symbol: str
    account: str
    trader: str
    customer: str | None
    connection: str
    currency: str
    amount: str


class ExposureMessage(Struct, tag="risk.exposure"):
    """A snapshot holds every scope in use. Any other holds those that have changed since."""

    sequence: int
    snapshot: bool
    items: list[ExposureReport]
