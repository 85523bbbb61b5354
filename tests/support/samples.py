"""Where the recorded market data is, and how large the seeded runs are."""

import os
from pathlib import Path

import pytest


def sample(name):
    """The path of a recording under `CORNHILL_SAMPLES`. Skips the test if that is not set."""
    folder = os.environ.get("CORNHILL_SAMPLES")
    if not folder:
        pytest.skip(f"set CORNHILL_SAMPLES to the folder that holds {name}")
    return Path(folder, name)


def sized(quick, soak):
    """`soak` under `CORNHILL_SOAK=1`, and otherwise `quick`."""
    return soak if os.environ.get("CORNHILL_SOAK") == "1" else quick
