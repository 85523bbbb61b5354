"""Seeded options, as keyword arguments of `cornhill.pricing`, with an array for each term."""

import numpy as np


def ordinary_options(count):
    random = np.random.default_rng(1)
    return {
        "type": random.choice([1, -1], count),
        "spot": random.uniform(80, 120, count),
        "strike": random.uniform(70, 130, count),
        "years": random.uniform(0.05, 2, count),
        "vol": random.uniform(0.1, 0.8, count),
        "rate": random.uniform(0, 0.1, count),
        "dividend_yield": random.uniform(0, 0.06, count),
    }


def extreme_options(count):
    """From a second to 30 years, from 0.01% to 300% of volatility, and with negative rates."""
    random = np.random.default_rng(2)
    spot = 10 ** random.uniform(-6, 9, count)
    return {
        "type": random.choice([1, -1], count),
        "spot": spot,
        "strike": spot * 1000 ** (random.uniform(-1, 1, count) ** 5),
        "years": 10 ** random.uniform(-7.5, 1.48, count),
        "vol": 10 ** random.uniform(-4, 0.48, count),
        "rate": random.uniform(-0.05, 0.5, count),
        "dividend_yield": random.uniform(-0.05, 0.5, count),
    }


def each(options):
    columns = [array.tolist() for array in options.values()]
    return [dict(zip(options, terms, strict=True)) for terms in zip(*columns, strict=True)]
