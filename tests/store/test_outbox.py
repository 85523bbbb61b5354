"""Events, the reservation trail, the audit journal, limits and observations, on both databases."""

import json
import re
from collections import Counter
from decimal import Decimal

import pytest
from msgspec import Raw

from cornhill.model.commands import Define
from cornhill.model.definition import Limit, Scope
from cornhill.model.orders import Cancel
from cornhill.model.reservations import movement, reserved_by
from cornhill.model.terms import Side, TimeInForce
from cornhill.store import reads
from cornhill.store.projection import Projection
from cornhill.store.queries import (
    RATE_TRIP,
    AuditOf,
    EventsAfter,
    ObservationsOf,
    Observed,
    ReservationsOf,
)
from cornhill.store.rebuild import rebuild
from cornhill.store.rendering import position_of
from cornhill.store.runs import FACTS_PER_ROW
from cornhill.venue import observations
from tests.support.store import (
    SYMBOLS,
    Trading,
    asking,
    catch_up,
    connected,
    contents,
    read_all,
    sql,
)

pytestmark = pytest.mark.usefixtures("database")


def stored(trading, query):
    trading.commit()
    catch_up(trading.directory)
    return read_all(trading.directory, query)


def events(trading, after=0, limit=1_000):
    """Each name, without its prefix, with its data."""
    found = stored(trading, EventsAfter(str(after), limit))
    return [(event.name.removeprefix("cornhill:"), decoded(event.data)) for event in found]


def decoded(raw):
    return json.loads(bytes(raw))


def units(text):
    assert re.fullmatch(r"\d+(\.\d+)?", text)
    whole, _, part = text.partition(".")
    return int(whole + part.ljust(18, "0"))


def test_a_buy_that_fills_below_its_limit_converts_the_cost_and_releases_the_rest(tmp_path):
    trading = Trading(tmp_path)
    ana, ben, _ = trading.accounts
    start = trading.sequence
    trading.place(ana, Side.SELL, 10_000, 19_600)
    trading.place(ben, Side.BUY, 10_000, 20_000)

    published = events(trading, after=start)
    assert [(name, data.get("order_id"), data.get("amount")) for name, data in published] == [
        ("risk:reservation:reserved", "1", "980"),
        ("risk:reservation:reserved", "2", "1000"),
        ("risk:reservation:converted", "2", "980"),
        ("risk:reservation:released", "2", "20"),
        ("risk:reservation:converted", "1", "980"),
        ("matching:trade:executed", None, None),
    ]
    assert published[-1][1] == {
        "trade_id": "1",
        "symbol": "ETH-DAI",
        "price": "98",
        "quantity": "10",
        "value": "980",
        "currency": "DAI",
        "taker_side": "buy",
        "time": "2024-10-04T00:00:00.000000Z",
        "taker_account": ben,
        "taker_order_id": "2",
        "taker_fee": "0.3234",
        "maker_account": ana,
        "maker_order_id": "1",
        "maker_fee": "-0.0686",
    }


def test_the_trail_holds_every_movement_and_sums_to_what_is_reserved(trading):
    for _ in range(3):  # so that orders change across transactions too
        catch_up(trading.directory)
        trading.churn(200)
    markets, reserved = trading.engine.state.markets, Counter()
    for account in trading.accounts:
        trail = stored(trading, ReservationsOf(account, limit=37))
        moves = [
            (after.id, *movement(before, after, markets[after.terms.symbol]))
            for before, after in trading.order_changes
            if after.terms.account == account
        ]
        assert [
            (int(each.order_id), units(each.reserved), units(each.converted), units(each.released))
            for each in trail
        ] == [move for move in moves if any(move[1:])]
        [(busiest, _)] = Counter(each.order_id for each in trail).most_common(1)
        of_order = read_all(trading.directory, ReservationsOf(account, int(busiest), limit=1))
        assert of_order == [each for each in trail if each.order_id == busiest]

    for name, data in events(trading):
        if name.startswith("risk:reservation"):
            reserved[data["order_id"]] += units(data["amount"]) * (1 if "reserved" in name else -1)
    assert reserved == Counter({str(id): reserved_by(o) for id, o in trading.orders.items()})


