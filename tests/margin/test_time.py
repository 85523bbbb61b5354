"""A jump of the clock is elapsed time: it skips only seconds in which nothing would move."""

from cornhill.model.commands import SetIndexValue, Tick
from cornhill.model.contracts import ONE
from cornhill.model.times import DAY_NS, HOUR_NS, SECOND_NS
from tests.support.margin_scenario import margin_scenario
from tests.support.readings import whole_state
from tests.support.samples import sized

MARKET = """
    list PERP funding_interval=1h
    list FUT daily_settlement=true expiry={expiry}
    list CALL style=american expiry={expiry}
    clock 2027-01-04T06:50:00Z
    index 100
    price
    ana starts 900 USD
    ana takes ben 300 @ 100
    cho takes ben  70 @ 99 on=FUT
    cho takes ben   5 @ 2 on=CALL
    cho exercise 2 on=CALL
    dev buy d1 150 @ 101.3          | rests d1
    dev buy d2 150 @ 101.2 on=FUT   | rests d2
    index 101
"""


def run_until(engine, until_ns):
    """Returns how many commands it took."""
    start = engine.counters().sequence
    while engine.due_ns <= until_ns:
        engine.apply(Tick(), engine.due_ns)
    return engine.counters().sequence - start


def jump_and_step(expiry, span_ns, stride_ns):
    """The stepping engine is told its index again at each step, which forces a pulse."""
    stage = margin_scenario(MARKET.format(expiry=expiry))
    jumping, stepping = stage.checked.restore(), stage.checked.restore()
    until_ns = stage.now_ns + span_ns
    commands = run_until(jumping, until_ns)
    for now_ns in range(stage.now_ns, until_ns + 1, stride_ns):
        run_until(stepping, now_ns)
        stepping.apply(SetIndexValue("ops", "X", 101 * ONE), now_ns)
    run_until(stepping, until_ns)
    jumped, stepped = whole_state(jumping), whole_state(stepping)
    assert ("settlement", "FUT") in jumped["records"]
    assert jumped["cash"] != stage.checked.state["cash"]
    assert (jumped["cash"], jumped["wallets"]) == (stepped["cash"], stepped["wallets"])
    return commands


def test_a_jump_gives_the_balances_of_stepping_second_by_second():
    span_ns = sized(2 * HOUR_NS, soak=10 * DAY_NS)
    assert jump_and_step("2027-01-04T08:30:00Z", span_ns, SECOND_NS) < 2000


def test_months_pass_in_few_commands_with_the_balances_of_short_steps():
    stride_ns = sized(1999, soak=7) * SECOND_NS
    assert jump_and_step("2027-03-26T08:00:00Z", 90 * DAY_NS, stride_ns) < 90 * 50


def test_the_samples_of_skipped_seconds_all_count():
    margin_scenario("""
        list PERP
        index 100
        ana buy a1 200 @ 100.1      | rests a1
        wait 6h
        ana cancel a1               | cancelled a1 requested
        wait 2h                     | funding 7.5 bps
    """)
