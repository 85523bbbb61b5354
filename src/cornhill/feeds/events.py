"""What every adapter yields, whatever the venue sent.

Prices and sizes are exact integers, in units of 10^-12 of the currency or of the instrument.
Symbols are the venue's own. Times are nanoseconds since 1970, and a venue's is 0 if it gave none.
"""

from enum import Enum
from typing import Final, final

from mypy_extensions import mypyc_attr

DECIMALS: Final = 12
ONE: Final = 1_000_000_000_000


@final
@mypyc_attr(acyclic=True, free_list_len=1)
class Quote:
    """A venue's best prices. An empty side has a size of 0.

    `venue` is empty unless the feed carries several venues, and says which this is.
    """

    def __init__(
        self,
        symbol: str,
        bid: int,
        bid_size: int,
        ask: int,
        ask_size: int,
        venue_ns: int,
        venue: str = "",
    ) -> None:
        self.symbol = symbol
        self.bid = bid
        self.bid_size = bid_size
        self.ask = ask
        self.ask_size = ask_size
        self.venue_ns = venue_ns
        self.venue = venue


class Status(Enum):
    PRE_OPEN = "pre_open"
    OPEN = "open"
    HALTED = "halted"
    CLOSED = "closed"


@mypyc_attr(allow_interpreted_subclasses=True)
class Sink:
    """Hears one feed. By default it ignores everything."""

    def heard(self, messages: int, received_ns: int) -> None:
        """A packet or chunk came, which shows that the feed is alive, even with no message.

        Call it before the events that the chunk causes: they were received at this time.
        `messages` counts skipped ones too, but not the other leg's copies.
        """

    def quote(self, quote: Quote) -> None:
        """Only when it has changed."""

    def trade(self, symbol: str, price: int, size: int, venue_ns: int) -> None:
        pass

    def status(self, symbol: str | None, status: Status, venue_ns: int) -> None:
        """Of one symbol, or without one of the whole venue."""

    def previous_day(self, symbol: str, close: int, volume: int, lot_policy: str | None) -> None:
        """`lot_policy` is board, odd or all, if the venue says."""

    def index_value(self, symbol: str, value: int, venue_ns: int) -> None:
        """The level of an index that the venue computes."""

    def partial_books(self) -> None:
        """A capture starts during a session, so its books hold only the orders placed since."""

    def garbled(self, reason: str) -> None:
        """A message could not be read, and was skipped. `reason` holds none of its bytes."""

    def gap(self, symbol: str | None, reason: str) -> None:
        """Messages are lost for good: the quotes of this symbol, or of all, are withdrawn.

        The adapter sends no quote from a book with a hole.
        """

    def resynchronised(self, symbol: str | None) -> None:
        """The gap is over, and whole quotes follow."""
