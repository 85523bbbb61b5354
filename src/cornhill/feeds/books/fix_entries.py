"""One instrument's book from FIX market data entries: a snapshot, and then increments.

A venue names the entry that it changes in one of three ways, and its first increment shows which:
by id, by position on its side, or by side and price. An entry with no price or no size keeps its
place and adds nothing to the book.
"""

from enum import Enum, auto
from typing import Final, final

from cornhill.feeds.books.levels import LevelBook
from cornhill.feeds.decimals import from_text
from cornhill.wire.fix import tags
from cornhill.wire.fix.message import Message
from cornhill.wire.fix.values import natural

BID: Final = "0"
OFFER: Final = "1"
NEW: Final = "0"
CHANGE: Final = "1"
DELETE: Final = "2"
MAX_ENTRIES: Final = 200_000


class _Naming(Enum):
    ID = auto()
    POSITION = auto()
    PRICE = auto()


@final
class _Entry:
    """What `fields` leaves out is as it was in `old`."""

    def __init__(self, fields: Message, old: "_Entry | None") -> None:
        price, size = fields.get(tags.MD_ENTRY_PX), fields.get(tags.MD_ENTRY_SIZE)
        self.id = fields.get(tags.MD_ENTRY_ID)
        self.is_bid: bool = old.is_bid if old else fields.get(tags.MD_ENTRY_TYPE) == BID
        self.price: int | None = from_text(price) if price else old.price if old else None
        self.size: int = from_text(size) if size else old.size if old else 0
        if self.size < 0:
            raise ValueError("an entry's size is negative")


@final
class EntryBook:
    """After a `ValueError` the book has a hole, and must be thrown away."""

    def __init__(self, levels: LevelBook, snapshot: list[Message]) -> None:
        levels.cut(0)  # which remembers the last quote, so that the same one is not given twice
        self.levels = levels
        self._count = 0
        self._snapshot = [self._add(_Entry(fields, None)) for fields in snapshot]
        self._naming: _Naming | None = None
        self._by_id = {entry.id: entry for entry in self._snapshot}
        self._bids: list[_Entry] = []
        self._offers: list[_Entry] = []

    def holds(self, entry_id: str) -> bool:
        return entry_id in self._by_id

    def apply(self, fields: Message) -> None:
        action = fields.get(tags.MD_UPDATE_ACTION)
        if action not in (NEW, CHANGE, DELETE):
            raise ValueError("an entry's action is not new, change or delete")
        naming = self._naming or self._choose_naming(fields)
        if naming is _Naming.ID:
            self._apply_by_id(action, fields)
        elif not fields.get(tags.MD_ENTRY_TYPE):
            raise ValueError("an entry has no side")
        elif naming is _Naming.POSITION:
            self._apply_by_position(action, fields)
        else:
            self._apply_by_price(action, fields)

    def _choose_naming(self, fields: Message) -> _Naming:
        snapshot, self._snapshot = self._snapshot, []
        if fields.get(tags.MD_ENTRY_ID) and "" not in self._by_id:
            self._naming = _Naming.ID
            return self._naming
        self._by_id.clear()
        self._naming = _Naming.POSITION if _position(fields) > 0 else _Naming.PRICE
        if self._naming is _Naming.POSITION:
            for entry in sorted(snapshot, key=_rank):
                (self._bids if entry.is_bid else self._offers).append(entry)
        return self._naming

    def _apply_by_id(self, action: str, fields: Message) -> None:
        old = self._by_id.pop(named_id(fields), None)
        if old is not None:
            self._remove(old)
        elif action != NEW:
            raise ValueError("an entry's id is not in the book")
        if action != DELETE:
            entry = self._add(_Entry(fields, old if action == CHANGE else None))
            if not entry.id or entry.id in self._by_id:
                raise ValueError("an entry has no id of its own")
            self._by_id[entry.id] = entry

    def _apply_by_position(self, action: str, fields: Message) -> None:
        side = self._bids if fields.get(tags.MD_ENTRY_TYPE) == BID else self._offers
        at = _position(fields) - 1
        if not 0 <= at < len(side) + (1 if action == NEW else 0):
            raise ValueError("an entry's position is not in the book")
        old = None if action == NEW else self._remove(side.pop(at))
        if action != DELETE:
            side.insert(at, self._add(_Entry(fields, old)))

    def _apply_by_price(self, action: str, fields: Message) -> None:
        entry = _Entry(fields, None)
        if entry.price is None:
            raise ValueError("an entry has no price, and nothing else names it")
        side = self.levels.bids if entry.is_bid else self.levels.asks
        if action == DELETE:
            side.set(entry.price, 0)
        elif fields.get(tags.MD_ENTRY_SIZE):
            side.set(entry.price, entry.size)

    def _add(self, entry: _Entry) -> _Entry:
        self._count += 1
        if self._count > MAX_ENTRIES:
            raise ValueError(f"a book has more than {MAX_ENTRIES} entries")
        self._shift(entry, entry.size)
        return entry

    def _remove(self, entry: _Entry) -> _Entry:
        self._count -= 1
        self._shift(entry, -entry.size)
        return entry

    def _shift(self, entry: _Entry, size: int) -> None:
        if entry.price is not None:
            side = self.levels.bids if entry.is_bid else self.levels.asks
            side.set(entry.price, side.size(entry.price) + size)


def named_id(fields: Message) -> str:
    """The id that an increment refers to. A change may give the entry a new one."""
    return fields.get(tags.MD_ENTRY_REF_ID) or fields.get(tags.MD_ENTRY_ID)


def _position(fields: Message) -> int:
    return natural(fields.get(tags.MD_PRICE_LEVEL) or fields.get(tags.MD_ENTRY_POSITION_NO))


def _rank(entry: _Entry) -> tuple[bool, int]:
    """Best first, and an order with no limit is better than any."""
    price = entry.price or 0
    return entry.price is not None, -price if entry.is_bid else price
