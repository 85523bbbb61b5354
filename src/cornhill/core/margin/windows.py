"""Settlement windows: one observation of an index each second, for the 30 minutes up to a time.

An index holds its value until the next, so observations are counted only when it changes.
"""

from typing import Final

from msgspec.structs import replace

from cornhill.core.margin.contracts import WINDOW_NS, Contract, Underlying
from cornhill.core.state import State
from cornhill.model.margin import Window
from cornhill.model.times import DAY_NS, HOUR_NS, NEVER_NS, SECOND_NS

DAILY_NS: Final = 8 * HOUR_NS
"""The time of day, in UTC, of daily settlement and early exercise."""
ENOUGH_OBSERVATIONS: Final = 900


def plan(state: State, underlying: Underlying) -> None:
    """See that there is a window for each expiry, and for the next 08:00 if a contract needs it."""
    now_ns = state.step.time_ns
    ends = {contract.spec.expiry_ns for contract in underlying.contracts()}
    if any(contract.spec.is_daily for contract in underlying.contracts()):
        ends.add(now_ns + DAY_NS - (now_ns - DAILY_NS) % DAY_NS)
    for ends_ns in sorted(ends):
        if now_ns < ends_ns < NEVER_NS and ends_ns not in underlying.windows:
            window = Window(underlying.name, ends_ns, max(now_ns, ends_ns - WINDOW_NS))
            state.put(replace(window, stage="open") if window.counted_ns == now_ns else window)


def catch_up(state: State, underlying: Underlying) -> None:
    for _, window in sorted(underlying.windows.items()):
        if window.stage == "open":
            state.put(counted(underlying, window, state.step.time_ns))


def counted(underlying: Underlying, window: Window, until_ns: int) -> Window:
    last_ns = min(until_ns, underlying.valid_until_ns - 1)
    count = max(last_ns // SECOND_NS - window.counted_ns // SECOND_NS, 0)
    total = window.total + count * underlying.value
    return replace(window, total=total, count=window.count + count, counted_ns=until_ns)


def expected_pips(contract: Contract, now_ns: int) -> int:
    """What an expiring contract would settle at, if its index stayed where it is."""
    underlying, spec = contract.underlying, contract.spec
    window = counted(underlying, underlying.windows[spec.expiry_ns], now_ns)
    left = spec.expiry_ns // SECOND_NS - now_ns // SECOND_NS
    return spec.rounded_pips(window.total + left * underlying.value, window.count + left)
