"""Our tables say what the stock FIX 4.4 dictionary says."""

import pytest

from cornhill.wire.fix import tables
from cornhill.wire.fix.codec import DATA_TAGS
from cornhill.wire.fix.dictionary import layout
from tests.support.fix_dictionary import stock_dictionary

STOCK_TYPES = {
    "text": "STRING DATA CURRENCY EXCHANGE COUNTRY",
    "natural": "SEQNUM LENGTH NUMINGROUP",
    "integer": "INT",
    "decimal": "AMT PRICE QTY FLOAT PRICEOFFSET PERCENTAGE",
    "character": "CHAR",
    "boolean": "BOOLEAN",
    "list": "MULTIPLEVALUESTRING",
    "timestamp": "UTCTIMESTAMP",
    "date": "LOCALMKTDATE UTCDATEONLY",
    "time": "UTCTIMEONLY",
    "month": "MONTHYEAR",
}


def assert_same(ours, members):
    stock = stock_dictionary()
    assert ours.fields.keys() == members.keys()
    assert set(ours.required) == {tag for tag, member in members.items() if member.is_required}
    for tag, field in ours.fields.items():
        assert stock.types[tag] in STOCK_TYPES[field.format.value].split(), tag
        if stock.types[tag] != "BOOLEAN":
            assert (field.choices or set()) == stock.choices[tag], tag
        assert (field.group is None) == (members[tag].group is None), tag
        if field.group:
            assert field.group.first_tag == next(iter(members[tag].group)), tag
            assert_same(field.group, members[tag].group)


@pytest.mark.parametrize("msg_type", tables.MESSAGES)
def test_a_message_has_the_stock_tags_groups_formats_and_values(msg_type):
    assert_same(layout(tables.MESSAGES[msg_type]), stock_dictionary().members(msg_type))


def test_every_data_field_is_read_by_its_length():
    types = stock_dictionary().types
    assert set(DATA_TAGS.values()) == {tag for tag in types if types[tag] == "DATA"}
    assert {types[tag] for tag in DATA_TAGS} == {"LENGTH"}
    assert max(types) == tables.LAST_TAG
