"""What an operator writes is checked as it is read, in the compiled build too."""

import importlib
from pathlib import Path

import msgspec
import pytest

import cornhill
from cornhill.core import engine
from cornhill.model.codes import Code
from cornhill.model.definition import Asset, Limit, Settings
from cornhill.model.listing import Listing
from cornhill.model.records import account_id

GOOD = {
    Settings: {"name": "test"},
    Asset: {"name": "USD", "decimals": 2},
    Listing: {"symbol": "BTC-USD", "base": "BTC", "quote": "USD", "tick": "1", "step": "1"},
    Limit: {"scope": "default", "currency": "USD", "notional": "1"},
}


@pytest.mark.parametrize(
    ("kind", "fault", "cause"),
    [
        (Settings, {"name": "../up"}, "name"),
        (Settings, {"name": "test\n"}, "name"),
        (Settings, {"name": "x" * 65}, "name"),
        (Settings, {"nmae": "test"}, "unknown field"),
        (Settings, {"start": "2027-01-04T00:00:00Z"}, "a wall clock has no start"),
        (Settings, {"clock": "manual", "start": "2027-01-04T00:00:00"}, "needs a time zone"),
        (Settings, {"day_boundary": "17:00:00+01:00"}, "is in UTC"),
        (Asset, {"decimals": -1}, "decimals"),
        (Asset, {"decimals": 25}, "decimals"),
        (Asset, {"decimals": True}, "decimals"),
        (Listing, {"base": "USD"}, "different assets"),
        (Listing, {"tick": "0"}, "must be positive"),
        (Listing, {"step": "-1"}, "must be positive"),
        (Listing, {"tick": "NaN"}, "tick must be a finite number"),
        (Listing, {"step": "1e999999"}, "step may have at most"),
        (Listing, {"band_bps": "-1"}, "band_bps"),
        (Listing, {"taker_fee_bps": "-1"}, "taker_fee_bps"),
        (Listing, {"taker_fee_bps": "10001"}, "taker_fee_bps"),
        (Listing, {"maker_fee_bps": "10001"}, "maker_fee_bps"),
        (Listing, {"maker_fee_bps": "-2", "taker_fee_bps": "1"}, "rebate"),
        (Listing, {"max_quantity": "0.5"}, "at least one step"),
        (Limit, {"id": "ana"}, "takes no id"),
        (Limit, {"scope": "trader"}, "needs the trader's id"),
        (Limit, {"scope": "trader", "id": "a\nb"}, "id"),
        (Limit, {"notional": "-1"}, "notional cannot be negative"),
        (Limit, {"order_notional": "-1"}, "order_notional cannot be negative"),
        (Limit, {"open_orders": -1}, "open_orders"),
        (Limit, {"rate": 0}, "rate"),
        (Limit, {"burst": 5}, "burst needs a rate"),
    ],
)
def test_a_bad_definition_is_refused_with_its_cause(kind, fault, cause):
    msgspec.convert(GOOD[kind], kind)
    with pytest.raises(msgspec.ValidationError, match=cause):
        msgspec.convert(GOOD[kind] | fault, kind)


PERPETUAL = {
    "symbol": "P",
    "kind": "perpetual",
    "index": "X",
    "quote": "USD",
    "tick": "1",
    "step": "1",
}
FUTURE = PERPETUAL | {"kind": "future", "expiry": "2027-03-26T08:00:00Z"}
OPTION = FUTURE | {"kind": "option", "strike": "100", "right": "call", "volatility": "0.6"}
RATES = {"initial_margin_bps": "200", "maintenance_margin_bps": "100"}


@pytest.mark.parametrize(
    ("good", "fault", "cause"),
    [
        (PERPETUAL, {"index": None}, "need the key index"),
        (PERPETUAL, {"expiry": FUTURE["expiry"]}, "take no expiry"),
        (PERPETUAL, {"settlement": "credit"}, "never on credit"),
        (PERPETUAL, {"multiplier": "0"}, "multiplier must be positive"),
        (PERPETUAL, {"funding_cap_bps": "-1"}, "funding_cap_bps must be"),
        (PERPETUAL, {"initial_margin_bps": "200"}, "give both"),
        (PERPETUAL, RATES | {"initial_margin_bps": "99"}, "initial_margin_bps from that"),
        (PERPETUAL, RATES | {"brackets": [RATES]}, "or brackets"),
        (PERPETUAL, {"brackets": [RATES | {"up_to": "5"}]}, "the last has none"),
        (PERPETUAL, {"brackets": [RATES, RATES]}, "a higher up_to"),
        (FUTURE, {"expiry": "2027-03-26T08:00:00.5Z"}, "a whole second"),
        (OPTION, {"strike": "100.5"}, "a whole tick"),
        (OPTION, {"volatility": "0"}, "volatility must be"),
        (OPTION, {"brackets": [RATES]}, "take no brackets"),
    ],
)
def test_a_bad_contract_is_refused_with_its_cause(good, fault, cause):
    msgspec.convert(good, Listing)
    with pytest.raises(msgspec.ValidationError, match=cause):
        msgspec.convert(good | fault, Listing)


def test_a_contract_delivers_the_asset_named_like_its_index_unless_it_names_another():
    physical = FUTURE | {"delivery": "physical"}
    listed = [FUTURE, physical, physical | {"base": "Y"}]
    assert [msgspec.convert(each, Listing).base for each in listed] == [None, "X", "Y"]


def test_an_option_may_be_written_with_a_futures_rates_which_it_drops():
    assert msgspec.convert(OPTION | RATES, Listing) == msgspec.convert(OPTION, Listing)


def test_no_module_that_defines_a_msgspec_type_is_compiled():
    """mypyc would erase the type's constraints without a word."""
    package = Path(cornhill.__file__).parent
    paths = [path.relative_to(package.parent) for path in package.rglob("*.so")]
    compiled = [".".join(path.parts).rsplit(".", 2)[0] for path in paths]
    assert ("cornhill.core.engine" in compiled) == engine.__file__.endswith(".so")
    assert [
        value
        for name in compiled
        for value in vars(importlib.import_module(name)).values()
        if isinstance(value, type) and issubclass(value, msgspec.Struct)
        if value.__module__ == name
    ] == []


def test_a_code_keeps_its_name_number_and_status():
    published = {
        "UnknownSymbol": (1, 422),
        "OrderExceedsLimit": (3, 422),
        "UnknownOrder": (5, 404),
        "DuplicateOrder": (6, 409),
        "WrongPrice": (120, 422),
        "WrongQuantity": (121, 422),
        "WrongPostOnly": (123, 422),
        "WrongUserId": (124, 422),
        "MismatchPriceTicksize": (132, 422),
        "WrongExecInst": (144, 422),
        "InsufficientFunds": (None, 422),
        "TooLate": (None, 409),
        "Malformed": (None, 400),
        "RateLimited": (None, 429),
        "RiskUnavailable": (None, 503),
    }
    assert {name: (Code(name).number, Code(name).status) for name in published} == published


def test_an_account_id_is_the_first_63_bits_of_a_hash():
    # printf ana/main | sha256sum
    assert account_id("ana") == str(0x8CAAF8DEDA40F51C >> 1)
