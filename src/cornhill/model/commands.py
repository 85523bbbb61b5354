"""Every command besides those of `orders`. `actor` says who asked, for the audit."""

from msgspec import Struct

from cornhill.model.definition import (
    Asset,
    Connection,
    Customer,
    Definition,
    Limit,
    Settings,
    Trader,
)
from cornhill.model.listing import Listing
from cornhill.model.margin import MarginCommand
from cornhill.model.orders import Amend, Cancel, Place
from cornhill.model.policies import Attribute, PolicyRecord, PolicySet, Relation
from cornhill.model.records import (
    ApiKey,
    Correction,
    Divisor,
    KillSwitch,
    OutsideQuote,
    PreviousDay,
)
from cornhill.model.sources import Feed, Index
from cornhill.model.terms import Phase, Session
from cornhill.model.times import NEVER_NS


class CancelAll(Struct, frozen=True):
    account: str
    connection: str
    symbol: str | None = None


class EndSession(Struct, frozen=True):
    """Cancels the orders that a session asked to have cancelled when it ends."""

    account: str
    session: str


class EndAllSessions(Struct, frozen=True):
    """No session outlives the server."""


class SetDeadMan(Struct, frozen=True):
    """A timeout of 0 turns the timer off."""

    account: str
    connection: str
    timeout_ns: int


class OpenAccount(Struct, frozen=True):
    trader: str
    label: str = "main"


class CreateKey(Struct, frozen=True):
    actor: str
    key: ApiKey


class RevokeKey(Struct, frozen=True):
    actor: str
    id: str


class SpendLink(Struct, frozen=True):
    actor: str
    id: str


class SignOut(Struct, frozen=True):
    """Ends the session that the link with this id opened."""

    actor: str
    id: str


class Define(Struct, frozen=True):
    """Adds or changes any part of the venue's definition: all of it, or none."""

    actor: str
    settings: Settings | None = None
    assets: tuple[Asset, ...] = ()
    markets: tuple[Listing, ...] = ()
    limits: tuple[Limit, ...] = ()
    customers: tuple[Customer, ...] = ()
    traders: tuple[Trader, ...] = ()
    connections: tuple[Connection, ...] = ()
    feeds: tuple[Feed, ...] = ()
    indices: tuple[Index, ...] = ()
    removed: tuple[tuple[str, str], ...] = ()
    """The kind and key of each limit, participant, feed or index to delete."""

    @property
    def parts(self) -> list[Definition | Feed | Index]:
        """Each comes after those that it may name."""
        settings = [] if self.settings is None else [self.settings]
        participants: list[Definition] = [*self.customers, *self.traders, *self.connections]
        sources: list[Feed | Index] = [*self.feeds, *self.indices]
        return [*settings, *self.assets, *sources, *self.markets, *participants, *self.limits]


class PutPolicy(Struct, frozen=True):
    actor: str
    set: PolicySet | None = None
    relation: Relation | None = None
    attribute: Attribute | None = None

    @property
    def records(self) -> list[PolicyRecord]:
        return [each for each in (self.set, self.relation, self.attribute) if each is not None]


class RemovePolicy(Struct, frozen=True):
    actor: str
    kind: str
    key: str


class SetKillSwitch(Struct, frozen=True):
    actor: str
    switch: KillSwitch
    is_on: bool


class CorrectUsage(Struct, frozen=True):
    actor: str
    correction: Correction


class SetPhase(Struct, frozen=True):
    """Of one market, or without a symbol of the venue. `clear` also cancels every order."""

    actor: str
    symbol: str | None
    phase: Phase
    clear: bool = False
    is_primary_halt: bool = False


class FollowSchedules(Struct, frozen=True):
    """These markets' schedules have reached these sessions. Zones and calendars stay outside."""

    sessions: dict[str, Session]


class SetPreviousClose(Struct, frozen=True):
    actor: str
    symbol: str
    price_pips: int


class SetOutsideQuote(Struct, frozen=True):
    """A feed has no actor, so that its quotes do not fill the audit."""

    actor: str | None
    quote: OutsideQuote


class SetPreviousDays(Struct, frozen=True):
    """All of them, or none. A market's newest sets its reference price and its lot policy."""

    actor: str
    days: tuple[PreviousDay, ...]


class SetIndexValue(Struct, frozen=True):
    """An operator sets a manual index, which never lapses. The feeds set any other, with no actor.

    `value` is in units of 10^-12.
    """

    actor: str | None
    name: str
    value: int
    valid_until_ns: int = NEVER_NS
    divisor: Divisor | None = None


class ClearQuotes(Struct, frozen=True):
    """Only for the audit: venues' quotes are kept outside the core. No symbol means all."""

    actor: str
    venue: str
    symbol: str | None
    side: str


class MoveFunds(Struct, frozen=True):
    """Deposits `amount` of the asset's smallest unit, or withdraws if it is negative."""

    actor: str
    id: str
    account: str
    asset: str
    amount: int


class Tick(Struct, frozen=True):
    """Time has passed: run whatever is due. An operator who moved the clock says from when."""

    actor: str = "clock"
    from_ns: int | None = None


Command = (
    Place
    | Amend
    | Cancel
    | CancelAll
    | OpenAccount
    | CreateKey
    | RevokeKey
    | SpendLink
    | SignOut
    | Define
    | PutPolicy
    | RemovePolicy
    | MoveFunds
    | EndSession
    | EndAllSessions
    | SetDeadMan
    | SetKillSwitch
    | CorrectUsage
    | SetPhase
    | FollowSchedules
    | SetPreviousClose
    | SetPreviousDays
    | SetOutsideQuote
    | SetIndexValue
    | ClearQuotes
    | MarginCommand
    | Tick
)
