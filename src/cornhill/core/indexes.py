"""How each record that trading does not change enters and leaves the state's indexes and sums.

Live changes and recovery both come through here, so they cannot disagree. No trading rule runs.
"""

from typing import TYPE_CHECKING

from cornhill.core import alarms
from cornhill.core.accounts import Account
from cornhill.core.book.book import Book
from cornhill.core.margin import indexes as margin_indexes
from cornhill.core.risk.credit import Cap
from cornhill.model import definition, policies, records, sources
from cornhill.model.entries import Event
from cornhill.model.errors import BrokenInvariant
from cornhill.model.events import FEES
from cornhill.model.listing import Listing
from cornhill.model.market import Market, asset_names
from cornhill.model.reservations import reserved_by

if TYPE_CHECKING:
    from cornhill.core.state import State


def index(state: "State", record: Event, before: Event | None) -> None:
    if margin_indexes.index(state, record, before):
        return
    match record:
        case records.OutsideQuote():
            state.books[record.symbol].outside = record
            state.set_alarm(record.valid_until_ns, alarms.OUTSIDE_QUOTE, record.symbol)
        case records.PreviousDay():
            last = state.last_days.get(record.symbol, record.date)
            state.last_days[record.symbol] = max(last, record.date)
        case sources.Feed():
            state.feeds[record.name] = record
        case sources.Index():
            state.indices[record.name] = record
        case records.DeadMan():
            state.set_alarm(record.deadline_ns, alarms.DEAD_MAN, record.account)
        case records.Day():
            state.set_alarm(record.ends_ns, alarms.DAY, "")
        case records.AccountOwner():
            state.accounts[record.account] = Account(record)
            state.labels.setdefault(record.trader, []).append(record.label)
        case records.ApiKey():
            state.keys[record.id] = state.accounts[record.account].keys[record.id] = record
        case records.Adjustment():
            state.credit.usage(record.scope, record.id, record.currency).adjusted = record.amount
        case records.Debt():
            if isinstance(before, records.Debt):
                _add_debt(state, before, -before.value)
            _add_debt(state, record, record.value)
        case definition.Settings():
            state.settings = record
        case definition.Asset():
            state.assets[record.name] = record
        case definition.Limit():
            cap = Cap(record, state.assets[record.currency])
            state.credit.set_cap(record.scope, record.id or "", record.currency, cap)
        case policies.PolicySet() | policies.Relation() | policies.Attribute():
            state.policies.add(record)
        case records.Transfer() | records.Correction() | records.Divisor() | records.SignIn():
            pass
        case _:
            state.revision += 1
            _index_standing(state, record)


def _index_standing(state: "State", record: Event) -> None:
    """The records that decide who may trade what, and when."""
    participants = state.participants
    match record:
        case Listing():
            base, quote = asset_names(record)
            _list(state, Market(record, state.assets[base], state.assets[quote]))
        case definition.Customer():
            participants.customers[record.id] = record
        case definition.Trader():
            participants.traders[record.id] = record
            _reseat(state, record.id)
        case definition.Connection():
            participants.connections[record.id] = record
        case records.KillSwitch():
            participants.switches.add(record)
        case records.VenuePhase():
            state.phase = record.phase
        case records.MarketState():
            state.books[record.symbol].set_state(record)
        case _:
            raise BrokenInvariant(f"the core keeps no such record: {record!r}")


def unindex(state: "State", record: Event) -> None:
    if margin_indexes.unindex(state, record):
        return
    participants = state.participants
    state.revision += 1
    match record:
        case records.OutsideQuote():
            state.books[record.symbol].outside = None
        case sources.Feed():
            del state.feeds[record.name]
        case sources.Index():
            del state.indices[record.name]
        case records.ApiKey():
            del state.keys[record.id], state.accounts[record.account].keys[record.id]
        case records.Adjustment():
            state.credit.usage(record.scope, record.id, record.currency).adjusted = 0
        case records.Debt():
            _add_debt(state, record, -record.value)
        case records.KillSwitch():
            participants.switches.remove(record)
        case definition.Limit():
            state.credit.set_cap(record.scope, record.id or "", record.currency, None)
        case definition.Customer():
            del participants.customers[record.id]
        case definition.Trader():
            del participants.traders[record.id]
            _reseat(state, record.id)
        case definition.Connection():
            del participants.connections[record.id]
        case policies.PolicySet() | policies.Relation() | policies.Attribute():
            state.policies.remove(record)


def _list(state: "State", market: Market) -> None:
    state.listings += 1
    state.markets[market.symbol] = market
    book = state.books.get(market.symbol)
    if book is None:
        state.books[market.symbol] = Book(market, state.ledger.purse(FEES, market.quote))
    else:
        book.set_market(market)
    if market.is_contract:
        state.clearing.list_contract(state.books[market.symbol])


def _add_debt(state: "State", debt: records.Debt, value: int) -> None:
    trader = state.accounts[debt.account].trader
    for usage in state.credit.owners(debt.account, trader, debt.customer, debt.currency):
        usage.debt += value


def _reseat(state: "State", trader: str) -> None:
    """A trader's working orders count toward the customer that they now belong to."""
    for label in state.labels.get(trader, []):
        account = state.accounts[records.account_id(trader, label)]
        account.forget_seats()
        for working in account.working.values():
            order, old = working.order, working.seat
            new = state.seat(account, old.connection, order.terms.symbol)
            assert new is not None
            old.line.reserve(-reserved_by(order), -1)
            new.line.reserve(reserved_by(order), 1)
            working.seat = new
