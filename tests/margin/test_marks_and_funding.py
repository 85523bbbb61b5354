"""Marks, funding, and what a silent index freezes."""

from datetime import timedelta

import pytest
from msgspec.structs import replace

from cornhill.model.commands import Define
from cornhill.model.margin import FundingRound
from tests.support.margin_scenario import margin_scenario


def test_a_contract_rejects_every_order_until_it_has_a_mark():
    margin_scenario("""
        list PERP
        list CALL
        ana buy a1 1 @ 100          | rejected NoMark
        index 100
        ana buy a1 1 @ 100          | rests a1
        ana buy a2 1 @ 1 on=CALL    | rejected NoMark
    """)


def test_the_mark_follows_the_books_premium_slowly_and_up_to_its_cap():
    margin_scenario("""
        list PERP
        index 100
        ana buy a1 100 @ 110        | rests a1
        wait 1s
        mark                        | 100.03
        index 101
        mark                        | 101.03
        index 100
        wait 2m
        mark                        | 100.4
    """)


def test_the_cap_is_never_more_than_two_fifths_of_maintenance_margin():
    margin_scenario("""
        list PERP initial_margin_bps=1000 maintenance_margin_bps=50
        index 100
        ana sell a1 200 @ 90        | rests a1
        wait 2m
        mark                        | 99.8
    """)


def test_neither_a_tiny_trade_nor_dust_nor_hidden_size_moves_the_mark():
    margin_scenario("""
        list PERP
        index 100
        ana takes ben 1 @ 50
        ben sell b1 1 @ 50                        | rests b1
        ben sell b2 1000 @ 50 hidden              | rests b2
        ben sell b3 1000 @ 50 display_quantity=1  | rests b3
        ana sell a1 1000 @ 50 reduce_only         | rests a1
        wait 1m
        mark                                      | 100
    """)


def test_a_cross_that_frees_a_reduce_only_order_wakes_the_mark():
    margin_scenario("""
        list PERP
        index 100
        ana/hedge starts 10000 USD
        ana takes ben 1 @ 100
        ana sell a1 200 @ 99 reduce_only          | rests a1
        wait 5s
        ana buy a2 199 @ 99 ioc bypass cross_type=internal counterparty=ana/hedge
                                                  | trade contra a2 199 @ 99
        wait 1s
        mark                                      | 99.97
    """)


def test_payers_round_up_receivers_round_down_and_the_fund_keeps_the_rest():
    margin_scenario("""
        list PERP funding_interest_bps=0.875
        index 30000
        ana takes ben 1 @ 30000
        ana takes cho 2 @ 30000
        wait 8h                     | funding 0.875 bps
                                    | clearing pays cho 5.25
                                    | ana pays clearing 7.88
                                    | clearing pays ben 2.62
                                    | clearing pays insurance 0.01
    """)


def test_half_a_cent_a_contract_sums_to_zero_and_is_paid_once_across_restarts():
    margin_scenario("""
        list PERP funding_interest_bps=0.5
        index 100
        ana takes ben 1 @ 100
        ana takes cho 1 @ 100
        ana takes dev 1 @ 100
        clock 2027-01-04T07:59:59Z
        restart
        wait 1s                     | funding 0.5 bps
                                    | ana pays clearing 0.02
                                    | clearing pays insurance 0.02
        restart
        clock 2027-01-04T15:59:59Z
    """)


@pytest.mark.parametrize(
    ("quote", "rate", "premium"), [("buy q 200 @ 100.1", 10, 10), ("sell q 200 @ 98", -75, -200)]
)
def test_the_rate_is_the_mean_premium_inside_its_clamp(quote, rate, premium):
    stage = margin_scenario(f"""
        list PERP funding_interval=1m
        index 100
        ana {quote}                 | rests q
        wait 1m                     | funding {rate} bps
    """)
    events = [event for (*_, events), _ in stage.checked.published for event in events]
    [round] = [event for event in events if isinstance(event, FundingRound)]
    assert (round.samples, round.premium, round.cap) == (12, premium * 10**6, 75 * 10**6)


def test_with_under_half_the_samples_the_rate_is_zero():
    margin_scenario("""
        list PERP index=FED funding_interval=1m funding_interest_bps=1
        index 100 of=FED lasts=30
        wait 1m
        index 100 of=FED lasts=31
        wait 1m                     | funding 1 bps
    """)


def test_a_silent_index_freezes_the_mark_takes_only_reducing_orders_and_stops_withdrawals():
    margin_scenario("""
        list PERP index=FED
        index 100 of=FED lasts=1
        ana takes ben 200 @ 100
        cho buy c1 5 @ 99           | rests c1
        wait 1s
        ana buy  a1 1 @ 90          | rejected OnlyReducing
        ana sell a1 201 @ 99.5      | rejected OnlyReducing
        ana sell a1 200 @ 99        | cancelled c1 margin
                                    | rests a1
        ben buy  b1 5 @ 99          | trade a1 b1 5 @ 99
        wait 1m
        mark                        | 100
        ana transfer t1 -1 USD      | rejected InsufficientFunds
        cho transfer t2 -1 USD
        index 100 of=FED lasts=60
        ana transfer t1 -1 USD
    """)


def test_no_liquidation_runs_on_a_silent_index_and_it_resumes_with_the_index():
    margin_scenario("""
        list PERP index=FED
        index 100 of=FED lasts=1
        ana starts 20 USD
        ana takes ben 10 @ 100
        index 98.9 of=FED lasts=1   | call ana open
                                    | call ana escalated
                                    | plan ana sell 10 PERP short of 0.89
        wait 1h                     | plan ana cancelled
        index 98.9 of=FED lasts=9   | plan ana sell 10 PERP short of 0.89
    """)


def test_positions_on_live_indices_are_liquidated_counting_the_frozen_marks():
    margin_scenario("""
        list PERP
        list FUT index=FED
        index 100
        index 100 of=FED lasts=1
        ana starts 120 USD
        ana takes ben 10 @ 100
        ana takes ben 50 @ 100 on=FUT
        wait 1s
        index 93                    | call ana open
                                    | call ana escalated
                                    | plan ana sell 10 PERP short of 9.3
    """)


def test_a_contract_may_be_listed_inside_its_window_as_another_loses_its_schedule():
    stage = margin_scenario("""
        list PERP schedule={open="09:00:00",close="17:00:00"}
        list FUT
        index 100
        clock 2027-01-05T07:50:00Z
    """)
    perpetual, future = (stage.state.markets[symbol].listing for symbol in ("PERP", "FUT"))
    sooner = replace(future, symbol="FUT2", expiry=future.expiry - timedelta(minutes=5))
    listings = (sooner, replace(perpetual, schedule=None))
    stage.checked.apply(Define("ops", markets=listings), stage.now_ns)
    stage.tell("mark on=FUT2 | 100")
