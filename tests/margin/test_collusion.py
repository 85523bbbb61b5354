"""While the index is steady, no trick gains a ring anything or liquidates a covered account."""

import pytest

from cornhill.model.margin import Deleveraged, MarginModel, Plan
from tests.support.margin_scenario import margin_scenario
from tests.support.ring import Ring
from tests.support.samples import sized


@pytest.mark.parametrize("has_options", [False, True])
@pytest.mark.parametrize("model", MarginModel)
def test_a_ring_takes_out_no_more_than_it_put_in_and_liquidates_no_bystander(model, has_options):
    seen = set()
    for seed in range(sized(12, soak=1000)):
        ring = Ring(seed, model, has_options)
        for _ in range(3):
            ring.plot()
        ring.pause(None)
        assert (ring.paid_by_venue, ring.wrongs, ring.pricer.errors) == (0, [], 0), f"seed {seed}"
        assert ring.gain() <= 0, f"seed {seed}"
        seen |= ring.seen
    assert seen >= {Plan, Deleveraged}, "the ring never even got itself liquidated"


def test_walking_two_futures_apart_leaves_a_calendar_spread_its_maintenance_margin():
    margin_scenario("""
        list FUT1 expiry=2027-03-26T08:00:00Z
        list FUT2 expiry=2027-06-25T08:00:00Z
        index 100
        ben buy  b1 200 @ 101           | rests b1
        ben sell b2 200 @ 99 on=FUT2    | rests b2
        wait 80s
        quietly ben cancel_all
        ana starts 260 USD
        ana terms model=span
        ana transfer t1 10000 USD
        ana takes ben  100 @ 100.4
        ana takes ben -100 @ 99.6 on=FUT2
        ana has maintenance initial     | 160 320
        ana transfer t2 -9940 USD
        ben sell b3 200 @ 99            | rests b3
        ben buy  b4 200 @ 101 on=FUT2   | rests b4
        wait 100s
        ana has equity maintenance      | 160 100
    """)


def test_one_leg_cannot_be_given_away_with_the_equity_that_the_others_walk_needs():
    """Sold at 99.20, it would leave 40 against a walk of 80, at the cost of the fund."""
    margin_scenario("""
        list PERP1
        list PERP2
        index 100
        ben buy  b1 200 @ 101                       | rests b1
        ben sell b2 200 @ 99 on=PERP2               | rests b2
        wait 80s
        quietly ben cancel_all
        ana starts 100000 USD
        ana terms model=span
        ana takes ben  100 @ 100.4
        ana takes ben -101 @ 99.6 on=PERP2
        ana buy a1 1 @ 261.2 reduce_only on=PERP2   | rests a1
        ana transfer t1 -99678.4 USD
        quietly ben sell b3 201 @ 99 on=PERP2
        quietly ben sell b4 200 @ 99
        wait 100s
        ana has equity maintenance                  | 80 80
        ana sell a2 100 @ 99.2 reduce_only          | rejected MarginInsufficient
    """)
