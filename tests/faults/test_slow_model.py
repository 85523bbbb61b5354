"""A million commands in a soak. The core's own tests check more after each, and so run fewer."""

import pytest

from cornhill.core.engine import Engine
from tests.support.invariants import same, trading_events
from tests.support.random_commands import blaming, random_entries
from tests.support.readings import answers
from tests.support.samples import sized
from tests.support.slow_model.venue import SlowVenue

FIRST_SEED = 1000  # past those of the core's tests
COMMANDS_PER_RUN = 1000
COMMANDS_PER_QUERY = 50


@pytest.mark.parametrize("seed", range(FIRST_SEED, FIRST_SEED + sized(1, 1000)))
def test_the_core_gives_the_events_and_answers_of_a_slow_obvious_model(seed):
    engine, model = Engine(), SlowVenue()
    for sequence, time_ns, command, _ in random_entries(seed, COMMANDS_PER_RUN):
        with blaming(seed, sequence, command):
            events = trading_events(engine.apply(command, time_ns))
            same("the events", events, model.apply(command, time_ns))
            if sequence % COMMANDS_PER_QUERY == 0:
                same("the answers", answers(engine), model.answers())
