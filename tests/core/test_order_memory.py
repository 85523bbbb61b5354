"""Retries, late cancels, and how long a finished order is remembered."""

from cornhill.model.codes import Code
from cornhill.model.events import Deleted, Order, Unchanged
from cornhill.model.orders import Amend, Cancel, Place
from cornhill.model.shape import Shape
from cornhill.model.terms import Reason, SelfTrade, Side, TimeInForce
from tests.core.venues import SYMBOL, open_engine, place
from tests.support.scenario import scenario
from tests.support.two_traders import sender


def test_a_retry_returns_the_original_as_it_stands_even_after_a_restart():
    scenario("""
        ana  buy   x   2 @ 100            | rests x
        ana  buy   x   2 @ 100 via=other  | unchanged x open
        ben  sell  b1  2 @ 100            | trade x b1 2 @ 100
        ana  buy   x   2 @ 100            | unchanged x filled
        restart
        ana  buy   x   2 @ 100            | unchanged x filled
        ana  order x                      | filled 2 @ 100 filled 2
        book
    """)


def test_a_client_order_id_with_other_terms_is_refused_but_another_account_may_use_it():
    scenario("""
        ana        buy   x  2 @ 100            | rests x
        ana        buy   x  3 @ 100            | rejected DuplicateOrder x open
        ana        buy   x  2 @ 101            | rejected DuplicateOrder x open
        ana        sell  x  2 @ 100            | rejected DuplicateOrder x open
        ana        buy   x  2 @ 100 ioc        | rejected DuplicateOrder x open
        ana        buy   x  2 @ 100 decrement  | rejected DuplicateOrder x open
        ana/hedge  buy   x  3 @ 99             | rests x
        ana        order x                     | open 2 @ 100
    """)


def test_a_retry_is_matched_to_the_first_terms_and_skips_the_gate():
    scenario("""
        ana  buy    x  2 @ 100  | rests x
        ana  amend  x  1 @ 99   | amended x
        limit default enabled=false
        ana  buy    x  2 @ 100  | unchanged x open
        ana  buy    x  1 @ 99   | rejected DuplicateOrder x open
    """)


def test_a_rejected_order_does_not_use_up_its_client_order_id():
    scenario("""
        ana  buy  x  0 @ 100  | rejected WrongQuantity
        ana  buy  x  1 @ 100  | rests x
    """)


def test_a_finished_order_is_too_late_and_another_accounts_is_unknown():
    scenario("""
        ana        buy     a1  1 @ 100  | rests a1
        ana        buy     a2  1 @ 99   | rests a2
        ben        sell    b1  1 @ 100  | trade a1 b1 1 @ 100
        ana        cancel  a1           | rejected TooLate a1 filled
        ana        amend   a1  2        | rejected TooLate a1 filled
        ben        cancel  a1           | rejected UnknownOrder
        ben        amend   a2  2        | rejected UnknownOrder
        ana/hedge  cancel  a2           | rejected UnknownOrder
        nobody     cancel  a2           | rejected UnknownOrder
        ana        cancel  a2           | cancelled a2 requested
        ben        sell    b2  1 @ 99   | rests b2
        restart
        ana        cancel  a2           | rejected TooLate a2 cancelled
    """)


def test_cancel_all_reaches_one_accounts_orders_on_every_connection():
    scenario("""
        market ETH-USD
        ana        buy   a1  1 @ 100             | rests a1
        ana        buy   a2  1 @ 100 on=ETH-USD  | rests a2
        ana        sell  a3  1 @ 200 via=other   | rests a3
        ana/hedge  buy   h1  1 @ 100             | rests h1
        ana        cancel_all on=XYZ-USD         | rejected UnknownSymbol
        ana        cancel_all on=ETH-USD         | cancelled a2 requested
        ana        cancel_all                    | cancelled a1 requested
                                                 | cancelled a3 requested
        ana        cancel_all
        book                                     | bid h1 1 @ 100
    """)


def test_a_finished_order_is_forgotten_at_the_first_boundary_a_day_later():
    scenario("""
        clock 2027-01-04T23:00:00Z
        ana  buy    a1  1 @ 100 ioc  | cancelled a1 unfilled
        ana  buy    a2  1 @ 100      | rests a2
        clock 2027-01-05T23:59:59Z
        ana  buy    a1  1 @ 100 ioc  | unchanged a1 cancelled
        clock 2027-01-06T00:00:00Z   | forgets a1
        ana  order  a1               | unknown
        ana  buy    a1  2 @ 100      | rests a1
        ana  buy    a2  1 @ 100      | unchanged a2 open
    """)


def test_an_account_remembers_the_last_ten_thousand_orders_to_finish():
    engine = open_engine()

    def immediate(number):
        terms = Place(*sender(Side.BUY), SYMBOL, Side.BUY, 2, 1, TimeInForce.IOC, f"x{number}")
        return engine.apply(terms, 0)

    oldest = place(engine, Side.BUY, ticks=1, lots=1)
    [first], *others = [immediate(number) for number in range(10_000)]
    assert all(len(events) == 1 for events in others)
    assert immediate(0) == [Unchanged(first)]

    cancelled, forgotten = engine.apply(Cancel(*sender(Side.BUY), oldest.id), 0)
    assert (cancelled.id, forgotten) == (oldest.id, Deleted("order", str(first.id)))
    assert engine.apply(Cancel(*sender(Side.BUY), first.id), 0)[0].code is Code.UNKNOWN_ORDER
    assert engine.apply(Cancel(*sender(Side.BUY), oldest.id), 0)[0].code is Code.TOO_LATE
    assert isinstance(immediate(1)[0], Unchanged)
    assert isinstance(immediate(0)[0], Order)


def test_an_amend_below_the_filled_quantity_ends_the_order_whatever_its_shape():
    engine = open_engine()
    bid = place(engine, Side.BUY, ticks=100, lots=10)
    place(engine, Side.SELL, ticks=100, lots=4)
    shape = Shape(self_trade=SelfTrade.DECREMENT)
    [order] = engine.apply(Amend(*sender(Side.BUY), bid.id, None, 3, shape), 0)
    assert (order.remaining_lots, order.reason) == (0, Reason.AMENDED)
