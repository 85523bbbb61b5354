"""Degenerate input is refused, and the compiler is neither waited for nor relied on needlessly."""

import itertools
import math
import subprocess
import sys
from decimal import Decimal

import numpy as np
import pytest

from cornhill import CornhillError
from cornhill.pricing import implied_vol, value
from tests.support.demo import anywhere

CONTRACT = {"type": "call", "spot": 100, "strike": 100, "years": 1, "rate": 0, "dividend_yield": 0}
CALL = CONTRACT | {"vol": 0.2}
WRONG = [
    *itertools.product(["spot", "strike", "years", "vol"], [0, -1, math.nan, math.inf, 1e-300]),
    *itertools.product(["rate", "dividend_yield"], [math.nan, -math.inf, 1000]),
    ("type", 0),
]


def python(source, **variables):
    command = [sys.executable, "-c", f"import sys; from cornhill.pricing import *; {source}"]
    return subprocess.check_output(command, env=anywhere() | variables, text=True)


@pytest.mark.parametrize(("name", "wrong"), WRONG)
@pytest.mark.parametrize("style", ["european", "american"])
def test_a_degenerate_term_is_refused_by_name_and_place(name, wrong, style):
    with pytest.raises(CornhillError, match=f"^{name} .*must"):
        value(**CALL | {name: wrong}, style=style)
    with pytest.raises(CornhillError, match=rf"^option \[19\]: {name} .*must"):
        value(**CALL | {name: [1] * 19 + [wrong] + [1] * 20}, style=style)


@pytest.mark.parametrize(("name", "wrong"), [("price", math.nan), ("years", 0), ("spot", -1)])
def test_a_degenerate_quote_is_refused(name, wrong):
    for given in (wrong, [1, wrong]):
        with pytest.raises(CornhillError, match=f"{name} must"):
            implied_vol(**CONTRACT | {"price": 5, name: given})


@pytest.mark.parametrize(
    ("terms", "message"),
    [
        ({"type": "straddle"}, "type must be 'call' or 'put'.*'straddle'"),
        ({"type": ["call", "c"]}, "type must be 'call' or 'put'.*'c'"),
        ({"type": True}, "type must"),
        ({"style": "bermudan"}, "style must"),
        ({"spot": "100"}, "spot must be a number"),
        ({"spot": None}, "spot must be a"),
        ({"spot": 10**400}, "finite number"),
        ({"vol": 1j}, "vol must be a number"),
        ({"spot": [1, 2], "vol": [1, 2, 3]}, r"spot \(2,\), vol \(3,\)"),
        *[({"steps": steps}, "steps must") for steps in (0, 1, 2.5, True, 10**9)],
        ({"steps": 200, "vol": 30}, "a tree of 200 steps cannot hold"),
        ({"steps": 200, "vol": [1e-12]}, "a tree of 200 steps cannot hold"),
    ],
)
def test_a_mistake_is_named(terms, message):
    with pytest.raises(CornhillError, match=message):
        value(**CALL | terms)


def test_decimals_are_numbers_too():
    assert value(**CALL | {"vol": Decimal("0.2")}) == value(**CALL)


def test_every_corner_of_what_is_accepted_has_finite_values():
    sizes, growths = [1e-50, 1.0, 1e50], [-99, 0, 99]
    for sign, spot, strike, years, vol, rate, dividend_yield in itertools.product(
        [1, -1], sizes, sizes, sizes, sizes, growths, growths
    ):
        terms = {"spot": spot, "strike": strike, "years": years}
        terms |= {"rate": rate / years, "dividend_yield": dividend_yield / years}
        for type in (sign, [sign]):
            valuation = value(type, vol=vol, **terms)
            assert np.isfinite(valuation).all(), terms
            found = implied_vol(type, price=valuation.price, **terms)
            assert found is None or not (found <= 0 or found == math.inf), terms
        for deviation in (1e-8, 21):
            on_tree = value([sign], vol=deviation / years**0.5, style="american", **terms)
            assert np.isfinite(on_tree).all(), terms


def test_a_few_scalar_calls_load_neither_numpy_nor_numba():
    calls = f"value(**{CALL}, style='american'); implied_vol(**{CONTRACT}, price=5)"
    assert not {"numpy", "numba"} & set(python(f"{calls}; print(*sys.modules)").split())


def test_arrays_work_with_nowhere_to_keep_compiled_code():
    # Numba is left only the place that it uses for notebooks, which a package does not have.
    source = f"print(price(**{CALL | {'spot': [100]}})[0])"
    printed = python(source, NUMBA_CACHE_LOCATOR_CLASSES="IPythonCacheLocator")
    assert float(printed) == pytest.approx(value(**CALL).price)