def test_paging_gives_each_event_once_even_of_a_command_that_fills_several_rows(tmp_path):
    trading = Trading(tmp_path)
    seller, buyer, _ = trading.accounts
    for _ in range(3 * FACTS_PER_ROW):
        trading.place(seller, Side.SELL, 1, 200_000)
    trading.place(buyer, Side.BUY, 10**4, 200_002, time_in_force=TimeInForce.IOC)

    whole = stored(trading, EventsAfter(limit=1_000))
    positions = [position_of(event.id) for event in whole]
    assert positions == sorted(set(positions))
    trade_ids = [decoded(e.data)["trade_id"] for e in whole if e.name.endswith("trade:executed")]
    assert trade_ids == [str(trade.id) for trade in trading.trades]
    assert read_all(trading.directory, EventsAfter(limit=251)) == whole
    with connected(trading.directory) as connection:
        for index in range(3 * FACTS_PER_ROW - 2, 3 * FACTS_PER_ROW + 6):
            page = reads.answer(connection, EventsAfter(whole[index].id, 1))
            assert (page.items, page.next) == ([whole[index + 1]], whole[index + 1].id)
    assert read_all(trading.directory, EventsAfter(f"{'9' * 18}-{'9' * 19}")) == []


def test_a_limit_is_stored_audited_and_published_through_its_life(tmp_path, monkeypatch):
    monkeypatch.setenv("CORNHILL_EVENT_PREFIX", "acme")
    trading = Trading(tmp_path)
    start, own = trading.sequence, "SELECT record FROM limits WHERE id = 'ana'"
    for notional in "1e6", "5":
        limit = Limit(scope=Scope.TRADER, id="ana", currency="DAI", notional=Decimal(notional))
        trading.run(Define("rita\0", limits=(limit,)))
    assert len(events(trading, after=start)) == 2
    assert [json.loads(record)["notional"] for [record] in sql(tmp_path, own)] == ["5"]
    trading.run(Define("otto", removed=(("limit", limit.key),)))

    assert [(name, d["id"], d["notional"], d["actor"]) for name, d in events(trading, start)] == [
        ("acme:risk:limit:created", "ana", "1000000", "rita\0"),
        ("acme:risk:limit:updated", "ana", "5", "rita\0"),
        ("acme:risk:limit:deleted", "ana", "5", "otto"),
    ]
    assert sql(tmp_path, own) == []
    created, updated, deleted = read_all(tmp_path, AuditOf(kind="limit", key=limit.key, limit=2))
    assert [decoded(created.before), decoded(deleted.after)] == [None, None]
    assert (updated.before, updated.after) == (created.after, deleted.before)
    assert read_all(tmp_path, AuditOf(actor="otto")) == [deleted]
    assert deleted.sequence == trading.sequence
    ids = [int(entry.id) for entry in read_all(tmp_path, AuditOf(limit=7))]
    assert ids == list(range(1, int(deleted.id) + 1))


def test_an_observation_never_appears_behind_a_reader(trading):
    """The store is behind, as in a rebuild, but a reader may have seen the whole journal."""
    with connected(trading.directory) as connection:
        projection = Projection(connection, trading.directory)
        for _ in range(2):  # as after a lost reply
            with connection.begin():
                projection.keep([Observed(RATE_TRIP, 10**18, 0, 3, Raw(b"{}"))])
    assert read_all(trading.directory, EventsAfter()) == []
    end = trading.sequence
    trading.place(trading.accounts[0], Side.BUY, 1, 100)
    assert [name for name, _ in events(trading, f"{end}-9999", limit=1)] == [
        "risk:guard:tripped",
        "risk:reservation:reserved",
    ]


def test_observations_are_counted_bounded_and_kept_through_a_rebuild(trading, monkeypatch):
    monkeypatch.setattr(observations, "MAX_WAITING", 10)
    with asking(trading) as store:
        for connection in "a", "b", "a", "a":
            store.history.observe(RATE_TRIP, {"connection": connection}, key=connection)
        for number in range(12):
            store.history.observe("decision", {"number": number})
        decisions = store.all(ObservationsOf("decision", limit=3))
        assert [decoded(each.data)["number"] for each in decisions] == list(range(8))
        assert store.history.observations.dropped == 4
    order = trading.place(trading.accounts[0], Side.BUY, 1, 100, SYMBOLS[1])
    trading.run(Cancel(trading.accounts[0], "test", order.id))

    trips = [data for name, data in events(trading) if name == "risk:guard:tripped"]
    assert [(trip["connection"], trip["count"]) for trip in trips] == [("a", 3), ("b", 1)]
    before = contents(trading.directory)
    sql(trading.directory, "DELETE FROM orders WHERE id < 9")
    trading.journal.close()
    assert rebuild(trading.directory, print) == trading.sequence
    assert contents(trading.directory) == before
    assert read_all(trading.directory, ObservationsOf("decision")) == decisions
