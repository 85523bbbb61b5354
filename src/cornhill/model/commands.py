"""Every command besides those of `orders`. `actor` says who asked, for the audit."""

from msgspec import Struct

from cornhill.model.definition import Asset, Limit, Listing, Settings
from cornhill.model.orders import Amend, Cancel, Place
from cornhill.model.records import ApiKey


class CancelAll(Struct, frozen=True):
    account: str
    connection: str
    symbol: str | None = None


class OpenAccount(Struct, frozen=True):
    trader: str
    label: str = "main"


class CreateKey(Struct, frozen=True):
    actor: str
    key: ApiKey


class RevokeKey(Struct, frozen=True):
    actor: str
    id: str


class Define(Struct, frozen=True):
    """Adds or changes any part of the venue's definition: all of it, or none."""

    actor: str
    settings: Settings | None = None
    assets: tuple[Asset, ...] = ()
    markets: tuple[Listing, ...] = ()
    limits: tuple[Limit, ...] = ()


class MoveFunds(Struct, frozen=True):
    """Deposits `amount` of the asset's smallest unit, or withdraws if it is negative."""

    actor: str
    id: str
    account: str
    asset: str
    amount: int


class Tick(Struct, frozen=True):
    """Time has passed: run whatever is due."""

    actor: str = "clock"


Command = (
    Place
    | Amend
    | Cancel
    | CancelAll
    | OpenAccount
    | CreateKey
    | RevokeKey
    | Define
    | MoveFunds
    | Tick
)
