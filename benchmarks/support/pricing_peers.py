"""Runs in the pricing peers' own environment: `FUNCTION TERMS.npz ANSWER.npz`."""

import sys
import timeit

import numpy as np


def main(function, given, answered):
    with np.load(given) as file:
        terms = {name: array if array.ndim else array.item() for name, array in file.items()}
    work = globals()[function](**terms)
    np.savez(answered, answer=work(), seconds=fastest(work))


def fastest(work):
    """Seconds a call, in the best of five batches of about 20 ms. Both sides are timed by this."""
    calls = max(1, int(0.02 / min(timeit.repeat(work, number=1, repeat=3))))
    return min(timeit.repeat(work, number=calls, repeat=5)) / calls


def pyvolr_value(type, spot, strike, years, vol, rate, dividend_yield):
    from pyvolr import bs

    flag = type if np.ndim(type) else {1: "c", -1: "p"}[type]  # its scalar path takes only letters
    terms = flag, spot, strike, years, rate, vol, dividend_yield

    def work():
        got = bs.greeks(*terms)
        return bs.price(*terms), got["delta"], got["gamma"], got["vega"], got["theta"], got["rho"]

    return work


def pyvolr_implied_vol(type, price, spot, strike, years, rate, dividend_yield):
    from pyvolr import bs

    return lambda: bs.implied_vol(price, type, spot, strike, years, rate, dividend_yield)


def financepy_price(type, spot, strike, years, vol, rate, dividend_yield, style):
    from financepy.models.equity_crr_tree import crr_tree_val
    from financepy.utils.global_types import OptionTypes

    call, put = (OptionTypes[f"{style.upper()}_{side}"].value for side in ("CALL", "PUT"))
    columns = spot, rate, dividend_yield, vol, years, np.where(type > 0, call, put), strike
    rows = zip(*(column.tolist() for column in columns), strict=True)
    calls = [(*row[:4], 200, *row[4:], 1) for row in rows]
    return lambda: [crr_tree_val(*arguments)[0] for arguments in calls]


if __name__ == "__main__":
    main(*sys.argv[1:])
