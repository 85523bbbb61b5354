"""ITCH 5.0 over SoupBinTCP.

Both legs stream at once, and a message is applied from whichever brings it first. TCP keeps each
leg in order, so nothing waits: a leg that breaks logs in again at the next number.
"""

import asyncio
import time
from collections.abc import Collection
from contextlib import aclosing
from dataclasses import dataclass, field

from cornhill.feeds.adapter import Adapter, Recording
from cornhill.feeds.adapters.soup_client import check_login, load_snapshot, login, received
from cornhill.feeds.books.itch import ItchBooks
from cornhill.feeds.events import Sink, Status
from cornhill.feeds.recordings.captures import MOST_FLOWS, Piece, tcp_pieces
from cornhill.feeds.transport.addresses import Address, legs
from cornhill.feeds.transport.tasks import together
from cornhill.model.errors import CornhillError
from cornhill.model.sources import Feed
from cornhill.wire import soupbintcp as soup

RESUME_ATTEMPTS = 7
FIRST_PAUSE_SECONDS = 0.05
LONGEST_PAUSE_SECONDS = 30
CATCH_UP_SECONDS = 0.2


async def follow(feed: Feed, secret: str | None, sink: Sink) -> None:
    stream = _Stream(sink, feed.symbols)
    stream.books.is_catching_up = True
    stream.next = await load_snapshot(feed, secret, stream.books, sink)
    live = _Live(feed, secret, stream, dict.fromkeys(legs(feed, "tcp", "tls"), 0))
    await together(live.watch_catching_up(), *map(live.keep, live.failures))


def replay(recording: Recording, sink: Sink) -> None:
    capture = _Capture(sink)
    for piece in tcp_pieces(recording.messages):
        capture.read(piece)
    if not capture.has_packets:
        raise CornhillError("the capture holds no SoupBinTCP packet: check the adapter")


def check(feed: Feed) -> None:
    legs(feed, "tcp", "tls")
    check_login(feed)
    if feed.retransmission is not None:
        raise CornhillError("soup_tcp recovers by logging in again: leave out retransmission")


class _Stream:
    """One session's messages, each applied once, whichever connections bring them."""

    def __init__(self, sink: Sink, symbols: Collection[str] = ()) -> None:
        self.sink = sink
        self.books = ItchBooks(sink, symbols)
        self.session: str | None = None
        self.next = 1

    def deliver(self, first: int, messages: list[bytes], received_ns: int) -> int:
        """Return the number that this connection brings next."""
        new = messages[self.next - first :]
        self.next += len(new)
        self.sink.heard(len(new), received_ns)
        self.books.date(received_ns)
        self.books.apply(new)
        return first + len(messages)

    def lose(self, reason: str) -> None:
        self.books.lose()
        self.sink.gap(None, reason)


