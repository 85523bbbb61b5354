"""Runs a recording through a feed adapter: to a summary, to a sink, or at its own pace.

Files are read a piece at a time and decompressed here, so an adapter sees only plain bytes.
"""

import gzip
import io
import zlib
from collections import Counter, defaultdict
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass
from decimal import Decimal
from os import PathLike
from typing import TYPE_CHECKING

from cornhill.feeds.adapter import Recording
from cornhill.feeds.adapter import adapter as adapter_named
from cornhill.feeds.decimals import to_decimal
from cornhill.feeds.events import Quote, Sink
from cornhill.model.errors import CornhillError
from cornhill.model.sources import AdapterName

if TYPE_CHECKING:
    from _typeshed import WriteableBuffer

File = str | PathLike[str]
Progress = Callable[[int], None]
"""Is told how many bytes of the file have been read."""

MAX_REASONS = 10
_BUFFER_BYTES = 1 << 16
_GZIP_MAGIC = b"\x1f\x8b"


@dataclass(frozen=True)
class LastQuote:
    """An empty side has neither price nor size."""

    bid: Decimal | None
    bid_size: Decimal | None
    ask: Decimal | None
    ask_size: Decimal | None


@dataclass(frozen=True)
class Summary:
    messages: int
    """Skipped ones too."""
    quotes: dict[str, LastQuote]
    """By symbol, or by `SYMBOL@VENUE` if several venues quote it. A withdrawn one is left out."""
    has_partial_books: bool
    """The capture starts during a session, so a quote may lack orders that were placed before."""
    index_values: dict[str, Decimal]
    trades: int
    gaps: int
    unreadable: int
    reasons: dict[str, int]
    """How often each of the first `MAX_REASONS` causes of a gap or an unreadable message arose."""


def summarise(
    file: File, adapter: str, snapshots: File | None = None, progress: Progress | None = None
) -> Summary:
    """Count what a recording holds, and find its last quotes."""
    tally = _Tally()
    replay(file, adapter, tally, snapshots, progress)
    return tally.summary()


def replay(
    file: File,
    adapter: str,
    sink: Sink,
    snapshots: File | None = None,
    progress: Progress | None = None,
) -> None:
    """Tell `sink` every event of a recording, as fast as it can be read."""
    if adapter not in list(AdapterName):
        raise CornhillError(f"there is no adapter {adapter}: choose from {', '.join(AdapterName)}")
    with ExitStack() as stack:
        recording = Recording(
            _open(file, stack, progress), None if snapshots is None else _open(snapshots, stack)
        )
        try:
            adapter_named(AdapterName(adapter)).replay(recording, sink)
        except _Damaged:
            raise
        except CornhillError as error:
            raise CornhillError(f"{file}: {error}") from None


async def play(
    file: File, adapter: str, sink: Sink, speed: float = 1, snapshots: File | None = None
) -> None:
    """Like `replay`, but `speed` times as fast as it was recorded, and on the event loop.

    `sink.heard` is still given the recording's own times. Cancelling it stops the reading.
    """
    from cornhill.feeds.recordings.pacing import paced  # which a summary can do without

    if not speed > 0:
        raise CornhillError(f"speed must be above 0, not {speed}: 1 is the pace of the recording")
    await paced(lambda relay: replay(file, adapter, relay, snapshots), sink, speed)


def _open(file: File, stack: ExitStack, progress: Progress | None = None) -> io.BufferedIOBase:
    try:
        reader = stack.enter_context(io.BufferedReader(_Watched(file, progress), _BUFFER_BYTES))
    except OSError as error:
        raise CornhillError(
            f"cannot read {file}: {error.strerror}. Give the path of a recording"
        ) from None
    is_compressed = reader.peek(2).startswith(_GZIP_MAGIC)
    plain = io.BufferedReader(_Inflated(file, reader), _BUFFER_BYTES) if is_compressed else reader
    if not plain.peek(1):
        raise CornhillError(f"{file} is empty: record it again, or give another file")
    return plain


class _Watched(io.FileIO):
    def __init__(self, file: File, progress: Progress | None) -> None:
        super().__init__(file)
        self._progress = progress
        self._done = 0

    def readinto(self, buffer: "WriteableBuffer", /) -> int:
        count = super().readinto(buffer)
        self._done += count
        if self._progress is not None:
            self._progress(self._done)
        return count


class _Damaged(CornhillError):
    """It already names the file, which may be that of the snapshots."""


class _Inflated(io.RawIOBase):
    def __init__(self, file: File, compressed: io.BufferedIOBase) -> None:
        self._file = file
        self._gzip = gzip.GzipFile(fileobj=compressed)

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: "WriteableBuffer", /) -> int:
        try:
            return self._gzip.readinto(buffer)
        except (EOFError, gzip.BadGzipFile, zlib.error):
            raise _Damaged(f"{self._file} is cut short or damaged: copy it again") from None


class _Tally(Sink):
    def __init__(self) -> None:
        self._messages = self._trades = self._gaps = self._unreadable = 0
        self._quotes: dict[str, dict[str, Quote]] = defaultdict(dict)
        self._index_values: dict[str, int] = {}
        self._reasons: Counter[str] = Counter()
        self._has_partial_books = False

    def heard(self, messages: int, received_ns: int) -> None:
        self._messages += messages

    def quote(self, quote: Quote) -> None:
        self._quotes[quote.symbol][quote.venue] = quote

    def trade(self, symbol: str, price: int, size: int, venue_ns: int) -> None:
        self._trades += 1

    def index_value(self, symbol: str, value: int, venue_ns: int) -> None:
        self._index_values[symbol] = value

    def partial_books(self) -> None:
        self._has_partial_books = True

    def garbled(self, reason: str) -> None:
        self._unreadable += 1
        self._note(f"unreadable: {reason}")

    def gap(self, symbol: str | None, reason: str) -> None:
        self._gaps += 1
        if symbol is None:
            self._quotes.clear()
            self._note(f"gap: {reason}")
        else:
            self._quotes.pop(symbol, None)
            self._note(f"gap in {symbol}: {reason}")

    def summary(self) -> Summary:
        quotes = {
            symbol if len(by_venue) == 1 else f"{symbol}@{venue}": LastQuote(
                *_side(quote.bid, quote.bid_size), *_side(quote.ask, quote.ask_size)
            )
            for symbol, by_venue in sorted(self._quotes.items())
            for venue, quote in sorted(by_venue.items())
        }
        return Summary(
            messages=self._messages,
            quotes=quotes,
            has_partial_books=self._has_partial_books,
            index_values={name: to_decimal(n) for name, n in sorted(self._index_values.items())},
            trades=self._trades,
            gaps=self._gaps,
            unreadable=self._unreadable,
            reasons=dict(self._reasons),
        )

    def _note(self, reason: str) -> None:
        if reason in self._reasons or len(self._reasons) < MAX_REASONS:
            self._reasons[reason] += 1


def _side(price: int, size: int) -> tuple[Decimal | None, Decimal | None]:
    return (to_decimal(price), to_decimal(size)) if size else (None, None)
