"""Turns the datagrams of both legs into ordered messages and explicit gaps, without I/O.

It keeps a sequencer for each stream, and a `Reader` supplies what is particular to a protocol.
The live loop and the replay of a capture drive it alike.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable
from dataclasses import dataclass
from typing import NamedTuple

from cornhill.feeds.events import Sink, Status
from cornhill.feeds.transport.sequencing import Action, Sequencer
from cornhill.model.errors import CornhillError

MOST_STREAMS = 256
BEHIND_AFTER_NS = 2_000_000_000
"""A stream that a gap holds up for this long loses its quotes, however well the others do."""
RESTART_AFTER_NS = 5_000_000_000
"""A stream that brings only old numbers or another session for this long has begun again."""


class Batch(NamedTuple):
    """Messages in a row of one stream. A heartbeat has none, and `first` is the next number."""

    first: int
    """0 if the messages have no numbers: they are delivered at once."""
    messages: list[bytes]
    stream: int = 0
    session: Hashable = None
    ends_session: bool = False


class Missing(NamedTuple):
    stream: int
    session: Hashable
    first: int
    length: int


class Reader(ABC):
    """One protocol's framing and books, for one connection or one replay."""

    silence_seconds: float = 15
    """How long every leg may be silent."""
    last_number: int | None = None
    """The number after which a stream goes on from 1."""
    request_limit = 65_535
    """The most messages that one request may name."""
    is_answered_in_part = False
    """A request gets one datagram, so the rest must be asked for again."""
    received_ns = 0
    """When the messages that are being applied came. The arbiter sets it."""

    @abstractmethod
    def batches(self, datagram: bytes) -> list[Batch]:
        """Raises `CornhillError` if the datagram is not of this protocol."""

    @abstractmethod
    def apply(self, stream: int, messages: list[bytes]) -> None:
        """These come next: tell the sink what they mean."""

    @abstractmethod
    def fall_behind(self, stream: int) -> None:
        """The sink withdrew every quote. This stream must give none until it has `caught_up`."""

    @abstractmethod
    def lose(self, stream: int) -> bool:
        """Messages are lost, and the sink withdrew every quote. Can whole quotes follow anyway?

        If not, a live feed fails and starts afresh, while a replay goes on applying messages.
        """

    @abstractmethod
    def restart(self, stream: int) -> None:
        """The stream begins a new session, and the sink withdrew every quote."""

    def first_wanted(self, stream: int) -> int | None:
        """The number that the books need first, or None to join wherever the stream is."""
        return None

    def name(self, stream: int) -> str:
        """As the venue calls it."""
        return f"stream {stream}"

    def caught_up(self, stream: int) -> None:  # noqa: B027
        """A gap has just been filled, and no other is open."""


@dataclass(slots=True)
class _Stream:
    id: int
    session: Hashable
    sequencer: Sequencer
    former_session: Hashable
    strange_since_ns: int | None = None
    is_behind: bool = False
    is_ending: bool = False
    is_closed: bool = False


