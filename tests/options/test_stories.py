"""An option's life, told once for the library and for a server under a manual clock."""

from datetime import timedelta
from decimal import Decimal

import pytest

from cornhill.pricing import price, value
from tests.gateway.floor import pick
from tests.support.option_venues import (
    CALL_100,
    CALL_110,
    EXPIRY,
    PUT_90,
    START,
    InLibrary,
    OnServer,
    Refused,
    definition,
    trade,
)
from tests.support.server import cornhill

SECOND = timedelta(seconds=1)


@pytest.fixture(params=["library", "server"])
def venue(request, serve):
    """A server must log no error, and its journal must verify."""
    venue = InLibrary() if request.param == "library" else OnServer(serve(definition()))
    venue.set_index(100)
    yield venue
    if request.param == "server":
        assert '"error"' not in venue.server.log.read_text()
        assert cornhill("verify", "--data", venue.server.data).returncode == 0


def legs(**quantities):
    symbols = {"call_100": CALL_100, "call_110": CALL_110}
    return [{"symbol": symbols[name], "quantity": lots} for name, lots in quantities.items()]


def test_a_chain_is_listed_quoted_traded_limited_and_settled(venue):
    symbols = venue.list_chain()
    assert symbols == [f"ACME-26MAR27-{k}-{right}" for k in (90, 100, 110) for right in "CP"]
    maker, taker = venue.trader("maker"), venue.trader("taker")
    maker.place("buy", 5, CALL_110, "3.35")
    maker.place("sell", 7, CALL_110, "3.55")
    venue.advance(START)

    row = venue.chain()[CALL_110]
    terms = {"spot": 100, "strike": 110, "years": 30 / 365}
    assert pick(row, "bid", "bid_size", "mark_price", "ask_size") == ("3.35", "5", "3.45", "7")
    for side, at in (("bid", 3.35), ("mark", 3.45), ("ask", 3.55)):
        vol = float(row[f"{side}_volatility"])
        assert price("call", **terms, vol=vol) == pytest.approx(at, abs=1e-4)
    unit = value("call", **terms, vol=float(row["mark_volatility"]))._asdict()
    greeks = {name: unit[name] for name in ("delta", "gamma", "vega", "theta", "rho")}
    assert {name: float(row[name]) for name in greeks} == pytest.approx(greeks, rel=1e-5)

    # A lot has a vega of about 1,040.
    venue.set_limit(scope="account", id=taker.id, currency="USD", notional=10**9, vega=2500)
    taker.place("buy", 2, CALL_110, "3.55")
    with pytest.raises(Refused, match="GreeksLimit"):
        taker.place("buy", 1, CALL_110, "3.55")
    [held], [owed] = taker.greeks(), maker.greeks()
    for name, per_unit in (greeks | {"delta_notional": 100 * greeks["delta"]}).items():
        assert float(held[name]) == -float(owed[name]) == pytest.approx(200 * per_unit, rel=1e-5)
    assert venue.chain()[CALL_110]["open_interest"] == "2"

    venue.set_index(115)
    venue.advance(EXPIRY)
    assert (taker.margin()["cash"], maker.margin()["cash"]) == ("1000290", "999710")
    assert (venue.chain(), taker.greeks()) == ({}, [])


def test_the_rulebooks_short_call_marks_at_3_27_and_what_if_gives_what_holding_it_would(venue):
    venue.list_chain()
    ana, ben = venue.trader("ana"), venue.trader("ben")
    models, figures = ("cross", "portfolio", "span"), ("initial_margin", "maintenance_margin")
    before = venue.chain(), ana.margin()
    guesses = [ana.what_if(model=model, positions=legs(call_110=-1)) for model in models]
    assert (venue.chain(), ana.margin()) == before

    assert trade(venue, ben, ana, 1, CALL_110) == Decimal("3.27")
    for model, guess in zip(models, guesses, strict=True):
        if model != ana.margin()["model"]:
            venue.set_model(ana, model)
        assert pick(guess, *figures) == pick(ana.margin(), *figures)
    assert pick(guess, "maintenance_margin", "option_value") == ("599", "-327")

    alone = ana.what_if(model="portfolio", positions=legs(call_110=-1))
    spread = ana.what_if(model="portfolio", positions=legs(call_100=1, call_110=-1))
    assert Decimal(spread["maintenance_margin"]) < Decimal(alone["maintenance_margin"])
    assert ana.what_if(model="portfolio", positions=legs(call_100=1), include_held=True) == spread

    for code, request in [
        ("WrongOrderType", {"model": "isolated", "positions": legs(call_110=1)}),
        ("WrongQuantity", {"positions": legs(call_110="0.5")}),
        ("UnknownSymbol", {"positions": [{"symbol": "NONE", "quantity": 1}]}),
        ("Malformed", {"positions": legs(call_110=1) * 501}),
    ]:
        with pytest.raises(Refused, match=code):
            ana.what_if(**request)


def test_quotes_cannot_walk_a_mark_past_its_band_and_the_operator_can_reset_it(venue):
    venue.list_chain()
    ana, marks = venue.trader("ana"), []
    for second in range(1, 5):
        mark = Decimal(venue.chain()[CALL_110]["mark_price"])
        ana.place("buy", 1, CALL_110, mark + Decimal("0.39"))
        ana.place("sell", 1, CALL_110, mark + Decimal("0.41"))
        venue.advance(START + second * SECOND)
        ana.cancel_all()
        marks.append(venue.chain()[CALL_110]["mark_price"])
    assert marks == ["3.67", "4.07", "4.27", "4.27"]

    venue.advance(START + 5 * SECOND)
    assert venue.chain()[CALL_110]["mark_price"] == "4.27"
    venue.list_chain(volatility="0.62")
    assert {row["mark_volatility"] for row in venue.chain().values()} == {"0.62"}


def test_an_american_option_is_exercised_early_and_a_physical_one_abandoned(venue):
    venue.list_chain(strikes=[90], rights=["put"], style="american", rate="0.05")
    venue.list_chain(strikes=[100], rights=["call"], delivery="physical", base="ACME")
    ana, ben = venue.trader("ana"), venue.trader("ben")
    paid = 100 * (3 * trade(venue, ana, ben, 3, PUT_90) + trade(venue, ana, ben, 1, CALL_100))
    with pytest.raises(Refused, match="WrongSetting"):
        ana.give_notice(CALL_100, "exercise", 1)
    with pytest.raises(Refused, match="WrongQuantity"):
        ana.give_notice(PUT_90, "exercise", 4)
    abandon = {"symbol": CALL_100, "action": "abandon", "quantity": "1"}
    assert ana.give_notice(CALL_100, "abandon", 1) == [abandon]
    assert len(ana.give_notice(PUT_90, "exercise", 2)) == 2

    venue.set_index(80)
    venue.advance(START + timedelta(days=1))
    assert Decimal(ana.margin()["cash"]) == 1_000_000 - paid + 2000
    assert (ana.notices(), venue.chain()[PUT_90]["open_interest"]) == ([abandon], "1")

    venue.set_index(105)
    venue.advance(EXPIRY)
    assert Decimal(ana.margin()["cash"]) == 1_000_000 - paid + 2000
    assert ana.notices() == ana.greeks() == []
