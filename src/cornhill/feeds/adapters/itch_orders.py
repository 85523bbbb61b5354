"""ITCH 5.0 from a day file, plain or gzip, which may still be growing."""

import asyncio
import itertools
import os
import time
import zlib
from collections.abc import Iterator
from io import BufferedReader
from pathlib import Path

from cornhill.feeds.adapter import Adapter, Recording
from cornhill.feeds.books.itch import ItchBooks
from cornhill.feeds.books.itch_file import DayFile
from cornhill.feeds.events import Sink
from cornhill.feeds.recordings.pcap import is_capture
from cornhill.model.errors import CornhillError
from cornhill.model.sources import FILE, Feed

CHUNK_BYTES = 1 << 16
POLL_SECONDS = 0.01
_GZIP = zlib.MAX_WBITS | 16


async def follow(feed: Feed, secret: str | None, sink: Sink) -> None:
    """What the file holds already is the past: it builds the books, which are then quoted."""
    books = ItchBooks(sink, feed.symbols)
    books.is_catching_up = True
    day = DayFile(books, sink)
    path = _path(feed)
    with _open(path) as file:
        for chunk in _growing(path, file):
            if chunk:
                now_ns = time.time_ns()
                books.date(now_ns)
                day.feed(chunk, now_ns)
            else:
                books.catch_up()
            await asyncio.sleep(0 if chunk else POLL_SECONDS)


def replay(recording: Recording, sink: Sink) -> None:
    day = DayFile(ItchBooks(sink), sink)
    chunk = recording.messages.read(CHUNK_BYTES)
    if is_capture(chunk):
        raise CornhillError("the file is a packet capture: replay it with mold_udp or soup_tcp")
    while chunk:
        day.feed(chunk)
        chunk = recording.messages.read(CHUNK_BYTES)
    day.finish()


def check(feed: Feed) -> None:
    _path(feed)
    if feed.snapshots:
        raise CornhillError("a day file holds its books from their start: leave out snapshots")


def _path(feed: Feed) -> Path:
    if not feed.is_recording:
        raise CornhillError("this adapter needs an address of the form file:PATH")
    return Path(feed.leg_a.removeprefix(FILE))


def _open(path: Path) -> BufferedReader:
    try:
        return path.open("rb")
    except OSError as error:
        raise CornhillError(f"cannot read {path}: {error.strerror}") from None


def _growing(path: Path, file: BufferedReader) -> Iterator[bytes]:
    """The plain bytes without end, and an empty chunk whenever there are no more yet."""
    chunks = _tail(path, file)
    while not (first := next(chunks)):
        yield b""
    chunks = itertools.chain([first], chunks)
    try:
        yield from _inflated(chunks) if first[0] == 0x1F else chunks  # a day file begins with 0
    except zlib.error:
        raise CornhillError(f"{path} is a damaged gzip file: copy it again") from None


def _inflated(chunks: Iterator[bytes]) -> Iterator[bytes]:
    """gzip's own reader cannot go on once it has met the end of an unfinished file."""
    inflater = zlib.decompressobj(_GZIP)
    for compressed in chunks:
        if not compressed:
            yield b""
        while (plain := inflater.decompress(compressed, CHUNK_BYTES)) or inflater.eof:
            compressed = inflater.unconsumed_tail
            if inflater.eof:
                compressed, inflater = inflater.unused_data, zlib.decompressobj(_GZIP)
            if plain:
                yield plain


def _tail(path: Path, file: BufferedReader) -> Iterator[bytes]:
    while True:
        chunk = file.read(CHUNK_BYTES)
        if not chunk:
            _require_same(path, file)
        yield chunk


def _require_same(path: Path, file: BufferedReader) -> None:
    opened = os.fstat(file.fileno())
    is_same = path.exists() and os.path.samestat(opened, path.stat())
    if not is_same or opened.st_size < file.tell():
        raise CornhillError(f"{path} was removed, replaced or cut, so it is read afresh")


ITCH_ORDERS = Adapter(follow, replay, check)
