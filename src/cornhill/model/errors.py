"""The two kinds of exception. A rejection is neither: it is an ordinary event."""

from mypy_extensions import mypyc_attr


@mypyc_attr(native_class=False)
class CornhillError(Exception):
    """A mistake or an operating fault. Its message is one line with the cause and the fix."""


@mypyc_attr(native_class=False)
class BrokenInvariant(Exception):
    """A bug. It stops the exchange before the result is stored or sent."""


def ensure(holds: bool, invariant: str) -> None:
    """Like `assert`, but `python -O` cannot remove it."""
    if not holds:
        raise BrokenInvariant(f"this must always hold, and did not: {invariant}")
