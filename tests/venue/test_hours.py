"""Trading hours, through the library: zones, holidays, calendars, jumps and halts."""

from datetime import datetime

import pytest

from cornhill import CornhillError, Exchange, Refusal
from cornhill.model.commands import SetPhase
from cornhill.model.events import Order, Trade
from cornhill.model.records import MarketState
from cornhill.model.terms import Phase
from cornhill.model.times import to_text

VENUE = """
name = "hours"
clock = "manual"
start = {start}Z
assets = {{ ACME = {{ decimals = 0 }}, USD = {{ decimals = 2 }} }}
limits = [{{ scope = "default", currency = "USD", notional = "1000000" }}]

[[markets]]
symbol = "ACME"
base = "ACME"
quote = "USD"
tick = "1"
step = "1"
schedule = {{ {schedule} }}
"""
LONDON = 'time_zone = "Europe/London", open = 08:00:00, close = 16:30:00'
CODES = {
    None: "open",
    "ExchangePreopen": "pre_open",
    "SecurityTradingClosed": "closed",
    "SecurityHoliday": "holiday",
    "SecurityHaltedAts": "halted",
    "ExchangePostponed": "postponed",
}


class Day:
    """A venue with one market, ACME. Every time here is in UTC."""

    def __init__(self, schedule, start):
        self.exchange = Exchange(VENUE.format(start=f"{start}:00", schedule=schedule))
        self.ana, self.ben = self.exchange.trader("ana"), self.exchange.trader("ben")
        self.ana.deposit("USD", 10_000)
        self.ben.deposit("ACME", 100)

    def go(self, moment):
        return self.exchange.advance(datetime.fromisoformat(f"{moment}Z"))

    def found(self):
        """What a trader finds on sending an order."""
        try:
            self.ana.check(symbol="ACME", side="buy", price="1", quantity="1")
        except Refusal as refusal:
            return CODES[refusal.problem.code]
        return CODES[None]

    def order(self, side, time_in_force="day"):
        trader = self.ana if side == "buy" else self.ben
        terms = {"side": side, "price": "100", "quantity": "1", "time_in_force": time_in_force}
        return trader.place(symbol="ACME", **terms).order.id

    def set_phase(self, phase):
        return self.exchange.submit(SetPhase("ops", "ACME", phase))


def follow(schedule, timeline):
    """Each line is a time and what begins then; until that very moment the line before holds."""
    (start, before), *changes = [line.split() for line in timeline.strip().splitlines()]
    day = Day(schedule, start)
    for moment, session in changes:
        at = datetime.fromisoformat(f"{moment}Z")
        day.exchange.advance(at - at.resolution)
        assert day.found() == before, f"just before {moment}"
        day.exchange.advance(at)
        assert day.found() == session, f"at {moment}"
        before = session


def test_a_day_has_a_pre_open_and_a_closing_auction_and_the_weekend_is_closed():
    follow(
        f"{LONDON}, pre_open_minutes = 10, closing_auction_minutes = 5",
        """
        2027-01-08T00:00  closed
        2027-01-08T07:50  pre_open
        2027-01-08T08:00  open
        2027-01-08T16:25  pre_open
        2027-01-08T16:30  closed
        2027-01-09T12:00  closed
        2027-01-11T07:50  pre_open
        """,
    )


def test_hours_follow_daylight_saving_both_ways():
    spring = """
        2027-03-26T12:00  open
        2027-03-26T16:30  closed
        2027-03-29T07:00  open
        2027-03-29T15:30  closed
    """
    autumn = """
        2027-10-29T12:00  open
        2027-10-29T15:30  closed
        2027-11-01T08:00  open
    """
    follow(LONDON, spring)
    follow(LONDON, autumn)


def test_a_zone_ahead_of_utc_opens_on_the_day_before():
    follow(
        'time_zone = "Pacific/Auckland", open = 10:00:00, close = 16:45:00',
        """
        2027-01-09T12:00  closed
        2027-01-10T21:00  open
        2027-01-11T03:45  closed
        """,
    )


def test_an_overnight_session_belongs_to_the_day_that_it_opens_even_as_the_clocks_change():
    follow(
        'time_zone = "America/Chicago", open = 17:00:00, close = 16:00:00, days = ["sat", "sun"]',
        """
        2027-03-13T12:00  closed
        2027-03-13T23:00  open
        2027-03-14T21:00  closed
        2027-03-14T22:00  open
        2027-03-15T21:00  closed
        2027-03-20T22:00  open
        """,
    )


