"""One side of a book: price levels in order, each a queue of orders.

Buying and selling share this code through a level's `key`, which is higher for a better price.
Hidden orders have a level of their own, just behind the displayed one at their price.
"""

from typing import TYPE_CHECKING, Final, final

from mypy_extensions import mypyc_attr

from cornhill.model.terms import OrderType

if TYPE_CHECKING:
    from cornhill.core.book.working import Working

PAGE_SIZE: Final = 256
"""Levels are kept in pages, so that adding one moves at most this many, however deep the book."""
RECENT_SIZE: Final = 256
"""Most orders join a level that was joined lately, which a small table finds without a search."""


@final
@mypyc_attr(acyclic=True)
class Level:
    """The orders at one price, oldest first. A level on the ladder is never empty."""

    def __init__(self, key: int, price_pips: int) -> None:
        self.key = key
        self.price_pips = price_pips
        self.first: Working | None = None
        self.last: Working | None = None
        self.firm_orders = 0  # those that are not pegs

    @property
    def is_displayed(self) -> bool:
        return self.key & 1 == 1

    def front(self) -> "Working":
        assert self.first is not None
        return self.first

    def orders(self) -> "list[Working]":
        found, working = [], self.first
        while working is not None:
            found.append(working)
            working = working.next
        return found


@final
class Ladder:
    def __init__(self, is_bids: bool) -> None:
        self.is_bids = is_bids
        self.best: Level | None = None
        self.pages: list[list[Level]] = []  # worst first, and none is empty
        self.firm = 0  # `firm_pips`, or -1 if that must be looked up again
        self.recent: list[Level | None] = [None] * RECENT_SIZE

    def key(self, price_pips: int, is_displayed: bool) -> int:
        return (
            price_pips + price_pips if self.is_bids else -price_pips - price_pips
        ) + is_displayed

    def is_within(self, level: Level, limit_pips: int) -> bool:
        """Whether an order from the other side would trade here. A limit of 0 trades nowhere."""
        return limit_pips != 0 and level.key >= self.key(limit_pips, False)

    def best_within(self, limit_pips: int) -> Level | None:
        best = self.best
        return best if best is not None and self.is_within(best, limit_pips) else None

    def best_displayed(self) -> Level | None:
        level = self.best
        while level is not None and not level.is_displayed:
            level = self.behind(level)
        return level

    def displayed_pips(self) -> int:
        """The best price that the public sees, or 0."""
        level = self.best_displayed()
        return 0 if level is None else level.price_pips

    def firm_pips(self) -> int:
        """The best displayed price that is not only pegs', or 0. Pegs never follow each other."""
        if self.firm < 0:
            level = self.best
            while level is not None and not (level.is_displayed and level.firm_orders):
                level = self.behind(level)
            self.firm = 0 if level is None else level.price_pips
        return self.firm

    def orders(self) -> "list[Working]":
        return [working for page in self.pages for level in page for working in level.orders()]

    def worst(self) -> Level | None:
        return self.pages[0][0] if self.pages else None

    def behind(self, level: Level) -> Level | None:
        """The next worse level."""
        number = self._page_number(level.key)
        index = _index(self.pages[number], level.key)
        if index > 0:
            return self.pages[number][index - 1]
        return self.pages[number - 1][-1] if number > 0 else None

    def append(self, working: "Working", price_pips: int, is_displayed: bool) -> None:
        """Put an order at the back of its queue."""
        key, slot = self.key(price_pips, is_displayed), (price_pips >> 1) & (RECENT_SIZE - 1)
        level = self.recent[slot]
        if level is None or level.key != key or level.first is None:
            level = self.recent[slot] = self._level(key, price_pips)
        if working.order.terms.type is not OrderType.PEGGED:
            level.firm_orders += 1
            self.firm = -1
        last = level.last
        working.level = level
        working.previous = last
        level.last = working
        if last is None:
            level.first = working
        else:
            last.next = working

    def remove(self, working: "Working") -> None:
        level, previous, following = working.level, working.previous, working.next
        assert level is not None
        if working.order.terms.type is not OrderType.PEGGED:
            level.firm_orders -= 1
            self.firm = -1
        working.level = working.previous = working.next = None
        if previous is None:
            level.first = following
        else:
            previous.next = following
        if following is None:
            level.last = previous
        else:
            following.previous = previous
        if level.first is None:
            self._drop(level)

    def _level(self, key: int, price_pips: int) -> Level:
        if not self.pages:
            self.pages.append([])
        number = self._page_number(key)
        page = self.pages[number]
        index = _index(page, key)
        if index < len(page) and page[index].key == key:
            return page[index]
        level = Level(key, price_pips)
        page.insert(index, level)
        if len(page) > PAGE_SIZE:
            self.pages[number : number + 1] = [page[: PAGE_SIZE // 2], page[PAGE_SIZE // 2 :]]
        self.best = self.pages[-1][-1]
        return level

    def _drop(self, level: Level) -> None:
        number = self._page_number(level.key)
        page = self.pages[number]
        page.pop(_index(page, level.key))
        if not page:
            self.pages.pop(number)
        self.best = self.pages[-1][-1] if self.pages else None

    def _page_number(self, key: int) -> int:
        """The page where a level with this key is, or belongs."""
        low, high = 0, len(self.pages) - 1
        while low < high:
            middle = (low + high) >> 1
            if self.pages[middle][-1].key < key:
                low = middle + 1
            else:
                high = middle
        return low


def _index(page: list[Level], key: int) -> int:
    """`bisect_left` by key, which compiled code does several times faster than the library."""
    low, high = 0, len(page)
    while low < high:
        middle = (low + high) >> 1
        if page[middle].key < key:
            low = middle + 1
        else:
            high = middle
    return low
