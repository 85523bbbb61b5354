"""Where outside prices come from: the feeds and indices that an operator defines."""

from decimal import Decimal
from enum import StrEnum
from typing import Annotated, Literal

from msgspec import Meta

from cornhill.model.definition import Schedule
from cornhill.model.inputs import Input, Name, Text, require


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
    symbols: dict[Text, Name] = {}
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
    schedule: Schedule | None = None
    enabled: bool = True

    def check(self) -> None:
        require(
            self.secret is None or self.secret.startswith(("env:", "file:")),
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