def test_a_listed_holiday_lasts_from_one_local_midnight_to_the_next():
    follow(
        f"{LONDON}, holidays = [2027-05-03]",
        """
        2027-05-02T12:00  closed
        2027-05-02T23:00  holiday
        2027-05-03T12:00  holiday
        2027-05-03T23:00  closed
        2027-05-04T07:00  open
        """,
    )


def test_new_york_keeps_thanksgiving_and_closes_early_the_day_after():
    timeline = """
        2027-11-24T15:00  open
        2027-11-24T21:00  closed
        2027-11-25T05:00  holiday
        2027-11-26T05:00  closed
        2027-11-26T{opens}  open
        2027-11-26T18:00  closed
        2027-11-29T{opens}  open
    """
    follow('calendar = "XNYS"', timeline.format(opens="14:30"))
    follow('calendar = "XNYS", open = 08:00:00, close = 16:00:00', timeline.format(opens="13:00"))


def test_a_lunch_break_collects_orders_and_keeps_the_days():
    day = Day('calendar = "XHKG"', "2027-01-05T02:00")
    buy = day.order("buy")
    day.go("2027-01-05T04:00")
    assert day.found() == "pre_open"
    day.order("sell")
    assert day.ana.order(buy).status == "open"
    [trade] = [event for event in day.go("2027-01-05T05:30") if isinstance(event, Trade)]
    assert (to_text(trade.time_ns), day.found()) == ("2027-01-05T05:00:00.000000Z", "open")


def test_a_jump_over_many_days_runs_each_open_and_close_at_its_own_time():
    day = Day(f"{LONDON}, pre_open_minutes = 10", "2027-01-04T07:55")
    lasting = [day.order("buy"), day.order("buy"), day.order("sell")][1]
    events = day.go("2027-01-18T12:00")
    [trade] = [event for event in events if isinstance(event, Trade)]
    [expired] = [e for e in events if isinstance(e, Order) and e.status == "expired"]
    assert to_text(trade.time_ns) == "2027-01-04T08:00:00.000000Z"
    assert (str(expired.id), to_text(expired.updated_ns)) == (
        lasting,
        "2027-01-04T16:30:00.000000Z",
    )
    phases = [event.trading for event in events if isinstance(event, MarketState)]
    assert phases == ["open", *["closed", "pre_open", "open"] * 10]


def test_day_orders_of_an_overnight_session_outlast_the_day_boundary():
    day = Day("open = 22:00:00, close = 06:00:00", "2027-01-04T23:00")
    buy = day.order("buy")
    day.go("2027-01-05T05:59")
    assert day.ana.order(buy).status == "open"
    day.go("2027-01-05T06:00")
    assert day.ana.order(buy).status == "expired"


def test_a_halt_outlasts_the_close_and_the_next_open_but_day_orders_do_not():
    day = Day(LONDON, "2027-01-04T12:00")
    orders = [day.order("buy", "day"), day.order("buy", "gtc")]
    day.set_phase(Phase.HALTED)
    day.go("2027-01-04T16:30")
    assert [day.ana.order(id).status for id in orders] == ["expired", "open"]
    day.go("2027-01-05T12:00")
    assert day.found() == "halted"
    day.set_phase(Phase.OPEN)
    assert day.found() == "open"
    day.go("2027-01-05T16:30")
    assert day.found() == "closed"


def test_a_postponement_holds_back_the_open_and_ends_at_the_close():
    day = Day(LONDON, "2027-01-04T07:00")
    day.set_phase(Phase.POSTPONED)
    day.go("2027-01-04T12:00")
    assert day.found() == "postponed"
    day.go("2027-01-05T08:00")
    assert day.found() == "open"


@pytest.mark.parametrize(
    ("schedule", "cause"),
    [
        ('time_zone = "Mars/Olympus", open = 08:00:00, close = 16:00:00', "no time zone"),
        ('calendar = "NOWHERE"', "no calendar"),
        ("open = 08:00:00", "both open and close"),
        ("open = 08:00:00, close = 08:00:00", "must outlast"),
    ],
)
def test_a_schedule_that_cannot_be_kept_is_refused(schedule, cause):
    with pytest.raises(CornhillError, match=cause):
        Day(schedule, "2027-01-04T00:00")
