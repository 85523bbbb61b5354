"""What the server and the feed worker say to each other, a line at a time.

The worker sends one list of news for each `Poll`, and a first one unasked.
"""

from typing import Literal

from msgspec import Struct

from cornhill.feeds.reports import ConsolidatedQuote, FeedHealth, VenueQuote
from cornhill.model.records import Divisor
from cornhill.model.sources import Feed, Index

Sides = Literal["bid", "ask", "both"]


class Plan(Struct, frozen=True):
    feeds: list[Feed]
    """Those that should be connected now."""
    indices: list[Index]
    renewed: list[str]
    """The symbols whose quotes enter the core, and so are told again every second."""


class Setup(Struct, tag=True):
    """An index that is new to the worker carries on from its divisor and value here."""

    number: int
    plan: Plan
    divisors: dict[str, Divisor]
    values: dict[str, tuple[int, int]]
    """Each with its age in seconds."""


class Clear(Struct, tag=True):
    venue: str
    symbol: str | None
    side: Sides


class Restate(Struct, tag=True):
    """An operator gives the level from which this index's rebalance carries on."""

    index: str
    level: int


class Mark(Struct, tag=True):
    """It comes back as news, behind everything that the worker had to tell when it arrived."""

    number: int


class Poll(Struct, tag=True):
    pass


class Quoted(Struct, tag=True, gc=False):
    """All that is known of one instrument. The integers are the consolidated prices."""

    bid: int
    ask: int
    consolidated: ConsolidatedQuote
    venues: list[VenueQuote]


class Computed(Struct, tag=True):
    """An index's level under the `Setup` of this number."""

    setup: int
    value: int
    divisor: Divisor


class Summarised(Struct, tag=True):
    """A market's previous day."""

    feed: str
    symbol: str
    close: int
    volume: int
    lot_policy: str | None


Order = Setup | Clear | Restate | Mark | Poll
News = Quoted | FeedHealth | Computed | Summarised | Mark
