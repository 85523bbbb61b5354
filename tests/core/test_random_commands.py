"""Random commands against the slow model, a restored engine and every invariant."""

from typing import get_args

import pytest

from cornhill.model.codes import Code
from cornhill.model.commands import Command, FollowSchedules, SetPhase
from cornhill.model.entries import Event
from cornhill.model.events import Deleted, Order, Rejected, Trade
from cornhill.model.orders import Place
from cornhill.model.records import Counters, FeedPosition, MarketState
from cornhill.model.terms import (
    OrderType,
    Peg,
    PegReference,
    Phase,
    Reason,
    SelfTrade,
    Side,
    Status,
    TimeInForce,
)
from tests.support.crowd.venue import MARKETS
from tests.support.invariants import CheckedEngine, same
from tests.support.random_commands import blaming, margined_sample, random_entries
from tests.support.samples import sized

QUICK_RUNS = 6
COMMANDS_PER_RUN = 900

SHELL_CODES = {
    Code.MALFORMED,
    Code.FORBIDDEN,
    Code.METHOD_NOT_ALLOWED,
    Code.TOO_LARGE,
    Code.RATE_LIMITED,
    Code.RISK_UNAVAILABLE,
    Code.HISTORY_UNAVAILABLE,
    Code.FEED_GAP,
    Code.OUTCOME_UNKNOWN,
}


@pytest.mark.parametrize("seed", range(sized(QUICK_RUNS, soak=100)))
def test_the_core_agrees_with_the_slow_model_and_with_itself_restored(seed):
    engine = CheckedEngine()
    for sequence, time_ns, command, events in random_entries(seed, COMMANDS_PER_RUN):
        with blaming(seed, sequence, command):
            same("the events of an engine never queried", events, engine.apply(command, time_ns))
    engine.check_published()


@pytest.fixture(scope="module")
def entries():
    return [entry for seed in range(QUICK_RUNS) for entry in random_entries(seed, COMMANDS_PER_RUN)]


@pytest.fixture(scope="module")
def all_entries(entries):
    """With the first runs of the crowd that trades contracts."""
    return entries + margined_sample()


def events_of(entries, kind):
    return [event for entry in entries for event in entry.events if isinstance(event, kind)]


def test_the_runs_reach_every_kind_of_command_and_event(all_entries):
    assert {type(entry.command) for entry in all_entries} == set(get_args(Command))
    kinds = {type(event) for event in events_of(all_entries, object)}
    assert kinds == set(get_args(Event)) - {Counters, FeedPosition}
    assert {event.kind for event in events_of(all_entries, Deleted)} == {
        *("order", "spent", "adjustment", "debt", "dead_man", "outside_quote", "kill_switch"),
        *("key", "limit", "customer", "trader", "connection"),
        *("policy_set", "relation", "attribute"),
        *("feed", "index", "index_value", "divisor", "position", "mark", "pulse", "window"),
        *("option_mark", "option_risk", "notice", "margin_call", "plan", "obligation"),
    }


def test_the_runs_reach_every_code_of_the_core_but_a_full_quota(all_entries):
    codes = {event.code for event in events_of(all_entries, Rejected)}
    assert codes == set(Code) - SHELL_CODES - {Code.QUOTA_EXCEEDED}


def test_the_runs_reach_every_status_and_reason(entries, all_entries):
    orders = events_of(all_entries, Order)
    assert {order.status for order in orders} == set(Status)
    assert {order.reason for order in orders} > {None, *Reason}  # and the codes of failed stops
    shapes = [
        entry.command.shape
        for entry in entries
        if isinstance(entry.command, Place)
        and Reason.SELF_TRADE in [order.reason for order in events_of([entry], Order)]
    ]
    assert {shape.self_trade for shape in shapes if shape} >= set(SelfTrade)


def test_the_runs_reach_every_phase_and_both_auctions(entries):
    assert {state.trading for state in events_of(entries, MarketState)} == set(Phase)
    changes = [e for e in entries if isinstance(e.command, SetPhase | FollowSchedules)]
    auctions = [entry for entry in changes if events_of([entry], Trade)]
    assert {state.trading for state in events_of(auctions, MarketState)} >= {
        Phase.OPEN,
        Phase.CLOSED,
    }


def test_the_runs_trade_every_shape(entries):
    filled = [order.terms for order in events_of(entries, Order) if order.filled_lots]
    for field, kind in [("type", OrderType), ("time_in_force", TimeInForce), ("side", Side)]:
        assert {getattr(terms, field) for terms in filled} == set(kind)
    shapes = [terms.shape for terms in filled if terms.shape]
    for field in "display_lots", "hidden", "trigger_pips", "bypass", "counterparty", "protection":
        assert any(getattr(shape, field) for shape in shapes), field
    pegs = {(peg, reference) for peg in Peg for reference in PegReference}
    assert {(shape.peg, shape.peg_reference) for shape in shapes if shape.peg} == pegs - {
        (Peg.MARKET, PegReference.OUTSIDE)
    }


def test_the_runs_trade_in_every_market(entries):
    trades = events_of(entries, Trade)
    assert {trade.symbol for trade in trades} == {market.symbol for market in MARKETS}
    assert min(trade.maker_fee for trade in trades) < 0 < max(trade.maker_fee for trade in trades)
    assert max(trade.value for trade in trades) > 2**64
    assert len(trades) > len(entries) / 15
