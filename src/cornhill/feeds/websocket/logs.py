"""Replays the recorded messages of a WebSocket venue.

A log has a message on each line, as `SECONDS: JSON` or as JSON alone. Lines that open with an
address tell what was sent, and are skipped. A log of snapshots has `URL -> SECONDS: JSON`.
"""

import codecs
import heapq
import re
from collections.abc import Iterator
from io import BufferedIOBase
from itertools import chain
from typing import NamedTuple

import msgspec

from cornhill.feeds.adapter import Recording
from cornhill.feeds.events import Sink
from cornhill.feeds.websocket.dialect import MAX_MESSAGE_BYTES, UNREADABLE, Dialect
from cornhill.model.errors import CornhillError

PATIENCE_LINES = 100
"""A file is of another kind if so many lines bring no message of the venue."""
MAX_DOCUMENT_BYTES = 256 << 20

_TIME = rb"(?P<seconds>\d{1,10})(?:\.(?P<fraction>\d{1,9})\d*)?:?\s+"
_RECEIVED = re.compile(_TIME)
_SNAPSHOT = re.compile(rb"\S+/depth\?\S*?\bsymbol=(?P<symbol>\w+)\S* -> " + _TIME)
_NOT_RECEIVED = re.compile(rb"\w+://|#|configuration:")
_DOCUMENT = re.compile(rb'\{\s*("init"|"updates"|$)|\[\s*(\{|$)')


class _Entry(NamedTuple):
    received_ns: int
    """0 if the log does not say."""
    text: bytes
    snapshot_of: str | None = None


class _Document(msgspec.Struct):
    init: msgspec.Raw
    updates: list[msgspec.Raw]


def replay(kind: type[Dialect], recording: Recording, sink: Sink) -> None:
    dialect = kind(sink)
    entries = _messages(recording.messages)
    if recording.snapshots is not None:
        snapshots = _snapshots(recording.snapshots)
        entries = heapq.merge(snapshots, entries, key=lambda e: e.received_ns or dialect.venue_ns)
    is_known, strangers = False, 0
    for received_ns, text, snapshot_of in entries:
        is_message = snapshot_of is None and (received_ns > 0 or text.startswith((b"{", b"[")))
        sink.heard(int(is_message), received_ns or dialect.venue_ns)
        if snapshot_of is not None:
            _read_snapshot(dialect, snapshot_of, text)
        elif dialect.receive(text):
            is_known = True
        elif not is_known and (strangers := strangers + 1) == PATIENCE_LINES:
            break
        if dialect.needs_snapshots and recording.snapshots is None:
            raise CornhillError(
                "it holds changes of books, which need the books to start from: "
                "give the recorded snapshots with --snapshots FILE"
            )
    if not is_known:
        raise CornhillError(f"it holds no {kind.name} message: choose its venue's adapter")
    for market in dialect.markets.values():
        if market.is_streamed and not market.is_whole:
            dialect.withdraw(market, "the recording holds no snapshot to start from")


def _read_snapshot(dialect: Dialect, symbol: str, text: bytes) -> None:
    try:
        dialect.read_snapshot(symbol, text)
    except UNREADABLE:
        dialect.sink.garbled("a snapshot is not a book")


def _messages(file: BufferedIOBase) -> Iterator[_Entry]:
    lines = _lines(file, "it")
    first = next(lines, b"")
    if _DOCUMENT.match(first):
        yield from (_Entry(0, bytes(raw)) for raw in _document(first, file))
        return
    for line in chain([first], lines):
        if time := _RECEIVED.match(line):
            yield _Entry(_time_ns(time), line[time.end() :])
        elif not _NOT_RECEIVED.match(line):
            yield _Entry(0, line)


def _document(start: bytes, file: BufferedIOBase) -> list[msgspec.Raw]:
    """A list of messages, or an object with one as `init` and the rest as `updates`."""
    try:
        found: _Document | list[msgspec.Raw] = msgspec.json.decode(
            start + file.read(MAX_DOCUMENT_BYTES), type=_Document | list[msgspec.Raw]
        )
    except UNREADABLE:
        raise CornhillError(
            f"it is not a whole JSON list of messages, of at most {MAX_DOCUMENT_BYTES >> 20} MiB: "
            "copy it again if it was cut short, or write one message on each line"
        ) from None
    return found if isinstance(found, list) else [found.init, *found.updates]


def _snapshots(file: BufferedIOBase) -> Iterator[_Entry]:
    has_any = False
    for line in _lines(file, "its file of snapshots"):
        if reply := _SNAPSHOT.match(line):
            has_any = True
            yield _Entry(_time_ns(reply), line[reply.end() :], reply["symbol"].decode().upper())
    if not has_any:
        raise CornhillError(
            "its file of snapshots holds none: give --snapshots a file with lines of the form "
            "URL/depth?symbol=SYMBOL -> SECONDS: JSON"
        )


def _lines(file: BufferedIOBase, name: str) -> Iterator[bytes]:
    """Without blank lines, or the marks and line ends that an editor adds."""
    number = 0
    while raw := file.readline(MAX_MESSAGE_BYTES):
        number += 1
        line = raw.removeprefix(codecs.BOM_UTF8).strip()
        if len(raw) == MAX_MESSAGE_BYTES:
            raise CornhillError(
                f"{name} has over {MAX_MESSAGE_BYTES >> 20} MiB on line {number}: "
                "check the adapter, or write one message on each line"
            )
        if not raw.endswith(b"\n") and _is_cut(line):
            raise CornhillError(
                f"{name} is cut short in line {number}: copy it again, or delete that line"
            )
        if line:
            yield line


def _is_cut(line: bytes) -> bool:
    """Whether it begins as a message does, and does not end as one."""
    if line.replace(b".", b"", 1).rstrip(b":").isdigit():
        return True
    prefix = _RECEIVED.match(line) or _SNAPSHOT.match(line)
    text = line[prefix.end() :] if prefix else line
    try:
        msgspec.json.decode(text, type=msgspec.Raw)
    except UNREADABLE:
        return text.startswith((b"{", b"["))
    return False


def _time_ns(time: re.Match[bytes]) -> int:
    return int(time["seconds"] + (time["fraction"] or b"").ljust(9, b"0"))
