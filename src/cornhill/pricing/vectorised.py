"""The functions of `elementary`, in a form that the compiler can run on several options at once.

A call into the C library would make it take them one by one. These have no branch and no table,
and are as exact as their arguments: the polynomials err by less than a float's last bit.
"""

import math
from collections.abc import Callable
from typing import Any, Final, cast

import numpy as np
from numba.extending import intrinsic

_LOG_2: Final = math.log(2)
# The first part has so few bits that its product with an exponent is exact.
_LOG_2_HIGH: Final = 0.6931471803691238
_LOG_2_LOW: Final = 1.9082149292705877e-10
_ROUNDER: Final = 1.5 * 2**52
"""Adding it rounds to an integer, and leaves that integer in the sum's lowest bits."""

_SQRT_HALF_BITS: Final = int(np.float64(math.sqrt(0.5)).view(np.int64))

# Coefficients, highest power first.
_EXP: Final = tuple(1 / math.factorial(power) for power in range(13, -1, -1))
_ATANH: Final = tuple(1 / power for power in range(21, 0, -2))
# Chebyshev interpolation of (1 + 2x) exp(x²) erfc(x) in t = (x - 4)/(x + 4), for x from 0 to 28.
_ERFC: Final = (
    -1.8206098680308682e-09,
    -1.3670989863347383e-08,
    -7.71541861441783e-09,
    1.1534943745754157e-07,
    6.270727157198311e-08,
    -8.351619688696847e-07,
    3.0135049944875397e-07,
    5.7178872846321855e-06,
    -1.1224789135154701e-05,
    -2.4403169244974074e-05,
    0.000150622243948303,
    -0.00019925550755614952,
    -0.00075777334141333,
    0.005031969755895426,
    -0.016197734059115006,
    0.03716751556249286,
    -0.06633036581152939,
    0.09373283499679412,
    -0.10103906603635213,
    0.06809705425473732,
    0.01537965210262074,
    -0.1396211168405629,
    1.2329951186255526,
)


def exp(x: float) -> float:
    """For x up to 709. Below -708 it is zero."""
    rounded = x * (1 / _LOG_2) + _ROUNDER
    twos = rounded - _ROUNDER
    rest = x - twos * _LOG_2_HIGH - twos * _LOG_2_LOW
    scale = np.int64((np.float64(rounded).view(np.int64) + 1023) << 52).view(np.float64)
    return 0.0 if x < -708.0 else _polynomial(_EXP, rest) * scale


def log(x: float) -> float:
    """For a positive, normal x."""
    bits = np.float64(x).view(np.int64)
    twos = (bits - _SQRT_HALF_BITS) >> 52
    near_one = np.int64(bits - (twos << 52)).view(np.float64)
    ratio = (near_one - 1.0) / (near_one + 1.0)
    return float(twos * _LOG_2 + 2.0 * ratio * _polynomial(_ATANH, ratio * ratio))


def erfc(x: float) -> float:
    size = min(abs(x), 28.0)
    tail = exp(-size * size) * _polynomial(_ERFC, (size - 4.0) / (size + 4.0)) / (1.0 + 2.0 * size)
    return 2.0 - tail if x < 0.0 else tail


def zeros(count: int) -> Any:
    return np.zeros(count)


def _horner(_: Any, coefficients: Any, x: Any) -> Any:
    """Horner's rule, written out term by term: an inner loop would stop the vectoriser."""

    def emit(_context: Any, code: Any, _signature: Any, arguments: Any) -> Any:
        terms, at = arguments
        total = code.extract_value(terms, 0)
        for index in range(1, len(coefficients)):
            total = code.fadd(code.fmul(total, at), code.extract_value(terms, index))
        return total

    return x(coefficients, x), emit


_polynomial: Final = cast("Callable[[tuple[float, ...], float], float]", intrinsic(_horner))
