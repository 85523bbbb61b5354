"""What a subject is given, and how it reports a wrong answer."""

import gc
import time
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).parents[2]
PATIENCE_SECONDS = 120
"""The longest wait for any one thing."""
TUNING_SEED = 1
"""Profile and tune with this one, so that the default stays a fair test."""


class Run(NamedTuple):
    folder: Path
    is_quick: bool
    seed: int
    most_rounds: int | None

    def rounds(self, usual):
        return range(1 if self.is_quick else min(usual, self.most_rounds or usual))

    def sized(self, full, quick):
        return quick if self.is_quick else full


class WrongAnswer(Exception):
    pass


def require(holds, message):
    if not holds:
        raise WrongAnswer(message)


def wait_for(find, what):
    """Poll until `find` returns something true, and return that."""
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not (found := find()):
        require(time.monotonic() < deadline, f"waited {PATIENCE_SECONDS} s for {what}")
        time.sleep(0.05)
    return found


@contextmanager
def frozen_heap():
    """Hide the generated input from the collector, which stays on for what is measured."""
    gc.collect()
    gc.freeze()
    try:
        yield
    finally:
        gc.unfreeze()
