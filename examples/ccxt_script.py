"""Trades on Cornhill with ccxt, which takes it for Bybit.

    pip install ccxt
    python examples/ccxt_script.py cornhill-demo/demo/clients/ccxt.json

`cornhill demo` writes that file. Use it whole: an address left out of it would be Bybit's own.
"""

import json
import sys
from pathlib import Path

import ccxt

SYMBOL = "BTC/USD"


def main(settings):
    exchange = ccxt.bybit(json.loads(Path(settings).read_text()))
    print(f"{len(exchange.load_markets())} markets")

    bid = exchange.fetch_order_book(SYMBOL)["bids"][0][0]
    resting = exchange.create_limit_buy_order(SYMBOL, 0.01, bid * 0.98, {"postOnly": True})
    exchange.edit_order(resting["id"], SYMBOL, "limit", "buy", 0.02, bid * 0.99)
    exchange.cancel_order(resting["id"], SYMBOL)

    placed = exchange.create_market_buy_order(SYMBOL, 0.01)
    order = exchange.fetch_order(placed["id"], SYMBOL)
    print(f"bought {order['filled']} at {order['average']}, for a fee of {order['fee']['cost']}")
    print(exchange.fetch_balance()["total"])


if __name__ == "__main__":
    main(sys.argv[1])
