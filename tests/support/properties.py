"""What must hold of every command, judged from the stored records with no help from the model."""

from collections import Counter
from fractions import Fraction
from typing import NamedTuple

import msgspec

from cornhill.model import commands
from cornhill.model.definition import Scope, usage_key
from cornhill.model.events import CLEARING, DEBT, OUTSIDE, Balance, Order, Payment, Position, Trade
from cornhill.model.ledger import payment_postings, trade_postings, transfer_postings
from cornhill.model.margin import ApplySplit, Settle, account_of
from cornhill.model.orders import Amend, Place
from cornhill.model.records import Audit, Transfer
from cornhill.model.reservations import movement, reserved_by
from cornhill.model.terms import Phase, Side, Status
from tests.support.readings import Used

CONSEQUENCES = {
    *("order", "trade", "balance", "spent", "debt", "day", "position", "notice", "budget"),
    *("mark", "option_mark", "option_risk", "pulse", "margin_call", "plan", "window"),
}
"""The kinds of record that follow from an operator's change, and are no change of theirs."""
UNMATCHED = {
    commands.Define: {"market_state", "outside_quote", "index_value", "divisor"},
    commands.ClearQuotes: {"quote_clear"},
    ApplySplit: {"index_value"},
    Settle: {"settlement", "obligation"},
}
"""Further kinds whose audits, after these commands, are not one for each changed record."""


class Moment(NamedTuple):
    state: dict  # from `whole_state`
    records: dict  # by kind and key

    def used(self, key):
        return self.state["usage"].get(key, Used())

    def scopes(self, terms, currency):
        trader = self.records["account", terms.account].trader
        customer = getattr(self.records.get(("trader", trader)), "customer", None)
        ids = {
            Scope.CONNECTION: terms.connection,
            Scope.TRADER: trader,
            Scope.CUSTOMER: customer,
            Scope.ACCOUNT: terms.account,
        }
        return [(scope, id, currency) for scope, id in ids.items() if id]


class Properties:
    def __init__(self, markets):
        self.markets = markets
        self.trail = Counter()  # reserved less released and converted, by account and currency

    def check(self, command, events, before, after):
        orders = [event for event in events if isinstance(event, Order)]
        self._check_money(events, before, after)
        self._check_working_orders(after)
        self._check_trail(orders, before, after)
        _check_finished_orders(orders)
        _check_no_refund(command, before, after)
        if isinstance(command, Place | Amend) and orders:
            self._check_caps(command, orders, before)
        elif getattr(command, "actor", None) and not isinstance(command, commands.Tick):
            _check_audit(command, events, before.records, after.records)

    def _check_money(self, events, before, after):
        """Balances move by exactly the ledger's postings, and each one that moves is reported."""
        postings = []
        for event in events:
            if isinstance(event, Trade):
                postings += trade_postings(event, self.markets[event.symbol])
            elif isinstance(event, Transfer):
                postings += transfer_postings(event)
            elif isinstance(event, Payment):
                postings += payment_postings(event)
        totals, posted = _totals(before), {}
        for account, asset, amount, _ in postings:
            totals[account, asset] += amount
            posted[account, asset] = totals[account, asset]
        assert {(e.account, e.asset): e.total for e in events if isinstance(e, Balance)} == posted
        assert _totals(after) == totals

        sums, may_owe = Counter(), {OUTSIDE, CLEARING, DEBT, *_holders(after)}
        for part in "cash", "credit":
            for (account, asset), amount in after.state[part].items():
                assert amount > 0 or part == "credit" or account_of(account) in may_owe, (
                    account,
                    asset,
                )
                sums[part, asset] += amount
        assert not any(sums.values()), f"money was made or lost: {sums}"

    def _check_working_orders(self, now):
        """Holds, reservations and queues are exactly those of the stored working orders."""
        orders = [o for o in now.records.values() if isinstance(o, Order) and o.is_working]
        held, reserved, counts = Counter(), Counter(), Counter()
        queues = {key: [] for key in now.state["queues"]}
        for order in sorted(orders, key=_priority):
            terms, lots = order.terms, order.remaining_lots
            market, is_buy = self.markets[terms.symbol], terms.side is Side.BUY
            assert 0 <= order.shown_lots <= lots > 0, order
            if order.status is Status.OPEN and not terms.is_reduce_only:
                assert order.lot_credit >= market.lot_value(order.price_pips), order
            if order.book_pips:
                queues[terms.symbol, is_buy].append((order.id, order.book_pips, lots))
            held[terms.account, market.quote if is_buy else market.base] += order.lot_hold * lots
            for scope in now.scopes(terms, market.quote):
                reserved[scope] += order.lot_credit * lots
                counts[scope] += 1

        usage = now.state["usage"]
        assert now.state["queues"] == queues
        assert Counter(now.state["held"]) == held
        assert Counter({key: used.reserved for key, used in usage.items()}) == reserved
        assert Counter({key: used.orders for key, used in usage.items()}) == counts
        assert all(min(used) >= 0 for used in usage.values())
        overheld = {account for account, _ in held - +Counter(now.state["cash"])}
        assert overheld <= _holders(now), "an account with no position holds more than it owns"
        for symbol in self.markets:
            bids, asks = queues[symbol, True], queues[symbol, False]
            if now.records["market_state", symbol].trading in (Phase.OPEN, Phase.CLOSED):
                assert not (bids and asks and bids[0][1] >= asks[0][1]), f"{symbol} is crossed"

    def _check_trail(self, orders, before, after):
        for order in orders:
            market = self.markets[order.terms.symbol]
            moved = movement(before.records.get(("order", str(order.id))), order, market)
            assert min(moved) >= 0, moved
            reserved, converted, released = moved
            key = (Scope.ACCOUNT, order.terms.account, market.quote)
            self.trail[key] += reserved - released - converted
        assert self.trail == Counter({key: after.used(key).reserved for key in self.trail})

    def _check_caps(self, command, orders, before):
        """What the command's own order fills and reserves fits every limit that applies."""
        terms = orders[0].terms
        market, added, slots = self.markets[terms.symbol], Counter(), Counter()
        for order in orders[: 2 if terms.shape and terms.shape.counterparty else 1]:
            was = before.records.get(("order", str(order.id)))
            for key in before.scopes(order.terms, market.quote):
                added[key] += _taken(order) - (_taken(was) if was else 0)
                slots[key] += isinstance(command, Place)
        for key in added:
            limit = before.records.get(("limit", usage_key(*key)))
            if limit is None and key[0] is Scope.TRADER and not market.is_credit:
                limit = before.records.get(("limit", usage_key(Scope.DEFAULT, "", key[2])))
            if limit is not None and limit.enabled:
                *amounts, open_orders = before.used(key)
                total = Fraction(market.quote_unit.text(sum(amounts) + added[key]))
                assert added[key] <= 0 or total <= Fraction(limit.notional), limit
                assert not slots[key] or open_orders + slots[key] <= limit.open_orders, limit


