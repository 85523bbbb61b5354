"""What is written straight into a buffer is what Python and msgspec would have written."""

import random
from datetime import UTC, datetime

import msgspec
from librt.strings import BytesWriter

from cornhill.model.json_writer import JsonWriter
from cornhill.model.times import LATEST_NS, to_ns, to_text
from cornhill.model.writing import write_digits

NUMBERS = [base**power + step for base in (2, 10) for power in range(70) for step in (-1, 0, 1)]


def test_digits_are_padded_to_any_width():
    for number in NUMBERS:
        for width in range(1, 32):
            out = BytesWriter()
            write_digits(out, number, width)
            assert out.getvalue().decode() == f"{number:0{width}}"


def test_a_row_is_compact_json_whatever_its_values():
    texts = ["", "".join(map(chr, range(300))), '"\\', "株😀"]
    numbers, others = [*NUMBERS, *[-number for number in NUMBERS]], [None, False, True, {"a": 1}]
    out = JsonWriter()
    out.open()
    for write, values in (out.text, texts), (out.integer, numbers), (out.value, others), (None, []):
        out.open()
        for value in values:
            write(value)
        out.close()
    out.close()
    assert out.done() == msgspec.json.encode([texts, numbers, others, []])


def test_any_time_reads_back_to_the_microsecond():
    chance = random.Random(1)
    for time_ns in [0, *[chance.randrange(LATEST_NS) for _ in range(3000)]]:
        moment = datetime.strptime(to_text(time_ns), "%Y-%m-%dT%H:%M:%S.%fZ").replace(tzinfo=UTC)
        assert (to_ns(moment), len(to_text(time_ns))) == (time_ns // 1000 * 1000, 27)
