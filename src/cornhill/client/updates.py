"""An account's fills, orders, positions, margin and balances, each once, across any disconnection.

A connection can drop between the messages of one command. So it resumes after the last command
that is known to be whole, and skips what it has already had since. While it catches up, none is
known to be whole: the position that an early fill closed comes only at the end.
"""

import asyncio
from typing import TYPE_CHECKING, Self

from cornhill.client.caller import Caller, encode
from cornhill.client.streams import Stream
from cornhill.model.streams import (
    BalanceMessage,
    FillMessage,
    MarginMessage,
    OrderMessage,
    PositionMessage,
    Resumed,
)

if TYPE_CHECKING:
    from cornhill.client.network import Socket

MAX_UNREAD = 1000
"""With this many waiting for the user, the socket is not read, and the exchange holds the rest."""

Update = FillMessage | OrderMessage | BalanceMessage | PositionMessage | MarginMessage


class AsyncUpdates(Stream):
    def __init__(self, caller: Caller, after: int | None) -> None:
        super().__init__(caller, Update | Resumed)
        self.is_live = False
        """Whether it is connected, and has taken in all that it missed."""
        self._whole = after
        self._partial: set[bytes] = set()  # what has been had since `_whole`
        self._stated: dict[tuple[type, str], object] = {}  # each balance and position
        self._unread: asyncio.Queue[Update] = asyncio.Queue(MAX_UNREAD)

    def __aiter__(self) -> Self:
        return self

    async def __anext__(self) -> Update:
        await self._until(lambda: not self._unread.empty())
        return self._unread.get_nowait()

    async def receive(self, seconds: float | None = None) -> Update | None:
        """The next update, or None if the time runs out first."""
        is_there = await self._until(lambda: not self._unread.empty(), seconds)
        return self._unread.get_nowait() if is_there else None

    def _path(self) -> str:
        start = "from_now=true" if self._whole is None else f"after={self._whole}"
        return f"/v1/ws/private?{start}"

    async def _begin(self, socket: "Socket") -> None:
        self._has_opened = self._whole is not None

    async def _take(self, message: Update | Resumed) -> bool:
        if isinstance(message, Resumed):
            self._reach(message.sequence)
            self.is_live = self._has_opened = True
            return True
        if self.is_live:
            self._reach(message.sequence - 1)
        if self._is_news(message):
            await self._unread.put(message)
        return True

    def _reach(self, whole: int) -> None:
        if self._whole is None or whole > self._whole:
            self._whole = whole
            self._partial.clear()

    def _is_news(self, update: Update) -> bool:
        if isinstance(update, BalanceMessage):
            return self._changes(update, update.asset, (update.total, update.held, update.credit))
        if isinstance(update, PositionMessage):
            held = update.position
            figures = held.quantity, held.entry_price, held.realized, held.isolated_cash
            if held.quantity == "0":  # a restated one has lost what it realized
                return self._changes(update, held.symbol, ())
            return self._changes(update, held.symbol, figures)
        key = encode(update)
        is_new = key not in self._partial
        self._partial.add(key)
        return is_new

    def _changes(self, update: Update, name: str, figures: object) -> bool:
        """Each resumption restates every balance and position."""
        before = self._stated.get((type(update), name))
        self._stated[type(update), name] = figures
        return figures != before

    def _lose(self) -> None:
        self.is_live = False
