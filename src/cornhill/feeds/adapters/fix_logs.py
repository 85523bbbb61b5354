"""Replays FIX market data from a log, or from a capture of its TCP connection.

Nothing can be asked for again, so after a hole a book waits for the recording's next snapshot.
"""

import io
from collections.abc import Iterator
from typing import cast

from cornhill.feeds.adapter import Recording
from cornhill.feeds.books.fix_market import Market
from cornhill.feeds.events import Sink
from cornhill.feeds.recordings.captures import Piece, tcp_pieces
from cornhill.feeds.recordings.pcap import is_capture
from cornhill.model.errors import CornhillError
from cornhill.wire.fix import tags
from cornhill.wire.fix.codec import Garbled, Reader
from cornhill.wire.fix.message import Message
from cornhill.wire.fix.values import natural, read_loose_time

MAX_BODY_BYTES = 4 << 20
MAX_FLOWS = 16
_CHUNK_BYTES = 1 << 16


def replay(recording: Recording, sink: Sink) -> None:
    file = io.BufferedReader(cast(io.RawIOBase, recording.messages), _CHUNK_BYTES)
    player = _Player(sink)
    try:
        for piece in tcp_pieces(file) if is_capture(file.peek(4)) else _log_pieces(file):
            player.play(piece)
    finally:
        file.detach()
    player.finish()


def _log_pieces(file: io.BufferedIOBase) -> Iterator[Piece]:
    """A log that starts without one real delimiter has `|` in their place."""
    data = file.read(_CHUNK_BYTES)
    delimiter = b"\x01" if b"\x01" in data else b"|"
    while data:
        yield Piece(0, b"", data.replace(delimiter, b"\x01"))
        data = file.read(_CHUNK_BYTES)


class _Player:
    def __init__(self, sink: Sink) -> None:
        self._sink = sink
        self._market = Market(sink)
        self._readers: dict[bytes, Reader] = {}
        self._has_read = False
        self._last_numbers: dict[str, int] = {}
        """Of each sender of market data. A log also holds what was sent to them."""

    def play(self, piece: Piece) -> None:
        reader = self._readers.pop(piece.flow, None)
        if reader is None or piece.follows_hole:
            reader = Reader(MAX_BODY_BYTES)
        if len(self._readers) == MAX_FLOWS:
            del self._readers[next(iter(self._readers))]
        self._readers[piece.flow] = reader  # the longest idle comes first
        reader.feed(piece.data)
        while (message := self._read(reader)) is not None:
            self._has_read = True
            logged = reader.prefix.rpartition(b"\n")[2].decode("latin-1")
            time_ns = piece.time_ns or (logged and read_loose_time(logged))
            self._deliver(message, time_ns or read_loose_time(message.get(tags.SENDING_TIME)))

    def finish(self) -> None:
        if not self._has_read:
            raise CornhillError("the file holds no sound FIX message: check the adapter")
        if any(reader.is_inside_message for reader in self._readers.values()):
            self._sink.garbled("the recording ends inside a message")

    def _read(self, reader: Reader) -> Message | None:
        while True:
            try:
                return reader.read()
            except Garbled as garbled:
                self._sink.garbled(str(garbled))
                self._market.lose_all("a message could not be read")

    def _deliver(self, message: Message, time_ns: int) -> None:
        sender, number = message.get(tags.SENDER_COMP_ID), natural(message.get(tags.MSG_SEQ_NUM))
        if number >= 0 and message.type in ("W", "X") and len(self._last_numbers) < MAX_FLOWS:
            self._last_numbers.setdefault(sender, number - 1)
        last = self._last_numbers.get(sender)
        if last is not None and number >= 0:
            if number <= last and message.get(tags.POSS_DUP_FLAG) == "Y":
                self._sink.heard(1, time_ns)
                return
            if number != last + 1:
                self._sink.heard(0, time_ns)
                self._market.reconnect("MsgSeqNum (34) shows that messages are missing")
            self._last_numbers[sender] = number
        if self._market.hear(message, time_ns):
            self._market.read(message)
