"""The durable records that are neither an operator's definitions nor made by trading."""

import datetime
from decimal import Decimal
from enum import StrEnum
from hashlib import sha256
from typing import Literal

from msgspec import Raw, Struct

from cornhill.model.definition import Scope
from cornhill.model.policies import Action
from cornhill.model.sources import Constituent
from cornhill.model.terms import LotPolicy, Phase, Session

MAX_ACCOUNTS = 100
"""Of one trader."""
MAX_KEYS = 100
"""Of one account."""


class Role(StrEnum):
    TRADER = "trader"
    BOT = "bot"
    OPS = "ops"
    RISK = "risk"
    AUDITOR = "auditor"


def account_id(trader: str, label: str = "main") -> str:
    """The first 63 bits of a hash, so that anyone can work out an id before it is used."""
    return str(int.from_bytes(sha256(f"{trader}/{label}".encode()).digest()[:8]) >> 1)


class AccountOwner(Struct, frozen=True):
    account: str
    trader: str
    label: str


class ApiKey(Struct, frozen=True):
    """No secret is here: it derives from the id, the nonce and the master key."""

    id: str
    nonce: str
    trader: str
    label: str
    roles: tuple[Role, ...]
    parent: str | None = None
    """The key whose token created this one. Revoking it revokes this too."""
    scopes: tuple[Action, ...] | None = None
    """The only actions that it may take, if it is limited to some."""
    dropped_roles: tuple[Role, ...] = ()
    """Its creator's other roles. What a policy forbids to those, it forbids to the key."""

    @property
    def account(self) -> str:
        return account_id(self.trader, self.label)


class Transfer(Struct, frozen=True):
    """Money that came from outside, or left if `amount` is negative. Kept to spot a repeat."""

    id: str
    account: str
    asset: str
    amount: int
    time_ns: int


KillScope = Literal["account", "connection", "trader", "customer", "venue"]


class SignIn(Struct, frozen=True):
    """A sign-in link that has been used. Kept to refuse it, and its token once that has ended."""

    id: str
    has_ended: bool = False


class KillSwitch(Struct, frozen=True):
    """It is on for as long as this record exists. The venue's has an empty id."""

    scope: KillScope
    id: str


class Correction(Struct, frozen=True):
    """An outside clearing figure or an operator's correction. Kept to spot a repeat."""

    id: str
    kind: Literal["clearing", "correction"]
    scope: Scope
    scope_id: str
    currency: str
    amount: int


class Adjustment(Struct, frozen=True):
    """What today's corrections add to the credit that one scope has spent."""

    scope: Scope
    id: str
    currency: str
    amount: int


class Debt(Struct, frozen=True):
    """What an account still owes of an asset from earlier days, and its `value` in `currency`."""

    account: str
    customer: str
    asset: str
    owed: int
    currency: str
    value: int


class VenuePhase(Struct, frozen=True):
    phase: Phase


class MarketState(Struct, frozen=True):
    symbol: str
    phase: Phase
    """The market's own."""
    trading: Phase
    """The stricter of its own and the venue's."""
    is_primary_halt: bool = False
    session: Session | None = None
    """What its schedule last said."""
    close_pips: int = 0
    close_trade_id: int = 0
    """The previous close is the reference price until a trade comes after this one."""


class OutsideQuote(Struct, frozen=True):
    """Other venues' best prices, with 0 for an empty side. It is deleted once it lapses."""

    symbol: str
    bid_pips: int
    ask_pips: int
    valid_until_ns: int


class PreviousDay(Struct, frozen=True):
    """A market's summary of one date."""

    symbol: str
    date: datetime.date
    close_pips: int
    volume: Decimal
    lot_policy: LotPolicy | None = None


class IndexValue(Struct, frozen=True):
    """An index's last value, in units of 10^-12. From `valid_until_ns` on, the index is silent."""

    name: str
    value: int
    time_ns: int
    valid_until_ns: int


class Divisor(Struct, frozen=True):
    """What an index is divided by, and the constituents that this was worked out for."""

    name: str
    divisor: Decimal
    constituents: tuple[Constituent, ...]


class DeadMan(Struct, frozen=True):
    """All of the account's orders are cancelled at this time, unless it is put off."""

    account: str
    deadline_ns: int


class Day(Struct, frozen=True):
    ends_ns: int


class Audit(Struct, frozen=True):
    """Who changed which record, and the record's JSON before and after; null if there was none."""

    actor: str
    kind: str
    key: str
    before: Raw
    after: Raw


class Counters(Struct, frozen=True):
    """The last value that each counter gave out. Every frame of the journal ends with one."""

    sequence: int = 0
    time_ns: int = 0
    order_id: int = 0
    trade_id: int = 0
    rank: int = 0


class FeedPosition(Struct, frozen=True):
    """The `seq` of a market's last public message, so that a restart does not rewind it."""

    symbol: str
    seq: int
