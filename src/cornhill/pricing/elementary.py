"""What the formulas are built from. Under Numba, `vectorised` stands in for each of these."""

import math


def exp(x: float) -> float:
    return math.exp(x)


def log(x: float) -> float:
    return math.log(x)


def erfc(x: float) -> float:
    return math.erfc(x)


def zeros(count: int) -> list[float]:
    return [0.0] * count
