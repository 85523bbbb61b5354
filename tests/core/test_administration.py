"""Accounts, API keys and changes to the venue's definition."""

from datetime import UTC, datetime
from decimal import Decimal

import pytest
from msgspec.structs import replace

from cornhill.model.codes import Code
from cornhill.model.commands import CreateKey, Define, OpenAccount, RevokeKey
from cornhill.model.definition import Asset, ClockKind, Limit, Scope, Settings
from cornhill.model.events import Deleted
from cornhill.model.listing import Listing
from cornhill.model.records import AccountOwner, ApiKey, Audit, MarketState, Role, account_id
from cornhill.model.terms import Phase
from tests.support.invariants import CheckedEngine

SETTINGS = Settings(name="test", clock=ClockKind.MANUAL)
USD, BTC, ETH = (Asset(name=n, decimals=d) for n, d in [("USD", 2), ("BTC", 8), ("ETH", 18)])
BTC_USD = Listing(symbol="BTC-USD", base="BTC", quote="USD", tick=Decimal(1), step=Decimal(1))
ETH_USD = replace(BTC_USD, symbol="ETH-USD", base="ETH")
LIMIT = Limit(scope=Scope.DEFAULT, currency="USD", notional=Decimal(1))
GOOD = Define("ops", SETTINGS, (ETH,), (ETH_USD,), (LIMIT,))


@pytest.fixture
def run():
    """Runs a command. Its audit is checked, and so is that a rejection changes nothing."""
    engine = CheckedEngine()
    engine.apply(Define("ops", SETTINGS, (USD, BTC), (BTC_USD,)), 0)
    engine.apply(OpenAccount("ana"), 0)
    return lambda command: [e for e in engine.apply(command, 0) if not isinstance(e, Audit)]


def code(events):
    [rejected] = events
    return rejected.code


def key(id, label="main", parent=None):
    return CreateKey("ana", ApiKey(id, "nonce", "ana", label, (Role.TRADER,), parent))


def test_a_trader_has_at_most_a_hundred_accounts(run):
    for label in map(str, range(99)):
        owner = AccountOwner(account_id("ana", label), "ana", label)
        assert run(OpenAccount("ana", label)) == [owner]
    assert code(run(OpenAccount("ana", "more"))) is Code.QUOTA_EXCEEDED
    assert run(OpenAccount("ana")) == []
    assert run(OpenAccount("ben")) == [AccountOwner(account_id("ben"), "ben", "main")]


def test_a_trader_cannot_take_an_account_whose_id_collides(run):
    run(OpenAccount("a/b", "c"))
    assert code(run(OpenAccount("a", "b/c"))) is Code.WRONG_USER_ID


def test_an_account_has_at_most_a_hundred_live_keys(run):
    for id in map(str, range(100)):
        assert run(key(id)) == [key(id).key]
    assert code(run(key("more"))) is Code.QUOTA_EXCEEDED
    run(RevokeKey("ana", "7"))
    assert run(key("more")) == [key("more").key]


def test_a_key_needs_an_open_account_a_new_id_and_a_parent_in_that_account(run):
    run(key("k1"))
    assert code(run(key("k1"))) is Code.WRONG_SETTING
    assert code(run(key("k2", label="hedge"))) is Code.WRONG_USER_ID
    run(OpenAccount("ana", "hedge"))
    assert code(run(key("k2", label="hedge", parent="k1"))) is Code.UNAUTHENTICATED


def test_a_key_with_a_limit_cannot_create_one_without(run):
    run(key("k1"))
    run(
        Define(
            "risk",
            limits=(Limit(scope=Scope.CONNECTION, id="k1", currency="USD", notional=Decimal(1)),),
        )
    )
    assert code(run(key("k2", parent="k1"))) is Code.FORBIDDEN
    assert run(key("k2")) == [key("k2").key]


def test_revoking_a_key_revokes_all_that_descend_from_it(run):
    for id, parent in [("root", None), ("b", "root"), ("a", "root"), ("c", "a"), ("other", None)]:
        run(key(id, parent=parent))
    assert run(RevokeKey("ana", "root")) == [Deleted("key", id) for id in ["root", "a", "c", "b"]]
    assert code(run(RevokeKey("ana", "c"))) is Code.NOT_FOUND
    assert code(run(key("late", parent="a"))) is Code.UNAUTHENTICATED
    assert run(RevokeKey("ana", "other")) == [Deleted("key", "other")]


def test_one_change_can_add_an_asset_and_what_depends_on_it(run):
    assert run(GOOD) == [ETH, ETH_USD, MarketState("ETH-USD", Phase.OPEN, Phase.OPEN), LIMIT]


@pytest.mark.parametrize(
    ("part", "fault", "cause"),
    [
        ("settings", replace(SETTINGS, name="other"), "cannot change"),
        ("settings", replace(SETTINGS, clock=ClockKind.WALL), "cannot change"),
        ("settings", replace(SETTINGS, start=datetime(2027, 1, 1, tzinfo=UTC)), "cannot change"),
        ("assets", replace(USD, decimals=3), "decimals of USD"),
        ("assets", replace(ETH, decimals=8), "given twice"),
        ("markets", ETH_USD, "given twice"),
        ("markets", replace(BTC_USD, tick=Decimal(2)), "list a new market"),
        ("markets", replace(BTC_USD, step=Decimal(2)), "list a new market"),
        ("markets", replace(BTC_USD, base="ETH"), "list a new market"),
        ("markets", replace(BTC_USD, symbol="NEW", base="XYZ"), "no asset XYZ"),
        ("markets", replace(BTC_USD, symbol="NEW", tick=Decimal("0.001")), "decimals of USD"),
        ("markets", replace(BTC_USD, symbol="NEW", step=Decimal("1e-9")), "decimals of BTC"),
        ("limits", LIMIT, "given twice"),
        ("limits", replace(LIMIT, currency="XYZ"), "no asset XYZ"),
    ],
)
def test_one_bad_part_refuses_the_whole_change(run, part, fault, cause):
    spoiled = fault if part == "settings" else (*getattr(GOOD, part), fault)
    [rejected] = run(replace(GOOD, **{part: spoiled}))
    assert rejected.code is Code.WRONG_SETTING
    assert cause in rejected.detail
