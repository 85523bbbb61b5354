"""What the models accept. Within these bounds nothing overflows, so every result is finite."""

import math
from decimal import Decimal
from numbers import Integral, Real
from typing import Any, Final, NoReturn

from cornhill.model.errors import CornhillError

Option = tuple[float, float, float, float, float, float, float]
"""The `NAMES` in order. The type is a sign: 1 for a call and -1 for a put."""

Quote = Option
"""An option with its price in the place of its volatility."""

Terms = tuple[Any, ...]
"""An option or a quote as the caller gave it."""

NAMES: Final = ("type", "spot", "strike", "years", "vol", "rate", "dividend_yield")
QUOTE_NAMES: Final = tuple(name.replace("vol", "price") for name in NAMES)
SIGNS: Final = {"call": 1.0, "put": -1.0}
STYLES: Final = ("european", "american")

DEFAULT_STEPS: Final = 200
MOST_STEPS: Final = 20_000

_LEAST: Final = 1e-50
_MOST: Final = 1e50
_MOST_GROWTH: Final = 100.0
_LEAST_STEP: Final = 1e-10
_MOST_REACH: Final = 300.0


def are_scalars(terms: Terms) -> bool:
    """Whether each is a single number, or the name of a type."""
    for place, term in enumerate(terms):
        if not (_is_number(term) or (place == 0 and isinstance(term, str) and term in SIGNS)):
            return False
    return True


def floats(terms: Terms) -> Option:
    """Of terms that `are_scalars`."""
    type, spot, strike, years, vol, rate, dividend_yield = terms
    return (
        SIGNS[type] if isinstance(type, str) else _float(type),
        _float(spot),
        _float(strike),
        _float(years),
        _float(vol),
        _float(rate),
        _float(dividend_yield),
    )


def _is_number(term: object) -> bool:
    if isinstance(term, (float, int)):
        return not isinstance(term, bool)
    return not isinstance(term, str) and isinstance(term, (Decimal, Real))  # the last is slow


def _float(term: Any) -> float:
    if isinstance(term, float):
        return term
    try:
        return float(term)
    except (OverflowError, ValueError) as error:
        raise CornhillError(f"every term must be a finite number: {error}") from None


def tree_steps(style: object, steps: object) -> int:
    """How many steps the tree takes, or zero for the closed form."""
    if not isinstance(style, str) or style not in STYLES:
        raise CornhillError(f"style must be 'european' or 'american', not {style!r:.40}")
    if steps is None:
        return DEFAULT_STEPS if style == "american" else 0
    if not isinstance(steps, Integral) or not 2 <= int(steps) <= MOST_STEPS:
        raise CornhillError(f"steps must be an integer from 2 to {MOST_STEPS:,}, not {steps!r:.40}")
    return int(steps)


def check_option(option: Option, steps: int) -> None:
    if not is_option(option):
        _refuse(option, NAMES)
    if steps and not fits_tree(option, steps):
        raise CornhillError(
            f"a tree of {steps} steps cannot hold vol {option[4]} over {option[3]} years: "
            f"vol × √years must lie between {_LEAST_STEP * math.sqrt(steps):.3g} and "
            f"{_MOST_REACH / math.sqrt(steps):.3g}"
        )


def check_quote(quote: Quote) -> None:
    if not is_quote(quote):
        _refuse(quote, QUOTE_NAMES)


def is_option(option: Option) -> bool:
    return is_quote(option) & (_LEAST <= option[4] <= _MOST)


def is_quote(quote: Quote) -> bool:
    sign, spot, strike, years, price, rate, dividend_yield = quote
    return (
        (abs(sign) == 1.0)
        & (_LEAST <= spot <= _MOST)
        & (_LEAST <= strike <= _MOST)
        & (_LEAST <= years <= _MOST)
        & (abs(price) < math.inf)
        & (abs(rate * years) <= _MOST_GROWTH)
        & (abs(dividend_yield * years) <= _MOST_GROWTH)
    )


def fits_tree(option: Option, steps: int) -> bool:
    """Its nodes must differ from each other, and the outermost must not overflow."""
    step = option[4] * math.sqrt(option[3] / steps)
    return _LEAST_STEP <= step <= _MOST_REACH / steps


def _refuse(terms: Option, names: tuple[str, ...]) -> NoReturn:
    given = dict(zip(names, terms, strict=True))
    for name, term in given.items():
        if not math.isfinite(term):
            raise CornhillError(f"{name} must be a finite number, not {term}")
        if name in ("spot", "strike", "years", "vol") and not _LEAST <= term <= _MOST:
            rule = "positive" if term <= 0 else f"between {_LEAST} and {_MOST}"
            raise CornhillError(f"{name} must be {rule}, not {term}")
    for name in ("rate", "dividend_yield"):
        if abs(given[name] * given["years"]) > _MOST_GROWTH:
            raise CornhillError(
                f"{name} × years must lie within ±{_MOST_GROWTH:g}, not {given[name]} × "
                f"{given['years']}: write 5% as 0.05"
            )
    raise wrong_type(given["type"])


def wrong_type(given: object) -> CornhillError:
    return CornhillError(f"type must be 'call' or 'put' (or 1 or -1), not {given!r:.40}")