def _totals(moment):
    totals = Counter(moment.state["cash"])
    totals.update(moment.state["credit"])
    return totals


def _holders(moment):
    return {each.account for each in moment.records.values() if isinstance(each, Position)}


def _taken(order):
    return 0 if order.terms.is_reduce_only else order.filled_value + reserved_by(order)


def _priority(order):
    price = -order.book_pips if order.terms.side is Side.BUY else order.book_pips
    return price, not order.shown_lots, order.rank


def _check_finished_orders(orders):
    for order in orders:
        if not order.is_working:
            is_filled = order.status is Status.FILLED
            assert is_filled == (order.filled_lots == order.quantity_lots), order
            assert is_filled or order.reason is not None, order


def _check_no_refund(command, before, after):
    """Within a day only a negative correction lowers what is spent, and a deposit what is owed."""
    day = before.records.get(("day", ""))
    if day and isinstance(command, commands.Tick) and day != after.records["day", ""]:
        return
    assert not day or after.records["day", ""].ends_ns >= day.ends_ns, "the day grew shorter"
    is_correction = isinstance(command, commands.CorrectUsage) and command.correction.amount < 0
    is_deposit = isinstance(command, commands.MoveFunds) and command.amount > 0
    for key, used in before.state["usage"].items():
        assert is_correction or after.used(key).spent >= used.spent, key
        assert is_deposit or after.used(key).debt >= used.debt, key


def _check_audit(command, events, before, after):
    """Every record that an operator changes is audited, with its value before and after."""
    follows = CONSEQUENCES | UNMATCHED.get(type(command), set())
    encode = msgspec.json.encode
    changes = {
        (command.actor, *name, encode(before.get(name)), encode(after.get(name)))
        for name in before.keys() | after.keys()
        if name[0] not in follows and before.get(name) != after.get(name)
    }
    audits = [event for event in events if isinstance(event, Audit) and event.kind not in follows]
    assert {(a.actor, a.kind, a.key, bytes(a.before), bytes(a.after)) for a in audits} == changes
