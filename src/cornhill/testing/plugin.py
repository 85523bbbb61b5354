"""The pytest fixtures. Nothing of the exchange is imported until a test asks for one."""

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

import pytest

if TYPE_CHECKING:
    from cornhill.testing.sandbox import Sandbox


@pytest.fixture
def cornhill_venue() -> Path | str | None:
    """Override or parametrize this with the path or the text of your own venue file."""
    return None


@pytest.fixture
def cornhill_exchange(cornhill_venue: Path | str | None) -> Iterator["Sandbox"]:
    """A fresh exchange on a free port, with BTC-USD, BTC-PERP and a manual clock by default."""
    from cornhill.testing.sandbox import Sandbox

    with Sandbox(cornhill_venue) as sandbox:
        yield sandbox
        print(sandbox.log)  # pytest shows it if the test failed
