"""What a pricing cycle is given, and what it gives back. Neither needs NumPy, or ever changes."""

from typing import NamedTuple

from cornhill.model.listing import Listing
from cornhill.model.margin import OptionMark, OptionRisk


class Quoted(NamedTuple):
    """A live option, its best displayed prices or 0, and what the journal holds of it."""

    listing: Listing
    expiry_ns: int
    bid_pips: int
    ask_pips: int
    mark: OptionMark | None
    risk: OptionRisk | None
    has_new_volatility: bool
    """Whether the operator has changed it since `mark` was made."""


class Reading(NamedTuple):
    """The options on one index at one moment. Its `value` is in units of 10^-12."""

    name: str
    value: int
    time_ns: int
    options: list[Quoted]


class Prices(NamedTuple):
    """The marks and risks to journal."""

    marks: list[OptionMark]
    risks: list[OptionRisk]
    theta_and_rho: dict[str, tuple[int, int]]
    """Of every option, in units of 10^-12. No rule reads them, so they are never journalled."""
