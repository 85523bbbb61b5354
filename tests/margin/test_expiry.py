"""Settlement windows, expiry, delivery, exercise and assignment."""

from tests.support.margin_scenario import margin_scenario

PHYSICAL = "delivery=physical base=BTC"


def test_a_future_marks_toward_the_windows_mean_and_settles_at_it():
    margin_scenario("""
        list FUT
        index 100
        ana takes ben 2 @ 100
        ana buy a1 1 @ 90           | rests a1
        settle                      | rejected WrongSetting
        clock 2027-01-05T07:40:00Z
        index 103
        index 103
        mark                        | 102
        wait 20m                    | cancelled a1 contract_expired
                                    | FUT settles @ 102 from 1800
                                    | ana settled 2 for 4
                                    | ben settled -2 for -4
        ana buy a2 1 @ 90           | rejected SecurityTradingClosed
        ana buy a3 1 @ 900          | rejected SecurityTradingClosed
        restart
        settle 500
        wait 1d
        ana position                | flat
    """)


def test_a_wallet_forgets_a_settled_contract_as_it_takes_up_another():
    stage = margin_scenario("""
        list FUT
        list PERP
        index 100
        ana takes ben 2 @ 100
        quietly wait 2d
        ana takes ben 2 @ 100 on=PERP
        ana buy a1 1 @ 100          | rejected SecurityTradingClosed
    """)
    assert {len(wallet.holdings) for wallet in stage.state.clearing.wallets.values()} == {1}


def test_too_few_observations_wait_for_approval_and_none_for_observations():
    margin_scenario("""
        list FUT index=FED multiplier=10 daily_settlement=true
        index 90 of=FED lasts=60
        ana takes ben 2 @ 90
        index 95 of=FED lasts=30000
        clock 2027-01-06T00:00:00Z
        ana position                | 2 cost 1900
        mark                        | 95
        index 200 of=FED lasts=60
        mark                        | 95
        settle                      | rejected WrongPrice
        settle 100 100.01 100.01    | FUT settles @ 100.01 from 3
                                    | ana settled 2 for 100.2
                                    | ben settled -2 for -100.2
        settle 100 100.01 100.01
    """)


def test_nine_hundred_observations_are_enough():
    margin_scenario("""
        list FUT1 index=FED
        list FUT2 index=FED expiry=2027-01-05T08:00:01Z
        index 100 of=FED lasts=114301
        ana takes ben 1 @ 100
        ana takes ben 1 @ 100 on=FUT2
        wait 2d                     | FUT1 settles @ 100 from 900
                                    | ana settled 1 for 0
                                    | ben settled -1 for 0
        settle on=FUT2              | FUT2 settles @ 100 from 899
                                    | ana settled 1 for 0
                                    | ben settled -1 for 0
    """)


def test_a_physical_future_only_reduces_in_its_window_and_then_owes_delivery():
    margin_scenario(f"""
        list FUT multiplier=10 {PHYSICAL}
        index 100
        ana starts 1000 USD
        ben starts 100 USD 19 BTC
        ana takes ben 2 @ 99
        clock 2027-01-05T07:30:00Z
        ana buy a1 1 @ 100          | rejected OnlyReducing
        wait 30m                    | FUT settles @ 100 from 1800
                                    | ana settled 2 for 20
                                    | ana is due 20 BTC for 2000
                                    | ben settled -2 for -20
                                    | ben is due -20 BTC for -2000
        ana delivers                | rejected WrongSetting
        ben delivers                | rejected InsufficientFunds
        ben transfer t1 1 BTC
        ben delivers
        ana delivers                | rejected InsufficientFunds
        ana transfer t2 980 USD
        ana delivers
        ana delivers                | rejected NotFound
        ana balance BTC             | 20
        ana balance USD             | 0
        ben balance USD             | 2080
    """)


def test_options_in_the_money_are_exercised_and_the_rest_lapse():
    margin_scenario("""
        list CALL multiplier=10
        list PUT
        index 100
        price
        ana takes ben 2 @ 1
        ana takes ben 3 @ 1 on=PUT
        ana exercise 1              | rejected WrongSetting
        ana abandon 1               | rejected WrongSetting
        index 104
        wait 2d                     | CALL settles @ 104 from 1800
                                    | ana exercised 2 for 80
                                    | ben assigned -2 for -80
                                    | PUT settles @ 104 from 1800
                                    | ana lapsed 3 for 0
                                    | ben lapsed -3 for 0
    """)


def test_a_physical_option_delivers_for_its_strike_unless_it_is_abandoned():
    """The 10 paid in cash and the 90 on delivery come to the strike."""
    margin_scenario(f"""
        list PUT {PHYSICAL}
        index 100
        price
        ana takes ben 3 @ 1
        ana abandon 4               | rejected WrongQuantity
        ana abandon 2
        index 90
        wait 2d                     | PUT settles @ 90 from 1800
                                    | ana exercised 1 for 10
                                    | ana is due -1 BTC for -90
                                    | ben assigned -1 for -10
                                    | ben is due 1 BTC for 90
                                    | ana lapsed 2 for 0
                                    | ben lapsed -2 for 0
        ana abandon 0               | rejected SecurityTradingClosed
    """)


def test_a_holder_who_borrowed_against_an_option_cannot_abandon_it():
    margin_scenario(f"""
        list CALL strike=50 {PHYSICAL}
        index 100
        price
        ana starts 13 USD
        ana terms model=span
        ana takes ben 1 @ 50
        ana abandon 1
        wait 2d                     | CALL settles @ 100 from 1800
                                    | ana exercised 1 for 50
                                    | ana is due 1 BTC for 100
                                    | ben assigned -1 for -50
                                    | ben is due -1 BTC for -100
    """)


def test_early_exercise_runs_at_eight_and_assigns_shorts_pro_rata():
    margin_scenario("""
        list CALL style=american
        index 100
        price
        ana takes ben 5 @ 1
        ana takes cho 3 @ 1
        ana takes dev 2 @ 1
        index 110
        ana exercise 7
        clock 2027-01-04T07:59:59Z
        wait 1s                     | ana exercised 7 for 70
                                    | cho assigned -2 for -20
                                    | dev assigned -1 for -10
                                    | ben assigned -4 for -40
        ana position                | 3 cost 3
    """)


def test_early_exercise_is_refused_out_of_the_money_or_without_initial_margin_afterwards():
    margin_scenario("""
        list CALL1 style=american strike=99 expiry=2027-02-03T00:00:00Z
        list CALL2 style=american strike=101 expiry=2027-02-03T00:00:00Z
        index 100
        price
        ana starts 100 USD
        ana terms model=span
        ana takes ben  1 @ 7.33
        ana takes cho -1 @ 6.4 on=CALL2
        ana transfer t1 -91 USD
        cho exercise 1 on=CALL2
        ana exercise 1
        wait 8h                     | ana refused 1 for 0
                                    | cho refused 1 for 0
    """)
