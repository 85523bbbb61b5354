"""The `fix` adapter: a FIX 4.4 market data session, on leg A or else on leg B.

Each connection starts both sequence numbers at 1. After any hole the books are withdrawn, and come
back by a new subscription, whose snapshot is fresher than anything that could be resent.
"""

import asyncio
import time
from contextlib import suppress
from dataclasses import dataclass

from cornhill.feeds.adapter import Adapter
from cornhill.feeds.adapters.fix_logs import MAX_BODY_BYTES, replay
from cornhill.feeds.books.fix_market import Market
from cornhill.feeds.events import Sink
from cornhill.feeds.transport.addresses import Address, connect, legs
from cornhill.model.errors import CornhillError
from cornhill.model.sources import Feed
from cornhill.model.times import SECOND_NS
from cornhill.wire.fix import tags
from cornhill.wire.fix.dictionary import layouts
from cornhill.wire.fix.fields import field
from cornhill.wire.fix.link import Link
from cornhill.wire.fix.message import Message
from cornhill.wire.fix.session import Session
from cornhill.wire.fix.store import MemoryStore

HEARTBEAT_SECONDS = 5
"""Short enough that a quiet market is not taken for a silent feed."""
TICK_SECONDS = 0.25
ROUND_NS = SECOND_NS // 2
ROUND_SYMBOLS = 100
"""Subscriptions go out in rounds, so that neither a long list nor a bad book floods the venue."""

_CHUNK_BYTES = 1 << 16
_REQUEST_PREFIX = "CH"
_SUBSCRIBE, _UNSUBSCRIBE = 1, 2
_ENTRY_TYPES = ("0123", "012", "01", "3")
"""Bids, offers, trades and index values, and what to ask for each time that is refused."""
_NO_SUCH_DEPTH, _NO_INCREMENTS, _NO_SUCH_ENTRY_TYPE = "5", "6", "8"
_LAYOUTS = layouts("W X f")


def check(feed: Feed) -> None:
    legs(feed, "tcp", "tls")
    if not feed.user or not feed.session:
        raise CornhillError("a fix feed needs user, its SenderCompID, and session, the venue's")
    if not feed.symbols:
        raise CornhillError("a fix feed needs symbols: it subscribes to each by name")


async def follow(feed: Feed, secret: str | None, sink: Sink) -> None:
    market = Market(sink, frozenset(feed.symbols))
    failures: list[str] = []
    for leg in legs(feed, "tcp", "tls"):
        if failures:
            market.reconnect(f"{failures[-1]}; trying leg B")
        try:
            await _stream(leg, _Subscriber(feed, market, sink), secret)
        except CornhillError as error:
            # A venue may quote the Logon back in its refusal.
            cause = str(error).replace(secret, "***") if secret else str(error)
            failures.append(" ".join(cause.split())[:300])
    raise CornhillError("; ".join(failures))


async def _stream(leg: Address, subscriber: "_Subscriber", secret: str | None) -> None:
    async with connect(leg) as (reader, writer):
        link = subscriber.log_on(secret, time.time_ns())
        try:
            while not link.is_closed:
                writer.write(link.take())
                data = await _read(reader, writer, link)
                subscriber.advance(link, data, time.time_ns())
        finally:
            subscriber.session.log_out("", time.time_ns())
            if not writer.is_closing():
                writer.write(link.take())
    raise CornhillError(f"the session with {leg} ended: {link.reason}")


async def _read(reader: asyncio.StreamReader, writer: asyncio.StreamWriter, link: Link) -> bytes:
    """Nothing, after a tick. A venue that does not read is not read, and so is soon given up."""
    data = b""
    try:
        with suppress(TimeoutError):
            async with asyncio.timeout(TICK_SECONDS):
                await writer.drain()
                data = await reader.read(_CHUNK_BYTES)
                if not data:
                    link.close("the venue hung up")
    except OSError as error:
        link.close(f"the connection broke: {error}")
    return data


@dataclass
class _Subscription:
    symbol: str
    request_id: str = ""
    """Of the request in force."""
    entry_types: int = 0
    is_top_only: bool = False

    def body(self, action: int) -> str:
        types = _ENTRY_TYPES[self.entry_types]
        depth, is_incremental = (1, 0) if self.is_top_only else (0, 1)
        return (
            f"262={self.request_id}\x01263={action}\x01264={depth}\x01265={is_incremental}\x01"
            + f"267={len(types)}\x01"
            + "".join(field(tags.MD_ENTRY_TYPE, kind) for kind in types)
            + f"146=1\x01{field(tags.SYMBOL, self.symbol)}"
        )

    def ask_for_less(self, reason: str) -> bool:
        """False if there is nothing less that would meet the venue's objection."""
        if reason == _NO_SUCH_ENTRY_TYPE and self.entry_types + 1 < len(_ENTRY_TYPES):
            self.entry_types += 1
        elif reason in (_NO_SUCH_DEPTH, _NO_INCREMENTS) and not self.is_top_only:
            self.is_top_only = True
        else:
            return False
        return True


