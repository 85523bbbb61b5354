"""Whatever a parser is given, it reads it or raises its own error, soon and in little memory."""

import random
import time
import tracemalloc

import pytest

from tests.fuzz.mutations import mutated
from tests.fuzz.parsers import PARSERS, check
from tests.support.samples import sized

MOST_CPU_SECONDS = 5
"""For an input of some kilobytes. Only work that grows far faster than its input takes so long."""
MOST_BYTES = 32 << 20

FINDINGS = [
    ("venue_file", b"speed = 1e99999999999999999999"),
]


@pytest.mark.parametrize("name", PARSERS)
def test_damaged_input_is_read_or_refused_in_one_line(name):
    parser, chance = PARSERS[name], random.Random(name)
    for example in parser.examples:
        parser.read(example)
    for _ in range(sized(parser.runs, 50 * parser.runs)):
        check_within_bounds(parser, mutated(chance, parser.examples))


def check_within_bounds(parser, data):
    began = time.thread_time()
    tracemalloc.start()
    try:
        check(parser, data)
        assert tracemalloc.get_traced_memory()[1] < MOST_BYTES
        assert time.thread_time() - began < MOST_CPU_SECONDS
    except Exception as error:
        error.add_note(f"the input: {data!r}")
        raise
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize(("name", "data"), FINDINGS, ids=range(len(FINDINGS)))
def test_what_once_broke_a_parser_no_longer_does(name, data):
    check_within_bounds(PARSERS[name], data)
