"""Everything the core knows. The durable part is records; the rest is indexes and sums of them."""

from datetime import date
from typing import final

import msgspec

from cornhill.core import alarms
from cornhill.core.accounts import Account
from cornhill.core.alarms import Alarm, Alarms
from cornhill.core.book.book import Book
from cornhill.core.book.working import Seat, Working
from cornhill.core.indexes import index, unindex
from cornhill.core.ledger.balances import Ledger
from cornhill.core.margin import indexes as margin_indexes
from cornhill.core.margin.clearing import Clearing
from cornhill.core.risk.credit import Credit
from cornhill.core.risk.participants import Participants
from cornhill.core.step import Step
from cornhill.model.codec import deletion, identity
from cornhill.model.definition import Asset, Settings
from cornhill.model.entries import Event
from cornhill.model.events import Order
from cornhill.model.market import Market
from cornhill.model.policies import PolicyTables
from cornhill.model.records import ApiKey, Audit, Day, DeadMan, IndexValue, OutsideQuote
from cornhill.model.sources import Feed, Index
from cornhill.model.terms import Phase


@final
class State:
    def __init__(self) -> None:
        self.step = Step()
        self.accounts: dict[str, Account] = {}
        self.alarms = Alarms()
        self.revision = 0  # moves whenever a participant, phase or listing does
        self.listings = 0  # moves whenever a listing does
        self.records: dict[tuple[str, str], Event] = {}  # those that trading does not change
        self.settings: Settings | None = None
        self.phase = Phase.OPEN
        self.assets: dict[str, Asset] = {}
        self.markets: dict[str, Market] = {}
        self.books: dict[str, Book] = {}
        self.feeds: dict[str, Feed] = {}
        self.indices: dict[str, Index] = {}
        self.index_values: dict[str, IndexValue] = {}
        self.last_days: dict[str, date] = {}  # of each market's newest summary
        self.labels: dict[str, list[str]] = {}  # of each trader's accounts
        self.keys: dict[str, ApiKey] = {}
        self.policies = PolicyTables()
        self.participants = Participants()
        self.ledger = Ledger()
        self.credit = Credit()
        self.clearing = Clearing(self.step, self.ledger)

    def __del__(self) -> None:
        # Orders are hidden from the garbage collector, so that a million of them cause no pause.
        # Their cycles must therefore be broken by hand.
        for account in self.accounts.values():
            for working in account.working.values():
                if working.level is not None:
                    working.level.first = working.level.last = None
                working.level = working.previous = working.next = None
            account.working.clear()
            account.forget_seats()
        for book in self.books.values():
            book.pegs.clear()
        for wallet in self.clearing.wallets.values():
            wallet.purse.wallet = None
            for holding in wallet.holdings:
                holding.orders.clear()

    def put(self, record: Event, actor: str | None = None) -> None:
        """Add or replace a record, as an event. With an actor, the change is also audited."""
        kind, key = identity(record)
        before = self.records.get((kind, key))
        if before != record:
            self.step.events.append(record)
            self.load(record)
            if actor is not None:
                self.audit(actor, kind, key, before, record)

    def load(self, record: Event) -> None:
        """Take in a record. What it names must be here already."""
        name = identity(record)
        before = self.records.get(name)
        self.records[name] = record
        index(self, record, before)

    def delete(self, record: Event, actor: str | None = None) -> None:
        kind, key = identity(record)
        del self.records[kind, key]
        self.step.events.append(deletion(record))
        unindex(self, record)
        if actor is not None:
            self.audit(actor, kind, key, record, None)

    def discard(self, kind: str, key: str) -> None:
        """Delete a record, if there is one."""
        record = self.records.get((kind, key))
        if record is not None:
            self.delete(record)

    def audit(self, actor: str, kind: str, key: str, before: object, after: object) -> None:
        old, new = msgspec.json.encode(before), msgspec.json.encode(after)
        self.step.events.append(Audit(actor, kind, key, msgspec.Raw(old), msgspec.Raw(new)))

    def all(self, kind: str) -> list[Event]:
        """The records of one kind, in order of key."""
        return [self.records[name] for name in sorted([n for n in self.records if n[0] == kind])]

    def working(self, account: str) -> list[Working]:
        """An account's working orders, oldest first."""
        found = self.accounts.get(account)
        return [] if found is None else list(found.working.values())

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
        market, customer = book.market, self.participants.customer_of(account.trader)
        seat = account.seats[market.symbol] = Seat(
            account,
            connection,
            book,
            self.ledger.purse(account.id, market.base),
            self.ledger.purse(account.id, market.quote),
            self.credit.line(account.id, account.trader, customer, connection, market.quote),
        )
        if market.is_contract:
            seat.holding = self.clearing.holding(account.id, self.clearing.contracts[symbol])
        return seat

    def watch_expiry(self, order: Order) -> None:
        self.set_alarm(order.expire_ns, alarms.ORDER, order.terms.account, order.id)

    def set_alarm(self, time_ns: int, kind: int, key: str, number: int = 0) -> None:
        self.alarms.set((time_ns, kind, number, key), self.is_live)

    def is_live(self, alarm: Alarm) -> bool:
        time_ns, kind, order_id, key = alarm
        if kind == alarms.ORDER:
            working = self.accounts[key].working.get(order_id)
            return working is not None and working.order.expire_ns == time_ns
        if kind == alarms.OUTSIDE_QUOTE:
            quote = self.records.get(("outside_quote", key))
            return isinstance(quote, OutsideQuote) and quote.valid_until_ns == time_ns
        if kind == alarms.DEAD_MAN:
            return self.records.get(("dead_man", key)) == DeadMan(key, time_ns)
        if kind == alarms.DAY:
            return self.records.get(("day", "")) == Day(time_ns)
        return margin_indexes.is_live(self, alarm)
