"""Random commands with price gaps, over every kind of contract and all four margin models.

What must hold after each is in `tests.support.margin_properties` and `properties`.
"""

import pytest

from cornhill.core.admission import decide
from cornhill.model.events import Payment, Trade
from cornhill.model.margin import (
    CallState,
    Closeout,
    MarginCall,
    Plan,
    PlanState,
    Settle,
    Settlement,
)
from cornhill.model.orders import Place
from cornhill.model.terms import PostingKind
from tests.support.crowd.contracts import CONTRACTS
from tests.support.invariants import CheckedEngine, same
from tests.support.random_commands import blaming, margined_entries, margined_sample
from tests.support.readings import whole_state
from tests.support.samples import sized


@pytest.mark.parametrize("seed", range(sized(2, soak=60)))
def test_every_property_holds_and_a_restored_engine_agrees(seed):
    checked = CheckedEngine(has_contracts=True)
    for sequence, time_ns, command, events in margined_entries(seed):
        with blaming(seed, sequence, command):
            if isinstance(command, Place) and sequence % 4 == 0:
                before = whole_state(checked.engine)
                decide(checked.engine.state, command, 0, time_ns)
                same("the state after a check", whole_state(checked.engine), before)
            same("the events of an engine never checked", events, checked.apply(command, time_ns))
            for settled in events:
                if isinstance(settled, Settlement):
                    again = checked.restore().apply(Settle("ops", settled.symbol, (1,)), time_ns)
                    assert again == []
    checked.check_published()


def test_the_runs_reach_every_outcome_payment_and_state():
    events = [event for entry in margined_sample() for event in entry.events]

    def seen(kind, field):
        return {getattr(event, field) for event in events if isinstance(event, kind)}

    assert seen(Trade, "symbol") > {listing.symbol for listing in CONTRACTS}
    assert seen(Plan, "state") == set(PlanState)
    assert seen(MarginCall, "state") >= set(CallState) - {CallState.EXPIRED}
    assert seen(Closeout, "outcome") >= {"settled", "exercised", "assigned", "lapsed"}
    assert seen(Payment, "kind") == set(PostingKind) - {PostingKind.TRADE, PostingKind.TRANSFER}
