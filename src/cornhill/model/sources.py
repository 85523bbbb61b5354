"""Where outside prices come from: the feeds and indices that an operator defines."""

import re
from decimal import Decimal
from enum import StrEnum
from typing import Annotated, Literal

from msgspec import Meta, field

from cornhill.model.definition import MAX_SPEED
from cornhill.model.inputs import Input, Name, Text, require
from cornhill.model.listing import Schedule

FILE = "file:"

_CREDENTIALS = re.compile(
    r"^(?!file:)(\w+://)?[^/?#]*@|[?&;][\w-]*(key|token|secret|passw\w*|signature|auth)=", re.I
)


class AdapterName(StrEnum):
    ITCH_ORDERS = "itch_orders"
    MOLD_UDP = "mold_udp"
    SOUP_TCP = "soup_tcp"
    STAMP_CBBO = "stamp_cbbo"
    STAMP_QUOTES = "stamp_quotes"
    XMT = "xmt"
    ALPHA_L1 = "alpha_l1"
    NEO_BOOKS = "neo_books"
    FIX = "fix"
    BINANCE = "binance"
    COINBASE = "coinbase"
    KRAKEN = "kraken"


class Retransmission(Input, frozen=True, kw_only=True):
    address: Text
    port: Annotated[int, Meta(ge=1, le=65_535)]
    timeout_ms: Annotated[int, Meta(ge=1, le=600_000)] = 5000
    replies: Text | None = None
    """`udp://GROUP:PORT`, where STAMP and PITCH send what is asked for, if not on the legs."""


class Feed(Input, frozen=True, kw_only=True):
    name: Name
    venue: Name
    """Its market identifier code."""
    adapter: AdapterName
    leg_a: Text
    """`udp://GROUP:PORT`, `tcp://HOST:PORT`, `tls://HOST:PORT`, `ws(s)://...` or `file:PATH`."""
    leg_b: Text | None = None
    interface: Text | None = None
    """The address of the network interface on which to join a multicast group."""
    symbols: dict[Text, Name] = field(default_factory=dict)
    """Our instrument for each of the venue's symbols. Those left out are ignored."""
    retransmission: Retransmission | None = None
    snapshots: Text | None = None
    """The address that serves whole books, to start from and after a gap."""
    buffer_cap: Annotated[int, Meta(ge=1, le=1_000_000)] = 10_000
    """The most messages that are kept while a gap before them is filled."""
    user: Text | None = None
    """The login name, or FIX's SenderCompID."""
    session: Text | None = None
    """The session to ask for, or FIX's TargetCompID."""
    secret: Text | None = None
    """Where the password is: `env:NAME` or `file:PATH`."""
    book: Literal["lit", "neo", "dark"] = "lit"
    """Which of its books a `neo_books` feed carries."""
    speed: Decimal | None = None
    """Of a recording: its seconds in one real second. Without one, it is read at once."""
    schedule: Schedule | None = None
    enabled: bool = True

    @property
    def is_recording(self) -> bool:
        return self.leg_a.startswith(FILE)

    @property
    def is_played(self) -> bool:
        """A day file that is given no speed is followed as it grows instead."""
        is_followed = self.adapter is AdapterName.ITCH_ORDERS and self.speed is None
        return self.is_recording and not is_followed

    def check(self) -> None:
        addresses = [self.leg_a, self.leg_b or "", self.snapshots or ""]
        if self.retransmission is not None:
            addresses += [self.retransmission.address, self.retransmission.replies or ""]
        require(
            not any(map(_CREDENTIALS.search, addresses)),
            "an address must hold no credentials: give user, and secret as env:NAME or file:PATH",
        )
        require(self.speed is None or self.is_recording, "only a file: leg has a speed")
        require(
            self.speed is None or 0 < self.speed <= MAX_SPEED,
            f"speed must be above 0 and at most {MAX_SPEED}",
        )
        require(
            not self.is_recording or (self.leg_b, self.retransmission) == (None, None),
            "a recording has no leg_b and no retransmission: remove them",
        )
        require(
            not self.is_recording or (self.snapshots or FILE).startswith(FILE),
            "a recording's snapshots are recorded too: write file:PATH",
        )
        require(
            self.secret is None or self.secret.startswith(("env:", FILE)),
            "secret must say where the password is, as env:NAME or file:PATH, never hold it",
        )


class Method(StrEnum):
    MANUAL = "manual"
    MEDIAN = "median"
    VOLUME_WEIGHTED = "volume_weighted"
    TIME_WEIGHTED = "time_weighted"


class Constituent(Input, frozen=True, kw_only=True):
    symbol: Name
    venue: Name | None = None
    """Without one, the consolidated quote."""
    weight: Decimal = Decimal(1)

    def check(self) -> None:
        require(self.weight > 0, "weight must be positive")


class Index(Input, frozen=True, kw_only=True):
    name: Name
    method: Method
    constituents: Annotated[tuple[Constituent, ...], Meta(max_length=1000)] = ()
    divisor: Decimal = Decimal(1)
    """The first one. A change of constituents moves it, so that the level stays."""
    window_seconds: Annotated[int, Meta(ge=1, le=86_400)] = 60
    outlier_bps: Annotated[int, Meta(ge=0, le=1_000_000)] = 200
    min_sources: Annotated[int, Meta(ge=1, le=1000)] | None = None
    """By default, a majority."""
    basket: bool = False
    """Its constituents are different instruments: none is an outlier, and all are needed."""

    def check(self) -> None:
        is_manual = self.method is Method.MANUAL
        require(not (is_manual and self.constituents), "a manual index has no constituents")
        require(is_manual or bool(self.constituents), f"a {self.method} index needs constituents")
        require(self.divisor > 0, "divisor must be positive")
        require(
            len({(each.symbol, each.venue) for each in self.constituents})
            == len(self.constituents),
            "a constituent is given twice: give it once, with its whole weight",
        )
        require(
            (self.min_sources or 0) <= len(self.constituents),
            "min_sources cannot exceed the number of constituents",
        )
        require(not (self.basket and self.min_sources), "a basket needs all: remove min_sources")
