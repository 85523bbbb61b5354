"""A follower's state, made from events alone, is the leader's, and can take over at any command."""

import os
from random import Random

import pytest

from cornhill.core.engine import Engine
from cornhill.core.mirror import Mirror
from cornhill.model.codec import decode_batch, decode_entry, encode_batch, encode_entry
from cornhill.model.commands import Tick
from tests.support.invariants import same
from tests.support.random_commands import blaming, margined_entries, random_entries
from tests.support.readings import whole_state

SEEDS = range(60 if os.environ.get("CORNHILL_SOAK") else 2)


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("crowd", [random_entries, margined_entries])
def test_two_engines_that_take_turns_to_lead_stay_equal_to_one_that_always_does(crowd, seed):
    random, lone, leader, follower = Random(seed), Engine(), Engine(), Engine()
    mirror = Mirror(follower.state)
    for entry in crowd(seed, 700):
        with blaming(seed, entry.sequence, entry.command):
            lone.apply(entry.command, entry.time_ns)
            same("the leader's events", leader.apply(entry.command, entry.time_ns), entry.events)
            [stored] = decode_batch(encode_batch([encode_entry(*entry)], [])).entries
            mirror.apply(entry.sequence, entry.time_ns, decode_entry(stored).events)
            if not isinstance(entry.command, Tick) and random.random() < 0.1:
                mirror.finish(leader.counters())
                same("the follower's state", whole_state(follower), whole_state(lone))
                leader, follower = follower, leader
                mirror = Mirror(follower.state)