@dataclass
class _Live:
    feed: Feed
    secret: str | None
    stream: _Stream
    failures: dict[Address, int]
    """For each leg, its connections that have failed since it last brought news."""

    async def keep(self, leg: Address) -> None:
        """Raises once every leg has failed: at once to begin with, and later after some tries."""
        while True:
            try:
                ending = await self._connection(leg)
            except CornhillError:
                self.failures[leg] += 1
                attempts = 1 if self.stream.session is None else RESUME_ATTEMPTS
                if min(self.failures.values()) >= attempts:
                    raise
            else:
                raise CornhillError(ending)
            doublings = min(self.failures[leg] - 1, 16)
            await asyncio.sleep(min(FIRST_PAUSE_SECONDS * 2**doublings, LONGEST_PAUSE_SECONDS))

    async def watch_catching_up(self) -> None:
        """Nothing marks the end of the past, except that its time stops outrunning the clock."""
        books = self.stream.books
        while books.is_catching_up:
            was_connected = self.stream.session is not None
            venue_ns, began_ns = books.venue_ns(), time.monotonic_ns()
            await asyncio.sleep(CATCH_UP_SECONDS)
            is_level = books.venue_ns() - venue_ns <= 2 * (time.monotonic_ns() - began_ns)
            if was_connected and is_level and not all(self.failures.values()):
                books.catch_up()

    async def _connection(self, leg: Address) -> str:
        """Raises if this leg fails, and returns the reason if the whole feed must start afresh."""
        stream, number = self.stream, 0
        session = stream.session or self.feed.session or ""
        request = login(self.feed, self.secret, session, stream.next)
        async with aclosing(received(leg, request)) as runs:
            async for kind, payloads in runs:
                if kind == soup.SEQUENCED:
                    number = stream.deliver(number, payloads, time.time_ns())
                    if number == stream.next:
                        self.failures[leg] = 0
                elif kind == soup.SERVER_HEARTBEAT:  # so it has nothing more to send
                    self.failures[leg] = 0
                    stream.sink.heard(0, time.time_ns())
                    stream.books.catch_up()
                elif kind == soup.ACCEPTED:
                    number = self._accept(leg, payloads[0])
                    if number > stream.next:
                        reason = f"messages {stream.next} to {number - 1} are lost"
                        stream.lose(reason)
                        return f"{reason}: {leg} no longer has them; give the feed snapshots"
                elif kind == soup.END_OF_SESSION:
                    stream.books.catch_up()
                    stream.sink.status(None, Status.CLOSED, 0)
                    break
        return f"{leg} ended the session"

    def _accept(self, leg: Address, payload: bytes) -> int:
        session, number = soup.read_position(payload)
        if self.stream.session not in (None, session):
            raise CornhillError(f"{leg} has gone on to another session")
        self.stream.session = session
        return number


@dataclass
class _Connection:
    decoder: soup.Decoder | None = field(default_factory=soup.Decoder)
    """None once its packets can no longer be told apart."""
    session: str | None = None
    number: int | None = None
    """Of its next message."""


class _Capture:
    """The connections of a capture. If it missed the login, it follows the first to send data."""

    def __init__(self, sink: Sink) -> None:
        self.has_packets = False
        self._sink = sink
        self._stream = _Stream(sink)
        self._is_started = False
        self._connections: dict[bytes, _Connection] = {}

    def read(self, piece: Piece) -> None:
        connection = self._connections.pop(piece.flow, None) or _Connection()
        self._connections[piece.flow] = connection
        if len(self._connections) > MOST_FLOWS:
            del self._connections[next(iter(self._connections))]
        if connection.decoder is None:
            return
        try:
            if piece.follows_hole:
                raise CornhillError("the capture missed part of a TCP stream")
            for kind, payloads in connection.decoder.runs(piece.data):
                self.has_packets = True
                self._run(connection, kind, payloads, piece.time_ns)
        except CornhillError as error:
            connection.decoder = None
            if connection.number == self._stream.next:
                self._stream.lose(str(error))
            else:
                self._sink.garbled(str(error))

    def _run(self, connection: _Connection, kind: int, payloads: list[bytes], time_ns: int) -> None:
        if kind != soup.SEQUENCED:
            self._sink.heard(0, time_ns)
            if kind == soup.ACCEPTED:
                self._accept(connection, *soup.read_position(payloads[0]))
            elif kind == soup.END_OF_SESSION:
                self._sink.status(None, Status.CLOSED, 0)
            return
        if not self._is_started:
            self._is_started, connection.number = True, self._stream.next
            self._sink.partial_books()
        if connection.number is not None and connection.session == self._stream.session:
            connection.number = self._stream.deliver(connection.number, payloads, time_ns)
        else:
            self._sink.garbled("a second connection is not known to be of the same session")

    def _accept(self, connection: _Connection, session: str, number: int) -> None:
        if self._stream.session not in (None, session):
            self._sink.gap(None, "the venue began a new session")
            self._sink.resynchronised(None)
            self._stream = _Stream(self._sink)
        stream = self._stream
        if stream.session is None:
            stream.session, stream.next = session, number
            if number > 1:
                self._sink.partial_books()
        elif number > stream.next:
            stream.lose(f"messages {stream.next} to {number - 1} are lost")
            stream.next = number
        self._is_started, connection.session, connection.number = True, session, number


SOUP_TCP = Adapter(follow, replay, check)
