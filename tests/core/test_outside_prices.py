"""Feeds, indices and their values, previous days, and the audit of cleared quotes."""

from datetime import date
from decimal import Decimal

import pytest
from msgspec.structs import replace

from cornhill.model.codes import Code
from cornhill.model.commands import ClearQuotes, Define, SetIndexValue, SetPreviousDays
from cornhill.model.contracts import ONE
from cornhill.model.events import Deleted, Rejected
from cornhill.model.records import Audit, Divisor, IndexValue, PreviousDay
from cornhill.model.sources import AdapterName, Feed
from cornhill.model.terms import LotPolicy
from cornhill.model.times import NEVER_NS
from tests.support.margin_scenario import INDICES, MarginStage
from tests.support.scenario import START_NS, SYMBOL

FED = INDICES[1]
FEED = Feed(name="nasdaq", venue="XNAS", adapter=AdapterName.ITCH_ORDERS, leg_a="file:day.itch")
DIVISOR = Divisor("FED", Decimal(2), FED.constituents)


@pytest.fixture
def stage():
    return MarginStage()


def run(stage, command):
    """A rejection's code, or else the events but for audits."""
    events = stage.checked.apply(command, stage.now_ns)
    if events and isinstance(events[0], Rejected):
        return events[0].code
    return [event for event in events if not isinstance(event, Audit)]


def day(number, close, **terms):
    return PreviousDay(SYMBOL, date(2027, 1, number), 2 * close, Decimal(10), **terms)


def test_an_operator_sets_only_a_manual_index_and_the_feeds_only_the_others(stage):
    assert run(stage, SetIndexValue("ops", "X", ONE)) == [IndexValue("X", ONE, START_NS, NEVER_NS)]
    fed = SetIndexValue(None, "FED", ONE, START_NS + 5, DIVISOR)
    assert run(stage, fed) == [DIVISOR, IndexValue("FED", ONE, START_NS, START_NS + 5)]
    assert run(stage, replace(fed, actor="ops")) is Code.WRONG_SETTING
    assert run(stage, replace(fed, name="X")) is Code.WRONG_SETTING
    assert run(stage, replace(fed, name="NONE")) is Code.WRONG_SETTING
    assert run(stage, replace(fed, value=0)) is Code.WRONG_PRICE


def test_removing_an_index_removes_its_value_and_its_divisor(stage):
    run(stage, SetIndexValue(None, "FED", ONE, START_NS + 5, DIVISOR))
    removed = run(stage, Define("ops", removed=(("index", "FED"),)))
    assert removed == [Deleted(kind, "FED") for kind in ("index", "index_value", "divisor")]


def test_a_contract_needs_its_index_and_an_index_keeps_its_method(stage):
    stage.tell("""
        list PERP index=NONE    | rejected WrongSetting
        list PERP
        remove index X          | rejected WrongSetting
    """)
    assert run(stage, Define("ops", indices=(replace(FED, name="X"),))) is Code.WRONG_SETTING


def test_a_feed_is_defined_changed_and_removed_once(stage):
    paused, removal = replace(FEED, enabled=False), Define("ops", removed=(("feed", "nasdaq"),))
    assert run(stage, Define("ops", feeds=(FEED,))) == [FEED]
    assert run(stage, Define("ops", feeds=(FEED,))) == []
    assert run(stage, Define("ops", feeds=(paused,))) == [paused]
    assert run(stage, removal) == [Deleted("feed", "nasdaq")]
    assert run(stage, removal) is Code.WRONG_SETTING


def test_clearing_quotes_leaves_only_an_audit(stage):
    [audit] = stage.checked.apply(ClearQuotes("ops", "XNAS", None, "both"), START_NS)
    assert (audit.actor, audit.kind, audit.key) == ("ops", "quote_clear", "XNAS")


def test_only_a_new_summary_of_the_newest_day_sets_the_reference_price(stage):
    book = stage.state.books[SYMBOL]
    run(stage, SetPreviousDays("ops", (day(2, 100),)))
    run(stage, SetPreviousDays("ops", (day(1, 90),)))
    assert book.reference_pips == 200
    stage.tell(f"ana takes ben 1 @ 103 on={SYMBOL}")
    assert run(stage, SetPreviousDays("ops", (day(2, 100),))) == []
    assert book.reference_pips == 206
    run(stage, SetPreviousDays("ops", (day(3, 101),)))
    assert book.reference_pips == 202


def test_a_summary_sets_the_lot_policy_of_a_market_with_a_board_lot(stage):
    stage.tell(f"market {SYMBOL} board_lot=100")
    run(stage, SetPreviousDays("ops", (day(2, 100, lot_policy=LotPolicy.ALL),)))
    stage.tell(f"ana buy a1 1 @ 100 on={SYMBOL} | rests a1")


def test_one_bad_summary_refuses_them_all(stage):
    good = day(2, 100)
    assert run(stage, SetPreviousDays("ops", (good, day(3, 0)))) is Code.WRONG_PRICE
    unknown = replace(good, symbol="NONE")
    assert run(stage, SetPreviousDays("ops", (good, unknown))) is Code.UNKNOWN_SYMBOL
