"""A local copy of one market's book, which can be read only while it is known to be right.

That is while every message since its snapshot has had the next `seq` and the right checksum, and a
recent ping has come back behind them. Otherwise it starts again from a new snapshot.
"""

import threading
import time
from bisect import bisect_left, insort
from collections.abc import Callable
from decimal import Decimal
from typing import TYPE_CHECKING

from cornhill.client.caller import Caller, encode
from cornhill.client.errors import NotLive
from cornhill.client.streams import Stream
from cornhill.model.checksum import CHECKED_LEVELS, checksum, side_text
from cornhill.model.refusals import Refusal
from cornhill.model.reports import BookReport, PriceLevel, TradeReport
from cornhill.model.streams import (
    BookMessage,
    ErrorMessage,
    PhaseMessage,
    SnapshotMessage,
    TradeMessage,
)
from cornhill.model.terms import Phase

if TYPE_CHECKING:
    from cornhill.client.network import Socket

MAX_AGE_PINGS = 3
"""A live book is never older than this many gaps between pings."""

Message = SnapshotMessage | BookMessage | TradeMessage | PhaseMessage | ErrorMessage
OnTrade = Callable[[TradeReport], object]


class AsyncBook(Stream):
    """`is_live`, `phase` and `read` may be used from any thread."""

    def __init__(self, caller: Caller, symbol: str, on_trade: OnTrade | None) -> None:
        super().__init__(caller, Message)
        self.symbol = symbol
        self.phase = Phase.OPEN
        self._on_trade = on_trade
        self._replica: _Replica | None = None
        self._lock = threading.Lock()

    @property
    def is_live(self) -> bool:
        age = time.monotonic() - self._confirmed_at
        return self._replica is not None and age < MAX_AGE_PINGS * self._ping_seconds

    def read(self, depth: int | None = None) -> BookReport:
        """The book as HTTP would give it. Raises `NotLive` rather than give an old one."""
        with self._lock:
            if self._replica is not None and self.is_live:
                return self._replica.report(depth)
        self._raise_if_ended()
        raise NotLive(f"the book of {self.symbol} is catching up: wait for it")

    async def wait(self, seq: int = 0, seconds: float | None = None) -> bool:
        """Until the book is live and has reached `seq`. False if the time runs out first."""
        return await self._until(
            lambda: self._replica is not None and self._replica.seq >= seq and self.is_live, seconds
        )

    def _path(self) -> str:
        return "/v1/ws/market"

    async def _begin(self, socket: "Socket") -> None:
        await socket.send(encode({"op": "subscribe", "symbols": [self.symbol]}))

    async def _take(self, message: Message) -> bool:
        if isinstance(message, ErrorMessage):
            raise Refusal(message.error)
        if isinstance(message, PhaseMessage):
            self.phase = message.phase
            return True
        with self._lock:
            if isinstance(message, SnapshotMessage):
                self._replica = _Replica(self.symbol, message.seq - 1)
                self.phase = Phase.OPEN  # any other phase follows at once
            if self._replica is None or not self._replica.apply(message):
                self._replica = None
                return False
        self._has_opened = True
        if isinstance(message, TradeMessage) and self._on_trade is not None:
            self._on_trade(message)
        return True

    def _lose(self) -> None:
        with self._lock:
            self._replica = None


class _Replica:
    def __init__(self, symbol: str, seq: int) -> None:
        self.seq = seq
        self._symbol = symbol
        self._bids, self._asks = _Side(is_bids=True), _Side(is_bids=False)
        self._checksum = 0

    def apply(self, message: SnapshotMessage | BookMessage | TradeMessage) -> bool:
        """Whether it is still the exchange's book."""
        if message.seq != self.seq + 1:
            return False
        self.seq = message.seq
        if isinstance(message, TradeMessage):
            return True
        self._bids.change(message.bids)
        self._asks.change(message.asks)
        self._checksum = checksum(self._bids.top_text, self._asks.top_text)
        return self._checksum == message.checksum

    def report(self, depth: int | None) -> BookReport:
        bids, asks = self._bids.best(depth), self._asks.best(depth)
        return BookReport(self._symbol, self.seq, bids, asks, self._checksum)


class _Side:
    def __init__(self, is_bids: bool) -> None:
        self.top_text = ""
        self._is_bids = is_bids
        self._levels: dict[Decimal, PriceLevel] = {}  # by key: the price, negated for bids
        self._keys: list[Decimal] = []  # best first

    def change(self, levels: list[PriceLevel]) -> None:
        for level in levels:
            key = Decimal(level[0]).copy_negate() if self._is_bids else Decimal(level[0])
            if level[1] != "0":
                if key not in self._levels:
                    insort(self._keys, key)
                self._levels[key] = level
            elif self._levels.pop(key, None):
                del self._keys[bisect_left(self._keys, key)]
        if levels:
            self.top_text = side_text(self.best(CHECKED_LEVELS))

    def best(self, depth: int | None) -> list[PriceLevel]:
        return [self._levels[key] for key in self._keys[:depth]]
