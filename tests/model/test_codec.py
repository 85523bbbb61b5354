"""Every command and event survives being stored, and the stored form stays readable."""

import re
from typing import get_args

import pytest

from cornhill.model import codec
from cornhill.model.commands import Command, MoveFunds, Tick
from cornhill.model.entries import Entry, Event
from cornhill.model.events import Balance, Deleted, Order
from cornhill.model.message import Message
from cornhill.model.orders import Place
from cornhill.model.records import Counters, FeedPosition
from cornhill.model.shape import Shape
from cornhill.model.terms import OrderType, Reason, SelfTrade, Side, Status, TimeInForce
from tests.support.random_commands import margined_sample, random_entries

NATIVE = [kind for kind in (*get_args(Command), *get_args(Event)) if issubclass(kind, Message)]


def stored_and_read(entries):
    payload = codec.encode_batch([codec.encode_entry(*entry) for entry in entries], [])
    return [codec.decode_entry(stored) for stored in codec.decode_batch(payload).entries]


def texts(entries):
    return [re.sub(r"Raw object at \w+", "", repr(entry)) for entry in entries]


@pytest.fixture(scope="module")
def entries():
    closing = Entry(0, 0, Tick(), [Counters(1, 2, 3, 4, 5), FeedPosition("BTC-USD", 6)])
    spot = [entry for seed in range(6) for entry in random_entries(seed, 900)]
    return [*spot, *margined_sample(), closing]


@pytest.fixture(scope="module")
def examples(entries):
    return {type(each): each for entry in entries for each in (entry.command, *entry.events)}


def test_every_kind_of_command_and_event_comes_back_as_it_was(entries, examples):
    assert set(examples) == {*get_args(Command), *get_args(Event)}
    # Unlike equality, the text also tells an enum from its value and True from 1.
    assert stored_and_read(entries) == entries
    assert texts(stored_and_read(entries)) == texts(entries)


@pytest.mark.parametrize("kind", NATIVE)
def test_fields_names_every_argument_and_attribute_in_order(kind, examples):
    values = [getattr(examples[kind], name) for name in kind.FIELDS]
    assert kind(*values) == kind(**dict(zip(kind.FIELDS, values, strict=True))) == examples[kind]
    with pytest.raises(TypeError):
        kind(*values, None)

    # With each number and text distinct, two swapped arguments cannot go unnoticed.
    distinct = {
        name: field(index) if field in (int, str) else values[index]
        for index, (name, field) in enumerate(kind.FIELDS.items())
    }
    message = kind(*distinct.values())
    assert {name: getattr(message, name) for name in kind.FIELDS} == distinct
    if kind in get_args(Command):
        entry = Entry(1, 2, message, [])
    else:
        entry = Entry(1, 2, Tick(), [message])
    assert stored_and_read([entry]) == [entry]


def test_a_revised_order_differs_only_in_its_time_and_sequence(examples):
    terms = examples[Place]
    fields = {name: index for index, name in enumerate(Order.FIELDS)}
    fields |= {"terms": terms, "status": Status.FILLED, "reason": Reason.SELF_TRADE}
    assert Order(**fields).revised(98, 99) == Order(**fields | {"updated_ns": 98, "sequence": 99})
    assert Order(**fields).revised(98, 99) != Order(**fields)


@pytest.mark.parametrize("amount", [2**53 + 1, 2**63, 2**64 + 1, -(2**64) - 1, 10**84 + 1])
def test_integers_of_any_size_are_stored_exactly(amount):
    entry = Entry(1, 2, MoveFunds("ops", "t", "a", "ETH", amount), [Balance("a", "ETH", amount)])
    assert repr(stored_and_read([entry])) == repr([entry])


def test_an_entry_is_one_line_whatever_its_text():
    entry = Entry(1, 2, Place("a", "c", "M", Side.BUY, 2, 1, client_order_id='\n"\\é😀\0'), [])
    assert b"\n" not in codec.encode_entry(*entry)
    assert stored_and_read([entry]) == [entry]


def test_a_deletion_names_the_key_that_its_record_was_stored_under(examples):
    records = [event for kind, event in examples.items() if kind in get_args(Event)]
    changes = codec.decode_batch(codec.encode_batch([], records)).closing
    for record, change in zip(records, changes, strict=True):
        if change.key is not None and change.body:
            assert codec.deletion(record) == Deleted(change.kind, change.key)


def test_an_order_stored_in_the_first_format_stays_readable():
    terms = '["a","c","M","sell",202,5,"ioc","x","limit",false,{"self_trade":"decrement"},"s"]'
    order = f'[7,{terms},204,6,10,11,3,"cancelled","unfilled",1,101,2,9,12,13,14,15,16]'
    payload = f'[[[3,11,"place",{terms},[["order","7",{order}],["order","1"]]]],[]]'
    [stored] = codec.decode_batch(payload.encode()).entries

    place = Place(
        account="a",
        connection="c",
        symbol="M",
        side=Side.SELL,
        price_pips=202,
        quantity_lots=5,
        time_in_force=TimeInForce.IOC,
        client_order_id="x",
        type=OrderType.LIMIT,
        shape=Shape(self_trade=SelfTrade.DECREMENT),
        session="s",
    )
    expected = Order(
        id=7,
        terms=place,
        price_pips=204,
        quantity_lots=6,
        created_ns=10,
        updated_ns=11,
        sequence=3,
        status=Status.CANCELLED,
        reason=Reason.UNFILLED,
        filled_lots=1,
        filled_value=101,
        fees=2,
        rank=9,
        lot_hold=12,
        lot_credit=13,
        book_pips=14,
        shown_lots=15,
        expire_ns=16,
    )
    assert codec.decode_entry(stored) == Entry(3, 11, place, [expected, Deleted("order", "1")])
