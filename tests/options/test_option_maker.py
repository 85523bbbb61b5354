"""The demo's quoted chain."""

from datetime import UTC, datetime, timedelta
from decimal import Decimal

from cornhill import Exchange
from cornhill.model.commands import SetIndexValue
from cornhill.model.contracts import ONE
from cornhill.simulation import demo, option_maker


def test_the_maker_keeps_two_fridays_quoted_around_their_marks_and_seldom_requotes():
    exchange = Exchange('clock = "manual"\nstart = 2027-01-04T00:00:00Z\n' + demo.DEFINITION)
    demo.fund(exchange, option_maker.NAME, demo.BOT_FUNDS)
    maker = option_maker.OptionMaker(exchange)
    maker.act()
    assert exchange.chain("BTC") == []

    def commands_at(index):
        exchange.submit(SetIndexValue(None, "BTC", index * ONE))
        before = exchange.state.step.sequence
        maker.act()
        return exchange.state.step.sequence - before

    def quoted_expiries():
        exchange.advance(exchange.now + timedelta(seconds=1))
        chain = exchange.chain("BTC")
        assert len(chain) == 20
        for row in chain:
            assert Decimal(row.bid or 0) < Decimal(row.mark_price) <= Decimal(row.ask), row
        return {row.symbol.split("-")[1] for row in chain}

    commands_at(60_000)
    assert quoted_expiries() == {"8JAN27", "15JAN27"}
    assert commands_at(60_030) == 0
    for index in (61_000, 59_500):
        assert commands_at(index) > 30
        assert len(quoted_expiries()) == 2
    assert exchange.trader(option_maker.NAME).account().margin[0].model == "portfolio"

    exchange.advance(datetime(2027, 1, 8, 8, tzinfo=UTC))
    commands_at(60_000)
    assert quoted_expiries() == {"15JAN27", "22JAN27"}
