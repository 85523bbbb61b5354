"""Seeded orders for a server, as the fields of a request."""

import json
import random

from benchmarks.support.run import TUNING_SEED
from benchmarks.support.venue import MIDDLE_TICKS, STEP, TICK

DEPTH_TICKS = 90


def orders(traders, count, seed=TUNING_SEED, crossing=0.25):
    """Yields (trader's number, fields). The traders take turns; even ones buy and odd ones sell."""
    chance = random.Random(seed)
    for number in range(count):
        trader = number % traders
        side, sign = ("sell", 1) if trader % 2 else ("buy", -1)
        is_crossing = chance.random() < crossing
        behind_ticks = -DEPTH_TICKS if is_crossing else chance.randint(1, DEPTH_TICKS)
        fields = {
            "side": side,
            "price": str((MIDDLE_TICKS + sign * behind_ticks) * TICK),
            "quantity": str(chance.randint(1, 100) * STEP),
            "time_in_force": "ioc" if is_crossing else "gtc",
        }
        yield trader, fields


def bybit_terms(fields):
    return {
        "side": fields["side"].title(),
        "orderType": "Limit",
        "price": fields["price"],
        "qty": fields["quantity"],
        "timeInForce": fields.get("time_in_force", "gtc").upper(),
    }


def encode(body):
    return json.dumps(body, separators=(",", ":")).encode()
