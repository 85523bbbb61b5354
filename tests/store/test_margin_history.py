"""Contracts' payments in the ledger, the history, the events and the export."""

import csv
import io
import json
from collections import Counter

from cornhill.model.commands import MoveFunds, OpenAccount
from cornhill.model.margin import (
    ApplySplit,
    MarginModel,
    MarginTerms,
    SetMarginTerms,
    Split,
    account_of,
)
from cornhill.model.records import account_id
from cornhill.model.terms import Side
from cornhill.model.times import HOUR_NS, SECOND_NS
from cornhill.store.export import export
from cornhill.store.queries import EventsAfter, LedgerOf, MarginHistoryOf, ReservationsOf
from tests.support.perpetual_store import PERP, set_index, wait, with_perpetual
from tests.support.samples import sized
from tests.support.store import asking, catch_up, contents, read_all, rebuilt_contents

DAI = 10**18


def events(directory):
    found = read_all(directory, EventsAfter(limit=1_000))
    return [(each.name.removeprefix("cornhill:"), json.loads(bytes(each.data))) for each in found]


def test_every_payment_reaches_the_ledger_and_the_export_and_survives_a_rebuild(database, tmp_path):
    trading, gambler = with_perpetual(tmp_path), account_id("gambler")
    trading.run(OpenAccount("gambler"))
    trading.run(MoveFunds("test", "stake", gambler, "DAI", 1_000 * DAI))
    trading.run(SetMarginTerms("test", MarginTerms(account=gambler, model=MarginModel.ISOLATED)))
    trading.place(trading.accounts[0], Side.SELL, 100, 20_000, PERP)
    trading.place(gambler, Side.BUY, 100, 20_000, PERP)
    set_index(trading, 101)
    wait(trading, 9 * HOUR_NS)
    catch_up(tmp_path)
    set_index(trading, 50)
    wait(trading, 5 * SECOND_NS)
    catch_up(tmp_path)

    balances = Counter()
    for (owner, asset), total in trading.balances.items():
        balances[account_of(owner)] += total if asset == "DAI" else 0
    sheets = [io.StringIO() for _ in range(3)]
    export(tmp_path, *sheets, lambda _: None)
    exported = list(csv.DictReader(io.StringIO(sheets[2].getvalue())))
    for account, total in balances.items():
        entries = read_all(tmp_path, LedgerOf(account))
        assert sum(each.amount for each in entries if each.asset == "DAI") == total
        assert [int(r["id"]) for r in exported if r["account"] == account] == [
            e.id for e in entries
        ]
    kinds = {entry.kind for entry in read_all(tmp_path, LedgerOf(gambler))}
    assert kinds == {"transfer", "margin", "fee", "funding", "settlement", "realized"}

    [daily] = [
        data for name, data in events(tmp_path) if "paid" in name and data["amount"] == "100"
    ]
    assert (daily["account"], daily["outcome"]) == (gambler, "daily")
    [plan] = read_all(tmp_path, MarginHistoryOf("liquidation"))
    assert json.loads(bytes(plan))["liquidation"]["state"] == "failed"
    assert contents(tmp_path) == rebuilt_contents(tmp_path)


def test_an_order_before_a_split_and_one_after_are_each_valued_as_they_were(tmp_path):
    trading = with_perpetual(tmp_path)
    account = trading.accounts[0]
    trading.place(account, Side.BUY, 10, 20_000, PERP)
    trading.run(ApplySplit("test", Split("two-for-one", "ETH", 2, 1)))
    trading.place(account, Side.BUY, 10, 10_000, PERP)
    trading.place(trading.accounts[1], Side.SELL, 10, 9_800, PERP)
    trading.commit()
    catch_up(tmp_path)
    trails = [read_all(tmp_path, ReservationsOf(each)) for each in trading.accounts[:2]]
    assert [[(e.reserved, e.converted, e.released) for e in trail] for trail in trails] == [
        [("1000", "0", "0"), ("0", "0", "1000"), ("1000", "0", "0"), ("0", "1000", "0")],
        [("1000", "1000", "0")],
    ]


def test_one_funding_round_over_a_crowd_reaches_every_holders_history(tmp_path):
    trading = with_perpetual(tmp_path, traders=sized(600, soak=100_000))
    for number, account in enumerate(trading.accounts):
        trading.place(account, Side.SELL if number % 2 else Side.BUY, 1, 20_000, PERP)
    trading.commit()
    wait(trading, 8 * HOUR_NS)
    catch_up(tmp_path)
    with asking(trading) as store:
        paid = [each.funding for each in store.all(MarginHistoryOf("funding", limit=1_000))]
    assert sorted(each.account for each in paid) == sorted(trading.accounts)
    assert Counter(each.amount for each in paid) == dict.fromkeys(("0.01", "-0.01"), len(paid) // 2)
