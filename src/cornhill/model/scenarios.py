"""The scenarios of SPAN-style and portfolio margin, in the order of every scenario array."""

from enum import Enum, auto
from fractions import Fraction
from typing import Final, NamedTuple


class Volatility(Enum):
    RAISED = auto()
    UNCHANGED = auto()
    LOWERED = auto()


class Scenario(NamedTuple):
    move: Fraction
    """The change in the underlying's price, as a share of the index."""

    volatility: Volatility

    weight: Fraction = Fraction(1)
    """The share of the loss that counts."""


_SPAN_RANGE: Final = Fraction(10, 100)
_PORTFOLIO_RANGE: Final = Fraction(16, 100)

SPAN: Final = (
    *(
        Scenario(_SPAN_RANGE * thirds / 3, volatility)
        for thirds in (0, 1, -1, 2, -2, 3, -3)
        for volatility in (Volatility.RAISED, Volatility.LOWERED)
    ),
    *(Scenario(_SPAN_RANGE * times, Volatility.UNCHANGED, Fraction(35, 100)) for times in (2, -2)),
)

PORTFOLIO: Final = (
    *(
        Scenario(_PORTFOLIO_RANGE * quarters / 4, volatility)
        for quarters in range(-4, 5)
        for volatility in Volatility
    ),
    *(
        Scenario(move, Volatility.RAISED, _PORTFOLIO_RANGE / abs(move))
        for move in (Fraction(-1, 2), Fraction(1))
    ),
)
