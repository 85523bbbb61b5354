"""Everything the core knows. The durable part is records; the rest is indexes and sums of them."""

from typing import final

from cornhill.core.accounts import Account
from cornhill.core.book.book import Book
from cornhill.core.book.working import Seat
from cornhill.core.ledger.balances import Ledger
from cornhill.core.risk.credit import Credit
from cornhill.core.step import Step
from cornhill.model.definition import Asset, Limit, Listing, Settings
from cornhill.model.entries import Event
from cornhill.model.errors import BrokenInvariant
from cornhill.model.events import FEES
from cornhill.model.market import Market
from cornhill.model.records import AccountOwner, ApiKey, Transfer
from cornhill.model.times import NEVER_NS


@final
class State:
    def __init__(self) -> None:
        self.step = Step()
        self.settings: Settings | None = None
        self.due_ns = NEVER_NS  # when the next timer runs
        self.assets: dict[str, Asset] = {}
        self.markets: dict[str, Market] = {}
        self.books: dict[str, Book] = {}
        self.accounts: dict[str, Account] = {}
        self.labels: dict[str, list[str]] = {}  # of each trader's accounts
        self.keys: dict[str, ApiKey] = {}
        self.transfers: dict[str, Transfer] = {}
        self.ledger = Ledger()
        self.credit = Credit()

    def __del__(self) -> None:
        # Orders are hidden from the garbage collector, so that a million of them cause no pause.
        # Their cycles must therefore be broken by hand.
        for account in self.accounts.values():
            for working in account.working.values():
                if working.level is not None:
                    working.level.first = working.level.last = None
                working.level = working.previous = working.next = None
            account.working.clear()
            account.seats.clear()
            account.last_seat = None

    def put(self, record: Event) -> None:
        """Add or replace a record, as an event of the command in progress."""
        self.step.events.append(record)
        self.index(record)

    def index(self, record: Event) -> None:
        """Take in a record that trading does not change. What it names must be here already."""
        if isinstance(record, Settings):
            self.settings = record
        elif isinstance(record, Asset):
            self.assets[record.name] = record
        elif isinstance(record, Listing):
            self._list(Market(record, self.assets[record.base], self.assets[record.quote]))
        elif isinstance(record, Limit):
            self.credit.set_limit(record, self.assets[record.currency])
        elif isinstance(record, AccountOwner):
            self.accounts[record.account] = Account(record)
            self.labels.setdefault(record.trader, []).append(record.label)
        elif isinstance(record, ApiKey):
            self.keys[record.id] = self.accounts[record.account].keys[record.id] = record
        elif isinstance(record, Transfer):
            self.transfers[record.id] = record
        else:
            raise BrokenInvariant(f"the core keeps no such record: {record!r}")

    def seat(self, account: Account, connection: str, symbol: str) -> Seat | None:
        """None if there is no such market."""
        seat = account.last_seat
        if seat is None or seat.book.market.symbol != symbol:
            seat = account.seats.get(symbol)
        if seat is None or seat.connection != connection:
            seat = self._new_seat(account, connection, symbol)
        account.last_seat = seat
        return seat

    def _new_seat(self, account: Account, connection: str, symbol: str) -> Seat | None:
        book = self.books.get(symbol)
        if book is None:
            return None
        market = book.market
        seat = account.seats[market.symbol] = Seat(
            account,
            connection,
            book,
            self.ledger.purse(account.id, market.base),
            self.ledger.purse(account.id, market.quote),
            self.credit.line(account.id, account.trader, connection, market.quote),
        )
        return seat

    def _list(self, market: Market) -> None:
        self.markets[market.symbol] = market
        book = self.books.get(market.symbol)
        if book is None:
            self.books[market.symbol] = Book(market, self.ledger.purse(FEES, market.quote))
        else:
            book.market = market