class _Subscriber:
    """One connection's session and subscriptions, without its socket."""

    def __init__(self, feed: Feed, market: Market, sink: Sink) -> None:
        names = feed.user or "", feed.session or ""
        self.session = Session(*names, MemoryStore(0), _LAYOUTS, tolerant=True)
        self._market = market
        self._sink = sink
        self._subscriptions = {symbol: _Subscription(symbol) for symbol in feed.symbols}
        self._requests: dict[str, _Subscription] = {}
        self._breaks = self._garbled = self._next_round_ns = 0

    def log_on(self, secret: str | None, now_ns: int) -> Link:
        link = Link(now_ns, MAX_BODY_BYTES)
        credentials = field(tags.USERNAME, self.session.ours) + field(tags.PASSWORD, secret or "")
        self.session.initiate(link, HEARTBEAT_SECONDS, True, credentials if secret else "", now_ns)
        return link

    def advance(self, link: Link, data: bytes, now_ns: int) -> None:
        if data:
            self._sink.heard(0, now_ns)
            link.feed(data)
        while (message := self._receive(link, now_ns)) is not None:
            if self._market.hear(message, now_ns):
                self._read(message)
        self.session.tick(now_ns)
        is_ready = self.session.is_logged_on and not self.session.has_gap
        if is_ready and self._market.wanted and now_ns >= self._next_round_ns:
            self._next_round_ns = now_ns + ROUND_NS
            for symbol in sorted(self._market.wanted)[:ROUND_SYMBOLS]:
                self._subscribe(self._subscriptions[symbol], now_ns)

    def _receive(self, link: Link, now_ns: int) -> Message | None:
        message = self.session.receive(now_ns)
        for _ in range(link.garbled - self._garbled):
            self._sink.garbled("a message's length, checksum or fields are wrong")
        if self.session.breaks != self._breaks:
            self._market.lose_all("messages of the session are missing")
        self._breaks, self._garbled = self.session.breaks, link.garbled
        return message

    def _read(self, message: Message) -> None:
        request_id = message.get(tags.MD_REQ_ID)
        subscription = self._requests.get(request_id)
        if message.type in ("3", "j") and message.get(tags.REF_MSG_TYPE) == "V":
            raise CornhillError(f"the venue rejects our requests: {message.get(tags.TEXT)}")
        if subscription is None:
            # What is still coming for a request that we have ended would be applied twice.
            if not request_id.startswith(_REQUEST_PREFIX):
                self._market.read(message)
        elif message.type == "Y":
            self._refused(subscription, message.get(tags.MD_REQ_REJ_REASON)[:2])
        else:
            self._market.read(message, subscription.symbol)

    def _subscribe(self, subscription: _Subscription, now_ns: int) -> None:
        self._market.wanted.remove(subscription.symbol)
        if subscription.request_id in self._requests:
            if self._market.is_whole(subscription.symbol):
                return  # the venue has sent a snapshot of its own accord
            del self._requests[subscription.request_id]
            self.session.send("V", subscription.body(_UNSUBSCRIBE), now_ns)
        is_first = not subscription.request_id
        subscription.request_id = f"{_REQUEST_PREFIX}{self.session.store.next_outbound}"
        self._requests[subscription.request_id] = subscription
        self.session.send("V", subscription.body(_SUBSCRIBE), now_ns)
        if is_first:
            status_id = field(tags.SECURITY_STATUS_REQ_ID, subscription.request_id)
            symbol = field(tags.SYMBOL, subscription.symbol)
            self.session.send("e", f"{status_id}{symbol}263={_SUBSCRIBE}\x01", now_ns)

    def _refused(self, subscription: _Subscription, reason: str) -> None:
        del self._requests[subscription.request_id]
        if subscription.ask_for_less(reason):
            self._market.wanted.add(subscription.symbol)
            return
        cause = (
            f"the venue refuses {subscription.symbol} with MDReqRejReason {reason or 'unstated'}"
        )
        self._market.lose(subscription.symbol, cause)
        if not self._requests and not self._market.wanted:
            raise CornhillError(f"{cause}, and serves no other: check the feed's symbols")


FIX = Adapter(follow, replay, check)
