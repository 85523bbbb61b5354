"""Turns one venue's FIX market data messages into events, live or replayed.

A book is quoted only from a snapshot on, and only until something shows a hole. Trades, index
values and statuses stand alone, and flow whatever the state of the books.
"""

from itertools import chain
from typing import Final, final

from cornhill.feeds.books.fix_entries import BID, DELETE, NEW, OFFER, EntryBook, named_id
from cornhill.feeds.books.levels import LevelBook
from cornhill.feeds.decimals import from_text
from cornhill.feeds.events import Sink, Status
from cornhill.wire.fix import tags
from cornhill.wire.fix.message import Message
from cornhill.wire.fix.values import natural, read_loose_time

TRADE: Final = "2"
INDEX_VALUE: Final = "3"
MAX_BOOKS: Final = 100_000
MAX_CHANNELS: Final = 1000

_SECURITY_STATUSES: Final = {
    **dict.fromkeys(["1", "21", "22"], Status.PRE_OPEN),
    **dict.fromkeys(["3", "17", "23"], Status.OPEN),
    **dict.fromkeys(["2", "4"], Status.HALTED),
    "18": Status.CLOSED,
}
_VENUE_STATUSES: Final = {
    "1": Status.HALTED,
    "2": Status.OPEN,
    "3": Status.CLOSED,
    "4": Status.PRE_OPEN,
}


@final
class _Instrument:
    """A whole book, and its RptSeq (83), which is negative if the venue gives none."""

    def __init__(self, book: EntryBook, number: int) -> None:
        self.book = book
        self.number = number
        self.number_before_message = number


