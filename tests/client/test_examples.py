import os
import subprocess
import sys

from tests.test_docs import ROOT, blocks


def test_the_documented_examples_run(venue, name):
    venue.fund(name, "hedge")
    names = {"url": venue.url, "token": venue.token(name)}
    examples = blocks(ROOT / "docs/client.md", "python")
    for example in examples:
        exec(example, names)
    assert len(examples) == 3


def test_the_market_maker_quotes_leans_after_a_fill_and_tidies_up(venue, name, other, eventually):
    def quotes():
        return {order.side: order.price for order in maker.orders()}

    maker = venue.trader(name)
    other.place("BTC-USD", "buy", 1, 99)
    other.place("BTC-USD", "sell", 1, 101)
    command = [sys.executable, ROOT / "examples/market_maker.py", venue.url, "BTC-USD", "0.5"]
    with subprocess.Popen(command, env=os.environ | {"CORNHILL_TOKEN": venue.token(name)}) as bot:
        try:
            eventually(lambda: quotes() == {"buy": "99.95", "sell": "100.05"})
            other.place("BTC-USD", "sell", "0.5", type="market")
            eventually(lambda: quotes() == {"buy": "99.93", "sell": "100.03"})
        finally:
            bot.terminate()
    assert (bot.returncode, quotes()) == (0, {})
