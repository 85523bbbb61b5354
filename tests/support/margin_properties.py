"""What must hold of contracts after every command, judged from the stored records."""

from collections import Counter

from cornhill.core.engine import Engine
from cornhill.model.commands import Tick
from cornhill.model.events import (
    CLEARING,
    INSURANCE,
    OUTSIDE,
    Balance,
    Deleted,
    Order,
    Payment,
    Position,
)
from cornhill.model.margin import (
    CallState,
    FundingRound,
    MarginCall,
    Mark,
    Obligation,
    Plan,
    PlanState,
    Pulse,
    account_of,
)
from cornhill.model.terms import PostingKind, Side
from cornhill.model.times import SECOND_NS
from tests.support.margin_figures import wallets


def is_idle(command, events, records):
    """Whether it is one of the many pulses that move only the last decimals of an average."""
    return (
        isinstance(command, Tick)
        and ("pulse", "") in records
        and all(
            isinstance(event, Pulse)
            or (
                isinstance(event, Mark)
                and event.price_pips == records["mark", event.symbol].price_pips
                and event.funding_ns == records["mark", event.symbol].funding_ns
            )
            for event in events
        )
    )


def check_margin(counters, events, before, after, earlier):
    """Returns the wallets that it worked out, which are the next call's `earlier`."""
    records = after.records
    expected = wallets(records, counters.time_ns, earlier)
    for key in expected.keys() | after.state["wallets"].keys():
        assert after.state["wallets"][key] == expected[key].figures, (key, expected[key].figures)
    _check_positions(after)
    _check_total_equity(records, expected)
    _check_lines(records, expected)
    _check_plans(counters.time_ns, events, before.records, records)
    _check_funding(events, records)
    _check_stillness(counters, records)
    return expected


def _all(records, kind):
    return [record for record in records.values() if isinstance(record, kind)]


def _check_positions(now):
    lots, long, sums = Counter(), Counter(), Counter()
    for position in _all(now.records, Position):
        assert position.lots, position
        assert ("settlement", position.symbol) not in now.records, position
        lots[position.account, position.symbol] = position.lots
        sums[position.symbol] += position.lots
        long[position.symbol] += max(position.lots, 0)
    assert not any(sums.values()), f"a long has no short: {sums}"
    assert long == Counter(now.state["open_lots"])
    for order in _all(now.records, Order):
        if order.is_working and order.terms.is_reduce_only:
            held = lots[order.terms.account, order.terms.symbol]
            assert (-held if order.terms.side is Side.BUY else held) > 0, order


def _check_total_equity(records, wallets):
    """Everyone's cash and positions, with the fund, fees and debt, are worth the net transfers."""
    totals = Counter()
    for balance in _all(records, Balance):
        assert balance.account != INSURANCE or balance.total >= 0, balance
        if balance.account != CLEARING:  # the net transfers are what `OUTSIDE` owes
            totals[balance.asset] += balance.total
    for (_, currency), wallet in wallets.items():
        totals[currency] += sum(leg.value for leg in wallet.positions)
    for owed in _all(records, Obligation):
        assert not owed.is_delivered, owed
        totals[owed.asset] += owed.amount  # these net to what the venue holds between deliveries
        totals[owed.currency] -= owed.payment
    assert not any(totals.values()), f"equity differs from what {OUTSIDE} sent: {totals}"


def _check_lines(records, wallets):
    """No wallet has crossed a line unnoticed, and a flat one has neither a deficit nor a call."""
    calls = {(call.owner, call.currency): call.state for call in _all(records, MarginCall)}
    planned = {(plan.owner, plan.currency) for plan in _all(records, Plan)}
    holding = {key for key, wallet in wallets.items() if wallet.positions}
    assert calls.keys() <= holding | planned
    assert all(calls[key] is CallState.ESCALATED for key in planned)
    for key in holding - planned:
        equity, maintenance, initial, *_ = figures = wallets[key].figures
        if equity < maintenance:
            assert calls.get(key) is CallState.ESCALATED, (key, figures)
            assert not any(leg.can_trade for leg in wallets[key].positions), (key, figures)
        elif key in calls:
            assert calls[key] in (CallState.OPEN, CallState.ACKNOWLEDGED), (key, figures)
            assert equity < initial, (key, figures)
        else:
            assert 2 * equity >= initial + maintenance, (key, figures)
    for balance in _all(records, Balance):
        key = balance.account, balance.asset
        if ("account", account_of(balance.account)) in records and key not in holding:
            assert balance.total >= balance.credit, balance
            assert ":" not in balance.account or key in wallets or not balance.total, balance


def _check_plans(time_ns, events, before, after):
    """A plan is for a position, begins only while its index publishes, and ends within 31 s."""
    for plan in _all(after, Plan):
        assert time_ns - plan.started_ns <= 31 * SECOND_NS, plan
        assert ("pulse", "") in after
    positions = _all(before, Position) + [each for each in events if isinstance(each, Position)]
    for plan in events:
        if isinstance(plan, Plan) and plan.state is PlanState.PENDING:
            assert plan.lots > 0, plan
            assert (account_of(plan.owner), plan.symbol) in {
                (p.account, p.symbol) for p in positions
            }
            index = after["index_value", after["market", plan.symbol].index]
            assert time_ns < index.valid_until_ns, plan


def _check_funding(events, records):
    for round in events:
        if isinstance(round, FundingRound):
            assert abs(round.rate) <= records["market", round.symbol].funding_cap_bps * 10**6
            paid = [e for e in events if isinstance(e, Payment) and e.kind is PostingKind.FUNDING]
            paid = [each for each in paid if each.symbol == round.symbol]
            taken = sum(each.amount for each in paid if each.payee == CLEARING)
            assert taken == sum(each.amount for each in paid if each.payer == CLEARING), paid


def _check_stillness(counters, records):
    """While there is no pulse, one would change nothing: so skipping them all is exact."""
    if ("pulse", "") not in records and _all(records, Mark):
        due_ns = (counters.time_ns // SECOND_NS + 1) * SECOND_NS
        engine = Engine([counters, *records.values()])
        if engine.due_ns > due_ns:
            engine.state.load(Pulse(due_ns))
            assert engine.apply(Tick(), due_ns) == [Deleted("pulse", "")]