class Arbiter:
    def __init__(
        self,
        reader: Reader,
        sink: Sink,
        cap: int,
        *,
        is_live: bool,
        ask: Callable[[Missing], None] | None = None,
        timeout_ns: int | None = None,
    ) -> None:
        """`ask` and `timeout_ns` come together, if the venue sends messages again."""
        self.datagrams = 0
        """How many were of this protocol."""
        self._reader = reader
        self._sink = sink
        self._cap = cap
        self._is_live = is_live
        self._ask = ask
        self._timeout_ns = timeout_ns
        self._streams: dict[int, _Stream] = {}

    def receive(self, datagram: bytes, now_ns: int) -> None:
        try:
            batches = self._reader.batches(datagram)
        except CornhillError as error:
            self._sink.garbled(str(error))
            return
        self.datagrams += 1
        if not batches:
            self._sink.heard(0, now_ns)
        for batch in batches:
            if batch.first:
                self._sequence(batch, now_ns)
            else:
                self._deliver(batch.stream, batch.messages, now_ns)

    def has_gap(self) -> bool:
        return any(stream.sequencer.has_gap() for stream in self._streams.values())

    def tick(self, now_ns: int) -> None:
        """Ask for what is missing, or give it up. Raises if a live feed cannot go on without it."""
        for stream in self._streams.values():
            self._tend(stream, now_ns)

    def finish(self, now_ns: int) -> None:
        """Nothing more will come, so what is missing is lost."""
        for stream in self._streams.values():
            self._drain(stream, now_ns)

    def _sequence(self, batch: Batch, now_ns: int) -> None:
        stream = self._stream_of(batch, now_ns)
        if stream is None:
            return
        sequencer = stream.sequencer
        had_gap = sequencer.has_gap()
        due = sequencer.receive(self._unwrapped(batch, sequencer), batch.messages, now_ns)
        if due or not sequencer.has_gap():  # what only waits behind a gap is no sign of life
            self._deliver(stream.id, due, now_ns)
        stream.is_ending |= batch.ends_session
        if sequencer.has_gap():
            self._tend(stream, now_ns)
            return
        if had_gap:
            stream.is_behind = False
            self._reader.caught_up(stream.id)
        if stream.is_ending and not stream.is_closed:
            stream.is_closed = True
            self._sink.status(None, Status.CLOSED, 0)

    def _stream_of(self, batch: Batch, now_ns: int) -> _Stream | None:
        stream = self._streams.get(batch.stream)
        if stream is None:
            if len(self._streams) < MOST_STREAMS:
                return self._open(batch, batch.session)
            self._sink.garbled(f"a feed may have no more than {MOST_STREAMS} streams")
            return None
        if self._has_begun_again(stream, batch, now_ns):
            if not self._is_live:
                self._drain(stream, now_ns)
            self._sink.gap(None, "the venue began a new session")
            self._sink.resynchronised(None)
            self._reader.restart(stream.id)
            return self._open(batch, stream.session)
        if batch.session != stream.session:
            self._sink.garbled("a packet belongs to another session")
            return None
        return stream

    def _open(self, batch: Batch, former_session: Hashable) -> _Stream:
        first = self._reader.first_wanted(batch.stream)
        sequencer = Sequencer(first, self._cap, self._timeout_ns)
        self._streams[batch.stream] = _Stream(
            batch.stream, batch.session, sequencer, former_session
        )
        return self._streams[batch.stream]

    def _has_begun_again(self, stream: _Stream, batch: Batch, now_ns: int) -> bool:
        """A late or stray packet must not pass for a new session."""
        if batch.session == stream.session:
            end = self._unwrapped(batch, stream.sequencer) + len(batch.messages)
            if end >= stream.sequencer.next:
                stream.strange_since_ns = None
                return False
        elif batch.session != stream.former_session and (batch.first == 1 or stream.is_ending):
            return True
        if stream.strange_since_ns is None:
            stream.strange_since_ns = now_ns
        return now_ns - stream.strange_since_ns >= RESTART_AFTER_NS

    def _unwrapped(self, batch: Batch, sequencer: Sequencer) -> int:
        """A sequencer counts on past the last number: take the lap that is nearest to it."""
        lap = self._reader.last_number
        if lap is None:
            return batch.first
        return batch.first + max(0, (sequencer.next - batch.first + lap // 2) // lap) * lap

    def _tend(self, stream: _Stream, now_ns: int) -> None:
        while action := stream.sequencer.tick(now_ns):
            if action is Action.GIVE_UP or self._ask is None:
                self._give_up(stream, now_ns)
            else:
                missing = self._missing(stream)
                expected = 1 if self._reader.is_answered_in_part else missing.length
                stream.sequencer.asked(expected, now_ns)
                self._ask(missing)
        if not stream.is_behind and stream.sequencer.waited_ns(now_ns) >= BEHIND_AFTER_NS:
            stream.is_behind = True
            self._sink.gap(None, f"{self._describe(stream)} are overdue")
            self._reader.fall_behind(stream.id)

    def _missing(self, stream: _Stream) -> Missing:
        first = stream.sequencer.next
        length = min(stream.sequencer.missing(), self._reader.request_limit)
        if lap := self._reader.last_number:
            first = (first - 1) % lap + 1
            length = min(length, lap - first + 1)
        return Missing(stream.id, stream.session, first, length)

    def _drain(self, stream: _Stream, now_ns: int) -> None:
        while stream.sequencer.has_gap():
            self._give_up(stream, now_ns)

    def _give_up(self, stream: _Stream, now_ns: int) -> None:
        sequencer = stream.sequencer
        if not sequencer.is_joining:
            reason, stream.is_behind = f"{self._describe(stream)} are lost", False
            self._sink.gap(None, reason)
            if self._reader.lose(stream.id):
                self._sink.resynchronised(None)
            elif self._is_live:
                raise CornhillError(
                    f"{reason}, so the books must be built again: "
                    "check the feed's retransmission and snapshots addresses"
                )
        self._deliver(stream.id, sequencer.skip(now_ns), now_ns)

    def _describe(self, stream: _Stream) -> str:
        first = stream.sequencer.next
        where = f" of {self._reader.name(stream.id)}" if stream.id else ""
        return f"messages {first} to {first + stream.sequencer.missing() - 1}{where}"

    def _deliver(self, stream: int, messages: list[bytes], now_ns: int) -> None:
        self._sink.heard(len(messages), now_ns)
        if messages:
            self._reader.received_ns = now_ns
            self._reader.apply(stream, messages)
