"""What the journal holds: each command with its events, and the envelopes that store them."""

from typing import NamedTuple

from msgspec import Raw, Struct

from cornhill.model import records
from cornhill.model.commands import Command
from cornhill.model.definition import Definition
from cornhill.model.events import (
    Balance,
    Deleted,
    Order,
    Payment,
    Position,
    Rejected,
    Spent,
    Trade,
    Unchanged,
)
from cornhill.model.margin import MarginRecord, MarginReport
from cornhill.model.policies import PolicyRecord
from cornhill.model.sources import Feed, Index

FORMAT = 1
"""The shape of stored data. Raise it with a migration."""
RULES = 1
"""The core's behaviour. Raise it when any command could give other events than before."""

Event = (
    Order
    | Trade
    | Balance
    | Spent
    | Position
    | Payment
    | Rejected
    | Unchanged
    | Deleted
    | Definition
    | Feed
    | Index
    | PolicyRecord
    | MarginRecord
    | MarginReport
    | records.AccountOwner
    | records.ApiKey
    | records.SignIn
    | records.Transfer
    | records.KillSwitch
    | records.Correction
    | records.Adjustment
    | records.Debt
    | records.VenuePhase
    | records.MarketState
    | records.OutsideQuote
    | records.PreviousDay
    | records.IndexValue
    | records.Divisor
    | records.DeadMan
    | records.Day
    | records.Audit
    | records.Counters
    | records.FeedPosition
)


class Entry(NamedTuple):
    sequence: int
    time_ns: int
    command: Command
    events: list[Event]


class Change(Struct, array_like=True, gc=False):
    """A stored event, as the fold sees it: it puts `body` under its kind and key.

    Without a key it is only a report, and without a body it deletes the record.
    """

    kind: str
    key: str | None
    body: Raw = Raw()


class StoredEntry(Struct, array_like=True, gc=False):
    sequence: int
    time_ns: int
    kind: str
    command: Raw
    changes: list[Change]


class Batch(Struct, array_like=True, gc=False):
    """The payload of one frame: its entries, then the records that change once a frame."""

    entries: list[StoredEntry]
    closing: list[Change]
