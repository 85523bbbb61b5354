"""The same commands give the same bytes in any process, and stored records need no trading rule.

To include other Pythons, list them in `CORNHILL_OTHER_PYTHONS` as in `PATH`. Each needs librt,
msgspec and mypy-extensions.
"""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from cornhill.core.engine import Engine
from cornhill.model.codec import encode_batch, encode_entry
from tests.core.digest import digest
from tests.support.random_commands import random_entries
from tests.support.readings import whole_state

ROOT = Path(__file__).parents[2]
OTHER_PYTHONS = [p for p in os.environ.get("CORNHILL_OTHER_PYTHONS", "").split(os.pathsep) if p]


@pytest.fixture(scope="module")
def expected():
    return digest()


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    """A copy of the package with nothing compiled in it."""
    folder = tmp_path_factory.mktemp("source")
    ignore = shutil.ignore_patterns("*.so", "__pycache__")
    shutil.copytree(ROOT / "src" / "cornhill", folder / "cornhill", ignore=ignore)
    return str(folder)


def output(*command, input=None, **variables):
    environment = os.environ | variables
    done = subprocess.run(
        command, cwd=ROOT, env=environment, input=input, stdout=subprocess.PIPE, check=True
    )
    return done.stdout.decode().strip()


@pytest.mark.parametrize(("hash_seed", "zone"), [("1", "AAA-13:45"), ("2", "BBB+9")])
def test_events_do_not_depend_on_the_hash_seed_or_the_time_zone(expected, hash_seed, zone):
    command = (sys.executable, "-m", "tests.core.digest")
    assert output(*command, PYTHONHASHSEED=hash_seed, TZ=zone) == expected


@pytest.mark.parametrize("python", [sys.executable, *OTHER_PYTHONS])
def test_the_interpreted_source_without_asserts_gives_this_builds_events(expected, source, python):
    assert output(python, "-O", "-m", "tests.core.digest", PYTHONPATH=source) == expected


OPEN_UNDER_OTHER_RULES = """
import sys

from cornhill.core import orders
from cornhill.core.engine import Engine
from cornhill.core.risk import gate
from cornhill.journal.fold import Fold
from cornhill.model.codec import decode_batch, decode_event
from cornhill.model.market import Market
from cornhill.model.numbers import Rate
from tests.support.readings import whole_state

# The most thorough change to a rule: any use of it fails.
for owner, rule in [
    (gate, "check"),
    (orders, "execute"),
    (Market, "lot_hold"),
    (Market, "lot_value"),
    (Rate, "rounded_up"),
]:
    delattr(owner, rule)

fold = Fold()
fold.add(decode_batch(sys.stdin.buffer.read()))
state = whole_state(Engine(map(decode_event, fold.records())))
print([sorted(state[part].items()) for part in sys.argv[1:]])
"""


def test_a_build_with_other_rules_restores_the_same_balances_holds_and_queues(source):
    engine, stored = Engine(), []
    for entry in random_entries(seed=0, count=900):
        engine.apply(entry.command, entry.time_ns)
        stored.append(encode_entry(*entry))
    parts = ["cash", "credit", "held", "usage", "queues", "finished", "markets", "stops"]
    state = whole_state(engine)
    assert all(state[part] for part in parts)

    payload = encode_batch(stored, [engine.counters()])
    command = (sys.executable, "-c", OPEN_UNDER_OTHER_RULES, *parts)
    restored = output(*command, input=payload, PYTHONPATH=source)
    assert restored == str([sorted(state[part].items()) for part in parts])
