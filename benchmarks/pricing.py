"""Option models, with input checks on, beside pyvolr and financepy.

The headlines are for 100,000 Europeans, and 1,000 Americans.
Types are given as 1 and -1, the quickest form for both sides. pyvolr uses every core on an array,
and Cornhill one.
"""

import subprocess

import numpy as np

from benchmarks.support import pricing_peers
from benchmarks.support.peers import Unavailable, installed
from benchmarks.support.pricing_peers import fastest
from benchmarks.support.run import require
from benchmarks.support.table import Headline, Row, figure, versus
from cornhill.pricing import implied_vol, price, value

PEERS = ["pyvolr==0.1.7", "financepy==1.1.2"]


def measure(run):
    options = _options(run.sized(100_000, 50), run.seed)
    quotes = options | {"price": price(**options)}
    vol = quotes.pop("vol")
    require(np.allclose(implied_vol(**quotes), vol, atol=1e-6), "a price loses its volatility")
    chain = {name: array[:1000] for name, array in options.items()}
    trees = chain | {"years": np.ones_like(chain["years"])}  # financepy counts steps per year
    one = {name: array[0].item() for name, array in options.items()}

    def race(work, ours, terms, peer, goal=None):
        return _race(run, work, lambda: ours(**terms), terms, peer, goal)

    yield race(Headline.EUROPEAN, value, options, "pyvolr_value", 2)
    yield race("Pricing: a chain of 1,000 Europeans", value, chain, "pyvolr_value", 2)
    yield race("Pricing: one scalar call", value, one, "pyvolr_value")
    yield race(Headline.IMPLIED, implied_vol, quotes, "pyvolr_implied_vol", 2)
    american = {"style": "american"}
    yield race(Headline.AMERICAN, price, trees | american, "financepy_price", 5)
    rates = [_rate(lambda: value(**trees | american), trees)]
    yield Row("Pricing: American price and five Greeks, seven trees", figure(rates, "/s"))


def _options(count, seed):
    random = np.random.default_rng(seed)
    bounds = {
        "spot": (90, 110),
        "strike": (80, 120),
        "years": (0.25, 2),
        "vol": (0.2, 0.8),
        "rate": (0, 0.1),
        "dividend_yield": (0, 0.05),
    }
    terms = {name: random.uniform(*between, count) for name, between in bounds.items()}
    return terms | {"type": random.choice([1, -1], count)}


def _race(run, work, ours, terms, peer, goal):
    name = peer.partition("_")[0]
    try:
        python = installed(run, "pricing", PEERS, 11) / "python"
    except Unavailable as reason:
        return versus(work, [_rate(ours, terms)], name, reason, goal)
    given, answered = run.folder / "terms.npz", run.folder / "answer.npz"
    np.savez(given, **terms)
    command = [python, "-P", pricing_peers.__file__, peer, given, answered]
    rates, peer_rates = [], []
    for _ in run.rounds(3):
        subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
        with np.load(answered) as theirs:
            require(np.allclose(ours(), theirs["answer"], 1e-9, 1e-9), f"we differ from {peer}")
            peer_rates.append(np.size(terms["spot"]) / theirs["seconds"])
        rates.append(_rate(ours, terms))
    return versus(work, rates, name, peer_rates, goal)


def _rate(work, terms):
    return np.size(terms["spot"]) / fastest(work)