@final
class Market:
    """With `symbols` it ignores all others."""

    def __init__(self, sink: Sink, symbols: frozenset[str] | None = None) -> None:
        self._sink = sink
        self._symbols = symbols
        self._instruments: dict[str, _Instrument] = {}
        self._channel_numbers: dict[str, int] = {}
        self._gaps: set[str | None] = set()
        self.wanted = set(symbols or ())
        """Those of `symbols` that need a snapshot. Whoever asks for one removes it."""

    def hear(self, message: Message, received_ns: int) -> bool:
        """Count a message, and its channel's number if it has one. False if it is a repeat."""
        channel, number = message.get(tags.APPL_ID), natural(message.get(tags.APPL_SEQ_NUM))
        last = self._channel_numbers.get(channel, -1)
        # A channel that starts again counts from 1.
        is_repeat = 0 < number <= last and (number > 1 or last == 1)
        self._sink.heard(1, received_ns)
        if number > 0 and not is_repeat:
            self._count(message, channel, number, last)
        return not is_repeat

    def read(self, message: Message, requested: str = "") -> None:
        """`requested` is the symbol that it is about if it names none."""
        venue_ns = read_loose_time(message.get(tags.SENDING_TIME))
        if message.type == "X":
            self._read_increments(message, requested, venue_ns)
        elif message.type == "W":
            self._read_snapshot(message, _symbol(message) or requested, venue_ns)
        elif message.type == "f":
            status = _SECURITY_STATUSES.get(message.get(tags.SECURITY_TRADING_STATUS))
            if status is not None and self._follows(_symbol(message)):
                self._sink.status(_symbol(message), status, venue_ns)
        elif message.type == "h":
            status = _VENUE_STATUSES.get(message.get(tags.TRAD_SES_STATUS))
            if status is not None:
                self._sink.status(None, status, venue_ns)

    def is_whole(self, symbol: str) -> bool:
        return symbol in self._instruments

    def lose_all(self, reason: str) -> None:
        self._instruments.clear()
        self.wanted.update(self._symbols or ())
        self._open_gap(None, reason)

    def lose(self, symbol: str, reason: str) -> None:
        self._instruments.pop(symbol, None)
        self._open_gap(symbol, reason)

    def reconnect(self, reason: str) -> None:
        """The next session may number its channels afresh."""
        self._channel_numbers.clear()
        self.lose_all(reason)

    def _count(self, message: Message, channel: str, number: int, last: int) -> None:
        stated = natural(message.get(tags.APPL_LAST_SEQ_NUM))
        if last > 0 and last != (stated if stated >= 0 else number - 1):
            self.lose_all("ApplSeqNum (1181) shows that messages are missing")
        if last > 0 or len(self._channel_numbers) < MAX_CHANNELS:
            self._channel_numbers[channel] = number

    def _read_snapshot(self, message: Message, symbol: str, venue_ns: int) -> None:
        is_room = symbol in self._instruments or len(self._instruments) < MAX_BOOKS
        if not is_room or not self._follows(symbol):
            return
        old = self._instruments.get(symbol)
        levels = LevelBook(symbol) if old is None else old.book.levels
        try:
            entries = _entries(message)
            book = EntryBook(levels, [fields for fields in entries if _is_order(fields)])
        except ValueError as error:
            self._break(symbol, str(error))
            return
        self._instruments[symbol] = _Instrument(book, natural(message.get(tags.RPT_SEQ)))
        self._close_gaps(symbol)
        self._publish(book, venue_ns)
        # A trade in a snapshot is an old one.
        for fields in entries:
            if fields.get(tags.MD_ENTRY_TYPE) == INDEX_VALUE:
                self._report(symbol, fields, venue_ns)

    def _read_increments(self, message: Message, requested: str, venue_ns: int) -> None:
        try:
            entries = _entries(message)
        except ValueError as error:
            self._sink.garbled(str(error))
            self.lose_all(str(error))
            return
        touched: dict[str, _Instrument] = {}
        start = message.find(tags.NO_MD_ENTRIES)
        symbol = _symbol(Message(message.tags[:start], message.values[:start])) or requested
        for fields in entries:
            symbol = _symbol(fields) or self._owner(fields, symbol)
            instrument = self._instruments.get(symbol)
            if instrument is not None:
                touched[symbol] = instrument
                self._apply(symbol, instrument, fields)
            elif not symbol and self._instruments and _is_order(fields):
                self.lose_all("an entry names no instrument")
            if fields.get(tags.MD_UPDATE_ACTION) == NEW or _is_index_value(fields):
                self._report(symbol, fields, venue_ns)
        for symbol, instrument in touched.items():
            instrument.number_before_message = instrument.number
            if symbol in self._instruments:
                self._publish(instrument.book, venue_ns)

    def _owner(self, fields: Message, previous: str) -> str:
        """An entry with no instrument has that of its id, or else that of the entry before."""
        entry_id = named_id(fields)
        if entry_id and fields.get(tags.MD_UPDATE_ACTION) != NEW:
            for symbol in chain([previous], self._instruments):
                if symbol in self._instruments and self._instruments[symbol].book.holds(entry_id):
                    return symbol
        return previous

    def _apply(self, symbol: str, instrument: _Instrument, fields: Message) -> None:
        # Some venues number each entry, and some give one number to a message's entries.
        number = natural(fields.get(tags.RPT_SEQ))
        if 0 <= number <= instrument.number_before_message:
            return
        if instrument.number >= 0 and number > instrument.number + 1:
            self._break(symbol, "RptSeq (83) shows that entries are missing")
            return
        instrument.number = max(instrument.number, number)
        kind = fields.get(tags.MD_ENTRY_TYPE)
        if _is_order(fields) or (not kind and fields.get(tags.MD_UPDATE_ACTION) != NEW):
            try:
                instrument.book.apply(fields)
            except ValueError as error:
                self._break(symbol, str(error))

    def _report(self, symbol: str, fields: Message, venue_ns: int) -> None:
        kind, price = fields.get(tags.MD_ENTRY_TYPE), fields.get(tags.MD_ENTRY_PX)
        size = fields.get(tags.MD_ENTRY_SIZE)
        if not price or not self._follows(symbol):
            return
        try:
            if kind == INDEX_VALUE:
                value = from_text(price)
                self._close_gaps(symbol)
                self._sink.index_value(symbol, value, venue_ns)
            elif kind == TRADE and size:
                self._sink.trade(symbol, from_text(price), from_text(size), venue_ns)
        except ValueError as error:
            self._sink.garbled(str(error))

    def _publish(self, book: EntryBook, venue_ns: int) -> None:
        quote = book.levels.changed(venue_ns)
        if quote is not None:
            self._sink.quote(quote)

    def _follows(self, symbol: str) -> bool:
        return bool(symbol) if self._symbols is None else symbol in self._symbols

    def _break(self, symbol: str, reason: str) -> None:
        if self._symbols is not None:
            self.wanted.add(symbol)
        self.lose(symbol, reason)

    def _open_gap(self, symbol: str | None, reason: str) -> None:
        if symbol not in self._gaps:
            if symbol is None or len(self._gaps) < MAX_BOOKS:
                self._gaps.add(symbol)
            self._sink.gap(symbol, reason)

    def _close_gaps(self, symbol: str) -> None:
        for subject in (None, symbol):
            if subject in self._gaps:
                self._gaps.remove(subject)
                self._sink.resynchronised(subject)


def _entries(message: Message) -> list[Message]:
    entries = message.group(tags.NO_MD_ENTRIES)
    if len(entries) != natural(message.get(tags.NO_MD_ENTRIES)):
        raise ValueError("NoMDEntries (268) is not the number of entries")
    return entries


def _symbol(fields: Message) -> str:
    symbol = fields.get(tags.SYMBOL)
    return symbol if symbol and symbol != "[N/A]" else fields.get(tags.SECURITY_ID)


def _is_order(fields: Message) -> bool:
    return fields.get(tags.MD_ENTRY_TYPE) in (BID, OFFER)


def _is_index_value(fields: Message) -> bool:
    is_deleted = fields.get(tags.MD_UPDATE_ACTION) == DELETE
    return fields.get(tags.MD_ENTRY_TYPE) == INDEX_VALUE and not is_deleted
